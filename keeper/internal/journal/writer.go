// Package journal writes and reads a keeper's journal: numbered records in
// segment files, each named after its first entry.
package journal

import (
	"io"
	"os"
	"slices"
	"strconv"
	"syscall"

	"github.com/supermux-go/supermux/keeper/internal/sys"
	"github.com/supermux-go/supermux/keeper/internal/wire"
)

const (
	segmentPrefix  = "journal-"
	maxSegmentSize = 4 << 20
	maxUnsaved     = 16 << 20
)

// Position is the place just after entry Seq. Offset counts the bytes of all
// records up to there, trimmed ones too.
type Position struct {
	Seq    uint64
	Offset int64
}

// Writer appends to a journal. It is for one goroutine.
//
// After a failed write it never touches the disk again. The few entries still
// needed to tell a hub what happened stay in memory.
type Writer struct {
	dir         string
	segmentSize int64
	segments    []Position // where each starts
	file        int        // the last segment
	unsynced    []int      // descriptors of the segments just before it
	newSegment  bool       // the folder has changed since the last sync

	head, pending Position // after the flushed entries, and after the added ones
	recent        sys.Buffer
	recentStart   int64 // the offset of recent's first byte
	failed        bool

	marks    []Position // sparse, from the last acknowledged entry on
	markStep int64

	scratch   sys.Buffer
	readFile  int
	readStart Position // of the segment that readFile is
}

// Create starts a journal in dir. The limits set the size of its segments and
// how finely it tracks what is unacknowledged.
func Create(dir string, maxJournal, maxUnacked int64) (*Writer, error) {
	w := &Writer{
		dir: dir, segmentSize: min(maxJournal/8, maxSegmentSize), file: -1, readFile: -1,
		marks: []Position{{}}, markStep: maxUnacked / 16,
	}
	return w, w.startSegment()
}

func (w *Writer) path(start Position) string {
	number := strconv.FormatUint(start.Seq+1, 10)
	return w.dir + "/" + segmentPrefix + "00000000000000000000"[len(number):] + number
}

