package projection

import (
	"cmp"
	"slices"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/permission"
)

// These keep an audit entry within one message on the bus.
const (
	auditWidth     = 32 << 10
	auditNameWidth = 1 << 10
	auditPaths     = 32
)

// keptRefusals bounds one turn's list. Each refusal is an event as well.
const keptRefusals = 1000

func (p *Projection) takeAsk(source *Source, ask adapters.Ask, line []byte) {
	if ask.Entry != p.Entry {
		p.complete(ask)
		return
	}
	p.text.closeText(ask.SubagentID)
	earlier := p.takeEarlier(source, ask.Call)
	a := &Ask{Ask: ask, Source: source, Line: line, At: p.out.now, Earlier: earlier}
	p.showOutsideCommand(a)
	p.Asks = append(p.Asks, a)
}

// expireParked reports an ask that the keeper refused while no hub ran. If no hub
// ever saw it, it is first shown as a request with nothing to choose.
func (p *Projection) expireParked(entry uint64) {
	a := p.Ask(entry)
	if a == nil || a.Abandoned {
		return
	}
	card := permission.CardTool
	if a.Call.Command != "" {
		card = permission.CardCommand
	}
	const reason = "no hub was running to take the request"
	if a.Held == nil {
		p.open(Opened{Entry: entry, Revision: a.Revision, Card: card, Reason: reason})
	}
	p.settle(Settled{Entry: entry, Outcome: event.Expired, By: permission.ByExpiry, Reason: reason})
}

// settle applies the verdict on an ask.
func (p *Projection) settle(s Settled) {
	a := p.Ask(s.Entry)
	if a == nil || a.Abandoned {
		return
	}
	if s.By == permission.ByUnattended && !p.WarnedUnattended && !a.IsQuestion() {
		p.WarnedUnattended = true
		p.out.emit(event.Warning{Code: "unattended", Message: unattendedAdvice(p.InForce, s.Protected)}, "")
	}
	p.decided(a, s)
	if s.Outcome == event.Expired && p.Turn != nil {
		p.Turn.Expired = true
		p.Revision++
	}
	if s.Workspace != "" {
		p.Spec, p.InForce = moved(p.Spec, p.Workspace, s.Workspace), moved(p.InForce, p.Workspace, s.Workspace)
		p.Workspace = s.Workspace
		p.Revision++
		p.out.emit(event.PermissionsUpdate{Spec: p.Spec, Applied: permission.Now, Workspace: s.Workspace, By: s.By}, "")
	}
	switch {
	case !s.Allow || a.IsQuestion():
		p.remove(a)
	case s.Hold:
		a.Held = new(s)
	default:
		p.letThrough(a, s)
	}
}

// moved has a readable root follow the workspace that it stood for.
func moved(spec permission.Spec, from, to string) permission.Spec {
	if i := slices.Index(spec.ReadableRoots, from); i >= 0 {
		spec.ReadableRoots = slices.Clone(spec.ReadableRoots)
		spec.ReadableRoots[i] = to
	}
	return spec
}

// decided reports a verdict, and lists it with the turn if it is a refusal.
func (p *Projection) decided(a *Ask, s Settled) {
	answeredByPerson := s.Person && a.Request != nil
	automatic := !answeredByPerson && s.By != "" && s.Outcome != event.Expired
	if automatic && !a.IsQuestion() {
		auto := p.out.emit(event.PermissionAuto{
			ToolCall: a.Call, Decision: decisionOf(s.Allow), By: s.By, Reason: s.Reason, Protected: s.Protected,
		}, a.SubagentID)
		if a.Request == nil { // a request is audited when it is resolved
			shown := auto.Event.Body.(event.PermissionAuto)
			auto.Audit = auditOf(shown.ToolCall, shown.Decision, Settled{By: s.By, Reason: shown.Reason, Used: s.Used})
		}
	}
	if a.Request != nil {
		p.resolve(a, s)
	}
	refused := !s.Allow && !a.IsQuestion()
	if !refused {
		return
	}
	// It is blacked out now, since a held turn may end under a hub that lacks the agent's secrets.
	filter := p.out.filter
	refusal := event.Refusal{
		ToolCall: filter.Call(brief(a.Call)), By: s.By, Person: s.Person, Reason: filter.Command(s.Reason),
	}
	if t := p.Turn; t == nil {
		p.Work.add(event.TurnComplete{Refusals: []event.Refusal{refusal}})
	} else if len(t.Refusals) < keptRefusals {
		t.Refusals = append(t.Refusals, refusal)
	}
}

func decisionOf(allow bool) permission.Decision {
	if allow {
		return permission.Allow
	}
	return permission.Deny
}

// auditOf takes a call and a reason that are blacked out already.
func auditOf(call permission.Call, decision permission.Decision, s Settled) *api.AuditEntry {
	call = brief(call)
	what := display.Cut(display.Call(call), auditWidth)
	call.Command = display.Cut(call.Command, auditWidth)
	call.Paths = slices.Clone(call.Paths[:min(len(call.Paths), auditPaths)])
	names := []*string{&call.CallID, &call.Tool, &call.Title, &call.Dir, &call.Host}
	for i := range call.Paths {
		names = append(names, &call.Paths[i])
	}
	for _, name := range names {
		*name = display.Cut(*name, auditNameWidth)
	}
	return &api.AuditEntry{
		What: what, ToolCall: call, Decision: decision,
		By: cmp.Or(s.By, permission.ByAgent), Reason: display.Cut(s.Reason, auditWidth),
		Grants: append(AuditGrants(s.Grants...), s.Used...),
	}
}

// brief is a call without its bulk.
func brief(call permission.Call) permission.Call {
	call.Input, call.Diff, call.Plan = nil, "", ""
	return call
}

// unattendedAdvice says what would let a call run with nobody present.
func unattendedAdvice(spec permission.Spec, protected bool) string {
	const cause = "nobody is present, so whatever would ask is refused; "
	switch {
	case protected:
		return cause + "a protected call needs a person, so attend the session or leave its requests in the inbox"
	case spec.Level == permission.Auto || spec.Level == permission.Bypass:
		return cause + "change the rule or setting that the refusal names, or leave the session's requests in the inbox"
	case spec.Level == permission.Allowlist || spec.Level == permission.AcceptEdits || spec.Level == permission.Smart:
		return cause + "add an allow rule for what the agent needs, or use level auto"
	}
	return cause + "for automation use level auto, or allowlist or accept-edits with allow rules"
}
