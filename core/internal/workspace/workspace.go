// Package workspace gives each session its checkpoints and, if it asked for one, its
// worktree. It joins packages checkpoint and worktree to the hub: as steps around
// the session's work, and as operations between its turns.
package workspace

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/record"
	"github.com/supermux-go/supermux/core/internal/session"
	"github.com/supermux-go/supermux/internal/checkpoint"
	"github.com/supermux-go/supermux/internal/git"
	"github.com/supermux-go/supermux/internal/worktree"
)

// Workspaces is those of all a hub's sessions. It is safe for concurrent use.
type Workspaces struct {
	host  *session.Host
	crowd checkpoint.Crowd

	mu   sync.Mutex
	byID map[string]*Workspace
}

// Workspace is one session's.
type Workspace struct {
	all *Workspaces
	// dir is its folder in the state folder.
	dir     string
	history *checkpoint.History
	// tree is nil for a session that works in the folder that it was given.
	tree *worktree.Tree
	// unsent is the turn that has its first checkpoint but has not begun. Only the session's rounds use it.
	unsent string
}

// New returns a hub's workspaces, with none in it yet.
func New(host *session.Host) *Workspaces {
	return &Workspaces{host: host, byID: map[string]*Workspace{}}
}

func (ws *Workspaces) life() context.Context { return ws.host.Workers.Life }

func (ws *Workspaces) parentDir() string { return filepath.Join(ws.host.Folder.Dir, "workspaces") }

// dirOf has the time in it, so that a later session with the same id cannot inherit what was left there.
func (ws *Workspaces) dirOf(r *record.Record) string {
	return filepath.Join(ws.parentDir(), fmt.Sprintf("%s.%d", r.Options.ID, r.CreatedAt.UnixNano()))
}

func (ws *Workspaces) worktreesDir() string {
	return cmp.Or(ws.host.Config.Current().WorktreeDir, worktree.DefaultRoot(ws.host.Folder.Dir))
}

func (ws *Workspaces) home(id, dir string) worktree.Home {
	return worktree.Home{Session: id, Dir: dir, Root: ws.worktreesDir(), Env: ws.host.Launcher.Env}
}

// Prepare makes a new session's workspace. For a worktree it reserves the branch,
// and points the record there. A record that names a worktree already is a fork's.
func (ws *Workspaces) Prepare(r *record.Record) (*Workspace, error) {
	distrustIfSandboxed(r)
	o := &r.Options
	if !o.Worktree {
		return ws.assemble(r, nil), nil
	}
	home := ws.home(o.ID, ws.dirOf(r))
	var tree *worktree.Tree
	var err error
	if r.Worktree != nil {
		tree, err = ws.fork(*r.Worktree, home)
	} else {
		tree, err = worktree.New(ws.life(), home, o.Dir, o.Branch, o.Base)
	}
	if err != nil {
		return nil, err
	}
	for _, roots := range []*[]string{&o.Permissions.ReadableRoots, &r.Facts.Spec.ReadableRoots} {
		if i := slices.Index(*roots, o.Dir); i >= 0 {
			*roots = slices.Replace(slices.Clone(*roots), i, i+1, tree.Dir())
		}
	}
	o.Dir, r.Facts.Workspace, r.Worktree = tree.Dir(), tree.Dir(), new(tree.About())
	return ws.assemble(r, tree), nil
}

// distrustIfSandboxed covers the git that runs before a launch, or for an agent that an earlier hub launched.
func distrustIfSandboxed(r *record.Record) {
	if r.Options.Sandbox {
		git.Distrust(r.Options.Dir)
		git.Distrust(cmp.Or(r.Facts.Workspace, r.Options.Dir))
	}
}

func (ws *Workspaces) fork(parent api.Worktree, home worktree.Home) (*worktree.Tree, error) {
	ws.mu.Lock()
	all := slices.Collect(maps.Values(ws.byID))
	ws.mu.Unlock()
	for _, w := range all {
		if w.tree != nil && w.tree.About() == parent {
			return w.tree.Fork(ws.life(), home)
		}
	}
	return nil, api.Errorf(api.ErrSessionNotFound, "the worktree %s has been removed", parent.Path)
}

// Load takes up the workspace of a stored session, and finishes any undo that a killed hub began there.
func (ws *Workspaces) Load(r *record.Record) {
	distrustIfSandboxed(r)
	var tree *worktree.Tree
	var err error
	if r.Worktree != nil {
		tree, err = worktree.Load(ws.home(r.Options.ID, ws.dirOf(r)))
	}
	w := ws.assemble(r, tree)
	w.Keep(r)
	if err := errors.Join(err, w.history.Recover(ws.life())); err != nil {
		ws.host.Log.Error("a session's workspace cannot be taken up", "session", r.Options.ID, "error", err)
	}
}

func (ws *Workspaces) assemble(r *record.Record, tree *worktree.Tree) *Workspace {
	o, dir := r.Options, ws.dirOf(r)
	options := checkpoint.Options{
		Session: o.ID, Dir: dir, Workspace: o.Dir, Enabled: o.Checkpoints, InRepository: tree != nil,
		Share: func() bool { return !ws.host.Config.Current().For(o, o.Dir, ws.host.Folder.Dir, nil).Sandboxed() },
		Leave: []string{ws.host.Folder.Dir, ws.worktreesDir()}, Env: ws.host.Launcher.Env,
		Limits: func() api.Checkpoints { return ws.host.Config.Current().Checkpoints },
	}
	if r.Parent != nil {
		options.WorksFor = []string{r.Parent.SessionID, r.Parent.RootID}
	}
	return &Workspace{all: ws, dir: dir, tree: tree, history: checkpoint.New(options, &ws.crowd)}
}

// Keep makes it the workspace of the record's session.
func (w *Workspace) Keep(r *record.Record) {
	if r.Worktree != nil {
		w.all.host.Config.Origins.Add(*r.Worktree)
	}
	w.all.mu.Lock()
	defer w.all.mu.Unlock()
	w.all.byID[r.Options.ID] = w
}

// get returns nil for a session that has been removed.
func (ws *Workspaces) get(id string) *Workspace {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	return ws.byID[id]
}

// Removed forgets a session. Its files stay until [Workspace.Discard].
func (ws *Workspaces) Removed(id string) {
	ws.mu.Lock()
	defer ws.mu.Unlock()
	delete(ws.byID, id)
}

// TurnChanged is told a session's open turn, or else the one that is next, or else "".
func (ws *Workspaces) TurnChanged(id, turnID string, open bool) {
	w := ws.get(id)
	if w == nil {
		return
	}
	if dropped := w.unsent; dropped != "" && dropped != turnID {
		ws.host.Workers.Go(func() {
			_ = w.history.DropTurn(ws.life(), dropped) // it then counts as a turn whose changes are not known
		})
	}
	w.unsent = ""
	if !open {
		w.unsent = turnID
	}
	w.history.SetTurn(turnID)
	if turnID == "" && w.history.LeftWork() {
		ws.host.Workers.Go(func() {
			_ = w.history.EndWork(ws.life()) // whoever next looks at the checkpoints does it, or hears why not
		})
	}
}
