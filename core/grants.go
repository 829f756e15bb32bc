package core

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/core/internal/session"
	"github.com/supermux-go/supermux/permission"
)

const (
	// grantsSubject stands for the session in the subject of a revocation. No session can have this
	// id, which matters because a session resumes its audit from the last entry under its own.
	grantsSubject = "@grants"
	auditPatience = 2 * time.Second
)

func (h *Hub) listGrants(bus.Incoming[none]) ([]permission.Grant, error) {
	grants, _ := h.host.Grants.List()
	return append([]permission.Grant{}, grants...), nil
}

func (h *Hub) revokeGrant(in bus.Incoming[none]) (none, error) {
	grants, _ := h.host.Grants.List()
	for _, g := range grants {
		loosens := g.ID == in.ID && g.Decision == permission.Deny
		if loosens && !in.Caller.Local && h.guardsLocalOnly(g) {
			return none{}, api.Errorf(api.ErrForbidden,
				"approvals are local only; revoke this refusal in a terminal on %s", h.host.About.Host)
		}
	}
	if err := h.host.Grants.Revoke(in.ID); err != nil {
		return none{}, err
	}
	if i := slices.IndexFunc(grants, func(g permission.Grant) bool { return g.ID == in.ID }); i >= 0 {
		h.auditRevocation(grants[i], in.Caller.User)
	}
	return none{}, nil
}

// auditRevocation waits a moment for the entry to be stored. A revocation holds whether or not it is.
func (h *Hub) auditRevocation(g permission.Grant, by string) {
	data, _ := json.Marshal(api.AuditEntry{ // only strings and a time
		Time: time.Now().UTC(), SessionID: g.SessionID, What: string(g.Decision) + " " + g.Rule, By: by,
		Revoked: true, Grants: projection.AuditGrants(g),
	})
	stored := make(chan struct{})
	record := bus.Record{Stream: bus.Audit, Session: grantsSubject, Leaf: g.ID, Mark: bus.Mark{Seq: 1}, Data: data}
	h.writer.Store([]bus.Record{record}, func(uint64) { close(stored) })
	select {
	case <-stored:
	case <-time.After(auditPatience):
	}
}

// guardsLocalOnly reports whether a grant applies in a project, or to a session,
// whose approvals are local only. A closed session counts, as it can be resumed.
func (h *Hub) guardsLocalOnly(g permission.Grant) bool {
	settings := h.host.Config.Current()
	return settings.LocalOnlyIn(g.Project) || slices.ContainsFunc(h.sessions.all(), func(s *session.Session) bool {
		p := settings.For(s.Options, cmp.Or(s.Describe().Workspace, s.Options.Dir), h.host.Folder.Dir, nil)
		return p.LocalOnly && p.Covers(g)
	})
}