func (w *Writer) startSegment() error {
	fd, err := syscall.Open(w.path(w.head), syscall.O_WRONLY|syscall.O_CREAT|syscall.O_EXCL|syscall.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	if w.file >= 0 {
		w.unsynced = append(w.unsynced, w.file)
	}
	w.file, w.segments, w.newSegment = fd, append(w.segments, w.head), true
	return writeAll(fd, wire.Preamble(wire.JournalMagic))
}

func writeAll(fd int, b []byte) error {
	for len(b) > 0 {
		n, err := sys.Write(fd, b)
		if err != nil && !sys.Again(err) {
			return err
		}
		b = b[n:]
	}
	return nil
}

// Head is the position after the last flushed entry.
func (w *Writer) Head() Position { return w.head }

// Oldest is the position before the first entry that is still kept.
func (w *Writer) Oldest() Position { return w.segments[0] }

// Size is how many bytes of entries are kept.
func (w *Writer) Size() int64 { return w.head.Offset - w.Oldest().Offset }

// Failed says whether a write has failed.
func (w *Writer) Failed() bool { return w.failed }

// Add numbers an entry and holds it for the next Flush.
func (w *Writer) Add(kind wire.Kind, time int64, body ...[]byte) uint64 {
	size := wire.HeaderSize
	for _, part := range body {
		size += len(part)
	}
	w.pending = Position{w.pending.Seq + 1, w.pending.Offset + int64(size)}
	wire.Append(w.recent.Room(size)[:0], wire.Header{Kind: kind, Seq: w.pending.Seq, Time: time}, body...)
	w.recent.Extend(size)
	if w.pending.Offset-w.marks[len(w.marks)-1].Offset >= w.markStep {
		w.marks = append(w.marks, w.pending)
	}
	return w.pending.Seq
}

// Flush writes the added entries in one call. If it fails, none of them exists.
func (w *Writer) Flush() error {
	if w.pending == w.head {
		return nil
	}
	flushed := int(w.head.Offset - w.recentStart)
	err := w.save(w.recent.Bytes()[flushed:])
	if err == nil {
		w.head = w.pending
		return nil
	}
	w.failed, w.pending = true, w.head
	w.recent.Extend(flushed - w.recent.Len())
	w.marks = slices.DeleteFunc(w.marks, func(p Position) bool { return p.Seq > w.head.Seq })
	return err
}

func (w *Writer) save(batch []byte) error {
	if w.failed {
		if w.recent.Len() > maxUnsaved && len(batch) > 1<<10 {
			return syscall.ENOSPC
		}
		return nil
	}
	if size := w.lastSegmentSize(); size > 0 && size >= w.segmentSize {
		if err := w.startSegment(); err != nil {
			return err
		}
	}
	err := writeAll(w.file, batch)
	if err != nil {
		_ = syscall.Ftruncate(w.file, wire.PreambleSize+w.lastSegmentSize())
	}
	return err
}

func (w *Writer) lastSegmentSize() int64 { return w.head.Offset - w.segments[len(w.segments)-1].Offset }

// Settle drops the copy in memory that saves a hub's pump from reading back
// what was just written. With idle set, it also gives back all spare memory.
func (w *Writer) Settle(idle bool) {
	if !w.failed {
		w.recent.Discard(int(w.head.Offset - w.recentStart))
		w.recentStart = w.head.Offset
	}
	if idle {
		w.recent.Shrink()
		w.scratch.Free()
	}
}

// Unsynced returns a function that syncs all that has been written so far. It
// may run on another goroutine.
func (w *Writer) Unsynced() func() {
	files, folderToo := w.unsynced, w.newSegment
	w.unsynced, w.newSegment = nil, false
	if fd, err := syscall.Dup(w.file); err == nil {
		files = append(files, fd)
	}
	return func() {
		if folderToo {
			if fd, err := syscall.Open(w.dir, syscall.O_RDONLY|syscall.O_CLOEXEC, 0); err == nil {
				files = append(files, fd)
			}
		}
		for _, fd := range files {
			_ = syscall.Fsync(fd)
			_ = syscall.Close(fd)
		}
	}
}

// Ack records that a hub has stored the entries up to seq.
func (w *Writer) Ack(seq uint64) {
	stale := 0
	for stale+1 < len(w.marks) && w.marks[stale+1].Seq <= seq {
		stale++
	}
	w.marks = slices.Delete(w.marks, 0, stale)
}

// Unacked is how many bytes await an Ack, overstated by less than a sixteenth of the limit.
func (w *Writer) Unacked() int64 { return w.head.Offset - w.marks[0].Offset }

// Trim deletes the segments that hold nothing after seq, and nothing from the offset keep on.
func (w *Writer) Trim(seq uint64, keep int64) {
	// A full segment is closed by the next write, which an idle session never makes.
	if size := w.lastSegmentSize(); seq == w.head.Seq && size > 0 && size >= w.segmentSize && !w.failed {
		last := len(w.segments)
		if w.startSegment() != nil && len(w.segments) > last {
			w.dropEmptySegment()
		}
	}
	for len(w.segments) > 1 && w.segments[1].Seq <= seq && w.segments[1].Offset <= keep {
		_ = os.Remove(w.path(w.segments[0]))
		w.segments = slices.Delete(w.segments, 0, 1)
		w.closeReadFile()
		if len(w.unsynced) == len(w.segments) { // so a deleted segment need never reach the disk
			_ = syscall.Close(w.unsynced[0])
			w.unsynced = slices.Delete(w.unsynced, 0, 1)
		}
	}
}

// dropEmptySegment undoes a startSegment that could not write the preamble.
func (w *Writer) dropEmptySegment() {
	_ = syscall.Close(w.file)
	_ = os.Remove(w.path(w.head))
	last := len(w.unsynced) - 1
	w.file, w.unsynced, w.segments = w.unsynced[last], w.unsynced[:last], w.segments[:len(w.segments)-1]
}

func (w *Writer) closeReadFile() {
	if w.readFile >= 0 {
		_ = syscall.Close(w.readFile)
		w.readFile = -1
	}
}

// Bytes returns flushed bytes from offset on: at least size of them, unless the
// segment ends first. They are valid until the writer is next used.
func (w *Writer) Bytes(offset int64, size int) ([]byte, error) {
	if offset >= w.recentStart {
		return w.recent.Bytes()[offset-w.recentStart : w.head.Offset-w.recentStart], nil
	}
	i, end := len(w.segments)-1, w.head.Offset
	for ; i > 0 && w.segments[i].Offset > offset; i-- {
		end = w.segments[i].Offset
	}
	if w.readFile < 0 || w.readStart != w.segments[i] {
		w.closeReadFile()
		fd, err := syscall.Open(w.path(w.segments[i]), syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
		if err != nil {
			return nil, err
		}
		w.readFile, w.readStart = fd, w.segments[i]
	}
	room := w.scratch.Room(int(min(int64(size), end-offset)))
	n, err := syscall.Pread(w.readFile, room, wire.PreambleSize+offset-w.readStart.Offset)
	if err == nil && n <= 0 {
		err = io.ErrUnexpectedEOF
	}
	return room[:max(n, 0)], err
}

// Scan calls visit for the entries after from, until it returns false or about
// budget bytes are read. It returns the position after the last one accepted.
// Visit must not use the writer.
func (w *Writer) Scan(from Position, budget int64, visit func(wire.Record) bool) (Position, error) {
	need := wire.HeaderSize
	for start := from.Offset; from.Offset < w.head.Offset && from.Offset-start < budget; {
		chunk, err := w.Bytes(from.Offset, max(need, sys.ReadSize))
		if err != nil {
			return from, err
		}
		if len(chunk) < need {
			return from, wire.ErrCorrupt
		}
		for need = wire.Size(chunk); need <= len(chunk); need = wire.Size(chunk) {
			record, _, err := wire.Parse(chunk)
			if err != nil || !visit(record) {
				return from, err
			}
			from, chunk = Position{record.Seq, from.Offset + int64(need)}, chunk[need:]
		}
	}
	return from, nil
}

// Seek returns the position after entry seq, which must not be before Oldest.
func (w *Writer) Seek(seq uint64) (Position, error) {
	if seq >= w.head.Seq {
		return w.head, nil
	}
	i := len(w.segments) - 1
	for i > 0 && w.segments[i].Seq > seq {
		i--
	}
	return w.Scan(w.segments[i], w.head.Offset, func(r wire.Record) bool { return r.Seq <= seq })
}
