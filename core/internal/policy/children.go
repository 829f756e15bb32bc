package policy

import (
	"slices"
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/permission"
)

// CheckDelegates checks the agents that a session may delegate to.
func (s *Settings) CheckDelegates(o api.NewSession, about api.Agent) error {
	for _, name := range o.Delegates {
		if _, _, err := s.Agent(name); err != nil {
			return err
		}
	}
	return meets(about, need{len(o.Delegates) > 0, about.Capabilities.MCP, "delegating, which takes host tools"})
}

// ChildOptions returns the options of a child that runs the named agent. All that
// bounds the parent is copied, so that an option added later binds a child too.
func ChildOptions(parent api.NewSession, spec permission.Spec, id, agent string) (api.NewSession, error) {
	if !slices.Contains(parent.Delegates, agent) {
		return parent, invalid("this session may not delegate to %.80q; choose %s", agent, strings.Join(parent.Delegates, " or "))
	}
	o := parent
	o.ID, o.Agent, o.Permissions = id, agent, ChildSpec(spec)
	// These mean something only to the parent's own agent, or can be had only once.
	o.Model, o.Effort, o.Worktree, o.Branch, o.Base, o.Publish = "", "", false, "", "", nil
	o.Fallback = Without(o.Fallback, agent)
	return o, nil
}

// ChildSpec is the loosest spec that a child of a session with that spec may have.
// No other agent can take a native spec, so a child gets a level that asks or refuses.
func ChildSpec(parent permission.Spec) permission.Spec {
	neverWrites := parent.PermissionMode == "plan" || parent.PermissionMode == "dontAsk" || parent.Mode == "plan" ||
		parent.NativeMode == "plan" || parent.Policy == permission.PolicyReadOnly
	cannotAskToWrite := parent.Sandbox == "read-only" && parent.ApprovalPolicy == "never"
	switch {
	case parent.Kind == permission.FamilyPortable:
		return parent
	case neverWrites || cannotAskToWrite:
		return permission.Portable{Level: permission.ReadOnly}.Spec()
	}
	return permission.Portable{Level: permission.Ask}.Spec()
}

// Exceeds reports whether a spec could allow something that the portable spec limit does not.
func Exceeds(spec, limit permission.Spec) bool {
	levels := permission.Levels()
	readsMore := slices.ContainsFunc(spec.ReadableRoots, func(root string) bool { return !slices.Contains(limit.ReadableRoots, root) })
	return spec.Kind != permission.FamilyPortable || slices.Index(levels, spec.Level) > slices.Index(levels, limit.Level) || readsMore
}
