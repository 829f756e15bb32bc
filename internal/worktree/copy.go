package worktree

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

// CheckPattern reports an entry of a project's list to copy that can match nothing in it.
func CheckPattern(pattern string) error {
	if _, err := path.Match(pattern, ""); err != nil || strings.Contains(pattern, "**") {
		return fmt.Errorf("%.200q is not a pattern to copy; use *, ? and [a-z] within one name", pattern)
	}
	if !filepath.IsLocal(pattern) || path.Clean(pattern) == "." {
		return fmt.Errorf(`%.200q is not inside the project; write a path from its folder, like ".env"`, pattern)
	}
	return nil
}

// copier copies between two folders, and cannot be led out of either by a symlink.
type copier struct{ from, to *os.Root }

// bringFiles adds what git does not check out: the project's list, and for a fork
// its parent's uncommitted work. It returns the patterns that matched nothing.
func (t *Tree) bringFiles(ctx context.Context, setup Setup) (unmatched []string, err error) {
	source := t.plan.Checkout
	if t.plan.ForkOf != nil {
		source = t.plan.ForkOf.Top
	}
	var c copier
	c.to, err = os.OpenRoot(t.plan.Path)
	if err != nil {
		return nil, err
	}
	defer c.to.Close()
	// The session's folder may hold no tracked file.
	if err := c.to.MkdirAll(cmp.Or(t.plan.Folder, "."), 0o777); err != nil {
		return nil, err
	}
	c.from, err = os.OpenRoot(source)
	if errors.Is(err, fs.ErrNotExist) && t.plan.ForkOf == nil {
		return setup.Copy, nil
	} else if err != nil {
		return nil, err
	}
	defer c.from.Close()
	for _, pattern := range setup.Copy {
		matches, _ := fs.Glob(c.from.FS(), path.Join(setup.Folder, pattern)) // the pattern has been checked
		if len(matches) == 0 {
			unmatched = append(unmatched, pattern)
		}
		for _, name := range matches {
			copied, err := c.copyMissing(ctx, name)
			if err != nil {
				return nil, err
			}
			if t.plan.ForkOf == nil {
				t.plan.Copied = append(t.plan.Copied, copied...)
			}
		}
	}
	t.plan.Copied = slices.Compact(slices.Sorted(slices.Values(t.plan.Copied)))
	if t.plan.ForkOf != nil {
		return unmatched, t.takeParentsWork(ctx, c)
	}
	return unmatched, nil
}

// takeParentsWork copies every file that differs from the parent's last commit,
// and the ignored files, but not the ignored folders.
func (t *Tree) takeParentsWork(ctx context.Context, c copier) error {
	parent, _, err := t.plan.ForkOf.Command(t.home.Env).WithoutLocalFilters(ctx)
	if err != nil {
		return err
	}
	entries, err := status(ctx, parent, "--ignored=matching")
	if err != nil {
		return err
	}
	entries = slices.DeleteFunc(entries, func(e statusEntry) bool { return e.isFolder() })
	// All go first, since a file may have taken a folder's place, or a folder a file's.
	for _, e := range entries {
		if err := c.to.RemoveAll(e.name); err != nil && !errors.Is(err, syscall.ENOTDIR) {
			return err
		}
		for folder := path.Dir(e.name); folder != "." && c.to.Remove(folder) == nil; {
			folder = path.Dir(folder)
		}
	}
	for _, e := range entries {
		if e.unstaged == 'D' {
			continue
		}
		if _, err := c.copyMissing(ctx, e.name); err != nil {
			return err
		}
	}
	return c.to.MkdirAll(cmp.Or(t.plan.Folder, "."), 0o777)
}

// copyMissing copies a file or a folder, but nothing that is there already. It
// returns the topmost paths that it made.
func (c copier) copyMissing(ctx context.Context, name string) (made []string, err error) {
	info, err := c.from.Lstat(name)
	absent := errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
	if absent || path.Base(name) == ".git" {
		return nil, nil
	}
	if err := cmp.Or(err, ctx.Err(), c.to.MkdirAll(path.Dir(name), 0o777)); err != nil {
		return nil, err
	}
	present, _ := c.to.Lstat(name)
	switch {
	case present != nil && present.IsDir() && info.IsDir():
		return c.copyChildren(ctx, name)
	case present != nil:
		return nil, nil
	case info.IsDir():
		err = c.to.Mkdir(name, info.Mode().Perm()|0o700)
		if err == nil {
			_, err = c.copyChildren(ctx, name)
		}
	case info.Mode()&fs.ModeSymlink != 0:
		err = c.copyLink(name)
	case info.Mode().IsRegular():
		err = c.copyFile(name, info.Mode().Perm())
	}
	return []string{name}, err
}

func (c copier) copyChildren(ctx context.Context, folder string) (made []string, err error) {
	dir, err := c.from.Open(folder)
	if err != nil {
		return nil, err
	}
	names, err := dir.Readdirnames(0)
	dir.Close()
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		more, err := c.copyMissing(ctx, path.Join(folder, name))
		if err != nil {
			return nil, err
		}
		made = append(made, more...)
	}
	return made, nil
}

func (c copier) copyLink(name string) error {
	target, err := c.from.Readlink(name)
	if err != nil {
		return err
	}
	return c.to.Symlink(target, name)
}

func (c copier) copyFile(name string, perm fs.FileMode) error {
	from, err := c.from.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := c.to.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, perm)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return cmp.Or(err, to.Close())
}
