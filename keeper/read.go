package keeper

import (
	"fmt"
	"io"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/supermux-go/supermux/keeper/internal/sys"
	"github.com/supermux-go/supermux/keeper/internal/wire"
)

const (
	batchSize = 256 << 10
	// shortRead is enough for a link that keeps up with its agent, line by line.
	shortRead = 4 << 10
)

// A buffer is borrowed only for the length of a read, so an idle link holds none.
var readBuffers = sync.Pool{New: func() any { return new([batchSize]byte) }}

// reader turns a keeper's stream into batches of entries.
type reader struct {
	conn io.Reader
	raw  syscall.RawConn
	rest []byte // the start of an unfinished record
	last uint64
	err  error
	// busy says that the last read found much waiting.
	busy bool
}

// next returns at least one entry, and how many bytes the entries took.
func (r *reader) next() (entries []Entry, size int, err error) {
	for r.err == nil {
		if r.err = r.fill(); r.err != nil {
			break
		}
		entries, size, r.err = decodeBatch(r.rest, r.last)
		if len(entries) > 0 {
			r.last, r.rest = r.last+uint64(len(entries)), append([]byte(nil), r.rest[size:]...)
			return entries, size, nil
		}
	}
	return nil, 0, r.err
}

func (r *reader) fill() error {
	if have, need := len(r.rest), wire.Size(r.rest); need-have > batchSize {
		r.rest = append(make([]byte, 0, need), r.rest...)[:need]
		_, err := io.ReadFull(r.conn, r.rest[have:])
		return err
	}
	var n int
	var readErr error
	err := r.raw.Read(func(fd uintptr) bool {
		buffer := make([]byte, shortRead)
		if r.busy {
			large := readBuffers.Get().(*[batchSize]byte)
			defer readBuffers.Put(large)
			buffer = large[:]
		}
		if n, readErr = sys.Read(int(fd), buffer); n > 0 {
			r.rest, r.busy = slices.Concat(r.rest, buffer[:n]), n >= shortRead
		}
		return !sys.Again(readErr)
	})
	switch {
	case err != nil:
		return err
	case readErr == nil && n == 0:
		return io.EOF
	}
	return readErr
}

// decodeBatch decodes the whole records in b, which must follow entry last.
func decodeBatch(b []byte, last uint64) (entries []Entry, size int, err error) {
	count := 0
	for rest := b; wire.Size(rest) <= len(rest); rest = rest[wire.Size(rest):] {
		count++
	}
	entries = make([]Entry, 0, count)
	for {
		record, n, err := wire.Parse(b[size:])
		if n == 0 {
			return entries, size, err
		}
		last++
		entry, err := decode(record, last)
		if err != nil {
			return entries, size, err
		}
		entries, size = append(entries, entry), size+n
	}
}

func decode(record wire.Record, seq uint64) (Entry, error) {
	if record.Seq != seq {
		return Entry{}, fmt.Errorf("entry %d came in place of entry %d", record.Seq, seq)
	}
	e := Entry{Seq: seq, Time: time.Unix(0, record.Time), Kind: Kind(record.Kind)}
	fields := wire.Fields{Rest: record.Body}
	switch record.Kind {
	case wire.Stdout, wire.Stderr:
		e.Line = record.Body
	case wire.Side:
		e.Channel = fields.Text()
		e.Line = fields.Rest
	case wire.SideGone:
		e.Ref = fields.Uint()
	case wire.Commit, wire.Expired:
		for e.Note = fields.Bytes(); len(fields.Rest) > 0; {
			e.Frames = append(e.Frames, Frame(fields.Frame()))
		}
	case wire.Exit:
		end := fields.Ending()
		e.Status, e.Code, e.Limit = end.Status, end.Code, end.Limit
	default:
		return Entry{}, wire.ErrCorrupt
	}
	return e, fields.Err
}

// readRecord reads exactly one record, of at most limit bytes.
func readRecord(r io.Reader, limit int64) (wire.Record, error) {
	b := make([]byte, wire.HeaderSize)
	if _, err := io.ReadFull(r, b); err != nil {
		return wire.Record{}, err
	}
	size := wire.Size(b)
	if int64(size) > limit {
		return wire.Record{}, io.ErrUnexpectedEOF
	}
	b = append(make([]byte, 0, size), b...)[:size]
	if _, err := io.ReadFull(r, b[wire.HeaderSize:]); err != nil {
		return wire.Record{}, err
	}
	record, _, err := wire.Parse(b)
	return record, err
}
