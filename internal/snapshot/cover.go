package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/supermux-go/supermux/internal/git"
)

// This file decides which of the paths that git lists go into a snapshot.

const (
	// maxIgnoredSize and maxIgnoredFiles let in files such as .env, but not a build's output.
	maxIgnoredSize  = 1 << 20
	maxIgnoredFiles = 1000
	// maxPrivateFiles bounds the notes of a workspace in which every file is private.
	maxPrivateFiles = 2000
	// maxPathspecs is how many paths git matches more quickly than it lists them all.
	maxPathspecs = 30
)

// lstat returns nil for a path that is not there.
func (t *taking) lstat(name string) fs.FileInfo {
	info, err := os.Lstat(filepath.Join(t.root, name))
	if err != nil {
		return nil
	}
	return info
}

// sortChanged deals with the indexed files that may have changed. It returns the
// paths to look at afresh, which git does not list while the index has them.
func (t *taking) sortChanged(changed []string) (again []string) {
	isFolder := map[string]bool{}
	for _, name := range changed {
		info := t.lstat(name)
		if !t.belowFolders(name, isFolder) {
			info = nil
		}
		if info != nil && !info.IsDir() && t.cover(name, info, has(t.notes.ignored, name)) {
			continue
		}
		t.remove = append(t.remove, name)
		delete(t.notes.ignored, name)
		delete(t.notes.private, name)
		if info != nil && info.IsDir() {
			again = append(again, name)
		}
	}
	for folder, real := range isFolder {
		if !real {
			continue
		}
		if names, err := t.readFolder(folder, 1); err == nil && len(names) == 0 {
			t.notes.empty[folder] = ""
		}
	}
	return again
}

// belowFolders reports whether all above a path is real folders, with no symlink.
func (t *taking) belowFolders(name string, known map[string]bool) bool {
	parent := path.Dir(name)
	if parent == "." {
		return true
	}
	if !has(known, parent) {
		info := t.lstat(parent)
		known[parent] = t.belowFolders(parent, known) && info != nil && info.IsDir()
	}
	return known[parent]
}

// sortNew deals with paths that are not in the index, and goes down into new
// folders a level at a time, so that it never enters one that is ignored.
func (t *taking) sortNew(ctx context.Context, level []string) error {
	for len(level) > 0 {
		level = slices.DeleteFunc(level, func(name string) bool {
			repeated := t.seen[name]
			t.seen[name] = true
			return repeated || slices.Contains(t.scope.Leave, name)
		})
		ignored, err := t.ignored(ctx, level)
		if err != nil {
			return err
		}
		if len(ignored) > 0 {
			t.readTracked(ctx, sortedKeys(ignored))
		}
		var next []string
		for _, name := range level {
			next = append(next, t.sortOne(name, ignored)...)
			if err := t.checkLimits(len(next)); err != nil {
				return err
			}
		}
		level = next
	}
	return t.checkLimits(0)
}

func (t *taking) checkLimits(waiting int) error {
	switch {
	case len(t.seen)+waiting > t.scope.MaxFiles || len(t.tracked) > t.scope.MaxFiles:
		return fmt.Errorf("%w: it has over %d files; ignore some, or raise checkpoints.max_files",
			ErrTooLarge, t.scope.MaxFiles)
	case t.bytes > t.scope.MaxBytes:
		return fmt.Errorf("%w: it has over %d MiB to save; ignore some of it, or raise checkpoints.max_size",
			ErrTooLarge, t.scope.MaxBytes>>20)
	}
	return nil
}

// sortOne covers or skips one new path, and returns what is in a folder to enter.
func (t *taking) sortOne(name string, ignored map[string]bool) (children []string) {
	info := t.lstat(name)
	base := path.Base(name)
	isIgnored := ignored[name] && !t.tracked[name]
	switch {
	case info == nil:
	case base == ".git":
		t.notes.skipped[name] = skipRepository
	case strings.EqualFold(base, ".git"):
		t.notes.skipped[name] = skipReserved
	case info.IsDir() && ignored[name] && !t.trackedFolders[name]:
		t.notes.skipped[name] = skipIgnoredFolder
	case info.IsDir():
		return t.enter(name)
	case isIgnored && ignored[path.Dir(name)]:
		t.notes.skipped[name] = skipInIgnored
	case isIgnored && len(t.notes.ignored) >= maxIgnoredFiles && !has(t.notes.ignored, name):
		t.notes.skipped[name] = skipManyIgnored
	default:
		t.cover(name, info, isIgnored)
	}
	return nil
}

