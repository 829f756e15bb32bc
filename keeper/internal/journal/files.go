package journal

import (
	"bytes"
	"os"
	"strconv"

	"github.com/supermux-go/supermux/keeper/internal/proc"
	"github.com/supermux-go/supermux/keeper/internal/wire"
)

// Segment is one file of a journal.
type Segment struct {
	Path  string
	First uint64
}

// Segments lists the journal in dir, oldest first.
func Segments(dir string) ([]Segment, error) {
	files, err := os.ReadDir(dir)
	var segments []Segment
	for _, file := range files {
		number, ours := bytes.CutPrefix([]byte(file.Name()), []byte(segmentPrefix))
		if first, err := strconv.ParseUint(string(number), 10, 64); ours && err == nil {
			segments = append(segments, Segment{dir + "/" + file.Name(), first})
		}
	}
	return segments, err
}

// Roster says which processes belong to a launch, for whoever must end them
// after the keeper has died.
type Roster struct {
	Boot, Marker string
	Processes    []proc.Process // the keeper, then the agent
}

// Encode returns the roster's file.
func (r Roster) Encode() []byte {
	body := wire.AppendText(wire.AppendText(nil, r.Boot), r.Marker)
	b := wire.Append(wire.Preamble(wire.JournalMagic), wire.Header{}, body)
	for _, p := range r.Processes {
		b = AppendProcess(b, p)
	}
	return b
}

// AppendProcess adds a process to a roster's file.
func AppendProcess(b []byte, p proc.Process) []byte {
	return wire.Append(b, wire.Header{Seq: uint64(p.PID)}, wire.AppendUint(nil, p.Start))
}

// ParseRoster reads as much of a roster's file as is whole.
func ParseRoster(b []byte) (r Roster) {
	b = b[min(len(b), wire.PreambleSize):]
	for first := true; ; first = false {
		record, size, _ := wire.Parse(b)
		if size == 0 {
			return r
		}
		if fields := (wire.Fields{Rest: record.Body}); first {
			r.Boot, r.Marker = fields.Text(), fields.Text()
		} else {
			r.Processes = append(r.Processes, proc.Process{PID: int(record.Seq), Start: fields.Uint()})
		}
		b = b[size:]
	}
}
