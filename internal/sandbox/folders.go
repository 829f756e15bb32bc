package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/supermux-go/supermux/internal/sandbox/confine"
)

// Write asks about a write that the sandbox is holding, and widens it if that is allowed.
func (w *warden) Write(ctx context.Context, write confine.Write) {
	// Programs try such places and then take others. No grant could change the outcome.
	if !write.Protected && unix.Access(write.Folder, unix.W_OK) != nil && unix.Access(write.Path, unix.W_OK) != nil {
		return
	}
	ask := w.offer(write)
	if ask.Grant == "" {
		w.asker.ask(ctx, ask)
		return
	}
	q, isNew := w.folders.join(ask.Grant, func(granted string) bool { return confine.Within(ask.Grant, granted) })
	if isNew {
		answer := w.asker.ask(ctx, ask)
		if answer.Allow {
			answer.Allow = w.grant(ask)
		}
		w.folders.settle(ask.Grant, answer)
	}
	w.folders.wait(ctx, q)
}

// offer picks what to ask for: the folder, or if that is never offered, the path alone.
func (w *warden) offer(write confine.Write) Ask {
	ask := Ask{Kind: Write, Path: write.Path}
	expected := slices.IndexFunc(w.spec.Expected, func(folder string) bool { return confine.Within(folder, write.Path) })
	switch {
	case write.Protected:
	case expected >= 0 && write.MakesFolder:
		ask.Grant = w.spec.Expected[expected]
	case w.offerable(write.Folder):
		ask.Grant = write.Folder
	case w.offerable(write.Path) && (write.MakesFolder || write.Opens):
		ask.Grant, ask.IsFile = write.Path, write.Opens
	}
	return ask
}

func (w *warden) offerable(path string) bool {
	return !slices.ContainsFunc(w.spec.NeverOffered, func(never string) bool {
		return confine.Within(path, never) || confine.Within(never, path)
	})
}

// grant reports whether it succeeded. A mount needs something to stand on, so it makes a missing path.
func (w *warden) grant(ask Ask) bool {
	var err error
	var guarded []confine.Mount
	if ask.IsFile {
		err = makeFile(ask.Grant)
	} else {
		err = os.MkdirAll(ask.Grant, 0o777)
		for _, name := range w.spec.GuardedInGrants {
			guarded = append(guarded, confine.Mount{Path: filepath.Join(ask.Grant, name), Access: confine.Guarded})
		}
	}
	// What is missing is left out, so that a repository can still be made there.
	guarded = slices.DeleteFunc(guarded, func(m confine.Mount) bool { return unix.Access(m.Path, unix.F_OK) != nil })
	if err == nil {
		err = w.inner.Grant(ask.Grant, guarded...)
	}
	if err != nil {
		complain(fmt.Errorf("cannot grant %s: %w", ask.Grant, err))
	}
	return err == nil
}

func makeFile(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return file.Close()
}

// Missed tells the hub, once for each grant, that the command had given up.
func (w *warden) Missed(ctx context.Context, write confine.Write) {
	if granted := w.folders.firstToMiss(func(granted string) bool { return confine.Within(write.Path, granted) }); granted != "" {
		w.asker.ask(ctx, Ask{Kind: Missed, Path: write.Path, Grant: granted})
	}
}
