package snapshot

import (
	"bytes"
	"context"
	"os"
	"slices"

	"github.com/supermux-go/supermux/api"
)

// maxPatch bounds a patch, which travels as one reply.
const maxPatch = 32 << 20

// Patch returns the delta in the form that `git apply` takes.
func (s *Store) Patch(ctx context.Context, d Delta) ([]byte, error) {
	if len(d.Changes) == 0 {
		return nil, nil
	}
	step, err := s.SaveStep(ctx, d.Changes)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	patch := &boundedPatch{stop: cancel}
	_, err = s.git.Stream(ctx, nil, patch,
		"diff-tree", "-r", "-p", "--binary", "--no-renames", step.Before.Tree, step.After.Tree)
	return patch.text.Bytes(), err
}

// boundedPatch stops git once it has written too much.
type boundedPatch struct {
	text bytes.Buffer
	stop context.CancelCauseFunc
}

func (b *boundedPatch) Write(data []byte) (int, error) {
	if b.text.Len()+len(data) > maxPatch {
		err := api.Errorf(api.ErrLimitExceeded,
			"the patch is over %d MiB; list the files with --stat, and ask for some with --path", maxPatch>>20)
		b.stop(err)
		return 0, err
	}
	return b.text.Write(data)
}

// Censor returns the delta without the files that git ignores, which it names, and
// with hide applied to each version of the rest. Hiding whole files, and not the
// patch, also finds the secrets that span lines or lie in a binary file.
func (s *Store) Censor(ctx context.Context, d Delta, hide func(string) string) (Delta, []string, error) {
	ignored, err := s.ignoredNow(ctx, d)
	if err != nil {
		return Delta{}, nil, err
	}
	var withheld []string
	d.Changes = slices.DeleteFunc(slices.Clone(d.Changes), func(c Change) bool {
		withhold := d.ignores(c.Path) || ignored[c.Path]
		if withhold {
			withheld = append(withheld, Show(c.Path))
		}
		return withhold
	})
	var versions []*Entry
	var ids []string
	for i := range d.Changes {
		for _, version := range []*Entry{&d.Changes[i].Old, &d.Changes[i].New} {
			if version.exists() {
				versions, ids = append(versions, version), append(ids, version.Blob)
			}
		}
	}
	err = s.eachBlob(ctx, ids, func(i int, data []byte) (err error) {
		text := string(data)
		if hidden := hide(text); hidden != text {
			versions[i].Blob, err = s.writeBlob(ctx, []byte(hidden))
		}
		return err
	})
	return d, withheld, err
}

// ignoredNow finds the files that were covered first and ignored only later.
func (s *Store) ignoredNow(ctx context.Context, d Delta) (map[string]bool, error) {
	if _, err := os.Stat(s.root); err != nil {
		return nil, nil // the rules went with the folder
	}
	var names []string
	folders := map[string]bool{}
	for _, c := range d.Changes {
		if !belowSymlink(s.root, c.Path, folders) { // git refuses to say for those
			names = append(names, c.Path)
		}
	}
	return s.checkIgnore(ctx, names)
}
