package confine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// tree is the sandbox's mounts.
type tree struct {
	// outside runs a function on the one thread that still sees the machine's own mounts.
	outside chan func()
	// backstage is a folder that no path leads to, since /dev is mounted over it.
	backstage int
	// rules can be read without the lock.
	rules atomic.Pointer[rules]

	mu sync.Mutex
	// mounted are the paths at which init has mounted something, and hidden those where it is a cover.
	mounted map[string]bool
	hidden  map[string]bool
	names   int // used backstage so far
	logins  []*login
	changes int // the inotify descriptor
}

// rules are the mounts, each after those above it.
type rules struct {
	mounts []Mount
	// names are the last elements of the protected paths.
	names map[string]bool
}

func (t *tree) addRules(added []Mount) {
	r := &rules{names: map[string]bool{}}
	if old := t.rules.Load(); old != nil {
		r.mounts, r.names = slices.Clone(old.mounts), maps.Clone(old.names)
	}
	for _, m := range added {
		if !slices.Contains(r.mounts, m) {
			r.mounts = append(r.mounts, m)
		}
		if m.protects() {
			r.names[path.Base(m.Path)] = true
		}
	}
	// At one path, what protects comes last and so holds.
	rank := map[Access]int{Guarded: 1, Forbidden: 1, Hidden: 2}
	slices.SortStableFunc(r.mounts, func(a, b Mount) int {
		return cmp.Or(strings.Compare(a.Path, b.Path), rank[a.Access]-rank[b.Access])
	})
	t.rules.Store(r)
}

func (t *tree) protectsName(name string) bool { return t.rules.Load().names[name] }

// protects reports whether the nearest mount at or above a path takes access away.
func (t *tree) protects(file string) bool {
	for _, m := range slices.Backward(t.rules.Load().mounts) {
		if m.Access != Shown && Within(file, m.Path) {
			return m.protects()
		}
	}
	return false
}

func buildTree(mounts []Mount) (*tree, error) {
	t := &tree{outside: make(chan func()), mounted: map[string]bool{}, hidden: map[string]bool{}}
	t.addRules(mounts)
	if err := t.buildBase(); err != nil {
		return nil, fmt.Errorf("%s: %w", noMounts, err)
	}
	mounts = t.rules.Load().mounts
	for _, m := range mounts {
		if err := t.apply(liveView, m); err != nil {
			return nil, fmt.Errorf("cannot make %s %s in the sandbox: %w", m.Path, m.Access, err)
		}
	}
	// Hidden folders were writable until now, for the sake of what is shown in them.
	for _, m := range mounts {
		if !t.hidden[m.Path] {
			continue
		}
		if err := liveView.seal(m.Path); err != nil {
			return nil, fmt.Errorf("cannot hide %s: %w", m.Path, err)
		}
	}
	return t, t.watchChanges()
}

// buildBase makes all of the machine read-only, with a /proc and a /dev of the sandbox's own.
func (t *tree) buildBase() error {
	// Otherwise a disk that is mounted later would arrive here, writable.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	parted := make(chan error)
	go func() {
		runtime.LockOSThread()
		parted <- unix.Unshare(unix.CLONE_FS | unix.CLONE_NEWNS)
		for job := range t.outside {
			job()
		}
	}()
	if err := <-parted; err != nil {
		return err
	}
	const inert = unix.MS_NOSUID | unix.MS_NODEV
	err := cmp.Or(
		unix.Mount("proc", "/proc", "proc", inert|unix.MS_NOEXEC, ""),
		unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: readOnly}),
		unix.MountSetattr(unix.AT_FDCWD, "/proc", 0, &unix.MountAttr{Attr_clr: unix.MOUNT_ATTR_RDONLY}),
		unix.Mount("tmpfs", "/dev", "tmpfs", inert, "mode=700"))
	if err != nil {
		return err
	}
	t.backstage, err = unix.Open("/dev", unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	return cmp.Or(t.buildDev(), guardKernelSettings())
}

