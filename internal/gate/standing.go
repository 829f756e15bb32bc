package gate

import (
	"cmp"
	"slices"

	"github.com/supermux-go/supermux/internal/shell"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/permission"
)

// check is one call before the gate.
type check struct {
	Input
	f *Facts
	// doubt says how a refusal may match, where an unknown word keeps that open.
	doubt string
}

// standing is what the lasting settings make of a call, before anyone is consulted.
type standing struct {
	allowed    bool
	by, reason string
	protected  bool
	// judged marks a call that the judge may decide.
	judged bool
	card   permission.Card
	// open are the parts that made it ask.
	open []need
}

// level is empty under a native spec.
func (c *check) level() permission.Level {
	if c.Spec.Kind != permission.FamilyPortable {
		return ""
	}
	return c.Spec.Level
}

// policy is empty under any spec but ACP's.
func (c *check) policy() permission.Policy {
	if c.Spec.Kind != permission.FamilyACP {
		return ""
	}
	return c.Spec.Policy
}

// setting names the level or the policy in a reason.
func (c *check) setting() string {
	if c.policy() != "" {
		return "policy " + string(c.policy())
	}
	return "level " + string(c.level())
}

// refusal is the early refusals, which no grant can beat.
func (c *check) refusal() (by, reason string) {
	if c.f.held != nil {
		if by, reason := c.heldRefusal(); by != "" {
			return by, reason
		}
	}
	for h := range c.hits(c.Rules.denying()) {
		if h.certain {
			return permission.ByDenyRule, c.name(h.need) + " matches the deny rule " + h.rule
		}
		c.doubt = cmp.Or(c.doubt, c.name(h.need)+" may match the deny rule "+h.rule)
	}
	for _, h := range c.ownHits(permission.Deny) {
		if h.certain {
			return permission.ByDenyRule, c.name(h.need) + " matches the agent's own deny rule " + h.rule
		}
		c.doubt = cmp.Or(c.doubt, c.name(h.need)+" may match the agent's own deny rule "+h.rule)
	}
	for g := c.Grants; g != nil; g = g.next {
		for h := range c.hits(g.refused) {
			if h.certain {
				return permission.ByGrant, c.name(h.need) + " was refused for good, as " + h.rule
			}
			c.doubt = cmp.Or(c.doubt, c.name(h.need)+" may match the remembered refusal "+h.rule)
		}
	}
	vetoes := c.VetoOnly && (c.Rules.HasDeny() || c.Grants.refuses() || c.Own.denies())
	if vetoes && c.f.has(shell.Opaque) {
		c.doubt = cmp.Or(c.doubt, "what the line runs cannot be known from its text, so it may match a deny rule")
	}
	switch {
	case c.Repeated:
	case vetoes && c.f.unread != "":
		return permission.ByDenyRule, c.f.unread + ", so it cannot be checked against the deny rules"
	case c.VetoOnly || c.level() != permission.ReadOnly && c.policy() != permission.PolicyReadOnly:
	case c.f.edits():
		return permission.ByLevel, c.setting() + " refuses changes to files"
	case c.f.category == permission.Execute && c.policy() != "":
		return permission.ByLevel, c.setting() + " refuses commands"
	case c.f.category == permission.Execute:
		if part := c.notInspecting(); part != "" {
			return permission.ByLevel, c.setting() + " runs only commands that are known to only read, and " + part + " is not one"
		}
	}
	return "", ""
}

// notInspecting names the first part of a line that may do more than read.
func (c *check) notInspecting() string {
	for _, n := range c.parts(nil) {
		if n.kind != needFolder && (n.kind != needCommand || !c.f.inspects(n.command)) {
			return c.name(n)
		}
	}
	if c.f.has(shell.Opaque) {
		return "a line that cannot be known from its text"
	}
	return ""
}

