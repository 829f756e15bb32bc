package checkpoint

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/git"
	"github.com/supermux-go/supermux/internal/snapshot"
)

// gitPatience bounds a quick question to the workspace's own repository, whose
// files the agent may have replaced with pipes.
const gitPatience = 10 * time.Second

// locate picks the folder that paths are relative to. In a repository that is its
// top, as `git apply` expects, unless the repository ignores the whole workspace.
func (h *History) locate(ctx context.Context) (root, folder string) {
	workspace := h.options.Workspace
	repository, found := git.Find(workspace)
	if !found || repository.Top == workspace {
		return workspace, ""
	}
	ctx, cancel := context.WithTimeout(ctx, gitPatience)
	defer cancel()
	folder, _ = filepath.Rel(repository.Top, workspace) // it lies below
	if _, err := repository.Command(h.options.Env).Run(ctx, nil, "check-ignore", "-q", "./"+folder); err == nil {
		return workspace, ""
	}
	return repository.Top, folder
}

// take makes a checkpoint. One that fails says why in its Error.
func (h *History) take(ctx context.Context, reason api.CheckpointReason, turnID string) point {
	p := h.newPoint(reason, turnID)
	head := make(chan string, 1)
	go func() { head <- h.head(ctx) }()
	var err error
	if p.Snapshot, err = h.snapshot(ctx); err != nil {
		p.Error = err.Error()
	}
	p.Head = <-head
	return p
}

func (h *History) newPoint(reason api.CheckpointReason, turnID string) point {
	h.ledger.Points++
	id := "c" + strconv.Itoa(h.ledger.Points)
	return point{Checkpoint: api.Checkpoint{ID: id, TurnID: turnID, Time: time.Now().UTC(), Reason: reason}}
}

func (h *History) snapshot(ctx context.Context) (snapshot.Snapshot, error) {
	if err := cmp.Or(h.declined, h.checkNotHome()); err != nil {
		return snapshot.Snapshot{}, err
	}
	taken, read, err := h.store.Take(ctx, h.scope(ctx))
	if err == nil {
		h.ledger.Size += read
		return taken, nil
	}
	if _, worked := h.ledger.lastTaken(); !worked && errors.Is(err, snapshot.ErrTooLarge) {
		h.declined = err
	}
	return snapshot.Snapshot{}, err
}

func (h *History) checkNotHome() error {
	home, _ := filepath.EvalSymlinks(h.getenv("HOME"))
	workspace := h.options.Workspace
	if workspace == "/" || snapshot.Within(home, workspace) {
		return fmt.Errorf("%s is a home folder, or holds one; work in a project's folder", workspace)
	}
	return nil
}

func (h *History) getenv(name string) string {
	for _, entry := range slices.Backward(h.options.Env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func (h *History) scope(ctx context.Context) snapshot.Scope {
	limits := h.limits()
	scope := snapshot.Scope{
		Folder: h.ledger.Folder, Share: h.options.Share,
		MaxFiles: limits.MaxFiles, MaxBytes: limits.MaxSize, MaxFileSize: limits.MaxFileSize,
	}
	for _, dir := range h.options.Leave {
		real, _ := filepath.EvalSymlinks(dir)
		if below, err := filepath.Rel(h.ledger.Root, real); err == nil && filepath.IsLocal(below) {
			scope.Leave = append(scope.Leave, below)
		}
	}
	config := git.Command{Dir: "/", Env: git.UserEnv(h.options.Env)}
	own := ""
	if repository, ok := git.At(h.ledger.Root); ok {
		scope.Repository, config = &repository, repository.Command(h.options.Env)
		own = git.ReadSmall(filepath.Join(repository.Common, "info", "exclude"))
	}
	if h.excludesFile == nil {
		ctx, cancel := context.WithTimeout(ctx, gitPatience)
		defer cancel()
		named, _ := config.Line(ctx, nil, "config", "--path", "core.excludesFile") // it fails if there is none
		configHome := cmp.Or(h.getenv("XDG_CONFIG_HOME"), filepath.Join(h.getenv("HOME"), ".config"))
		h.excludesFile = new(cmp.Or(named, filepath.Join(configHome, "git", "ignore")))
	}
	scope.Excludes = git.ReadSmall(*h.excludesFile) + "\n" + own
	return scope
}

// head returns the commit that the workspace is at, or "".
func (h *History) head(ctx context.Context) string {
	repository, ok := git.At(h.ledger.Root)
	if !ok {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, gitPatience)
	defer cancel()
	commit, _ := repository.Command(nil).Line(ctx, nil, "rev-parse", "-q", "--verify", "HEAD")
	return commit
}

// Warm does the slow part of the first checkpoint, for a caller to overlap with
// the agent's start. A failure is left for the first turn to report.
func (h *History) Warm(ctx context.Context) {
	if h.exists() || !h.Enabled() {
		return
	}
	_ = h.with(ctx, func() error {
		if _, err := h.snapshot(ctx); err != nil {
			return err
		}
		return h.save()
	})
}

// Revive writes the last checkpoint over a workspace that has been made afresh. If
// there have been commits since then, it does so only with overCommits, as it would
// take those back.
func (h *History) Revive(ctx context.Context, overCommits bool) error {
	if !h.exists() {
		return nil
	}
	return h.with(ctx, func() error {
		last, ok := h.ledger.lastTaken()
		if !ok {
			return nil
		}
		if last.Head != h.head(ctx) && !overCommits {
			return errors.New("its branch has moved since the last checkpoint, " + last.ID)
		}
		now, err := h.snapshot(ctx)
		if err != nil {
			return err
		}
		steps := []snapshot.Step{{Before: now, After: last.Snapshot}}
		if e := h.ledger.Entries[len(h.ledger.Entries)-1]; e.Undo != nil {
			steps = append(steps, e.Undo.Step) // its checkpoint is from before it
		}
		for _, step := range steps {
			if _, err := h.store.Write(ctx, step); err != nil {
				return err
			}
		}
		return nil
	})
}

// remakeWorkspace lets a forced undo bring back a workspace that was deleted whole.
func (h *History) remakeWorkspace() error {
	if _, err := os.Lstat(h.options.Workspace); err == nil {
		return nil
	}
	return os.Mkdir(h.options.Workspace, 0o777)
}
