package confine

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// watchChanges keeps the rules true while the machine changes. When a program
// outside replaces a file, as `git config` does, the kernel drops the mount on it.
func (t *tree) watchChanges() (err error) {
	t.changes, err = unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err == nil {
		err = t.addWatches()
	}
	if err != nil {
		return fmt.Errorf("cannot watch the protected files: %w; raise fs.inotify.max_user_instances and max_user_watches", err)
	}
	go func() {
		changes, events := os.NewFile(uintptr(t.changes), "inotify"), make([]byte, 4096)
		for {
			n, err := changes.Read(events)
			if err != nil {
				abandon(err)
			}
			if t.concerned(events[:n]) {
				t.refresh()
			}
		}
	}()
	return nil
}

// abandon ends a sandbox whose rules no longer hold.
func abandon(err error) {
	_, _ = os.Stderr.WriteString("supermux sandbox: " + err.Error() + "\n")
	syscall.Exit(1)
}

// addWatches watches the nearest folder that exists above each path that matters.
func (t *tree) addWatches() error {
	const arrivals = unix.IN_CREATE | unix.IN_MOVED_TO | unix.IN_MASK_ADD | unix.IN_ONLYDIR
	tried := map[string]error{}
	for _, m := range t.rules.Load().mounts {
		for folder := path.Dir(m.Path); m.protects(); folder = path.Dir(folder) {
			err, known := tried[folder]
			if !known {
				_, err = unix.InotifyAddWatch(t.changes, folder, arrivals)
				tried[folder] = err
			}
			if err != nil && !isMissing(err) {
				return err
			}
			if err == nil || folder == "/" {
				break
			}
		}
	}
	for _, l := range t.logins {
		for _, dir := range [...]int{l.inside, l.outside} {
			if _, err := unix.InotifyAddWatch(t.changes, fdPath(dir), unix.IN_CLOSE_WRITE|unix.IN_MOVED_TO|unix.IN_MASK_ADD); err != nil {
				return err
			}
		}
	}
	return nil
}

// concerned reports whether an event names a part of any rule's path.
func (t *tree) concerned(events []byte) bool {
	const lengthAt = 12
	for len(events) >= unix.SizeofInotifyEvent {
		end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(events[lengthAt:]))
		name := string(bytes.TrimRight(events[unix.SizeofInotifyEvent:end], "\x00"))
		events = events[end:]
		isPart := func(m Mount) bool { return strings.Contains(m.Path+"/", "/"+name+"/") }
		// An event with no name says that others were lost.
		if name == "" || slices.ContainsFunc(t.rules.Load().mounts, isPart) {
			return true
		}
	}
	return false
}

func (t *tree) syncLogins() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, l := range t.logins {
		if err := l.sync(); err != nil {
			_, _ = os.Stderr.WriteString("supermux sandbox: cannot keep the login in " + l.name + ": " + err.Error() + "\n")
		}
	}
}

func (t *tree) refresh() {
	t.syncLogins()
	t.mu.Lock()
	defer t.mu.Unlock()
	if err := cmp.Or(t.addWatches(), t.protectBelow(liveView, false)); err != nil {
		abandon(err)
	}
}

// login is a synced file. An agent saves a refreshed token inside, where it would
// be lost, and one that runs outside may make the token inside worthless.
type login struct {
	inside, outside int // the two folders
	name            string
	agreed          []byte
}

func (t *tree) syncLogin(file string) error {
	outside, err := t.fromOutside(path.Dir(file))
	if isMissing(err) {
		return nil
	}
	if err != nil {
		return err
	}
	inside, err := liveView.open(path.Dir(file))
	l := &login{inside: inside, outside: outside, name: path.Base(file)}
	l.agreed = l.read(outside)
	t.logins = append(t.logins, l)
	return err
}

func (l *login) sync() error {
	for _, way := range [...][2]int{{l.inside, l.outside}, {l.outside, l.inside}} {
		if content := l.read(way[0]); len(content) > 0 && !bytes.Equal(content, l.agreed) {
			if err := l.write(way[1], content); err != nil {
				return err
			}
			l.agreed = content
			break
		}
	}
	return nil
}

func (l *login) read(dir int) []byte {
	fd, err := unix.Openat(dir, l.name, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil
	}
	return readSmall(fd)
}

// readSmall closes the descriptor. It returns nothing for what is not a small, plain file.
func readSmall(fd int) []byte {
	const limit = 1 << 20
	file := os.NewFile(uintptr(fd), "")
	defer file.Close()
	if info, err := file.Stat(); err != nil || !info.Mode().IsRegular() || info.Size() > limit {
		return nil
	}
	content, _ := io.ReadAll(io.LimitReader(file, limit))
	return content
}

func (l *login) write(dir int, content []byte) error {
	temporary := l.name + "." + rand.Text()
	fd, err := unix.Openat(dir, temporary, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	file := os.NewFile(uintptr(fd), temporary)
	_, err = file.Write(content)
	if err := cmp.Or(err, file.Sync(), file.Close()); err != nil {
		_ = unix.Unlinkat(dir, temporary, 0)
		return err
	}
	return unix.Renameat(dir, temporary, dir, l.name)
}
