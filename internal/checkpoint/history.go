// Package checkpoint keeps the history of each session's workspace: a checkpoint
// at both ends of every turn, what each turn changed, and the undoing of it.
package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/git"
	"github.com/supermux-go/supermux/internal/snapshot"
	"github.com/supermux-go/supermux/internal/state"
)

// Options describes one session's history.
type Options struct {
	// Session is its id, and Dir a private folder for its checkpoints.
	Session, Dir string
	// WorksFor are the sessions that delegated to it. Its edits are part of their turns, and no overlap.
	WorksFor []string
	// Workspace is absolute, with no symlink in it.
	Workspace string
	// Enabled is nil for on in a git workspace and off elsewhere.
	Enabled *bool
	// InRepository says that it is a git workspace, although it may not have been made yet.
	InRepository bool
	// Share says whether the first checkpoint may hard-link the repository's objects.
	// An agent could damage those in place, so one that is sandboxed gets copies.
	Share func() bool
	// Leave has the folders that are never covered, such as the hub's own.
	Leave []string
	// Env is the hub's, for the home folder and the user's own ignore rules.
	Env []string
	// Limits returns those in force.
	Limits func() api.Checkpoints
}

// History is one session's checkpoints. It is safe for concurrent use, and does
// one thing at a time.
type History struct {
	options Options
	crowd   *Crowd
	// onByDefault is settled once, so that a `git init` cannot turn checkpoints on in the middle of a turn.
	onByDefault func() bool
	// atWork says that the session is not at rest, and leftWork that this process saw a turn leave work going.
	atWork, leftWork atomic.Bool

	mu     sync.Mutex
	ledger *ledger
	// store is open only during a call.
	store *snapshot.Store
	// declined is why the workspace is not tried again, and warned the last failure that was reported.
	declined error
	warned   string
	// excludesFile is the user's list of files to ignore, once it is known.
	excludesFile *string
	removed      bool
}

// New returns a session's history. It touches no file until it is used.
func New(o Options, crowd *Crowd) *History {
	h := &History{options: o, crowd: crowd}
	h.onByDefault = sync.OnceValue(func() bool {
		_, found := git.Find(o.Workspace)
		return o.InRepository || found || h.exists()
	})
	return h
}

func (h *History) ledgerPath() string { return filepath.Join(h.options.Dir, "ledger.json") }

func (h *History) limits() api.Checkpoints {
	l := h.options.Limits()
	l.Keep, l.MaxFiles = cmp.Or(l.Keep, 100), cmp.Or(l.MaxFiles, 250_000)
	l.MaxSize, l.MaxFileSize = cmp.Or(l.MaxSize, 2<<30), cmp.Or(l.MaxFileSize, 100<<20)
	return l
}

// Enabled reports whether checkpoints are taken. Once there are some, they go on
// being taken without the repository that turned them on.
func (h *History) Enabled() bool {
	if chosen := cmp.Or(h.options.Enabled, h.options.Limits().Enabled); chosen != nil {
		return *chosen
	}
	return h.onByDefault()
}

func (h *History) exists() bool {
	_, err := os.Stat(h.ledgerPath())
	return err == nil
}

// checkAvailable is for the calls that need checkpoints to have been taken.
func (h *History) checkAvailable() error {
	if h.exists() || h.Enabled() {
		return nil
	}
	return api.Errorf(api.ErrUnsupportedOperation,
		"session %s has no checkpoints, as they are off or its folder is not in git; start one with --checkpoints=true",
		h.options.Session)
}

// with runs work with the ledger read and the store open, after finishing any
// undo that a killed hub left.
func (h *History) with(ctx context.Context, work func() error) (err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.removed {
		return api.Errorf(api.ErrSessionNotFound, "session %s has been removed", h.options.Session)
	}
	if err := cmp.Or(ctx.Err(), h.load(ctx)); err != nil {
		return err
	}
	if h.store, err = snapshot.Open(ctx, filepath.Join(h.options.Dir, "git"), h.ledger.Root); err != nil {
		return fmt.Errorf("cannot open the checkpoints: %w", err)
	}
	defer h.store.Close()
	if h.ledger.Pending != nil {
		if err := h.finishPending(ctx); h.ledger.Pending != nil {
			return err
		}
	}
	return work()
}

func (h *History) load(ctx context.Context) error {
	if h.ledger != nil {
		return nil
	}
	var l ledger
	if err := state.Read(h.ledgerPath(), &l); err != nil {
		return err
	}
	if l.Root == "" {
		l.Root, l.Folder = h.locate(ctx)
	}
	h.ledger = &l
	return nil
}

func (h *History) save() error {
	if err := state.Write(h.ledgerPath(), h.ledger); err != nil {
		return fmt.Errorf("cannot save the list of checkpoints: %w", err)
	}
	return nil
}

// Recover finishes an undo that a killed hub left half written. It is cheap if there is none.
func (h *History) Recover(ctx context.Context) error {
	if _, err := os.Stat(h.pendingMarker()); err != nil {
		return nil
	}
	return h.with(ctx, func() error { return os.RemoveAll(h.pendingMarker()) })
}

// List returns the checkpoints, oldest first.
func (h *History) List(ctx context.Context) ([]api.Checkpoint, error) {
	if err := h.checkAvailable(); err != nil {
		return nil, err
	}
	list := []api.Checkpoint{}
	err := h.withLatest(ctx, func() error {
		for _, e := range h.ledger.Entries {
			for _, p := range e.Points {
				list = append(list, p.Checkpoint)
			}
		}
		return nil
	})
	return list, err
}

// Remove deletes every checkpoint. The history cannot be used after that.
func (h *History) Remove() error {
	h.SetTurn("")
	h.mu.Lock()
	defer h.mu.Unlock()
	h.removed = true
	return os.RemoveAll(h.options.Dir)
}

// trim applies retention, and reports a store that is over its limit even so.
func (h *History) trim(ctx context.Context) error {
	l, limits := h.ledger, h.limits()
	drop := func(n int) {
		l.Entries = slices.Delete(l.Entries, 0, n)
		l.Dropped, l.Unpruned = l.Dropped+n, l.Unpruned+n
	}
	drop(max(0, len(l.Entries)-limits.Keep))
	if l.Size > limits.MaxSize {
		l.Size = h.store.Size()
	}
	// Pruning rewrites the whole store, so it waits until there is much to gain.
	for l.Unpruned >= limits.Keep || (l.Size > limits.MaxSize && len(l.Entries) > 1) {
		if l.Unpruned == 0 {
			drop(len(l.Entries) / 2)
		}
		// The ledger must never name a snapshot that has been pruned.
		if err := h.save(); err != nil {
			return err
		}
		if err := h.store.Prune(ctx, l.snapshots()); err != nil {
			return err
		}
		l.Unpruned, l.Size = 0, h.store.Size()
	}
	if l.Size > limits.MaxSize {
		return errors.New("the session's checkpoints are at their size limit; raise checkpoints.max_size")
	}
	return nil
}
