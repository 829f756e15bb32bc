package keeper

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"

	"github.com/supermux-go/supermux/keeper/internal/journal"
	"github.com/supermux-go/supermux/keeper/internal/proc"
	"github.com/supermux-go/supermux/keeper/internal/wire"
)

// Salvage recovers from a dead keeper. When iterated, it first kills what is
// left of the launch in dir, even a keeper that merely hangs. It then yields the
// whole entries with Seq > after, dropping a torn tail. An error is the last
// thing yielded. A missing folder yields nothing, and nothing is deleted.
func Salvage(dir string, after uint64) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		err := checkVersions(dir)
		if err == nil {
			err = endProcesses(dir)
		}
		if err == nil {
			err = readJournal(dir, after, func(e Entry) bool { return yield(e, nil) })
		}
		if err != nil {
			yield(Entry{}, err)
		}
	}
}

func segmentsOf(dir string) ([]journal.Segment, error) {
	segments, err := journal.Segments(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return segments, err
}

// checkVersions refuses a folder that a newer keeper wrote.
func checkVersions(dir string) error {
	segments, err := segmentsOf(dir)
	if err != nil {
		return err
	}
	for _, segment := range append(segments, journal.Segment{Path: filepath.Join(dir, wire.RosterFile)}) {
		file, err := os.Open(segment.Path)
		if err != nil {
			continue // trimmed just now; if it is needed, reading it will say why not
		}
		version, _ := readVersion(file)
		_ = file.Close()
		if version > wire.Version {
			return fmt.Errorf("%s has format %d, and this hub reads %d: %w", segment.Path, version, wire.Version, ErrNewer)
		}
	}
	return nil
}

func readVersion(r io.Reader) (version uint64, ok bool) {
	preamble := make([]byte, wire.PreambleSize)
	n, _ := io.ReadFull(r, preamble)
	return wire.ParsePreamble(preamble[:n], wire.JournalMagic)
}

// endProcesses kills the processes in dir's roster, those with its marker and
// the descendants of both, and waits until they have gone.
func endProcesses(dir string) error {
	ctx, cancel := context.WithTimeout(context.Background(), exitPatience)
	defer cancel()
	var file []byte
	var err error
	// A keeper that is only just starting has yet to write its roster.
	var roster journal.Roster
	poll(ctx, func() bool {
		free := folderFree(dir)
		file, err = os.ReadFile(filepath.Join(dir, wire.RosterFile))
		roster = journal.ParseRoster(file)
		return free || len(roster.Processes) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist)
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(roster.Processes) == 0 || roster.Boot != proc.BootID() {
		return nil
	}
	killed := proc.Kill(func() []proc.Process {
		return proc.Trees(func(p proc.Process) bool {
			return slices.ContainsFunc(roster.Processes, p.Is) || p.Start >= roster.Processes[0].Start && proc.Marked(p.PID, roster.Marker)
		})
	})
	// One that outlasts this is another user's or stuck in the kernel: the journal is still worth reading.
	poll(ctx, func() bool { return !slices.ContainsFunc(killed, proc.Process.Running) })
	return nil
}

func readJournal(dir string, after uint64, yield func(Entry) bool) error {
	segments, err := segmentsOf(dir)
	if err != nil || len(segments) == 0 {
		return err
	}
	for len(segments) > 1 && segments[1].First-1 <= after {
		segments = segments[1:]
	}
	next := segments[0].First
	if next-1 > after {
		return fmt.Errorf("cannot resume after entry %d: the journal in %s starts at entry %d", after, dir, next)
	}
	stopped := false
	for _, segment := range segments {
		if segment.First != next {
			return fmt.Errorf("the journal in %s is damaged: entries %d to %d are lost", dir, next, segment.First-1)
		}
		err := readSegment(segment, func(e Entry) bool {
			next++
			stopped = e.Seq > after && !yield(e)
			return !stopped
		})
		if err != nil || stopped {
			return err
		}
	}
	return nil
}

// readSegment yields a segment's entries up to the first that is not whole.
func readSegment(segment journal.Segment, yield func(Entry) bool) error {
	file, err := os.Open(segment.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	r := bufio.NewReaderSize(file, 64<<10)
	if _, ok := readVersion(r); !ok {
		return nil
	}
	for seq := segment.First; ; seq++ {
		record, err := readRecord(r, info.Size())
		if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
			return err
		}
		var entry Entry
		if err == nil {
			entry, err = decode(record, seq)
		}
		if err != nil || !yield(entry) {
			return nil
		}
	}
}

// PID returns the process of the keeper in dir without attaching, or 0 if none lives.
func PID(dir string) int {
	file, _ := os.ReadFile(filepath.Join(dir, wire.RosterFile)) // with no roster there is no keeper
	if roster := journal.ParseRoster(file); len(roster.Processes) > 0 && roster.Boot == proc.BootID() && roster.Processes[0].Running() {
		return roster.Processes[0].PID
	}
	return 0
}
