package bus

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

const (
	// mendAgainAfter keeps damage that cannot be mended from restarting the server without end.
	mendAgainAfter = time.Minute
	// plausibleSeq bounds a record's sequence, to spare most checksums in the search for the next whole one.
	plausibleSeq = 1 << 48
	// pageSize divides the length of a file whose writer was killed, since the kernel stops between pages.
	pageSize = 4096
)

// reopen starts the server afresh, since after one failed write JetStream takes no other.
// If the disk would fail it again, it says why instead. Connections come back by themselves.
func (s *Server) reopen() error {
	if !s.options.Streams {
		return nil
	}
	if err := s.checkWritable(); err != nil {
		return err
	}
	return s.restart(false)
}

func (s *Server) checkWritable() error {
	probe := filepath.Join(s.options.Dir, "bus", "probe")
	err := os.WriteFile(probe, make([]byte, maxInline), 0o600)
	_ = os.Remove(probe)
	for _, stream := range streamsIn(s.options.Dir) {
		for _, b := range s.blocksOf(stream) {
			if file, openErr := os.OpenFile(b.path(), os.O_RDWR, 0); openErr == nil {
				file.Close()
			} else if !os.IsNotExist(openErr) {
				return openErr
			}
		}
	}
	return err
}

// mendNow is for damage that the running server has met. It would leave a reader stuck there.
func (s *Server) mendNow() {
	if time.Since(s.mendedAt) > mendAgainAfter {
		s.mendedAt = time.Now()
		_ = s.restart(true) // the writer then fails, and reopens it
	}
}

// mend runs before the server reads its blocks. That would cut a block off at its first
// bad record, and say nothing. Unless told to look at all, it looks at those that
// have changed since the server last listed them, which after a clean stop is none.
func (s *Server) mend(all bool) {
	for _, stream := range streamsIn(s.options.Dir) {
		mended := false
		blocks := s.blocksOf(stream)
		for i, b := range blocks {
			if !all && !b.changedSinceIndex() {
				continue
			}
			// The server reports a block that it cannot use.
			dropped, cutShort, _ := b.mend()
			mended = mended || dropped > 0
			// The last write of a killed hub was never acknowledged, so a journal still has its events.
			if unfinishedWrite := cutShort && i == len(blocks)-1; dropped > 0 && !unfinishedWrite {
				s.losses.note("%s was damaged; %d bytes of it could not be read, and the events in them are lost", b.path(), dropped)
			}
		}
		if mended {
			_ = s.distrustIndex(stream)
		}
	}
}

func (b block) changedSinceIndex() bool {
	index, indexErr := os.Stat(filepath.Join(b.dir, "index.db"))
	file, err := os.Stat(b.path())
	return indexErr != nil || err != nil || file.ModTime().After(index.ModTime())
}

// mend rewrites the block with only its whole records, and returns how many bytes that left out.
// CutShort says that they were only the start of a last record, as a kill leaves it.
func (b block) mend() (dropped int, cutShort bool, err error) {
	data, err := os.ReadFile(b.path())
	if err != nil {
		return 0, false, err
	}
	sum, kept, moved := b.hash(), 0, false
	for at := 0; at < len(data); {
		r := recordAt(data[at:])
		if r == nil || r.seq()&^(flagErased|flagTombstone) > plausibleSeq || !r.intact(sum) {
			at++
			continue
		}
		if kept != at {
			copy(data[kept:], r)
			moved = true
		}
		kept, at = kept+len(r), at+len(r)
	}
	dropped = len(data) - kept
	cutShort = !moved && len(data)%pageSize == 0 && recordAt(data[kept:]) == nil
	// With not one whole record it may be in a format that this code does not know.
	if dropped == 0 || kept == 0 {
		return dropped, cutShort, nil
	}
	return dropped, cutShort, b.replace(data[:kept])
}

func (b block) replace(data []byte) error {
	draft, err := os.Create(filepath.Join(filepath.Dir(b.dir), "mending"))
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(data)
	if err = cmp.Or(err, draft.Chmod(0o600), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), b.path())
}

// serverLog takes from nats-server what it only logs: why a start failed, and damage to its store.
type serverLog struct {
	server *Server
	fatal  chan string
}

func (l serverLog) Fatalf(format string, v ...any) {
	select {
	case l.fatal <- fmt.Sprintf(format, v...):
	default:
	}
}

func (l serverLog) Errorf(format string, v ...any) { l.Warnf(format, v...) }

func (l serverLog) Warnf(format string, v ...any) {
	line := fmt.Sprintf(format, v...)
	corrupt := strings.Contains(line, "malformed or corrupt message")
	if corrupt || strings.Contains(line, "could not locate msg block") {
		l.server.losses.note("the store in %s is damaged, and some events are lost: %s", streamsDir(l.server.options.Dir), strings.TrimSpace(line))
	}
	if corrupt {
		select {
		case l.server.damaged <- struct{}{}:
		default:
		}
	}
}

func (serverLog) Noticef(string, ...any) {}
func (serverLog) Debugf(string, ...any)  {}
func (serverLog) Tracef(string, ...any)  {}
