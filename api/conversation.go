package api

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/supermux-go/supermux/event"
)

// Conversation is one that an agent's own CLI has stored. [NewSession.Adopt] takes it in.
type Conversation struct {
	NativeID  string    `json:"nativeId"`
	Title     string    `json:"title"`
	UpdatedAt time.Time `json:"updatedAt"`
}

// SessionFilter selects sessions. A session must fit every field that is set.
type SessionFilter struct {
	// Dir is a folder as the hub knows it: absolute, with no links. A session fits if it works there or
	// below, or in a worktree of a checkout that is there.
	Dir    string
	States []event.State
	Run    string
	Agent  string
	// Labels are each KEY, or KEY=VALUE.
	Labels []string
}

// Validate refuses a filter that could only ever select nothing.
func (f SessionFilter) Validate() error {
	known := []event.State{event.Starting, event.Idle, event.Running, event.Waiting, event.Closed, event.Failed}
	for _, state := range f.States {
		if !slices.Contains(known, state) {
			return Errorf(ErrInvalidInput, "%.80q is not a state; use starting, idle, running, waiting, closed or failed", state)
		}
	}
	if f.Dir != "" && !filepath.IsAbs(f.Dir) {
		return Errorf(ErrInvalidInput, "the folder is %.200q; give an absolute path", f.Dir)
	}
	return nil
}

// Select returns the sessions that fit, in their order.
func (f SessionFilter) Select(sessions []Session) []Session {
	return slices.DeleteFunc(slices.Clone(sessions), func(s Session) bool { return !f.fits(s) })
}

func (f SessionFilter) fits(s Session) bool {
	below := func(dir string) bool {
		path, err := filepath.Rel(f.Dir, dir)
		return err == nil && filepath.IsLocal(path)
	}
	lacks := func(label string) bool {
		key, wanted, hasValue := strings.Cut(label, "=")
		value, found := s.Labels[key]
		return !found || (hasValue && value != wanted)
	}
	inWorktree := s.Worktree != nil && below(s.Worktree.Checkout)
	switch {
	case f.Dir != "" && !below(s.Dir) && !inWorktree:
	case len(f.States) > 0 && !slices.Contains(f.States, s.State):
	case f.Run != "" && f.Run != s.Run:
	case f.Agent != "" && f.Agent != s.Agent:
	default:
		return !slices.ContainsFunc(f.Labels, lacks)
	}
	return false
}
