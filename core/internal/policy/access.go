package policy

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

// Identify settles who a caller is, given the user whom the hub runs as. A caller
// that names a role gives up being local.
func Identify(c wire.Caller, hubUser string) wire.Caller {
	switch {
	case c.Local && c.Role == "":
		c.Role, c.User = wire.Local, cmp.Or(c.User, hubUser)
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

// Authorize checks that the caller has at least that role.
func Authorize(c wire.Caller, least api.Role) error {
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

// AuthorizeLocalOnly covers answers and changes of permissions. Machine is the hub's host name.
func (p *Policy) AuthorizeLocalOnly(c wire.Caller, machine string) error {
	if !c.Local && p.LocalOnly {
		return forbidden("approvals are local only; do this in a terminal on %s", machine)
	}
	return nil
}

// AuthorizeAnswer checks that the caller may answer the session's requests.
func (p *Policy) AuthorizeAnswer(c wire.Caller, machine string) error {
	if owner := p.Options.Owner; !c.Local && owner != "" && owner != c.User {
		return forbidden(
			"session %s belongs to %s, and takes answers only from that user's tokens or on the hub's machine",
			p.Options.ID, owner)
	}
	return p.AuthorizeLocalOnly(c, machine)
}

// AuthorizeOption checks that the caller's role may choose the option.
func AuthorizeOption(c wire.Caller, o permission.Option) error {
	if c.Role == api.Approver && (o.Kind == permission.AllowAlways || o.Kind == permission.RejectAlways) {
		return forbidden("an approver may allow once or refuse; a lasting answer takes an admin")
	}
	return nil
}

// AuthorizeEnv checks that the caller may offer that environment.
func AuthorizeEnv(c wire.Caller, env wire.Environment) error {
	if !c.Local && (env.Env != nil || env.Chosen) {
		return forbidden("only a local caller may give an agent its environment; set it in the hub's config")
	}
	return nil
}

// AuthorizeDir checks that the caller may work in a folder. Call it before any other
// look at the folder, so that a confined caller learns nothing of the rest of the disk.
func (s *Settings) AuthorizeDir(c wire.Caller, dir string) error {
	holdsDir := func(root string) bool { return within(s.Origin(dir), root) || within(dir, root) }
	if c.Local || len(s.RemoteDirs) == 0 || slices.ContainsFunc(s.RemoteDirs, holdsDir) {
		return nil
	}
	return forbidden("a remote caller may work only in %s", strings.Join(s.RemoteDirs, ", "))
}

// AuthorizeCreate checks that the caller may create a session with those options.
func AuthorizeCreate(c wire.Caller, o api.NewSession, p *Policy, family permission.Family) error {
	if !c.Local && len(o.MCPServers) > 0 {
		return forbidden("only a local caller may give an MCP server; add it to the hub's config")
	}
	if !c.Local && len(o.Skills) > 0 {
		return forbidden("only a local caller may give a folder of skills; add it to the hub's config")
	}
	return AuthorizeStart(c, o, p, family)
}

// AuthorizeStart keeps a remote caller from getting round local_only by starting
// or forking a session that never needs to ask.
func AuthorizeStart(c wire.Caller, o api.NewSession, p *Policy, family permission.Family) error {
	spec := o.Permissions
	onlyAsks := alwaysNeedsAnswers(spec, family, o.Dir) && len(o.Rules.Allow) == 0
	if !c.Local && p.LocalOnly && !onlyAsks {
		return forbidden("approvals are local only, so a remote caller may start a session only with no allow rules, " +
			"at the agent's default or level read-only, ask or allowlist")
	}
	return nil
}

// alwaysNeedsAnswers reports whether a spec lets nothing that matters happen unasked.
func alwaysNeedsAnswers(spec permission.Spec, family permission.Family, dir string) bool {
	strictLevels := []permission.Level{permission.ReadOnly, permission.Ask, permission.Allowlist}
	if slices.Contains(strictLevels, spec.Level) && len(spec.ReadableRoots) == 0 {
		return true
	}
	return projection.SameSpec(spec, defaultSpec(family, dir)) ||
		projection.SameSpec(spec, permission.Spec{Kind: family}.WithDefaults())
}
