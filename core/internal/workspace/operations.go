package workspace

import (
	"unicode/utf8"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/launch"
	"github.com/supermux-go/supermux/core/internal/policy"
	"github.com/supermux-go/supermux/core/internal/session"
	"github.com/supermux-go/supermux/core/internal/steps"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/blackout"
	"github.com/supermux-go/supermux/internal/checkpoint"
	"github.com/supermux-go/supermux/internal/wire"
)

func (ws *Workspaces) of(s *session.Session) (*Workspace, error) {
	if w := ws.get(s.Options.ID); w != nil {
		return w, nil
	}
	return nil, session.NotFound(s.Options.ID)
}

// filter blacks out the session's secrets, also when it has no agent.
func (ws *Workspaces) filter(scene steps.Scene) (*blackout.Filter, error) {
	filter, err := ws.host.Launcher.FilterAtRest(scene.Policy, scene.Env)
	if scene.Filter != nil {
		filter = filter.Join(scene.Filter)
	}
	return filter, err
}

// screen blacks out a reply for a remote caller. For a local one its filter is nil.
type screen struct{ filter *blackout.Filter }

func (ws *Workspaces) screenFor(c wire.Caller, scene steps.Scene) (screen, error) {
	if c.Local {
		return screen{}, nil
	}
	filter, err := ws.filter(scene)
	return screen{filter}, err
}

func (s screen) hide(changes *event.Changes, notes *[]string) {
	if s.filter == nil {
		return
	}
	*changes = *s.filter.Body(event.TurnComplete{Changes: changes}).(event.TurnComplete).Changes
	var hidden []string
	for _, note := range *notes {
		hidden = append(hidden, s.filter.String(note))
	}
	*notes = hidden
}

// failure has the caller ask the next hub if this one is ending.
func (ws *Workspaces) failure(err error) error {
	if err != nil && ws.life().Err() != nil {
		return launch.ErrLeaving
	}
	return err
}

// Diff returns what the session changed.
func (ws *Workspaces) Diff(s *session.Session, c wire.Caller, o api.DiffOptions) (api.Diff, error) {
	w, err := ws.of(s)
	if err != nil {
		return api.Diff{}, err
	}
	scene, err := s.Scene()
	if err != nil {
		return api.Diff{}, err
	}
	screen, err := ws.screenFor(c, scene)
	if err != nil {
		return api.Diff{}, err
	}
	request := checkpoint.DiffRequest{DiffOptions: o, Running: scene.Turn.ID}
	about := s.Describe()
	request.HadTurns = about.LastSent != "" && about.TurnID == "" && about.Queued == 0
	if screen.filter != nil {
		request.Hide = screen.filter.String
	}
	diff, err := w.history.Diff(ws.life(), request)
	screen.hide(&diff.Changes, &diff.Notes)
	if !utf8.ValidString(diff.Patch) {
		diff.PatchBase64 = []byte(diff.Patch)
	}
	return diff, ws.failure(err)
}

// List returns the session's checkpoints.
func (ws *Workspaces) List(s *session.Session, _ wire.Caller, _ wire.None) ([]api.Checkpoint, error) {
	w, err := ws.of(s)
	if err != nil {
		return nil, err
	}
	list, err := w.history.List(ws.life())
	return list, ws.failure(err)
}

// change runs work that writes to the workspace, while the session can start no turn.
func (ws *Workspaces) change(s *session.Session, c wire.Caller, work func(*Workspace, screen) error) error {
	w, err := ws.of(s)
	if err != nil {
		return err
	}
	if err := ws.host.Config.Current().AuthorizeDir(c, s.Options.Dir); err != nil {
		return err
	}
	return ws.failure(s.BetweenTurns(func(scene steps.Scene) (string, error) {
		screen, err := ws.screenFor(c, scene)
		if err != nil {
			return "", err
		}
		return "", work(w, screen)
	}))
}

// Undo reverses what a turn changed.
func (ws *Workspaces) Undo(s *session.Session, c wire.Caller, r wire.UndoRequest) (api.Restored, error) {
	if r.Conversation {
		if err := ws.prepareRewind(s, c, r); err != nil {
			return api.Restored{}, err
		}
	}
	return ws.restore(s, c, checkpoint.UndoRequest{UndoOptions: r.UndoOptions, Rewind: s.Rewind})
}

// prepareRewind starts the agent, as only a running one can be told to forget.
func (ws *Workspaces) prepareRewind(s *session.Session, c wire.Caller, r wire.UndoRequest) error {
	_, about, err := ws.host.Config.Current().Agent(s.Describe().Agent)
	switch {
	case err != nil:
		return err
	case !about.Capabilities.Rewind:
		return policy.Unsupported(about, "rewinding a conversation")
	case !r.DryRun:
		_, err = s.Resume(c, r.Environment)
	}
	return err
}

// Redo takes the last undo back.
func (ws *Workspaces) Redo(s *session.Session, c wire.Caller, o api.RedoOptions) (api.Restored, error) {
	return ws.restore(s, c, checkpoint.UndoRequest{Redo: true, UndoOptions: api.UndoOptions{DryRun: o.DryRun, Force: o.Force}})
}

func (ws *Workspaces) restore(s *session.Session, c wire.Caller, request checkpoint.UndoRequest) (restored api.Restored, err error) {
	request.Key = c.Key
	err = ws.change(s, c, func(w *Workspace, screen screen) (err error) {
		restored, err = w.history.Undo(ws.life(), request)
		screen.hide(&restored.Changes, &restored.Notes)
		return err
	})
	return restored, err
}

func noWorktree(s *session.Session) error {
	return api.Errorf(api.ErrUnsupportedOperation,
		"session %s has no worktree, so its work is in %s already; start one with --worktree", s.Options.ID, s.Options.Dir)
}

// Commit commits the worktree's work on its branch.
func (ws *Workspaces) Commit(s *session.Session, c wire.Caller, o api.CommitOptions) (commit api.Commit, err error) {
	err = ws.change(s, c, func(w *Workspace, screen screen) (err error) {
		if w.tree == nil {
			return noWorktree(s)
		}
		commit, err = w.tree.Commit(ws.life(), o.Message)
		screen.hide(&commit.Changes, &commit.Notes)
		return err
	})
	return commit, err
}

// Apply brings the worktree's work into its checkout.
func (ws *Workspaces) Apply(s *session.Session, c wire.Caller, o api.ApplyOptions) (applied api.Restored, err error) {
	err = ws.change(s, c, func(w *Workspace, screen screen) (err error) {
		if w.tree == nil {
			return noWorktree(s)
		}
		if !o.DryRun {
			// A session that is in a turn there would take these edits for its own.
			leave := ws.crowd.Visit(s.Options.ID, w.tree.About().Checkout)
			defer leave()
		}
		applied, err = w.tree.Apply(ws.life(), o.DryRun)
		screen.hide(&applied.Changes, &applied.Notes)
		return err
	})
	return applied, err
}