func (t *taking) enter(folder string) (children []string) {
	names, err := t.readFolder(folder, t.scope.MaxFiles+1)
	if err != nil || unix.Access(filepath.Join(t.root, folder), unix.X_OK) != nil {
		t.notes.skipped[folder] = skipUnreadable
		return nil
	}
	if len(names) == 0 {
		t.notes.empty[folder] = ""
	}
	slices.Sort(names)
	for _, name := range names {
		children = append(children, folder+"/"+name)
	}
	return children
}

func (t *taking) readFolder(folder string, most int) ([]string, error) {
	file, err := os.OpenFile(filepath.Join(t.root, folder), os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	names, err := file.Readdirnames(most)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	return names, err
}

// cover adds a file to the snapshot, or notes why it cannot be.
func (t *taking) cover(name string, info fs.FileInfo, ignored bool) bool {
	isLink := info.Mode()&fs.ModeSymlink != 0
	limit := t.scope.MaxFileSize
	if ignored {
		limit = min(limit, maxIgnoredSize)
	}
	switch {
	case !isLink && !info.Mode().IsRegular():
		return false // a socket or a pipe holds nothing
	case isLink && strings.Contains(strings.ToLower("/"+name+"/"), "/.gitmodules/"):
		t.notes.skipped[name] = skipReserved
		return false
	case info.Size() > limit:
		t.notes.skipped[name] = fmt.Sprintf("%s\n%d %d", skipLarge, info.Size(), info.ModTime().UnixNano())
		return false
	case !isLink && unix.Access(filepath.Join(t.root, name), unix.R_OK) != nil:
		t.notes.skipped[name] = skipUnreadable
		return false
	}
	t.add = append(t.add, name)
	t.bytes += info.Size()
	if ignored {
		t.notes.ignored[name] = ""
	}
	delete(t.notes.private, name)
	hasRoom := ignored || len(t.notes.private) < maxPrivateFiles
	if perm := info.Mode().Perm(); !isLink && perm&0o077 == 0 && hasRoom {
		t.notes.private[name] = strconv.FormatUint(uint64(perm), 8)
	}
	return true
}

// ignored returns which of the paths, and of the folders that they are in, git ignores.
func (t *taking) ignored(ctx context.Context, names []string) (map[string]bool, error) {
	ask := map[string]bool{}
	for _, name := range names {
		if !t.tracked[name] {
			ask[name], ask[path.Dir(name)] = true, true
		}
	}
	delete(ask, ".")
	return t.checkIgnore(ctx, sortedKeys(ask))
}

// checkIgnore goes by the rules that are in the root now.
func (s *Store) checkIgnore(ctx context.Context, names []string) (map[string]bool, error) {
	ignored := map[string]bool{}
	if len(names) == 0 {
		return ignored, nil
	}
	var records []string
	for _, name := range names {
		records = append(records, "./"+name) // a leading colon would be special
	}
	ctx, cancel := context.WithTimeoutCause(ctx, time.Minute, errors.New("reading the ignore rules took a minute"))
	defer cancel()
	command := s.workGit.WithEnv("GIT_FLUSH=0")
	out, err := command.Run(ctx, git.Input(records), "check-ignore", "--no-index", "-z", "--stdin")
	const noneIgnored = 1
	if err != nil && git.ExitCode(err) != noneIgnored {
		return nil, err
	}
	for _, name := range git.Fields(out) {
		ignored[strings.TrimPrefix(name, "./")] = true
	}
	return ignored, nil
}

// readTracked learns which files the workspace's repository tracks, at or below
// the given paths or else everywhere, since those count even where a rule ignores
// them. If its index cannot be read, they are treated like any other ignored file.
func (t *taking) readTracked(ctx context.Context, only []string) {
	if t.scope.Repository == nil || t.trackedIsWhole {
		return
	}
	args := []string{"ls-files", "-z", "--"}
	t.trackedIsWhole = len(only) == 0 || len(only) > maxPathspecs
	if !t.trackedIsWhole {
		args = append(args, only...)
	}
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	out, _ := t.scope.Repository.Command(nil).WithEnv("GIT_LITERAL_PATHSPECS=1").Run(ctx, nil, args...)
	for _, name := range git.Fields(out) {
		if !Within(name, t.scope.Folder) {
			continue
		}
		t.tracked[name] = true
		for folder := range selfAndParents(path.Dir(name)) {
			if t.trackedFolders[folder] {
				break
			}
			t.trackedFolders[folder] = true
		}
	}
}