// standing takes a call through the steps protected, grant, rule and level.
func (c *check) standing() standing {
	if c.f.held != nil {
		return c.heldStanding()
	}
	hazard, granted := c.hazardInForce()
	var s standing
	switch {
	case hazard != nil && c.policy() == "":
		s = standing{by: permission.ByProtected}
	case c.f.call.LeavesPlan:
		s = c.plan()
	case c.f.call.Unsandboxed && (c.level() != permission.Bypass || c.f.confined):
		s = c.unsandboxed()
	default:
		s = c.ordinary(hazard == nil)
	}
	if s.allowed && granted {
		s.by, s.reason = permission.ByGrant, "writing this instruction file is always allowed here"
	}
	if s.allowed || hazard == nil {
		return s
	}
	s = standing{by: permission.ByProtected, reason: hazard.reason, protected: true, card: permission.CardProtected}
	if hazard.kind == kindInstructions {
		s.card = permission.CardInstructions
	}
	if c.f.call.Unsandboxed {
		s.reason += ", and the command asks to leave the sandbox"
	}
	return s
}

// hazardInForce returns the gravest protection that is not lifted by bypass, a grant, or a rule that spells it out.
func (c *check) hazardInForce() (first *hazard, granted bool) {
	for i := range c.f.hazards {
		h := &c.f.hazards[i]
		switch {
		case c.spelledOut(h):
		case h.kind == kindInstructions && c.instructionGranted(h.path):
			granted = true
		case h.kind == kindInstructions:
			first = cmp.Or(first, h)
		case c.level() != permission.Bypass || c.f.unread != "":
			// A line that was not read might write an instruction file, so it asks in bypass too.
			return h, false
		}
	}
	return first, granted
}

func (c *check) instructionGranted(path string) bool {
	for g := c.Grants; g != nil && !c.f.unknown; g = g.next {
		if g.project != nil && g.project.instructions[path] != "" {
			return true
		}
	}
	return false
}

func (c *check) plan() standing {
	s := standing{by: permission.ByProtected, card: permission.CardPlan, reason: "the agent wants to leave its plan mode"}
	if c.level() != permission.Auto && c.level() != permission.Bypass && c.policy() != permission.PolicyAutoApprove {
		return s
	}
	if open, reason := c.askRules(); len(open) > 0 {
		s.by, s.reason = permission.ByRule, reason
		return s
	}
	return standing{allowed: true, by: permission.ByLevel, reason: c.setting() + " lets the agent leave its plan mode"}
}

func (c *check) unsandboxed() standing {
	s := standing{by: permission.ByProtected, card: permission.CardUnsandboxed, reason: "the command asks to leave the agent's sandbox"}
	parts, by, allGranted := c.parts(nil), permission.ByRule, true
	for _, n := range parts {
		granted := false
		for g := c.Grants; g != nil; g = g.next {
			granted = granted || c.grantsUnsandboxed(g.project, n)
		}
		allGranted = allGranted && granted
		if granted {
			by = permission.ByGrant
		} else if !c.coversUnsandboxed(c.allowRules(), n) {
			s.open = append(s.open, n)
		}
	}
	if asked, reason := c.askRules(); len(asked) > 0 && !allGranted {
		s.open, s.reason = parts, s.reason+", and "+reason
	}
	if len(parts) == 0 || len(s.open) > 0 {
		return s
	}
	return standing{allowed: true, by: by, reason: "the command is on the list of those that may leave the sandbox"}
}

// allowRules is nil at the levels that ignore them.
func (c *check) allowRules() *index {
	if c.Rules == nil || c.level() == permission.ReadOnly || c.level() == permission.Ask {
		return nil
	}
	return c.Rules.allow
}

// askRules returns the parts that an ask rule names and no grant for the project
// excuses. A deny rule that may or may not match asks too.
func (c *check) askRules() (open []need, reason string) {
	if c.Rules != nil {
		for h := range c.hits(c.Rules.ask) {
			if !c.excused(h.need) {
				open = append(open, h.need)
				reason = cmp.Or(reason, c.name(h.need)+" matches the ask rule "+h.rule)
			}
		}
	}
	for _, h := range c.ownHits(vendors.Ask) {
		if !c.excused(h.need) {
			open = append(open, h.need)
			reason = cmp.Or(reason, c.name(h.need)+" matches the agent's own ask rule "+h.rule)
		}
	}
	if c.doubt != "" {
		return append(open, need{kind: needUnlisted}), c.doubt
	}
	return open, reason
}

