package workspace

import (
	"os"
	"path/filepath"

	"github.com/supermux-go/supermux/core/internal/session"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/worktree"
)

// Remove removes a session, with its checkpoints and its worktree. Without force
// it refuses if the worktree holds work that is nowhere else.
func (ws *Workspaces) Remove(s *session.Session, force bool) error {
	if ws.isUnknown(s) {
		return s.Remove()
	}
	w, err := ws.of(s)
	if err != nil {
		return err
	}
	// A worktree holds no work before its agent has first started.
	guarded := w.tree != nil && !force && s.Describe().Seq > 0
	if guarded {
		if err := w.closeIfRemovable(s); err != nil {
			return err
		}
	}
	if err := s.Remove(); err != nil {
		return err
	}
	return w.Discard()
}

// isUnknown reports whether the session's workspace went with its record. What is left
// of that is a stray, which [Workspaces.RemoveStrays] sees to at a later start.
func (ws *Workspaces) isUnknown(s *session.Session) bool {
	return s.CheckIntact() != nil && ws.get(s.Options.ID) == nil
}

// closeIfRemovable looks twice, since the agent can write until it has stopped.
func (w *Workspace) closeIfRemovable(s *session.Session) error {
	err := w.tree.CheckRemovable(w.all.life())
	if err != nil || s.Describe().State == event.Closed {
		return err
	}
	if err := s.Close(); err != nil {
		return err
	}
	return w.tree.CheckRemovable(w.all.life())
}

// Expire forgets a session that is past retention, unless it has an agent again or its worktree holds work.
func (ws *Workspaces) Expire(s *session.Session) error {
	if ws.isUnknown(s) {
		return s.ForgetIfEnded()
	}
	w, err := ws.of(s)
	if err == nil && w.tree != nil {
		err = w.tree.CheckRemovable(ws.life())
	}
	if err != nil {
		return err
	}
	if err := s.ForgetIfEnded(); err != nil || ws.get(s.Options.ID) == w {
		return err
	}
	return w.Discard()
}

// Discard deletes all that was kept for a session which is gone, or never came to be.
func (w *Workspace) Discard() error {
	if w.tree != nil {
		if err := w.tree.Remove(w.all.life()); err != nil {
			return err
		}
		w.all.host.Config.Origins.Remove(w.tree.About())
	}
	return w.history.Remove()
}

// RemoveStrays is for a hub that died while it was making or removing a session.
// It is called once every session has been loaded, and before any is created.
func (ws *Workspaces) RemoveStrays() {
	owned := map[string]bool{}
	for _, w := range ws.byID {
		owned[w.dir] = true
	}
	entries, _ := os.ReadDir(ws.parentDir()) // there may be none yet
	for _, entry := range entries {
		dir := filepath.Join(ws.parentDir(), entry.Name())
		if owned[dir] {
			continue
		}
		if err := ws.removeStray(dir); err != nil {
			ws.host.Log.Warn("what a removed session left is kept", "folder", dir, "error", err)
		}
	}
}

func (ws *Workspaces) removeStray(dir string) error {
	tree, err := worktree.Load(ws.home(filepath.Base(dir), dir))
	if err != nil {
		return err
	}
	if tree != nil && tree.WasUsed() {
		err = tree.CheckRemovable(ws.life())
	}
	if tree != nil && err == nil {
		err = tree.Remove(ws.life())
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(dir)
}
