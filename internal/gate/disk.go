package gate

import (
	"errors"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
)

// maxLinks is the kernel's own limit on the symlinks in one path.
const maxLinks = 40

type link struct{ from, to string }

// disk looks at the file system for one call, and asks about no name twice.
type disk struct {
	// named and real are the workspace, which most paths start with.
	named, real string
	realMissing bool
	// first is the first name that was looked up, and seen the others: most calls have no other.
	first      string
	firstEntry entry
	seen       map[string]entry
	// links are those that were followed; planned are those that the line itself makes.
	links   []link
	planned map[string]string
	// listed counts the folder entries that globs have read.
	listed int
	// work counts the bytes of the paths that were looked at.
	work int
	// tempDirs are the temp folders as named, and temps the same resolved, once one is needed.
	tempDirs, temps []string
}

type entry struct {
	target  string
	missing bool
}

// anchor resolves the workspace, from which later paths then start.
func (d *disk) anchor(workspace string) string {
	d.real, d.realMissing = d.walk(workspace, true)
	d.named = workspace
	return d.real
}

func (d *disk) lookup(file string, remember bool) entry {
	if file == d.first {
		return d.firstEntry
	}
	if e, ok := d.seen[file]; ok {
		return e
	}
	var e entry
	var probe [1]byte
	if _, err := syscall.Readlink(file, probe[:]); err == nil {
		e.target, _ = os.Readlink(file)
	} else {
		e.missing = !errors.Is(err, syscall.EINVAL)
	}
	switch {
	case !remember:
	case d.first == "":
		d.first, d.firstEntry = file, e
	case d.seen == nil:
		d.seen = map[string]entry{file: e}
	default:
		d.seen[file] = e
	}
	return e
}

// resolve returns where an absolute path leads, as the kernel would read it.
// The part that does not exist is taken as written.
func (d *disk) resolve(file string, followLast bool) string {
	real, _ := d.walk(file, followLast)
	return inWorkspaceCase(real, d.real, sameFolder)
}

func (d *disk) walk(file string, followLast bool) (real string, missing bool) {
	rest := file
	if !path.IsAbs(rest) {
		return rest, true
	}
	// Once a part of real does not exist, missingFrom is its length up to that part. Nothing below it is looked up.
	missingFrom := 0
	for _, start := range [...]string{d.named, d.real} {
		if len(start) > 1 && within(rest, start) && (followLast || len(rest) > len(start) || start == d.real) {
			real, rest = d.real, rest[len(start):]
			if d.realMissing {
				missingFrom = len(real)
			}
			break
		}
	}
	for followed := 0; rest != ""; {
		name, after, more := strings.Cut(rest, "/")
		rest = after
		if name == "" || name == "." {
			continue
		}
		if name == ".." {
			real = real[:max(0, strings.LastIndexByte(real, '/'))]
			if len(real) < missingFrom {
				missingFrom = 0
			}
			continue
		}
		next := child(real, name, file)
		d.work += len(next)
		e := entry{target: d.planned[next]}
		if e.target == "" && missingFrom == 0 {
			e = d.lookup(next, d.named != "")
		}
		if e.missing {
			missingFrom = len(next)
		}
		keepsLink := !more && !followLast
		if e.target == "" || keepsLink || followed == maxLinks {
			real = next
			continue
		}
		followed++
		if len(d.links) < 8*maxLinks && d.planned == nil {
			d.links = append(d.links, link{next, path.Clean(absoluteFrom(real, e.target))})
		}
		if path.IsAbs(e.target) {
			real, missingFrom = "", 0
		}
		rest = e.target + "/" + rest
		if !more {
			rest = e.target
		}
	}
	if real == "" {
		real = "/"
	}
	return withoutFirmlink(real), missingFrom > 0
}

// child joins dir and name, without a copy where whole starts with the result.
func child(dir, name, whole string) string {
	dir = strings.TrimSuffix(dir, "/")
	if end := len(dir) + 1 + len(name); end <= len(whole) && whole[:len(dir)] == dir && whole[len(dir)] == '/' && whole[len(dir)+1:end] == name {
		return whole[:end]
	}
	return dir + "/" + name
}

func absoluteFrom(dir, file string) string {
	if path.IsAbs(file) {
		return file
	}
	return dir + "/" + file
}

// kind reports whether a path exists, and whether it is a folder.
func (d *disk) kind(file string) (exists, folder bool) {
	var st syscall.Stat_t
	if syscall.Stat(file, &st) != nil {
		return false, false
	}
	return true, st.Mode&syscall.S_IFMT == syscall.S_IFDIR
}

// The modes of access(2).
const (
	maySearch = 1
	mayWrite  = 2
)

// CanEnter implements [shell.Disk].
func (d *disk) CanEnter(dir string, removed []string) bool {
	return syscall.Access(dir+"/.", maySearch) == nil && !slices.ContainsFunc(removed, func(gone string) bool {
		return within(dir, path.Clean(gone)) || within(d.resolve(dir, true), d.resolve(gone, true))
	})
}

// CanMake implements [shell.Disk].
func (d *disk) CanMake(dir string) bool {
	e := d.lookup(dir, false)
	if e.missing {
		return syscall.Access(path.Dir(dir), mayWrite) == nil
	}
	return e.target == "" && d.CanEnter(dir, nil)
}

// FindUp implements [shell.Disk].
func (d *disk) FindUp(dir, name string) string {
	for dir = d.resolve(dir, true); path.IsAbs(dir); dir = path.Dir(dir) {
		if exists, _ := d.kind(dir + "/" + name); exists {
			return dir
		}
		if dir == "/" {
			break
		}
	}
	return ""
}

// WorkTree implements [shell.Disk]. A workspace that does not exist yet is taken to be a repository.
func (d *disk) WorkTree(dir string) string {
	if d.realMissing && within(dir, d.named) {
		return d.named
	}
	top := d.FindUp(dir, ".git")
	_, isFolder := d.kind(top + "/.git")
	if hasHead, _ := d.kind(top + "/.git/HEAD"); isFolder && !hasHead {
		return "" // Git passes over an empty .git folder.
	}
	return top
}

// Locate implements [shell.Disk].
func (d *disk) Locate(file string) (inside, temp bool) {
	real := d.resolve(file, true)
	return within(real, d.real), d.inTemp(real)
}

func (d *disk) inTemp(real string) bool {
	if d.temps == nil {
		for _, dir := range d.tempDirs {
			d.temps = append(d.temps, d.resolve(dir, true))
		}
	}
	return slices.ContainsFunc(d.temps, func(dir string) bool { return dir != "/" && within(real, dir) })
}
