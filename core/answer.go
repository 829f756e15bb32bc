package core

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/permission"
	"github.com/supermux-go/supermux/requests"
)

func (h *Hub) answer(in bus.Incoming[permission.Answer]) (event.RequestResolved, error) {
	if err := wire.CheckID("request id", in.ID); err != nil {
		return event.RequestResolved{}, err
	}
	if request, open := h.requests.Pending(in.ID); open {
		if only := in.Caller.Session; only != "" && only != request.SessionID {
			return event.RequestResolved{}, api.Errorf(api.ErrRequestNotFound, "request %s belongs to session %s; answer it there", in.ID, request.SessionID)
		}
		s, err := h.session(request.SessionID)
		if err == nil {
			err = s.do(func() (bool, error) {
				a := s.view.Request(in.ID)
				if a == nil {
					return true, nil
				}
				return false, s.answer(a, in.Caller, in.Request)
			})
		}
		if err != nil {
			return event.RequestResolved{}, err
		}
	}
	r, err := h.resolution(in.ID, in.Caller.Key)
	if err != nil || r.Key == in.Caller.Key {
		return r.RequestResolved, err
	}
	return event.RequestResolved{}, &api.Error{
		Code: api.ErrRequestResolved, Outcome: r.Outcome, By: r.By,
		Message: fmt.Sprintf("request %s is no longer open: %s (%s)", in.ID, r.Outcome, r.By),
	}
}

// resolution finds how a request ended, in the audit if that was a while ago. The
// audit can only say whether the given key is the answer's.
func (h *Hub) resolution(id, key string) (requests.Resolution, error) {
	if r, ok := h.requests.Resolved(id); ok {
		return r, nil
	}
	stored, err := h.shared.Last(h.life, bus.Audit, h.about.ID, "", id)
	var entry api.AuditEntry
	if err == nil && (json.Unmarshal(stored.Data, &entry) != nil || entry.RequestID != id) {
		err = api.Errorf(api.ErrRequestNotFound, "there is no request %s; `supermux requests` lists the pending ones", id)
		if _, listedMeanwhile := h.requests.Pending(id); h.replaying.Load() > 0 || listedMeanwhile {
			err = api.Errorf(api.ErrHubUnavailable, "the hub is still reading its journals; try again")
		}
	}
	r := requests.Resolution{RequestResolved: event.RequestResolved{
		RequestID: id, Outcome: entry.Outcome, By: entry.By, ToolCall: entry.ToolCall, Answer: permission.Answer{OptionID: entry.OptionID, Kind: entry.OptionKind},
	}}
	if stored.Records(key) {
		r.Key = key
	}
	return r, err
}

func (s *session) answer(a *projection.Ask, c wire.Caller, given permission.Answer) error {
	if err := s.authorizeAnswer(c); err != nil {
		return err
	}
	if expires := a.Request.ExpiresAt; !expires.IsZero() && !time.Now().Before(expires) {
		return nil // it is about to expire, which the caller then hears
	}
	settled := projection.Settled{Outcome: event.Answered, By: c.User, Person: true, Key: c.Key, Reason: given.Message}
	if a.IsQuestion() {
		replies, err := requests.CheckReplies(a.Questions, given)
		if err == nil {
			settled.Answer, settled.Allow = replies, !replies.Decline
			s.settle(a, settled, cmp.Or(given.Message, "The user declined to answer."))
		}
		return err
	}
	option, err := requests.Choose(a.Request.Options, given)
	if err = cmp.Or(err, authorizeOption(c, option)); err != nil {
		return err
	}
	if option.Workspace != "" {
		if err := s.policy().authorizeDir(c, option.Workspace); err != nil {
			return err
		}
	}
	settled.Answer = permission.Answer{OptionID: option.ID, Kind: option.Kind, Message: given.Message}
	settled.Allow, settled.Workspace, settled.Grants = option.Kind.Allows(), option.Workspace, s.grantsOf(option, c)
	s.settle(a, settled, given.Message)
	return nil
}

func (s *session) grantsOf(o permission.Option, c wire.Caller) (grants []permission.Grant) {
	for _, rule := range o.Rules {
		g := permission.Grant{
			ID: wire.NewID("g"), Decision: permission.Deny, Rule: rule, Scope: o.Scope,
			SessionID: s.id, By: c.User, Remote: !c.Local, CreatedAt: time.Now().UTC(),
		}
		if o.Kind.Allows() {
			g.Decision = permission.Allow
		}
		if o.Scope == permission.ScopeRun {
			g.Run = s.options.Run
		} else {
			g.Project = s.policy().project
		}
		grants = append(grants, g)
	}
	return grants
}
