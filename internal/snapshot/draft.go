package snapshot

import (
	"bytes"
	"context"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strconv"

	"github.com/supermux-go/supermux/internal/git"
)

// Draft is a set of changes to some files, built up in memory.
type Draft struct {
	store *Store
	// start has the files as they were, and edited those that the draft has touched.
	start, edited Files
	before, after notes
	conflicts     map[string]bool
}

// NewDraft begins with the given files.
func (s *Store) NewDraft(start Files) *Draft {
	return &Draft{
		store: s, start: start, edited: Files{}, before: newNotes(), after: newNotes(), conflicts: map[string]bool{},
	}
}

func (d *Draft) current(name string) Entry {
	if entry, edited := d.edited[name]; edited {
		return entry
	}
	return d.start[name]
}

// Merge makes a delta's changes, around any other edits that the files have had.
// A file where the two clash is left as it is, and becomes a conflict.
func (d *Draft) Merge(ctx context.Context, delta Delta) error {
	for _, c := range delta.Changes {
		merged, clean, err := d.store.merge(ctx, c, d.current(c.Path))
		if err != nil {
			return err
		}
		if clean {
			d.edited[c.Path] = merged
		} else {
			d.conflicts[c.Path] = true
		}
	}
	d.takeNotes(delta)
	return nil
}

// Follow adds a delta to a running total of deltas, leaving out whatever else
// happened to the files between them. Where the two cannot be told apart, the
// delta's version wins. With known set, it passes over files that are new to the total.
func (d *Draft) Follow(ctx context.Context, delta Delta, known bool) error {
	for _, c := range delta.Changes {
		if !has(d.start, c.Path) {
			if known {
				continue
			}
			d.start[c.Path] = c.Old
		}
		merged, clean, err := d.store.merge(ctx, c, d.current(c.Path))
		if err != nil {
			return err
		}
		if !clean {
			merged = c.New
		}
		d.edited[c.Path] = merged
	}
	d.takeNotes(delta)
	return nil
}

// takeNotes keeps what is needed to write the delta's files and folders.
func (d *Draft) takeNotes(delta Delta) {
	for _, c := range delta.Changes {
		if delta.ignores(c.Path) {
			d.after.ignored[c.Path] = ""
		}
		if perm, private := delta.after.private[c.Path]; private {
			d.after.private[c.Path] = perm
		}
		if perm, private := delta.before.private[c.Path]; private && !has(d.before.private, c.Path) {
			d.before.private[c.Path] = perm
		}
	}
	for folder := range delta.before.empty {
		if !has(delta.after.empty, folder) && delta.picks(folder) {
			d.before.empty[folder] = ""
			delete(d.after.empty, folder)
		}
	}
	for folder := range delta.after.empty {
		if !has(delta.before.empty, folder) && delta.leadsTo(folder) && !delta.before.skips(folder) {
			d.after.empty[folder] = ""
		}
	}
}

// Step saves the draft, and names the files that could not be merged.
func (d *Draft) Step(ctx context.Context) (Step, []string, error) {
	var changes []Change
	conflicts := maps.Clone(d.conflicts)
	for _, name := range sortedKeys(d.edited) {
		if d.edited[name] == d.start[name] {
			continue
		}
		changes = append(changes, Change{Path: name, Old: d.start[name], New: d.edited[name]})
		for folder := range selfAndParents(path.Dir(name)) {
			if d.edited[name].exists() && d.current(folder).exists() {
				conflicts[name] = true
			}
		}
	}
	step, err := d.store.saveStep(ctx, changes, d.before, d.after)
	return step, sortedKeys(conflicts), err
}

// merge makes a change to a file that is now at the version ours.
func (s *Store) merge(ctx context.Context, c Change, ours Entry) (merged Entry, clean bool, err error) {
	switch {
	case ours == c.Old || ours == c.New:
		return c.New, true, nil
	case c.Old == c.New:
		return ours, true, nil
	case !ours.regular() || !c.Old.regular() || !c.New.regular():
		return ours, false, nil
	}
	merged = ours
	if c.Old.Mode != c.New.Mode {
		merged.Mode = c.New.Mode
	}
	switch {
	case c.Old.Blob == c.New.Blob:
	case ours.Blob == c.Old.Blob || ours.Blob == c.New.Blob:
		merged.Blob = c.New.Blob
	default:
		merged.Blob, err = s.mergeText(ctx, ours.Blob, c.Old.Blob, c.New.Blob)
	}
	return merged, merged.Blob != "", err
}

// mergeText returns "" for versions that clash, as binary ones always do.
func (s *Store) mergeText(ctx context.Context, ours, base, theirs string) (string, error) {
	var paths []string
	defer func() {
		for _, name := range paths {
			_ = os.Remove(name)
		}
	}()
	binary := false
	err := s.eachBlob(ctx, []string{ours, base, theirs}, func(i int, data []byte) error {
		binary = binary || bytes.IndexByte(data, 0) >= 0
		paths = append(paths, filepath.Join(s.dir, "merging-"+strconv.Itoa(i)))
		return os.WriteFile(paths[i], data, 0o600)
	})
	if err != nil || binary {
		return "", err
	}
	merged, err := s.git.Run(ctx, nil, append([]string{"merge-file", "--stdout", "--quiet"}, paths...)...)
	if clashes := git.ExitCode(err); clashes >= 1 && clashes <= 127 {
		return "", nil
	}
	if err != nil {
		return "", err
	}
	return s.writeBlob(ctx, append([]byte{}, merged...))
}

// NewDelta makes a delta of changes that come from no snapshot.
func NewDelta(changes []Change) Delta {
	return Delta{Changes: changes, before: newNotes(), after: newNotes()}
}

// Capture stores the named files of any folder as they are. It follows no symlink.
func (s *Store) Capture(ctx context.Context, root string, names []string) (Files, error) {
	var present []string
	folders := map[string]bool{}
	for _, name := range names {
		info, err := os.Lstat(filepath.Join(root, name))
		if err != nil || belowSymlink(root, name, folders) {
			continue
		}
		if info.Mode().IsRegular() || info.Mode()&os.ModeSymlink != 0 {
			present = append(present, name)
		}
	}
	scratch, discard := s.scratchIndex()
	defer discard()
	scratch = scratch.WithEnv("GIT_WORK_TREE=" + root)
	scratch.Dir = root
	if err := updateIndex(ctx, scratch, present, "--add", "--stdin"); err != nil {
		return nil, err
	}
	tree, err := scratch.Line(ctx, nil, "write-tree")
	if err != nil {
		return nil, err
	}
	return s.Files(ctx, Snapshot{Tree: tree})
}

// belowSymlink reports whether a folder above the path is a symlink. Known saves looking twice.
func belowSymlink(root, name string, known map[string]bool) bool {
	parent := path.Dir(name)
	if parent == "." {
		return false
	}
	if !has(known, parent) {
		info, err := os.Lstat(filepath.Join(root, parent))
		isLink := err == nil && info.Mode()&os.ModeSymlink != 0
		known[parent] = isLink || belowSymlink(root, parent, known)
	}
	return known[parent]
}
