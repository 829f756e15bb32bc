package confine

import (
	"errors"
	"path"
	"strings"

	"golang.org/x/sys/unix"
)

// view is a place where mounts are made: the sandbox itself, or a granted folder
// that is being prepared backstage. Its methods take the paths that a program
// would use, and follow no symlink, since a program may have planted one.
type view struct {
	// The path top lies at name, from the folder dir.
	dir       int
	top, name string
}

var liveView = view{dir: unix.AT_FDCWD, top: "/", name: "/"}

func (v view) place(file string) string { return v.name + strings.TrimPrefix(file, v.top) }

func (v view) open(file string) (int, error) { return v.openPlace(v.place(file)) }

func (v view) openPlace(place string) (int, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_NOFOLLOW | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
	return unix.Openat2(v.dir, place, &how)
}

// with calls use with the descriptor of a path.
func (v view) with(place string, use func(fd int) error) error {
	fd, err := v.openPlace(place)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return use(fd)
}

// isMissing includes what the user could not reach outside the sandbox either.
func isMissing(err error) bool {
	return errors.Is(err, unix.ENOENT) || errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.EACCES) || errors.Is(err, unix.ELOOP)
}

// sight is what is at a path.
type sight struct{ isFolder, isLink, isMount, writable bool }

func (v view) look(file string) (found sight, there bool) {
	err := v.with(v.place(file), func(fd int) error {
		var status unix.Statx_t
		var disk unix.Statfs_t
		err := errors.Join(unix.Statx(fd, "", unix.AT_EMPTY_PATH, unix.STATX_TYPE, &status), unix.Fstatfs(fd, &disk))
		found = sight{
			isFolder: status.Mode&unix.S_IFMT == unix.S_IFDIR, isLink: status.Mode&unix.S_IFMT == unix.S_IFLNK,
			isMount: status.Attributes&unix.STATX_ATTR_MOUNT_ROOT != 0, writable: disk.Flags&unix.ST_RDONLY == 0,
		}
		return err
	})
	return found, err == nil
}

func isFolder(fd int) bool {
	var status unix.Stat_t
	return unix.Fstat(fd, &status) == nil && status.Mode&unix.S_IFMT == unix.S_IFDIR
}

// makeRoom makes a mount point, where a hidden or private folder has none.
func (v view) makeRoom(file string, folder bool) error {
	if _, there := v.look(file); there {
		return nil
	}
	if file != v.top {
		if err := v.makeRoom(path.Dir(file), true); err != nil {
			return err
		}
	}
	place := v.place(file)
	return v.with(path.Dir(place), func(dir int) error {
		if folder {
			return unix.Mkdirat(dir, path.Base(place), 0o755)
		}
		return unix.Mknodat(dir, path.Base(place), unix.S_IFREG|0o600, 0)
	})
}

func (v view) remove(file string) error {
	return v.with(path.Dir(v.place(file)), func(dir int) error { return unix.Unlinkat(dir, path.Base(file), 0) })
}

// copy returns an unattached copy of the mounts at a path.
func (v view) copy(file string) (mount int, err error) {
	err = v.with(v.place(file), func(fd int) (err error) {
		mount, err = unix.OpenTree(fd, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_RECURSIVE|unix.AT_EMPTY_PATH)
		return err
	})
	return mount, err
}

// attach moves a mount to a path, once it has the attributes.
func (v view) attach(mount int, file string, attributes uint64) error {
	if err := unix.MountSetattr(mount, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: attributes}); err != nil {
		return err
	}
	return v.with(v.place(file), func(fd int) error {
		return unix.MoveMount(mount, "", fd, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
	})
}

// remount mounts a path over itself, with further attributes.
func (v view) remount(file string, attributes uint64) error {
	mount, err := v.copy(file)
	if err != nil {
		return err
	}
	defer unix.Close(mount)
	return v.attach(mount, file, attributes)
}

// seal makes one mount read-only, and leaves those below it as they are.
func (v view) seal(file string) error {
	return v.with(v.place(file), func(fd int) error {
		return unix.MountSetattr(fd, "", unix.AT_EMPTY_PATH, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
	})
}
