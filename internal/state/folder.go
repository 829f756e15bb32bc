// Package state is what a hub keeps in files of its own: its lock and name,
// session records, grants and tokens. None of it is on the bus, so whoever holds
// bus credentials can neither read a raw prompt nor forge a grant.
package state

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/wire"
)

// version is that of the notes in the journals, and of every file here but a
// session's record, which may have a later one.
const version = 1

// lockPatience bounds the wait for a lock whose hub is dead.
const lockPatience = 2 * time.Second

// ErrNewer is in the error for a file that a later version wrote.
var ErrNewer = errors.New("was written by a newer version of supermux and has been left as it is; upgrade to use it")

// Folder is a state folder that this process has locked.
type Folder struct {
	Dir string
	// Hub is the name of the folder's hub.
	Hub  string
	lock *os.File
}

// Lock takes a state folder, and sets up a new one under the given hub name or
// a random one.
func Lock(dir, name string) (*Folder, error) {
	if name != "" {
		if err := wire.CheckID("hub name", name); err != nil {
			return nil, err
		}
	}
	if name == wire.ThisHub {
		return nil, api.Errorf(api.ErrInvalidInput, "the hub name %q is reserved; choose another", name)
	}
	f := &Folder{Dir: dir}
	err := os.MkdirAll(dir, 0o700)
	if err == nil {
		f.lock, err = os.OpenFile(LockPath(dir), os.O_RDWR|os.O_CREATE, 0o600)
	}
	if err != nil {
		return nil, api.Errorf(api.ErrInvalidInput, "cannot use the state folder: %v; name one that you can write to", err)
	}
	if !f.takeLock() {
		f.lock.Close()
		return nil, api.Errorf(api.ErrStateLocked, "another hub has %s; join it with Connect, stop it with `supermux hub stop`, or use another folder", dir)
	}
	if err := f.prepare(name); err != nil {
		f.Unlock()
		return nil, err
	}
	return f, nil
}

// takeLock waits only for a dead hub's lock, which a child that it was starting
// holds until its exec.
func (f *Folder) takeLock() bool {
	for giveUp := time.Now().Add(lockPatience); syscall.Flock(int(f.lock.Fd()), syscall.LOCK_EX|syscall.LOCK_NB) != nil; {
		pid, alive := lastHolder(f.Dir)
		holderIsDead := pid != 0 && !alive
		if !holderIsDead || time.Now().After(giveUp) {
			return false
		}
		time.Sleep(time.Millisecond)
	}
	_, _ = f.lock.WriteAt(fmt.Appendf(nil, "%-10d\n", os.Getpid()), 0) // without it, the next hub does not wait
	return true
}

func (f *Folder) prepare(name string) error {
	if err := f.settleName(name); err != nil {
		return err
	}
	for _, sub := range []string{"sessions", "launches", "bus"} {
		if err := os.MkdirAll(filepath.Join(f.Dir, sub), 0o700); err != nil {
			return err
		}
	}
	return nil
}

// Unlock lets the next hub have the folder.
func (f *Folder) Unlock() {
	_ = f.lock.Truncate(0) // this process may live on, and must not be taken for the hub
	// Closing is not enough while a child between fork and exec has the descriptor.
	_ = syscall.Flock(int(f.lock.Fd()), syscall.LOCK_UN)
	f.lock.Close()
}

// SessionPath is the file of a session's record. Records go by number, since ids
// that differ only in letter case would collide on some disks.
func (f *Folder) SessionPath(number uint64) string {
	return filepath.Join(f.Dir, "sessions", strconv.FormatUint(number, 10)+".json")
}

// LaunchDir is the folder of one keeper.
func (f *Folder) LaunchDir(number uint64) string {
	return filepath.Join(f.Dir, "launches", strconv.FormatUint(number, 10))
}

// Sessions lists the numbers of the session records.
func (f *Folder) Sessions() ([]uint64, error) { return f.numbers("sessions", ".json") }

// Launches lists the numbers of the keepers' folders.
func (f *Folder) Launches() ([]uint64, error) { return f.numbers("launches", "") }

func (f *Folder) numbers(sub, suffix string) (numbers []uint64, err error) {
	entries, err := os.ReadDir(filepath.Join(f.Dir, sub))
	for _, entry := range entries {
		if n, err := strconv.ParseUint(strings.TrimSuffix(entry.Name(), suffix), 10, 64); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers, err
}

type file[T any] struct {
	Version int `json:"version"`
	Data    T   `json:"data"`
}

// Read fills data from a file, and leaves it as it is if there is none.
func Read[T any](path string, data *T) error { return ReadVersion(path, version, data) }

// ReadVersion is Read for a kind of file that has versions up to latest.
func ReadVersion[T any](path string, latest int, data *T) error {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var f file[json.RawMessage]
	err = json.Unmarshal(text, &f)
	if f.Version > latest {
		return fmt.Errorf("%s %w", path, ErrNewer)
	} else if err == nil {
		err = json.Unmarshal(f.Data, data)
	}
	if err != nil {
		return fmt.Errorf("%s is damaged (%w); restore it, or move it away", path, err)
	}
	return nil
}

// Write replaces a file whole, so that a crash leaves the old one or the new.
func Write[T any](path string, data T) error { return WriteVersion(path, version, data) }

// WriteVersion is Write with the version given.
func WriteVersion[T any](path string, version int, data T) error {
	text, err := json.Marshal(file[T]{version, data})
	if err != nil {
		return err
	}
	draft, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	_, err = draft.Write(text)
	err = cmp.Or(err, draft.Sync(), draft.Close())
	if err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name())
	}
	return err
}

// DamagedRecords lists the session records of a folder that are not whole. It needs no lock.
func DamagedRecords(dir string) (problems []api.Problem) {
	f := &Folder{Dir: dir}
	numbers, _ := f.Sessions() // a new folder has none
	for _, number := range numbers {
		if text, err := os.ReadFile(f.SessionPath(number)); err == nil && !json.Valid(text) {
			message := fmt.Sprintf("a session's record, %s, is damaged; restore it, or see `supermux ls`", f.SessionPath(number))
			problems = append(problems, api.Problem{Code: api.RecordDamaged, Message: message})
		}
	}
	return problems
}
