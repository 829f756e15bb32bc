package core

import (
	"encoding/json"
	"fmt"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/permission"
	"github.com/supermux-go/supermux/requests"
)

// answer gives an answer to the request's session, and then reports how the request ended.
func (h *Hub) answer(in bus.Incoming[permission.Answer]) (event.RequestResolved, error) {
	if err := wire.CheckID("request id", in.ID); err != nil {
		return event.RequestResolved{}, err
	}
	if request, open := h.host.Requests.Pending(in.ID); open {
		if err := h.passOn(request, in); err != nil {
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

func (h *Hub) passOn(request event.Event, in bus.Incoming[permission.Answer]) error {
	if only := in.Caller.Session; only != "" && only != request.SessionID {
		return api.Errorf(api.ErrRequestNotFound, "request %s belongs to session %s; answer it there", in.ID, request.SessionID)
	}
	s, err := h.sessions.get(request.SessionID)
	if err != nil {
		return err
	}
	return s.Answer(in.Caller, in.ID, in.Request)
}

// resolution finds how a request ended, in the audit if that was a while ago. The
// audit can only say whether the given key is the answer's.
func (h *Hub) resolution(id, key string) (requests.Resolution, error) {
	if r, ok := h.host.Requests.Resolved(id); ok {
		return r, nil
	}
	stored, err := h.host.Streams.Last(bus.Audit, "", id)
	if err != nil {
		return requests.Resolution{}, err
	}
	var entry api.AuditEntry
	if json.Unmarshal(stored.Data, &entry) != nil || entry.RequestID != id {
		return requests.Resolution{}, h.unknownRequest(id)
	}
	r := requests.Resolution{RequestResolved: event.RequestResolved{
		RequestID: id, Outcome: entry.Outcome, By: entry.By, ToolCall: entry.ToolCall,
		Answer: permission.Answer{OptionID: entry.OptionID, Kind: entry.OptionKind},
	}}
	if stored.Records(key) {
		r.Key = key
	}
	return r, nil
}

func (h *Hub) unknownRequest(id string) error {
	var stuck string
	for _, problem := range h.sessions.problems() {
		if problem.Code == api.SessionStuck {
			stuck += "; " + problem.Message
		}
	}
	_, listedMeanwhile := h.host.Requests.Pending(id)
	switch {
	case h.replaying.Load() > 0 && stuck != "":
		return api.Errorf(api.ErrHubUnavailable, "request %s is not known yet%s", id, stuck)
	case h.replaying.Load() > 0 || listedMeanwhile:
		return api.Errorf(api.ErrHubUnavailable, "the hub is still reading its journals; try again")
	}
	return api.Errorf(api.ErrRequestNotFound, "there is no request %s; `supermux requests` lists the pending ones%s", id, stuck)
}
