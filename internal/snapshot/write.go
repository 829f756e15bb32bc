package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
)

// ErrHalfWritten is in the error of a [Store.Write] that could neither finish nor
// take back what it had done. The same call can be made again.
var ErrHalfWritten = errors.New("some files have been changed and others not")

// Obstacles names the files of a delta that cannot be written without losing
// something: the disk does not have the version that the delta starts from, or a
// symlink, a file or a folder with other things in it is in the way.
func (s *Store) Obstacles(d Delta) (names []string) {
	deleted := map[string]bool{}
	for _, c := range d.Changes {
		deleted[c.Path] = !c.New.exists()
	}
	for _, c := range d.Changes {
		if !s.isClear(c, deleted) {
			names = append(names, c.Path)
		}
	}
	return names
}

func (s *Store) isClear(c Change, deleted map[string]bool) bool {
	for folder := range selfAndParents(path.Dir(c.Path)) {
		if deleted[folder] {
			return true // that file will make way for a new folder
		}
	}
	found, err := s.look(c.Path)
	if !errors.Is(err, errFolder) {
		return err == nil && found == c.Old
	}
	err = filepath.WalkDir(filepath.Join(s.root, c.Path), func(full string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(s.root, full)
		if err == nil && !entry.IsDir() && !deleted[name] {
			return errFolder
		}
		return err
	})
	return err == nil && !c.Old.exists()
}

// Write makes a step's changes on disk, and takes them back if one fails. It
// passes over the files that are done already, so a call that was killed can be
// made again. It leaves alone, and names, any file that is at neither version.
func (s *Store) Write(ctx context.Context, step Step) (left []string, err error) {
	// Stopping half way is worse than finishing late.
	ctx = context.WithoutCancel(ctx)
	forward, err := s.Compare(ctx, step)
	if err != nil {
		return nil, err
	}
	left, err = s.write(ctx, forward)
	if err == nil {
		return left, nil
	}
	if _, backErr := s.write(ctx, forward.Reversed()); backErr != nil {
		return nil, fmt.Errorf("%w: %w; then, putting them back: %w", ErrHalfWritten, err, backErr)
	}
	return nil, fmt.Errorf("%w; nothing was changed", err)
}

func (s *Store) write(ctx context.Context, d Delta) (left []string, err error) {
	// isDue looks just before each file is touched, as someone may be editing.
	isDue := func(c Change) bool {
		found, err := s.look(c.Path)
		if err != nil && !errors.Is(err, errFolder) && c.New.exists() {
			left = append(left, c.Path)
			return false
		}
		if found != c.Old && found != c.New {
			left = append(left, c.Path)
		}
		return found == c.Old
	}
	var writes []Change
	var blobs []string
	for _, c := range d.Changes {
		if c.New.exists() {
			writes, blobs = append(writes, c), append(blobs, c.New.Blob)
		} else if isDue(c) {
			if err := s.unlink(c.Path); err != nil {
				return nil, fmt.Errorf("cannot delete %s: %w", Show(c.Path), err)
			}
		}
	}
	s.removeEmptied(d)
	err = s.eachBlob(ctx, blobs, func(i int, data []byte) error {
		c := writes[i]
		if !isDue(c) {
			return nil
		}
		if err := s.replace(c, data, d.after.private[c.Path]); err != nil {
			return fmt.Errorf("cannot write %s: %w", Show(c.Path), err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	for folder := range d.after.empty {
		s.makeFolder(folder)
	}
	return left, nil
}

// removeEmptied removes the folders that the delta has no more use for, if they are empty.
func (s *Store) removeEmptied(d Delta) {
	emptied, needed := map[string]bool{}, map[string]bool{}
	mark := func(set map[string]bool, name string) {
		for folder := range selfAndParents(name) {
			set[folder] = true
		}
	}
	for folder := range d.before.empty {
		mark(emptied, folder)
	}
	for folder := range d.after.empty {
		mark(needed, folder)
	}
	for _, c := range d.Changes {
		if c.New.exists() {
			mark(needed, path.Dir(c.Path))
		} else {
			mark(emptied, path.Dir(c.Path))
		}
	}
	for _, folder := range slices.Backward(sortedKeys(emptied)) {
		if !needed[folder] {
			_ = s.removeFolder(folder) // one that has anything in it stays
		}
	}
}
