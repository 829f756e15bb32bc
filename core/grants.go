package core

import (
	"cmp"
	"slices"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/core/internal/session"
	"github.com/supermux-go/supermux/permission"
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
	return none{}, h.host.Grants.Revoke(in.ID)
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
