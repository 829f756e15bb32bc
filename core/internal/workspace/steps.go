package workspace

import (
	"context"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/core/internal/steps"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/snapshot"
	"github.com/supermux-go/supermux/internal/worktree"
)

const (
	// setupLimit is how long a worktree's set-up command may run.
	setupLimit = 30 * time.Minute
	// setupLines is how many of its last lines an error quotes.
	setupLines = 20
)

type (
	wanted func(*Workspace, steps.Scene) bool
	run    func(*Workspace, context.Context, steps.Scene) projection.Outcome
)

// MakeWorktree is the step that has a session's worktree there for its agent. It
// must come before any other step that looks at the session's folder.
func (ws *Workspaces) MakeWorktree() steps.Step {
	hasTree := func(w *Workspace, _ steps.Scene) bool { return w.tree != nil }
	return ws.step("worktree", projection.BeforeLaunch, hasTree, (*Workspace).ensureTree)
}

// Checkpoints are the steps that take them. They must come after all others, so
// that the last one of a turn has whatever the other steps changed.
func (ws *Workspaces) Checkpoints() []steps.Step {
	const name = "checkpoint"
	enabled := func(w *Workspace, _ steps.Scene) bool { return w.history.Enabled() }
	discards := func(w *Workspace, scene steps.Scene) bool { return scene.Discards && w.history.Enabled() }
	end := ws.step(name, projection.AfterTurn, enabled, (*Workspace).endTurn)
	end.Always = true
	return []steps.Step{
		ws.step(name, projection.DuringLaunch, enabled, (*Workspace).warm),
		ws.step(name, projection.BeforeTurn, enabled, (*Workspace).startTurn),
		ws.step(name, projection.BeforeCall, discards, (*Workspace).beforeCall),
		end,
	}
}

func (ws *Workspaces) step(name string, point projection.Point, wants wanted, work run) steps.Step {
	return steps.Step{
		Name: name, Point: point,
		Wanted: func(scene steps.Scene) bool {
			w := ws.get(scene.Policy.Options.ID)
			return w != nil && wants(w, scene)
		},
		Run: func(ctx context.Context, scene steps.Scene) projection.Outcome {
			if w := ws.get(scene.Policy.Options.ID); w != nil {
				return work(w, ctx, scene)
			}
			return projection.Outcome{}
		},
	}
}

// noCheckpoint words a failure, which never stops the turn.
func noCheckpoint(err error) *event.Warning {
	if err == nil {
		return nil
	}
	return &event.Warning{Code: "no_checkpoint", Message: api.AsError(err, "").Message}
}

func (w *Workspace) warm(ctx context.Context, _ steps.Scene) projection.Outcome {
	w.history.Warm(ctx)
	return projection.Outcome{}
}

func (w *Workspace) startTurn(ctx context.Context, scene steps.Scene) projection.Outcome {
	notice, err := w.history.StartTurn(ctx, scene.TurnID)
	return projection.Outcome{Remark: notice, Warning: noCheckpoint(err)}
}

func (w *Workspace) beforeCall(ctx context.Context, scene steps.Scene) projection.Outcome {
	return projection.Outcome{Warning: noCheckpoint(w.history.BeforeCall(ctx, scene.TurnID))}
}

func (w *Workspace) endTurn(ctx context.Context, scene steps.Scene) projection.Outcome {
	changes, err := w.history.EndTurn(ctx, scene.TurnID, scene.Turn.Continues)
	moved := scene.Policy.Place.Workspace
	if changes != nil && !snapshot.Within(moved, scene.Policy.Options.Dir) {
		changes.NotCovered = append(changes.NotCovered, moved+" (where the workspace has moved to)")
	}
	return projection.Outcome{Changes: changes, Warning: noCheckpoint(err)}
}

func (w *Workspace) ensureTree(ctx context.Context, scene steps.Scene) projection.Outcome {
	p := scene.Policy
	projectDir, configured := p.WorktreeSetup(p.Origin(p.Options.Dir))
	setup := worktree.Setup{
		WorktreeSetup: configured, Revive: w.history.Revive,
		Run: func(ctx context.Context, dir, command string) error { return w.runSetup(ctx, scene, dir, command) },
	}
	// A project that is above the repository starts from its top.
	if below, err := filepath.Rel(p.Origin(w.tree.About().Path), projectDir); err == nil && filepath.IsLocal(below) {
		setup.Folder = below
	}
	warnings, err := w.tree.Ensure(ctx, setup)
	switch {
	case err != nil:
		return projection.Outcome{Error: projection.ErrorEvent(api.AsError(err, api.ErrInternal))}
	case len(warnings) > 0:
		return projection.Outcome{Warning: &event.Warning{Code: "worktree", Message: strings.Join(warnings, "; ")}}
	}
	return projection.Outcome{}
}

func (w *Workspace) runSetup(ctx context.Context, scene steps.Scene, dir, command string) error {
	filter, err := w.all.filter(scene)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, setupLimit, errors.New("it ran for "+setupLimit.String()))
	defer cancel()
	output, err := w.all.host.Launcher.Shell(ctx, scene.Policy, scene.Env, dir, command)
	if err == nil {
		return nil
	}
	lines := strings.Split(strings.TrimSpace(filter.String(output)), "\n")
	return api.Errorf(api.ErrAgentFailed, "the worktree's set-up command failed (%v); mend it in the config. It ended with:\n%s",
		err, strings.Join(lines[max(0, len(lines)-setupLines):], "\n"))
}
