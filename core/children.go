package core

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/policy"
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
		return s.Describe(), nil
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
	leave, err := h.sessions.admitChild(heritage.Parent, settings.Limits.MaxChildren)
	if err != nil {
		return api.Session{}, err
	}
	defer leave()
	r, err := h.newRecord(settings, caller, wire.CreateRequest{NewSession: o})
	if err != nil {
		return api.Session{}, err
	}
	r.Parent, r.Inherited = &heritage.Parent, heritage.Rules
	return h.add(r, caller, heritage.Env)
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
	limit := policy.ChildSpec(s.Describe().Permissions)
	for _, child := range table.childrenOf(s) {
		if policy.Exceeds(child.Describe().Permissions, limit) {
			_, childErr := c.setPermissions(child, caller, limit)
			err = cmp.Or(err, childErr)
		}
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
func (t *sessions) admitChild(of record.Parent, limit int) (leave func(), err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	count := t.admitted[of]
	for _, s := range t.byID {
		if s.Parent != nil && *s.Parent == of && s.Describe().State != event.Starting {
			count++
		}
	}
	if count >= limit {
		return nil, api.Errorf(api.ErrLimitExceeded,
			"this turn has delegated %d times, which is the limit; do the rest yourself (the user can raise limits.max_children)", count)
	}
	if t.admitted == nil {
		t.admitted = map[record.Parent]int{}
	}
	t.admitted[of]++
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.admitted[of]--
		if t.admitted[of] == 0 {
			delete(t.admitted, of)
		}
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
func (t *sessions) FamilyOverspent(s *session.Session, used event.Usage) *event.Error {
	for owner := s; owner != nil; owner = t.parentOf(owner) {
		budget := owner.Describe().Budget
		if budget.Tokens == 0 && budget.CostUSD == 0 {
			continue
		}
		var what string
		switch total := t.familyUsage(owner, s, used); {
		case budget.Tokens > 0 && total.Tokens() >= budget.Tokens:
			what = fmt.Sprintf("%d tokens", budget.Tokens)
		case budget.CostUSD > 0 && total.CostUSD >= budget.CostUSD:
			what = fmt.Sprintf("$%g", budget.CostUSD)
		default:
			continue
		}
		return &event.Error{
			Code:    string(event.ReasonBudget),
			Message: "session " + owner.Options.ID + " and its children have used its budget of " + what,
		}
	}
	return nil
}

// familyUsage sums a session and its descendants. The session asking has a newer figure than its summary.
func (t *sessions) familyUsage(top, asking *session.Session, used event.Usage) event.Usage {
	total := used
	if top != asking {
		total = top.Describe().Usage
	}
	for _, child := range t.childrenOf(top) {
		total = total.Add(t.familyUsage(child, asking, used))
	}
	return total
}
