package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/git"
)

// maxNamed bounds a list of paths that is meant for people.
const maxNamed = 20

// Step is a move from one state to another. The two may hold only the files that differ.
type Step struct {
	Before Snapshot `json:"before"`
	After  Snapshot `json:"after"`
}

// Change is one file's part in a step.
type Change struct {
	Path     string
	Old, New Entry

	added, removed int
	binary         bool
}

// Delta is the differences of a step.
type Delta struct {
	// Changes are in the order of their paths.
	Changes       []Change
	before, after notes
	// picked, if set, is the paths that the delta is kept to.
	picked []string
}

// Compare lists what a step changed. It leaves out a file that came or went only
// in the sense that one of the two states does not cover it.
func (s *Store) Compare(ctx context.Context, step Step) (Delta, error) {
	if step.Before.Tree == "" || step.After.Tree == "" {
		return Delta{}, fmt.Errorf("a snapshot is missing from the step %v", step)
	}
	both, err := s.readNotes(ctx, step.Before, step.After)
	if err != nil {
		return Delta{}, err
	}
	d := Delta{before: both[0], after: both[1]}
	if step.Before.Tree == step.After.Tree {
		return d, nil
	}
	changes, err := CompareTrees(ctx, s.git, step.Before.Tree, step.After.Tree)
	if err != nil {
		return Delta{}, err
	}
	d.Changes = slices.DeleteFunc(changes, func(c Change) bool {
		cameIntoView := !c.Old.exists() && d.before.skips(c.Path)
		wentOutOfView := !c.New.exists() && d.after.skipsFile(c.Path)
		return cameIntoView || wentOutOfView
	})
	return d, nil
}

// CompareTrees lists the differences between two trees of any repository.
func CompareTrees(ctx context.Context, in git.Command, before, after string) ([]Change, error) {
	out, err := in.Run(ctx, nil, "diff-tree", "-r", "-z", "--raw", "--numstat", "--no-renames", before, after, "--")
	if err != nil {
		return nil, err
	}
	return parseChanges(git.Fields(out)), nil
}

// parseChanges reads two fields for each file, its versions and its path, and
// then one more for each with its counts of lines.
func parseChanges(fields []string) (changes []Change) {
	entry := func(mode, blob string) Entry {
		if mode == "000000" {
			return Entry{}
		}
		return Entry{Mode: mode, Blob: blob}
	}
	for len(fields) >= 2 && strings.HasPrefix(fields[0], ":") {
		words := strings.Fields(fields[0][1:])
		changes = append(changes, Change{Path: fields[1], Old: entry(words[0], words[2]), New: entry(words[1], words[3])})
		fields = fields[2:]
	}
	for i, field := range fields[:min(len(fields), len(changes))] {
		counts := strings.SplitN(field, "\t", 3)
		changes[i].binary = counts[0] == "-"
		changes[i].added, _ = strconv.Atoi(counts[0])
		changes[i].removed, _ = strconv.Atoi(counts[1])
	}
	return changes
}

// Reversed is the way back. Comparing the two states the other way round would not
// do: a file that only came into view would then look deleted.
func (d Delta) Reversed() Delta {
	d.before, d.after, d.Changes = d.after, d.before, slices.Clone(d.Changes)
	for i, c := range d.Changes {
		d.Changes[i] = Change{Path: c.Path, Old: c.New, New: c.Old, added: c.removed, removed: c.added, binary: c.binary}
	}
	return d
}

// Only keeps the delta to some files and folders. With none it keeps all.
func (d Delta) Only(paths []string) Delta {
	d.picked = paths
	d.Changes = slices.DeleteFunc(slices.Clone(d.Changes), func(c Change) bool { return !d.picks(c.Path) })
	return d
}

// Without leaves some files and folders out.
func (d Delta) Without(paths []string) Delta {
	d.Changes = slices.DeleteFunc(slices.Clone(d.Changes), func(c Change) bool { return withinAny(c.Path, paths) })
	return d
}

func (d Delta) picks(name string) bool { return len(d.picked) == 0 || withinAny(name, d.picked) }

// leadsTo reports whether a folder is picked, or lies above something that is.
func (d Delta) leadsTo(folder string) bool {
	return d.picks(folder) || slices.ContainsFunc(d.picked, func(picked string) bool { return Within(picked, folder) })
}

func withinAny(name string, paths []string) bool {
	return slices.ContainsFunc(paths, func(p string) bool { return Within(name, p) || Show(name) == p })
}

func (d Delta) ignores(name string) bool {
	return has(d.before.ignored, name) || has(d.after.ignored, name)
}

// Summary describes the delta for a caller.
func (d Delta) Summary() event.Changes {
	summary := event.Changes{Count: len(d.Changes), Files: []event.FileChange{}, NotCovered: d.NotCovered()}
	for _, c := range d.Changes {
		status := event.FileModified
		if !c.Old.exists() {
			status = event.FileAdded
		} else if !c.New.exists() {
			status = event.FileDeleted
		}
		summary.Added += c.added
		summary.Removed += c.removed
		summary.Files = append(summary.Files, event.FileChange{
			Path: Show(c.Path), Status: status, Added: c.added, Removed: c.removed,
			Binary: c.binary, Ignored: d.ignores(c.Path),
		})
	}
	return summary
}

// NotCovered names what is in no snapshot, and is seen to have come, gone or changed.
func (d Delta) NotCovered() (named []string) {
	either := map[string]string{}
	maps.Copy(either, d.before.skipped)
	maps.Copy(either, d.after.skipped)
	for _, name := range sortedKeys(either) {
		if before, after := d.before.skipped[name], d.after.skipped[name]; before != after && d.picks(name) {
			reason, _, _ := strings.Cut(cmp.Or(after, before), "\n")
			named = append(named, Show(name)+" ("+reason+")")
		}
	}
	return Shorten(named)
}

// Shorten cuts a long list of paths, and says how many it left out.
func Shorten(names []string) []string {
	if len(names) <= maxNamed {
		return names
	}
	return append(names[:maxNamed:maxNamed], fmt.Sprintf("and %d more", len(names)-maxNamed))
}

// List names some paths in a sentence.
func List(paths []string) string {
	var shown []string
	for _, name := range Shorten(paths) {
		shown = append(shown, Show(name))
	}
	return strings.Join(shown, ", ")
}

// SaveStep stores two states that hold only the changed files.
func (s *Store) SaveStep(ctx context.Context, changes []Change) (Step, error) {
	return s.saveStep(ctx, changes, newNotes(), newNotes())
}

func (s *Store) saveStep(ctx context.Context, changes []Change, before, after notes) (Step, error) {
	oldFiles, newFiles := Files{}, Files{}
	for _, c := range changes {
		oldFiles[c.Path], newFiles[c.Path] = c.Old, c.New
	}
	from, err := s.save(ctx, oldFiles, before)
	if err != nil {
		return Step{}, err
	}
	to, err := s.save(ctx, newFiles, after)
	return Step{Before: from, After: to}, err
}

func (s *Store) save(ctx context.Context, files Files, n notes) (saved Snapshot, err error) {
	if saved.Tree, err = s.writeTree(ctx, files); err != nil {
		return Snapshot{}, err
	}
	saved.Notes, err = s.writeBlob(ctx, n.encode())
	return saved, err
}