func (t *tree) buildDev() error {
	err := cmp.Or(unix.Mount("tmpfs", "/dev", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=755"),
		os.Mkdir("/dev/pts", 0o755), unix.Mount("devpts", "/dev/pts", "devpts", unix.MS_NOSUID, "newinstance,ptmxmode=0666"),
		os.Mkdir("/dev/shm", 0o755), unix.Mount("tmpfs", "/dev/shm", "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode=1777"))
	for _, name := range []string{"null", "zero", "full", "random", "urandom", "tty"} {
		err = cmp.Or(err, t.bind(liveView, "/dev/"+name, unix.MOUNT_ATTR_RDONLY|unix.MOUNT_ATTR_NOSUID))
	}
	links := map[string]string{"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2"}
	for name, to := range links {
		err = cmp.Or(err, os.Symlink(to, "/dev/"+name))
	}
	return cmp.Or(err, liveView.seal("/dev"))
}

// guardKernelSettings matters for root, who owns these files and needs no capability to write them.
func guardKernelSettings() error {
	if os.Geteuid() != 0 {
		return nil
	}
	entries, err := os.ReadDir("/proc")
	for _, entry := range entries {
		isProcess := entry.Name() == "1" || entry.Type() == os.ModeSymlink
		if !isProcess {
			err = cmp.Or(err, liveView.remount("/proc/"+entry.Name(), readOnly))
		}
	}
	return err
}

// The attributes of mounts. A device file is of no use on either.
const (
	writable = unix.MOUNT_ATTR_NOSUID | unix.MOUNT_ATTR_NODEV
	readOnly = writable | unix.MOUNT_ATTR_RDONLY
)

func (t *tree) apply(v view, m Mount) error {
	switch m.Access {
	case Writable:
		return t.bind(v, m.Path, writable)
	case Shown:
		if _, there := v.look(m.Path); there {
			return nil
		}
		return t.bind(v, m.Path, readOnly)
	case Private:
		return t.empty(v, m.Path, "1777")
	case Layered:
		return t.layer(m.Path)
	case Synced:
		return t.syncLogin(m.Path)
	}
	return t.protect(v, m, true)
}

// bind mounts the machine's own file or folder, if there is one.
func (t *tree) bind(v view, file string, attributes uint64) error {
	mount, err := t.fromOutside(file)
	if isMissing(err) {
		return nil
	}
	if err != nil {
		return err
	}
	defer unix.Close(mount)
	t.mounted[file] = true
	return cmp.Or(v.makeRoom(file, isFolder(mount)), v.attach(mount, file, attributes))
}

// fromOutside returns an unattached copy of the machine's mounts at a path.
func (t *tree) fromOutside(file string) (mount int, err error) {
	done := make(chan struct{})
	t.outside <- func() {
		defer close(done)
		mount, err = liveView.copy(file)
	}
	<-done
	return mount, err
}

// protect covers a path unless it is missing or covered. With pin, it also keeps
// the folders above from being renamed, which would put a new path in its place.
func (t *tree) protect(v view, m Mount, pin bool) error {
	found, there := v.look(m.Path)
	alreadyHidden := t.hidden[m.Path] && found.isMount
	switch {
	case !there, m.Access == Hidden && alreadyHidden, m.Access != Hidden && !found.writable:
		return nil
	case m.Access == Forbidden:
		return v.remove(m.Path)
	}
	if pin {
		if err := t.pin(v, path.Dir(m.Path)); err != nil {
			return err
		}
	}
	t.mounted[m.Path] = true
	if m.Access == Hidden {
		t.hidden[m.Path] = true
	}
	switch {
	case m.Access == Guarded || found.isLink: // a link's target has a rule of its own
		return v.remount(m.Path, readOnly)
	case found.isFolder:
		return t.empty(v, m.Path, "755")
	}
	// A tool must not take a file in the workspace for empty, and then commit it so.
	mode := os.FileMode(0o400)
	if found.writable && m.Content == "" {
		mode = 0
	}
	cover := t.newName()
	if err := os.WriteFile(cover, []byte(m.Content), mode); err != nil {
		return err
	}
	mount, err := unix.OpenTree(unix.AT_FDCWD, cover, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
	if err != nil {
		return err
	}
	defer unix.Close(mount)
	return v.attach(mount, m.Path, readOnly)
}

// pin makes mount points of a folder and those above it, up to the nearest one.
func (t *tree) pin(v view, folder string) error {
	if found, _ := v.look(folder); found.isMount || !found.writable {
		return nil
	}
	t.mounted[folder] = true
	return cmp.Or(t.pin(v, path.Dir(folder)), v.remount(folder, writable))
}

// empty mounts a new, empty folder over one that exists.
func (t *tree) empty(v view, folder, mode string) error {
	fd, err := v.open(folder)
	if isMissing(err) {
		return nil
	}
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	t.mounted[folder] = true
	return unix.Mount("tmpfs", fdPath(fd), "tmpfs", unix.MS_NOSUID|unix.MS_NODEV, "mode="+mode)
}

// layer mounts an overlay whose changes are kept in memory.
func (t *tree) layer(folder string) error {
	if err := t.bind(liveView, folder, readOnly); err != nil {
		return err
	}
	lower, err := liveView.open(folder)
	if isMissing(err) {
		return nil
	}
	if err != nil {
		return err
	}
	defer unix.Close(lower)
	upper, work := t.newName(), t.newName()
	options := "userxattr,lowerdir=" + fdPath(lower) + ",upperdir=" + upper + ",workdir=" + work
	return cmp.Or(os.Mkdir(upper, 0o700), os.Mkdir(work, 0o700),
		unix.Mount("overlay", fdPath(lower), "overlay", unix.MS_NOSUID|unix.MS_NODEV, options))
}

// newName returns an unused path backstage.
func (t *tree) newName() string {
	t.names++
	return fdPath(t.backstage) + "/" + strconv.Itoa(t.names)
}

// grant builds the folder's mounts backstage, and only then puts them in place, so
// that there is no moment at which a protected path below it is open.
func (t *tree) grant(file string, guarded []Mount) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.protects(file) {
		return errors.New(file + " is protected")
	}
	if found, _ := liveView.look(file); found.writable {
		return nil
	}
	mount, err := t.fromOutside(file)
	if err != nil {
		return fmt.Errorf("%s: %w", file, err)
	}
	defer unix.Close(mount)
	t.addRules(guarded)
	stage := view{dir: t.backstage, top: file, name: path.Base(t.newName())}
	if err := cmp.Or(stage.makeRoom(file, isFolder(mount)), stage.attach(mount, file, writable)); err != nil {
		return err
	}
	kept, err := t.keepBelow(stage)
	defer func() {
		for _, fd := range kept {
			_ = unix.Close(fd)
		}
	}()
	if err := cmp.Or(err, t.protectBelow(stage, true)); err != nil {
		return err
	}
	if err := liveView.attach(mount, file, 0); err != nil {
		return err
	}
	t.mounted[file] = true
	// Working folders lie on the earlier mounts. Left behind, they would count as another disk.
	for below, fd := range kept {
		err = cmp.Or(err, liveView.attach(fd, below, 0))
	}
	return cmp.Or(err, t.addWatches())
}

// keepBelow copies the topmost mounts below a stage's folder onto it, and returns the originals.
func (t *tree) keepBelow(stage view) (map[string]int, error) {
	kept := map[string]int{}
	for _, below := range slices.Sorted(maps.Keys(t.mounted)) {
		covered := slices.ContainsFunc(slices.Collect(maps.Keys(kept)), func(above string) bool { return Within(below, above) })
		if found, _ := liveView.look(below); covered || !found.isMount || below == stage.top || !Within(below, stage.top) {
			continue
		}
		original, err := liveView.open(below)
		if err != nil {
			return kept, err
		}
		kept[below] = original
		mount, err := liveView.copy(below)
		if err != nil {
			return kept, err
		}
		err = cmp.Or(t.pin(stage, path.Dir(below)), stage.attach(mount, below, 0))
		_ = unix.Close(mount)
		if err != nil {
			return kept, err
		}
	}
	return kept, nil
}

// protectBelow covers whatever is protected in a view and not yet covered.
func (t *tree) protectBelow(v view, pin bool) error {
	for _, m := range t.rules.Load().mounts {
		if !m.protects() || !Within(m.Path, v.top) || t.opensBelow(m) {
			continue
		}
		err := t.protect(v, m, pin)
		if found, _ := v.look(m.Path); err == nil && m.Access == Hidden && found.isMount {
			err = v.seal(m.Path)
		}
		if err != nil && !isMissing(err) {
			return fmt.Errorf("cannot protect %s: %w", m.Path, err)
		}
	}
	return nil
}

// opensBelow reports whether m has been applied, and holds a mount that a second cover would bury.
func (t *tree) opensBelow(m Mount) bool {
	return t.mounted[m.Path] && slices.ContainsFunc(t.rules.Load().mounts, func(other Mount) bool {
		return !other.protects() && other.Path != m.Path && Within(other.Path, m.Path)
	})
}
