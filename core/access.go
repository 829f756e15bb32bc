package core

import (
	"cmp"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/permission"
)

// ranks orders the roles. One that is not listed may do nothing.
var ranks = []api.Role{api.Viewer, api.Approver, api.Admin, wire.Local}

func forbidden(format string, args ...any) error {
	return api.Errorf(api.ErrForbidden, format, args...)
}

// identify settles who a caller is. Naming a role gives up being local.
func (h *Hub) identify(c wire.Caller) wire.Caller {
	switch {
	case c.Local && c.Role == "":
		c.Role, c.User = wire.Local, cmp.Or(c.User, h.user)
	case c.Role == "":
		c.Role = api.Admin
	case c.Role == wire.Local:
		c.Local, c.Role = false, "unknown"
	default:
		c.Local = false
	}
	c.User, c.Key = cmp.Or(c.User, "nats"), cmp.Or(c.Key, wire.NewID("k"))
	return c
}

func authorize(c wire.Caller, least api.Role) error {
	switch {
	case len(c.User) > maxName || len(c.Key) > maxKey:
		return invalid("the caller's name or key is too long")
	case slices.Index(ranks, c.Role) >= slices.Index(ranks, least):
		return nil
	case least == wire.Local:
		return forbidden("this can be done only on the hub's own machine")
	}
	return forbidden("the role %.20s may not do this; it takes a token with the role %s", c.Role, least)
}

// authorizeLocalOnly covers answers and changes of permissions.
func (s *session) authorizeLocalOnly(c wire.Caller) error {
	if !c.Local && s.policy().localOnly {
		return forbidden("approvals are local only; do this in a terminal on %s", s.hub.about.Host)
	}
	return nil
}

func (s *session) authorizeAnswer(c wire.Caller) error {
	if owner := s.options.Owner; !c.Local && owner != "" && owner != c.User {
		return forbidden("session %s belongs to %s, and takes answers only from that user's tokens or on the hub's machine", s.id, owner)
	}
	return s.authorizeLocalOnly(c)
}

func authorizeOption(c wire.Caller, o permission.Option) error {
	if c.Role == api.Approver && (o.Kind == permission.AllowAlways || o.Kind == permission.RejectAlways) {
		return forbidden("an approver may allow once or refuse; a lasting answer takes an admin")
	}
	return nil
}

func authorizeEnv(c wire.Caller, env wire.Environment) error {
	if !c.Local && (env.Env != nil || env.Chosen) {
		return forbidden("only a local caller may give an agent its environment; set it in the hub's config")
	}
	return nil
}

// authorizeDir comes before any other look at the folder, so that it tells a
// confined caller nothing about the rest of the disk.
func (s *Settings) authorizeDir(c wire.Caller, dir string) error {
	if c.Local || len(s.RemoteDirs) == 0 || slices.ContainsFunc(s.RemoteDirs, func(root string) bool { return within(dir, root) }) {
		return nil
	}
	return forbidden("a remote caller may work only in %s", strings.Join(s.RemoteDirs, ", "))
}

func authorizeCreate(c wire.Caller, o api.NewSession, p *policy, family permission.Family) error {
	if !c.Local && len(o.MCPServers) > 0 {
		return forbidden("only a local caller may give an MCP server's command line")
	}
	return authorizeStart(c, o, p, family)
}

// authorizeStart keeps a remote caller from getting round local_only by starting
// or forking a session that never needs to ask.
func authorizeStart(c wire.Caller, o api.NewSession, p *policy, family permission.Family) error {
	spec := o.Permissions
	asks := slices.Contains([]permission.Level{permission.ReadOnly, permission.Ask, permission.Allowlist}, spec.Level) && len(spec.ReadableRoots) == 0 ||
		projection.SameSpec(spec, defaultSpec(family, o.Dir)) || projection.SameSpec(spec, permission.Spec{Kind: family}.WithDefaults())
	if !c.Local && p.localOnly && (!asks || len(o.Rules.Allow) > 0) {
		return forbidden("approvals are local only, so a remote caller may start a session only with no allow rules, at the agent's default or level read-only, ask or allowlist")
	}
	return nil
}
