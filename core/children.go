package core

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/policy"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/core/internal/record"
	"github.com/supermux-go/supermux/core/internal/session"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/permission"
)

// children keeps the sessions that work was delegated to within their parents' bounds.
type children struct{ hub *Hub }

// start makes a child of a session, or returns the one that an earlier try made.
func (c children) start(parent *session.Session, caller wire.Caller, request wire.ChildRequest) (api.Session, error) {
	h := c.hub
	if s, err := h.sessions.get(request.ID); err == nil && s.IsChildOf(parent) {
		return c.holdToParent(s, parent, caller)
	}
	settings, err := h.reload()
	if err != nil {
		return api.Session{}, err
	}
	heritage, err := parent.Heritage()
	if err != nil {
		return api.Session{}, err
	}
	o, err := policy.ChildOptions(heritage.Options, heritage.Spec, request.ID, request.Agent)
	if err != nil {
		return api.Session{}, err
	}
	if request.Worktree && o.Permissions.Level == permission.ReadOnly {
		return api.Session{}, api.Errorf(api.ErrForbidden, "at level read-only a child cannot have a worktree; leave that out")
	}
	o.Worktree = request.Worktree
	if heritage.Parent.Depth >= settings.Limits.MaxDepth {
		o.Delegates = nil
	}
	leave, err := h.sessions.admitChild(o.ID, heritage.Parent, settings.Limits.MaxChildren)
	if err != nil {
		return api.Session{}, err
	}
	defer leave()
	r, err := h.newRecord(settings, caller, wire.CreateRequest{NewSession: o})
	if err != nil {
		return api.Session{}, err
	}
	r.Parent, r.Inherited = &heritage.Parent, heritage.Rules
	if _, err := h.add(r, caller, heritage.Env); err != nil {
		return api.Session{}, err
	}
	child, err := h.sessions.get(o.ID)
	if err != nil {
		return api.Session{}, err
	}
	return c.holdToParent(child, parent, caller) // which may have become stricter meanwhile
}

// holdToParent tightens a child's spec if it is looser than its parent's.
func (c children) holdToParent(child, parent *session.Session, caller wire.Caller) (info api.Session, err error) {
	if limit := policy.ChildSpec(parent.Describe().Permissions); policy.Exceeds(child.Describe().Permissions, limit) {
		_, err = c.setPermissions(child, caller, limit)
	}
	return child.Describe(), err
}

// end closes a child. What it was refused counts against its parent's turn, or that would pass for done.
func (c children) end(parent *session.Session, _ wire.Caller, request wire.ChildEnd) (none, error) {
	child, err := c.hub.sessions.get(request.ID)
	if err != nil || !child.IsChildOf(parent) {
		return none{}, session.NotFound(request.ID)
	}
	return none{}, errors.Join(parent.AddRefusals(request.ID, request.Refusals), child.Close())
}

// setPermissions changes a session's spec if its parent allows that, and tightens its children's to match.
func (c children) setPermissions(s *session.Session, caller wire.Caller, spec permission.Spec) (wire.AppliedReply, error) {
	table := c.hub.sessions
	if parent := table.parentOf(s); parent != nil {
		if limit := policy.ChildSpec(parent.Describe().Permissions); policy.Exceeds(spec, limit) {
			return wire.AppliedReply{}, api.Errorf(api.ErrForbidden,
				"session %s may be no looser than its parent %s; give level %s or a stricter one", s.Options.ID, parent.Options.ID, limit.Level)
		}
	}
	reply, err := s.SetPermissions(caller, spec)
	if err != nil {
		return reply, err
	}
	for _, child := range table.childrenOf(s) {
		_, childErr := c.holdToParent(child, s, caller)
		err = cmp.Or(err, childErr)
	}
	return reply, err
}

func (t *sessions) parentOf(s *session.Session) *session.Session {
	if s.Parent == nil {
		return nil
	}
	parent, err := t.get(s.Parent.SessionID)
	if err != nil || !s.IsChildOf(parent) {
		return nil
	}
	return parent
}

func (t *sessions) childrenOf(parent *session.Session) []*session.Session {
	if len(parent.Options.Delegates) == 0 {
		return nil
	}
	return slices.DeleteFunc(t.all(), func(s *session.Session) bool { return !s.IsChildOf(parent) })
}

// admitChild holds a place for a child until leave is called, by when it is in the table or has failed.
func (t *sessions) admitChild(id string, of record.Parent, limit int) (leave func(), err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	siblings := map[string]record.Parent{}
	maps.Copy(siblings, t.admitted)
	for _, s := range t.byID {
		if s.Parent != nil {
			siblings[s.Options.ID] = *s.Parent
		}
	}
	maps.DeleteFunc(siblings, func(other string, parent record.Parent) bool { return other == id || parent != of })
	if len(siblings) >= limit {
		return nil, api.Errorf(api.ErrLimitExceeded,
			"this turn has delegated %d times, which is the limit; do the rest yourself (the user can raise limits.max_children)", len(siblings))
	}
	if t.admitted == nil {
		t.admitted = map[string]record.Parent{}
	}
	t.admitted[id] = of
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.admitted, id)
	}, nil
}

// closeChildren stops the children of a session whose agent has ended, since nobody waits for them.
func (t *sessions) closeChildren(parent *session.Session) {
	for _, child := range t.childrenOf(parent) {
		if child.Describe().State.Open() {
			t.host.Workers.Go(func() { _ = child.Close() }) // one that cannot be closed is listed as open
		}
	}
}

// FamilyOverspent says which budget has nothing left, of a session that shares one with its children or its parent.
func (t *sessions) FamilyOverspent(s *session.Session, own projection.Allowances) *event.Error {
	usageOf := func(member *session.Session) event.Usage {
		if member == s {
			return own[0].Used // newer than its summary
		}
		return member.Describe().Usage
	}
	for owner := s; owner != nil; owner = t.parentOf(owner) {
		allowances := own
		if owner != s {
			allowances = owner.Allowances()
		}
		for _, a := range allowances {
			a.Budget.Time = 0 // it passes for all alike, and the owner watches it
			if a.Of == "run" || a.Budget == (api.Budget{}) {
				continue
			}
			a.Used = a.Used.Add(t.descendantsUsage(owner, a.Since, usageOf))
			if what := a.Exhausted(0); what != "" {
				return &event.Error{Code: string(api.ErrBudget), Message: fmt.Sprintf(
					"session %s and its children have used its budget of %s for the %s", owner.Options.ID, what, a.Of)}
			}
		}
	}
	return nil
}

// descendantsUsage sums the children that a session has had since that time, and all of theirs.
func (t *sessions) descendantsUsage(top *session.Session, since time.Time, usageOf func(*session.Session) event.Usage) (total event.Usage) {
	for _, child := range t.childrenOf(top) {
		if !child.Describe().CreatedAt.Before(since) {
			total = total.Add(usageOf(child)).Add(t.descendantsUsage(child, since, usageOf))
		}
	}
	return total
}
