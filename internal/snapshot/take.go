package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/supermux-go/supermux/internal/git"
	"github.com/supermux-go/supermux/internal/lazy"
)

// ErrTooLarge is in the error for a workspace that is past a limit.
var ErrTooLarge = errors.New("the workspace is too large")

const (
	// attempts is how often a snapshot is tried, since a file can change while it is read.
	attempts = 3
	// packFrom is how many new files are written as one pack rather than one by one.
	packFrom = 200
	// noBlob, with the mode 0, takes a path out of the index.
	noBlob = "0000000000000000000000000000000000000000"
)

// unreadableFolder is git's warning about a folder that it could not list.
var unreadableFolder = lazy.Regexp(`(?s)could not open directory '(.*?)/': `)

// Scope says what a snapshot covers.
type Scope struct {
	// Folder is the part of the root to cover, or "" for all of it.
	Folder string
	// Leave has paths below the root to pass over in silence.
	Leave []string
	// Repository is the root's own, if it has one.
	Repository *git.Repository
	// Excludes is the text of the ignore rules that are in no .gitignore.
	Excludes string
	// Share says whether the first snapshot may link to the repository's objects.
	Share func() bool
	// MaxFiles bounds the files and folders that are new to one snapshot, and MaxBytes their size.
	MaxFiles int
	MaxBytes int64
	// MaxFileSize is that of the largest file to cover.
	MaxFileSize int64
}

// Take saves the state of the root, and returns how many bytes it had to read.
// The store's index remembers the last state, so only what changed is read.
func (s *Store) Take(ctx context.Context, scope Scope) (taken Snapshot, read int64, err error) {
	folder := filepath.Join(s.root, scope.Folder)
	if real, err := filepath.EvalSymlinks(folder); err != nil || real != folder {
		return Snapshot{}, 0, fmt.Errorf("%s is gone, or is now a symlink", folder)
	}
	if err := writeIfChanged(filepath.Join(s.dir, "info", "exclude"), []byte(scope.Excludes)); err != nil {
		return Snapshot{}, 0, err
	}
	for range attempts {
		t := &taking{
			Store: s, scope: scope, notes: newNotes(),
			seen: map[string]bool{}, tracked: map[string]bool{}, trackedFolders: map[string]bool{},
		}
		taken, err = t.take(ctx)
		read += t.bytes
		if git.ExitCode(err) < 0 {
			break
		}
	}
	return taken, read, err
}

// taking is one attempt at a snapshot.
type taking struct {
	*Store
	scope Scope
	notes notes
	// tracked has the files of the workspace's own index, and trackedFolders those
	// above them. Both are read only when they are needed.
	tracked, trackedFolders map[string]bool
	trackedIsWhole          bool
	seen                    map[string]bool
	// add and remove are the changes to make to the store's index.
	add, remove []string
	bytes       int64
}

func (t *taking) take(ctx context.Context) (Snapshot, error) {
	_, err := os.Stat(filepath.Join(t.dir, "index"))
	first := errors.Is(err, fs.ErrNotExist)
	if err := t.carryNotes(); err != nil {
		return Snapshot{}, err
	}
	changed, others, err := t.list(ctx)
	if err != nil {
		return Snapshot{}, err
	}
	others = append(others, t.sortChanged(changed)...)
	if first {
		t.readTracked(ctx, nil)
	}
	if err := t.sortNew(ctx, others); err != nil {
		return Snapshot{}, err
	}
	// The notes are kept before the index changes, so a kill cannot leave an ignored file unmarked.
	encoded := t.notes.encode()
	if err := writeIfChanged(filepath.Join(t.dir, "last-notes"), encoded); err != nil {
		return Snapshot{}, err
	}
	var taken Snapshot
	if taken.Notes, err = t.writeBlob(ctx, encoded); err != nil {
		return Snapshot{}, err
	}
	taken.Tree, err = t.updateTree(ctx, first)
	return taken, err
}

