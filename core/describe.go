package core

import (
	"cmp"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
)

func (s *session) publishInfo() {
	o, v := s.options, s.view
	info := api.Session{
		ID: s.id, Hub: s.hub.about.ID, Agent: o.Agent, State: cmp.Or(v.State, event.Starting), Dir: o.Dir, Run: o.Run,
		Permissions: v.Spec, Owner: o.Owner, Unattended: o.Unattended, Model: v.Model, Effort: v.Effort,
		LocalOnly: o.LocalOnly || s.applied != nil && s.applied.localOnly,
		Budget:    o.Budget, CreatedAt: s.record.CreatedAt, Seq: s.outbox.seq, Error: v.Error,
		Pending: v.Pending(), Queued: len(v.Queue), Usage: v.Used(), Busy: api.Duration(v.Busy),
	}
	for _, m := range v.Queue {
		info.QueuedTurns = append(info.QueuedTurns, m.TurnID)
	}
	if v.Workspace != o.Dir {
		info.Workspace = v.Workspace
	}
	if t := v.Turn; t != nil {
		info.TurnID, info.TurnStartedAt, info.Activity = t.ID, t.StartedAt.UTC(), display.Cut(cmp.Or(t.Step, t.Doing), 200)
	}
	if s.live() && s.launch.link != nil {
		info.KeeperPID, info.AgentPID = s.launch.link.KeeperPID, s.launch.link.AgentPID
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.info, s.ended = info, time.Time{}
	if s.record.Launch == nil {
		s.ended = s.record.SavedAt
	}
}

// describe is for any goroutine, and never waits on the session's own.
func (s *session) describe() api.Session {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.info
}

// active reports whether it has an agent, or may be about to.
func (s *session) active() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.running || s.info.State.Open()
}

// endedAt is since when it has had no agent, or zero.
func (s *session) endedAt() time.Time {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ended
}
