package bus

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"slices"
)

// erasure names purged messages of one stream. A purge leaves their bytes in the block
// files. The server's own erasing writes a whole block anew for each message, 8 MiB each
// time, so it cannot take a session of any length. This gives the same result in one pass.
type erasure struct {
	Stream string `json:"stream"`
	// Prefixes are the starts of their subjects.
	Prefixes []string `json:"prefixes"`
	// From and To span those that were still stored. Older ones, which retention
	// took, may yet lie in the first block.
	From uint64 `json:"from"`
	To   uint64 `json:"to"`
}

func (s *Server) erasureNote() string { return filepath.Join(s.options.Dir, "bus", "erasing.json") }

// lastErasure is where a note goes once its work is over.
func (s *Server) lastErasure() string { return filepath.Join(s.options.Dir, "bus", "erased.json") }

func readErasure(path string) (e erasure, found bool) {
	text, err := os.ReadFile(path)
	found = err == nil && json.Unmarshal(text, &e) == nil
	return e, found
}

// wasErased reports whether the latest removal ended with the message. A hub that died
// during it has left the session's record, which names that message as stored.
func (s *Server) wasErased(stream string, seq uint64) bool {
	return slices.ContainsFunc([]string{s.erasureNote(), s.lastErasure()}, func(path string) bool {
		e, found := readErasure(path)
		return found && e.Stream == stream && e.To == seq
	})
}

// erase purges messages and overwrites them on the disk. A record that a power cut left
// half written would cost the rest of its block, so a note has the next start finish the work.
func (s *Server) erase(e erasure, purge func() error) error {
	if len(e.Prefixes) == 0 {
		return purge()
	}
	if err := os.MkdirAll(filepath.Dir(s.erasureNote()), 0o700); err != nil {
		return err
	}
	note, err := os.OpenFile(s.erasureNote(), os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer func() { _ = os.Rename(note.Name(), s.lastErasure()) }() // a note that stays only has the work done again
	if err := cmp.Or(json.NewEncoder(note).Encode(e), note.Sync(), note.Close()); err != nil {
		return err
	}
	if err := purge(); err != nil || !s.options.Streams {
		return err
	}
	return s.eraseBlocks(e, false)
}

// finishErasing runs before the server reads its blocks.
func (s *Server) finishErasing() {
	if e, found := readErasure(s.erasureNote()); found {
		_ = s.distrustIndex(e.Stream) // the purge may not have been made
		_ = s.eraseBlocks(e, true)    // the server reports a block that it cannot use
		_ = os.Rename(s.erasureNote(), s.lastErasure())
	}
}

func (s *Server) eraseBlocks(e erasure, torn bool) error {
	blocks := s.blocksOf(e.Stream)
	for i, b := range blocks {
		endsBefore := i+1 < len(blocks) && blocks[i+1].startsBy(e.From)
		if i > 0 && (endsBefore || b.startsAfter(e.To)) {
			continue
		}
		// The server removes a block that the purge has emptied.
		if err := b.erase(e, torn); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return fmt.Errorf("erasing in %s: %w", b.path(), err)
		}
	}
	return nil
}

func (b block) erase(e erasure, torn bool) error {
	// One descriptor reads and writes, as the server may put a compacted file in this one's place.
	file, err := os.OpenFile(b.path(), os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	data, err := io.ReadAll(file)
	if err != nil {
		return err
	}
	sum := b.hash()
	from, to := math.MaxInt, 0
	for at, r := 0, recordAt(data); r != nil; r = recordAt(data[at:]) {
		if e.covers(r) || (torn && r.seq()&flagErased != 0) {
			if !torn && !r.intact(sum) {
				return errors.New("the block is damaged, or its format is unknown")
			}
			r.blank(sum)
			from, to = min(from, at), at+len(r)
		}
		at += len(r)
	}
	if to == 0 {
		return nil
	}
	// The server only ever appends to a file, so the records in between are written as they are.
	_, err = file.WriteAt(data[from:to], int64(from))
	return cmp.Or(err, file.Sync())
}

func (e erasure) covers(r record) bool {
	return r.seq() <= e.To && slices.ContainsFunc(e.Prefixes, func(prefix string) bool {
		return bytes.HasPrefix(r.subject(), []byte(prefix))
	})
}