// excused reports whether a grant for the project answers before an ask rule is reached.
func (c *check) excused(n need) bool {
	granted := func(n need) bool { return c.granted(n, false) != "" }
	switch {
	case granted(n):
		return true
	case n.path != nil && n.path.owner >= 0:
		return granted(need{kind: needCommand, command: n.path.owner})
	case n.kind == needTool || n.kind == needHost:
		parts := c.parts(nil)
		return len(parts) > 0 && !slices.ContainsFunc(parts, func(n need) bool { return !granted(n) })
	}
	return false
}

// ordinary takes a call through the steps grant, rule and level. listable is false for a protected call,
// which no grant or allow rule may cover.
func (c *check) ordinary(listable bool) standing {
	var buffer [8]need
	var all, decisive cover
	s, byLevel := standing{judged: !c.f.unknown}, false
	for _, n := range c.needs(buffer[:0], listable) {
		var by cover
		if listable {
			by = c.cover(n)
		}
		all = all.or(by)
		switch verdict := c.levelSays(n); {
		case verdict == levelAllows:
			byLevel = byLevel || by.step == ""
		case by.step != "":
			decisive = decisive.or(by)
		default:
			s.open, s.judged = append(s.open, n), s.judged && verdict == levelJudges
		}
	}
	if asked, reason := c.askRules(); len(asked) > 0 {
		s.open = append(asked, s.open...)
		return standing{by: permission.ByRule, reason: reason, open: s.open, card: c.card(s.open)}
	}
	if len(s.open) > 0 {
		s.by, s.card, s.reason = permission.ByLevel, c.card(s.open), c.whyOpen(s.open)
		return s
	}
	if byLevel {
		all = decisive
	}
	if all.step == "" {
		return standing{allowed: true, by: permission.ByLevel, reason: c.setting() + " allows it"}
	}
	return standing{allowed: true, by: all.step, reason: all.reason()}
}

type levelVerdict uint8

const (
	levelAsks levelVerdict = iota
	levelJudges
	levelAllows
)

// levelSays is the table of levels, and the ACP policies.
func (c *check) levelSays(n need) levelVerdict {
	level, inside := c.level(), n.path != nil && n.path.surelyInside()
	switch policy := c.policy(); {
	case policy == permission.PolicyAutoApprove, policy == permission.PolicyReadOnly,
		policy == permission.PolicyAsk && len(c.Spec.AskKinds) > 0 && !slices.Contains(c.Spec.AskKinds, c.f.category):
		return levelAllows
	case c.Harmless:
		return levelAllows
	case level == "":
	case level == permission.Bypass, c.f.category == permission.Think:
		return levelAllows
	case level == permission.Auto && c.switchedOff():
	case n.kind == needRead && inside, n.kind == needNothing && level == permission.ReadOnly:
		return levelAllows
	case level == permission.Auto && c.leftToSandbox(n):
		return levelAllows
	case n.kind == needEdit:
		if inside && (level == permission.AcceptEdits || level == permission.Smart || level == permission.Auto) {
			return levelAllows
		}
	case level == permission.Auto:
		return levelAllows
	case level == permission.Smart:
		return levelJudges
	}
	return levelAsks
}

// switchedOff reports whether askKinds lists the call's kind. Edit includes delete and move, and read includes search.
func (c *check) switchedOff() bool {
	kinds := c.Spec.AskKinds
	asEdit := c.f.edits() && slices.Contains(kinds, permission.Edit)
	asRead := c.f.reads() && slices.Contains(kinds, permission.Read)
	return asEdit || asRead || slices.Contains(kinds, c.f.category)
}
