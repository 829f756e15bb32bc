// Package gate decides whether an agent's call runs, is refused or asks.
//
// [Inspect] finds out what a call would do, and is the only part that looks at
// the disk. [Decide] is a pure function of those facts, the session's spec, its
// rules and its remembered answers. Every value here is immutable once made, and
// safe for concurrent use.
package gate

import (
	"cmp"
	"strings"

	"github.com/supermux-go/supermux/permission"
)

// Input is all that a decision depends on.
type Input struct {
	Facts *Facts
	// Spec has its defaults filled in.
	Spec   permission.Spec
	Rules  *RuleSet
	Own    *OwnRules
	Grants *Grants
	// VetoOnly marks the hook of a native spec. Only the before-tool hook, deny rules and remembered
	// refusals speak. A call that may match one of those asks; all else is allowed, with an empty By.
	VetoOnly bool
	// Repeated marks a call that was allowed a moment ago, and that the agent asks about again. It can
	// still be refused for certain, but any doubt has been settled, so it asks nobody.
	Repeated bool

	BeforeTool, Judge, BeforeApproval Step

	// Harmless marks a call of a host tool that every level allows. Rules still apply to it.
	Harmless bool

	Unattended bool
	// StoppedAsking says that a request of this turn has expired.
	StoppedAsking bool
	// AgentOptions are an ACP agent's own options, whose ids the card takes over.
	AgentOptions []permission.Option
	// HasSecret keeps secrets out of remembered rules. It may be nil.
	HasSecret func(string) bool
}

// Step is the state of a hook or the judge, which the caller runs.
type Step struct {
	Configured, Done bool
	Ruling           permission.Ruling
	Err              error
}

func (s Step) due() bool { return s.Configured && !s.Done }

func (s Step) says(d permission.Decision) bool {
	return s.Configured && s.Done && s.Err == nil && s.Ruling.Decision == d
}

// Verdict is the gate's answer.
type Verdict struct {
	// Decision is Undecided when a person must be asked.
	Decision permission.Decision
	// By is the step that decided, or that made the call ask.
	By, Reason string
	// Protected marks a protected call that is not allowed.
	Protected bool
	// Discards marks a call that may throw away work in the workspace, whatever the decision.
	Discards bool
	// Card and Options are set when a person must be asked.
	Card    permission.Card
	Options []permission.Option
	// Need, if set, names the [Step] to run and fill in before calling [Decide] again.
	Need string
}

// Names reports whether the verdict gives that rule as the one that decided. A reason ends with it.
func (v Verdict) Names(rule string) bool {
	return strings.HasSuffix(v.Reason, " answer "+rule) || strings.HasSuffix(v.Reason, ", as "+rule)
}

// Decide takes a call through the checks in order. The first with an answer wins.
func Decide(in Input) Verdict {
	if in.Facts == nil {
		in.Facts = Inspect(permission.Call{Incomplete: true}, Place{})
	}
	v := decide(in)
	v.Discards = in.Facts.discards()
	return v
}

func decide(in Input) Verdict {
	c := check{Input: in, f: in.Facts}
	protected := len(c.f.hazards) > 0

	switch {
	case in.BeforeTool.due():
		return Verdict{Decision: permission.Undecided, Need: permission.ByBeforeTool, Protected: protected, Reason: c.f.hazardReason()}
	case in.BeforeTool.Configured && in.BeforeTool.Err != nil:
		return refuse(permission.ByBeforeTool, "the before-tool hook failed: "+in.BeforeTool.Err.Error(), protected)
	case in.BeforeTool.says(permission.Deny):
		return refuse(permission.ByBeforeTool, cmp.Or(in.BeforeTool.Ruling.Reason, "the before-tool hook refused the call"), protected)
	}
	if by, reason := c.refusal(); by != "" {
		return refuse(by, reason, protected)
	}
	noObjection := in.VetoOnly && c.doubt == "" && !c.asksForAgent()
	if in.Repeated || noObjection {
		return allow("", "")
	}

	s := c.standing() // protected, grant, rule, level
	if s.allowed {
		return allow(s.by, s.reason)
	}
	asks := Verdict{Decision: permission.Undecided, By: s.by, Reason: s.reason, Protected: s.protected}
	if s.judged {
		if v, answered := consult(in.Judge, permission.ByJudge, "the judge", &asks); answered {
			return v
		}
	}
	if v, answered := consult(in.BeforeApproval, permission.ByBeforeApproval, "the before-approval hook", &asks); answered {
		return v
	}
	switch {
	case in.Unattended:
		return refuse(permission.ByUnattended, asks.Reason+"; nobody is present to approve it", s.protected)
	case in.StoppedAsking:
		return refuse(permission.ByExpiry, asks.Reason+"; the user is away, and an earlier request of this turn expired", s.protected)
	}
	asks.Card, asks.Options = s.card, c.options(s)
	return asks
}

// consult reads a step that may allow, refuse or pass. An error passes, and
// joins the reason for asking, which is where the user learns of it.
func consult(step Step, by, name string, asks *Verdict) (v Verdict, answered bool) {
	switch {
	case step.due():
		asks.Need = by
		return *asks, true
	case step.Configured && step.Err != nil:
		asks.Reason += "; " + name + " failed: " + step.Err.Error()
	case step.says(permission.Allow):
		return allow(by, cmp.Or(step.Ruling.Reason, name+" allowed the call")), true
	case step.says(permission.Deny):
		return refuse(by, cmp.Or(step.Ruling.Reason, name+" refused the call"), asks.Protected), true
	}
	return Verdict{}, false
}

func allow(by, reason string) Verdict {
	return Verdict{Decision: permission.Allow, By: by, Reason: reason}
}

func refuse(by, reason string, protected bool) Verdict {
	return Verdict{Decision: permission.Deny, By: by, Reason: reason, Protected: protected}
}
