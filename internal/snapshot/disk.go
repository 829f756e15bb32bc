package snapshot

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// This file is all that changes a workspace. It opens each folder from the one
// above and refuses a symlink there, so that nothing can lead it outside.
// [os.Root] would not do, as it follows the symlinks that stay inside.

// draftName is where a file is written before it is renamed into place.
const draftName = ".supermux-restoring"

var (
	errFolder  = errors.New("a folder is in the way")
	errSpecial = errors.New("something other than a file is in the way")
)

// inFolder calls use with the open folder that a path is in, and the path's last part.
func (s *Store) inFolder(name string, create bool, use func(folder int, base string) error) error {
	if !filepath.IsLocal(name) {
		return fs.ErrInvalid
	}
	const flags = unix.O_RDONLY | unix.O_DIRECTORY | unix.O_NOFOLLOW | unix.O_CLOEXEC
	folder, err := unix.Open(s.root, flags, 0)
	if err != nil {
		return err
	}
	parts := strings.Split(name, "/")
	for _, part := range parts[:len(parts)-1] {
		if create {
			_ = unix.Mkdirat(folder, part, 0o777) // opening it says if that mattered
		}
		next, err := unix.Openat(folder, part, flags, 0)
		unix.Close(folder)
		if err != nil {
			return err
		}
		folder = next
	}
	defer unix.Close(folder)
	return use(folder, path.Base(name))
}

// look returns the version of a file that is on disk.
func (s *Store) look(name string) (found Entry, err error) {
	err = s.inFolder(name, false, func(folder int, base string) error {
		var stat unix.Stat_t
		if err := unix.Fstatat(folder, base, &stat, unix.AT_SYMLINK_NOFOLLOW); err != nil {
			return err
		}
		switch stat.Mode & unix.S_IFMT {
		case unix.S_IFREG:
			found, err = hashFile(folder, base, &stat)
			return err
		case unix.S_IFLNK:
			target := make([]byte, unix.PathMax)
			n, err := unix.Readlinkat(folder, base, target)
			found = Entry{Mode: modeSymlink, Blob: blobID(target[:max(n, 0)])}
			return err
		case unix.S_IFDIR:
			return errFolder
		}
		return errSpecial
	})
	if errors.Is(err, fs.ErrNotExist) {
		return Entry{}, nil
	}
	return found, err
}

func hashFile(folder int, base string, stat *unix.Stat_t) (Entry, error) {
	fd, err := unix.Openat(folder, base, unix.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return Entry{}, err
	}
	file := os.NewFile(uintptr(fd), base)
	defer file.Close()
	entry := Entry{Mode: modeFile}
	if stat.Mode&0o100 != 0 {
		entry.Mode = modeExecutable
	}
	entry.Blob, err = hashBlob(file, stat.Size)
	return entry, err
}

func (s *Store) unlink(name string) error {
	return s.inFolder(name, false, func(folder int, base string) error { return unix.Unlinkat(folder, base, 0) })
}

func (s *Store) removeFolder(name string) error {
	return s.inFolder(name, false, func(folder int, base string) error {
		return unix.Unlinkat(folder, base, unix.AT_REMOVEDIR)
	})
}

// makeFolder gives up in silence if something is in the way, as no contents are at stake.
func (s *Store) makeFolder(name string) {
	_ = s.inFolder(name, true, func(folder int, base string) error { return unix.Mkdirat(folder, base, 0o777) })
}

// replace puts a file in place in one step. Private is its permissions, if those were noted.
func (s *Store) replace(c Change, data []byte, private string) error {
	return s.inFolder(c.Path, true, func(folder int, base string) error {
		_ = unix.Unlinkat(folder, draftName, 0) // a kill may have left one
		var old unix.Stat_t
		_ = unix.Fstatat(folder, base, &old, unix.AT_SYMLINK_NOFOLLOW) // it stays zero for a new file
		var err error
		if c.New.Mode == modeSymlink {
			err = unix.Symlinkat(string(data), folder, draftName)
		} else {
			err = writeDraft(folder, data, c.New.Mode == modeExecutable, &old, private)
		}
		if err == nil && old.Mode&unix.S_IFMT == unix.S_IFDIR {
			s.removeEmptyTree(c.Path)
		}
		if err == nil {
			err = unix.Renameat(folder, draftName, folder, base)
		}
		if err != nil {
			_ = unix.Unlinkat(folder, draftName, 0)
		}
		return err
	})
}

// writeDraft keeps the owner and the permissions of the file that it will replace.
func writeDraft(folder int, data []byte, executable bool, old *unix.Stat_t, private string) error {
	replaces := old.Mode&unix.S_IFMT == unix.S_IFREG
	perm := uint32(0o666)
	if noted, err := strconv.ParseUint(private, 8, 32); err == nil {
		perm = uint32(noted)
	} else if replaces {
		perm = uint32(old.Mode & 0o777) //nolint:unconvert // it is 16 bits on macOS
	}
	if !executable {
		perm &^= 0o111
	} else if perm&0o100 == 0 {
		perm |= 0o100 | (perm&0o044)>>2 // whoever may read it may run it
	}
	fd, err := unix.Openat(folder, draftName, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL|unix.O_CLOEXEC, perm)
	if err != nil {
		return err
	}
	if replaces {
		_ = unix.Fchown(fd, int(old.Uid), int(old.Gid)) // only root may give a file away
		_ = unix.Fchmod(fd, perm)                       // the umask has narrowed it
	}
	file := os.NewFile(uintptr(fd), draftName)
	_, err = file.Write(data)
	return cmp.Or(err, file.Close())
}

// removeEmptyTree removes a folder that has only empty folders in it.
func (s *Store) removeEmptyTree(name string) {
	var folders []string
	_ = filepath.WalkDir(filepath.Join(s.root, name), func(full string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			relative, _ := filepath.Rel(s.root, full)
			folders = append(folders, relative)
		}
		return nil
	})
	for _, folder := range slices.Backward(folders) {
		_ = s.removeFolder(folder) // the rename that follows fails if one stays
	}
}
