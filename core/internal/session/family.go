package session

import (
	"cmp"
	"slices"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/core/internal/record"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/permission"
)

// Heritage is what a child gets from its parent, as of now.
type Heritage struct {
	Parent  record.Parent
	Options api.NewSession
	Spec    permission.Spec
	Env     wire.Environment
	// Rules are the parent agent's own.
	Rules []vendors.Rule
}

// IsChildOf reports whether the other session delegated to this one. One that
// merely has the id of a parent that was removed is not that parent.
func (s *Session) IsChildOf(parent *Session) bool {
	return s.Parent != nil && s.Parent.SessionID == parent.Options.ID && s.Parent.Key == parent.Key
}

// Heritage returns what a child that is started now gets.
func (s *Session) Heritage() (h Heritage, err error) {
	err = s.callers.do(func() (bool, error) {
		v := s.view
		if !s.agent.ready() || v.Interrupted() {
			return true, api.Errorf(api.ErrSessionClosed, "session %s is being stopped, and cannot delegate", s.Options.ID)
		}
		above := cmp.Or(s.Parent, &record.Parent{})
		h = Heritage{
			Options: s.Options, Spec: v.InForce, Env: wire.Environment{Env: s.agent.knownEnv(), Chosen: s.journal.file.EnvChosen},
			Parent: record.Parent{
				Parent: event.Parent{SessionID: s.Options.ID, Agent: s.agent.name(), RootID: cmp.Or(above.RootID, s.Options.ID)},
				Key:    s.Key, Depth: above.Depth + 1,
			},
		}
		h.Options.Budget, h.Options.TurnBudget = v.Budgets.Session, v.TurnBudget()
		h.Rules = s.agent.own.HandOn(s.Options.ID)
		// A subagent can delegate after its turn has ended.
		turnID, unattended := v.Work.TurnID(), v.Work.Unattended()
		if t := v.Turn; t != nil {
			turnID, unattended = t.ID, t.Unattended
		}
		h.Parent.TurnID, h.Options.Unattended = turnID, *cmp.Or(unattended, &s.Options.Unattended)
		return true, nil
	})
	return h, err
}

// Allowances returns what the session's children share with it, as of its last round.
func (s *Session) Allowances() projection.Allowances {
	s.summary.mu.Lock()
	defer s.summary.mu.Unlock()
	return s.summary.allowances
}

// AddRefusals lists a child's refusals with the open turn or its work, once however often it is called.
func (s *Session) AddRefusals(child string, refusals []event.Refusal) error {
	return s.callers.do(func() (bool, error) {
		awaited, reported := s.view.Work.Awaited, s.view.Work.Reported
		if t := s.view.Turn; t != nil {
			awaited, reported = true, t.Reported
		}
		if len(refusals) == 0 || !awaited || !s.journal.live() || slices.Contains(reported, child) {
			return true, nil
		}
		return false, s.agent.note(projection.Note{Child: &projection.ChildEnd{ID: child, Refusals: refusals}})
	})
}