// carryNotes keeps what the last snapshot knew about the files that will not be looked at again.
func (t *taking) carryNotes() error {
	data, err := os.ReadFile(filepath.Join(t.dir, "last-notes"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	last := decodeNotes(data)
	t.notes.ignored, t.notes.private = last.ignored, last.private
	// Git never lists a .git, so each one that was found is looked for again.
	last.skipped[filepath.Join(t.scope.Folder, ".git")] = skipRepository
	for name, reason := range last.skipped {
		if reason == skipRepository && t.lstat(name) != nil {
			t.notes.skipped[name] = reason
		}
	}
	return nil
}

// list asks git for the indexed files that may have changed, and for the topmost
// files and folders that the index has nothing of.
func (t *taking) list(ctx context.Context) (changed, others []string, err error) {
	// A pipe named .gitattributes would hold git for ever.
	ctx, cancel := context.WithTimeoutCause(ctx, 2*time.Minute, errors.New("listing the workspace took two minutes"))
	defer cancel()
	var group errgroup.Group
	group.Go(func() error {
		out, err := t.workGit.Run(ctx, nil, "diff-files", "-z", "--name-only", "--ignore-submodules=dirty")
		changed = git.Fields(out)
		return err
	})
	group.Go(func() error {
		args := []string{"ls-files", "-z", "--others", "--directory"}
		if t.scope.Folder != "" {
			args = append(args, "--", ":(literal)"+t.scope.Folder)
		}
		var out strings.Builder
		warnings, err := t.workGit.Stream(ctx, nil, &out, args...)
		for _, name := range git.Fields([]byte(out.String())) {
			name = strings.TrimSuffix(name, "/")
			if !Within(name, t.scope.Folder) {
				name = t.scope.Folder // git named a folder above it
			}
			others = append(others, name)
		}
		for _, match := range unreadableFolder().FindAllStringSubmatch(warnings, -1) {
			t.notes.skipped[match[1]] = skipUnreadable
		}
		return err
	})
	err = group.Wait()
	return changed, others, err
}

// updateTree brings the index up to date, and returns its tree. The file named
// last-tree is there only while it is true of the index.
func (t *taking) updateTree(ctx context.Context, first bool) (string, error) {
	lastTree := filepath.Join(t.dir, "last-tree")
	if len(t.add)+len(t.remove) == 0 {
		if tree, _ := os.ReadFile(lastTree); len(tree) == len(noBlob) {
			return string(tree), nil
		}
	}
	if err := os.Remove(lastTree); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	var removals, stored, fresh []string
	for _, name := range t.remove {
		removals = append(removals, "0 "+noBlob+"\t"+name)
	}
	mayShare := first && t.scope.Repository != nil && len(t.add) >= packFrom && t.scope.Share()
	shared := mayShare && t.shareObjects(*t.scope.Repository)
	// Git inserts into its index fastest at the end, and removes fastest from there.
	slices.Sort(t.add)
	slices.Reverse(removals)
	for _, name := range t.add {
		if shared && t.tracked[name] {
			stored = append(stored, name)
		} else {
			fresh = append(fresh, name)
		}
	}
	writer := t.workGit
	if len(fresh) >= packFrom {
		writer = writer.With("core.bigFileThreshold", "1")
	}
	adding := []string{"--add", "--remove", "--replace", "--stdin"}
	if err := updateIndex(ctx, t.workGit, removals, "--index-info"); err != nil {
		return "", err
	}
	if err := updateIndex(ctx, t.workGit, stored, adding...); err != nil {
		return "", err
	}
	if err := updateIndex(ctx, writer, fresh, adding...); err != nil {
		return "", err
	}
	tree, err := t.git.Line(ctx, nil, "write-tree", "--missing-ok")
	if err != nil {
		return "", err
	}
	return tree, os.WriteFile(lastTree, []byte(tree), 0o600)
}

func updateIndex(ctx context.Context, command git.Command, records []string, options ...string) error {
	if len(records) == 0 {
		return nil
	}
	_, err := command.Run(ctx, git.Input(records), append([]string{"update-index", "-z"}, options...)...)
	return err
}

// writeIfChanged replaces a file whole.
func writeIfChanged(path string, data []byte) error {
	if old, err := os.ReadFile(path); err == nil && slices.Equal(old, data) {
		return nil
	}
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
