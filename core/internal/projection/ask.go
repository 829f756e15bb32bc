package projection

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/permission"
)

const (
	// keptAllowed bounds the calls that may yet ask a second time.
	keptAllowed = 256
	// These keep an audit entry within one message.
	auditWidth     = 32 << 10
	auditNameWidth = 1 << 10
	auditPaths     = 32
)

// Ask is something that the agent waits on.
type Ask struct {
	adapters.Ask
	At time.Time
	// Request is set while it is open to answers.
	Request *Request
	// Abandoned marks one that was cancelled, of which the agent has yet to hear.
	Abandoned bool
	// Earlier is the same call as it was allowed a moment ago, if it was.
	Earlier *permission.Call
	// HostLine is set for a call to a host tool, which the hub itself runs.
	HostLine []byte
	// Revision changes when the call's arguments arrive.
	Revision uint64
}

// Request is an ask that was put to people.
type Request struct {
	ID        string
	Options   []permission.Option
	ExpiresAt time.Time
}

// IsQuestion tells a question from a permission request.
func (a *Ask) IsQuestion() bool { return a.Questions != nil }

// Ask returns the ask from an entry, or nil.
func (p *Projection) Ask(entry uint64) *Ask {
	return p.find(func(a *Ask) bool { return a.Entry == entry })
}

// Request returns the ask behind an open request, or nil.
func (p *Projection) Request(id string) *Ask {
	return p.find(func(a *Ask) bool { return a.Request != nil && a.Request.ID == id })
}

func (p *Projection) find(match func(*Ask) bool) *Ask {
	if i := slices.IndexFunc(p.Asks, match); i >= 0 {
		return p.Asks[i]
	}
	return nil
}

// Pending counts the open requests.
func (p *Projection) Pending() (n int) {
	for _, a := range p.Asks {
		if a.Request != nil {
			n++
		}
	}
	return n
}

func (p *Projection) takeAsk(ask adapters.Ask, hostLine []byte) {
	if ask.Entry != p.Entry {
		// Late arguments. They may come after the ask has been settled without them.
		if a := p.Ask(ask.Entry); a != nil {
			if a.Request != nil {
				// Nobody may approve what its card did not show, so it is raised anew.
				p.resolve(a, Settled{Outcome: event.Cancelled, By: permission.ByAgent, Reason: "the call's arguments arrived"})
			}
			a.Ask = ask
			a.Revision++
			if a.Earlier == nil {
				a.Earlier = p.takeAllowed(ask.Call, false)
			}
		}
		return
	}
	p.closeText(ask.SubagentID)
	p.Asks = append(p.Asks, &Ask{Ask: ask, At: p.now, HostLine: hostLine, Earlier: p.takeAllowed(ask.Call, hostLine != nil)})
}

// takeAllowed finds the first asking of a call, which one second asking may lean on.
func (p *Projection) takeAllowed(call permission.Call, atBridge bool) *permission.Call {
	i := slices.IndexFunc(p.allowed, func(first permission.Call) bool {
		if atBridge {
			return sameToolCall(first, call)
		}
		return call.CallID != "" && first.CallID == call.CallID
	})
	if i < 0 {
		return nil
	}
	first := p.allowed[i]
	p.allowed = slices.Delete(p.allowed, i, i+1)
	return &first
}

// forget drops whatever awaited a reply to the entry.
func (p *Projection) forget(entry uint64) {
	if entry == 0 {
		return
	}
	if a := p.Ask(entry); a != nil {
		p.cancel(a, permission.ByAgent)
		p.Asks = slices.DeleteFunc(p.Asks, func(other *Ask) bool { return other == a })
	}
	p.Owed = slices.DeleteFunc(p.Owed, func(frames []adapters.Frame) bool { return frames[0].To == entry })
}

func (p *Projection) cancelAsks(by string, background bool) {
	for _, a := range p.Asks {
		if background || !a.Background {
			p.cancel(a, by)
		}
	}
}

func (p *Projection) cancel(a *Ask, by string) {
	if a.Request != nil {
		p.resolve(a, Settled{Outcome: event.Cancelled, By: by})
	}
	a.Abandoned = true
}

func (p *Projection) open(o Opened) {
	a := p.Ask(o.Entry)
	if a == nil || a.Abandoned || a.Request != nil || a.Revision != o.Revision {
		return
	}
	r := &Request{ID: p.id("r", a.Entry, a.Revision), Options: o.Options}
	if o.Wait > 0 {
		r.ExpiresAt = p.now.Add(o.Wait).UTC()
	}
	a.Request = r
	if a.IsQuestion() {
		p.emit(p.redact(event.UserQuestion{RequestID: r.ID, Questions: a.Questions, ExpiresAt: r.ExpiresAt, AnswerOn: o.AnswerOn}), a.SubagentID)
		return
	}
	p.emit(event.PermissionRequest{
		RequestID: r.ID, Card: o.Card, Protected: o.Protected, Reason: p.filter.Command(o.Reason), ToolCall: p.RedactCall(a.Call),
		Options: append([]permission.Option{}, o.Options...), ExpiresAt: r.ExpiresAt,
		Sentence: o.Sentence, Destinations: o.Destinations, AnswerOn: o.AnswerOn,
	}, a.SubagentID)
}

// expireParked reports a request that the keeper refused while no hub ran. One
// that no hub ever saw is shown first, with nothing to choose.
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
	p.open(Opened{Entry: entry, Revision: a.Revision, Card: card, Reason: reason})
	p.settle(Settled{Entry: entry, Outcome: event.Expired, By: permission.ByExpiry, Reason: reason})
}

func (p *Projection) settle(s Settled) {
	a := p.Ask(s.Entry)
	if a == nil || a.Abandoned {
		return
	}
	p.Asks = slices.DeleteFunc(p.Asks, func(other *Ask) bool { return other == a })
	if s.By == permission.ByUnattended && !p.WarnedUnattended && !a.IsQuestion() {
		p.WarnedUnattended = true
		p.emit(event.Warning{Code: "unattended", Message: "nobody is present, so whatever would ask is refused; " +
			"for automation use level auto, or allowlist or accept-edits with allow rules"}, "")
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
		p.emit(event.PermissionsUpdate{Spec: p.Spec, Applied: permission.Now, Workspace: s.Workspace, By: s.By}, "")
	}
	if s.Allow && !a.IsQuestion() {
		p.keepAllowed(a, s)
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

func (p *Projection) keepAllowed(a *Ask, s Settled) {
	switch {
	case a.HostLine != nil:
		p.ToolLines[a.Entry] = &ToolLine{Line: a.HostLine, AllowedAt: p.Entry}
	case a.VetoOnly:
	case s.By != "" || strings.HasPrefix(a.Call.Tool, hostToolPrefix):
		// A pass is not leant on in turn, except by the bridge that runs the call.
		p.allowed = append(p.allowed[max(0, len(p.allowed)-keptAllowed+1):], a.Call)
	}
}

// decided reports a verdict, and lists it with the turn if it is a refusal.
func (p *Projection) decided(a *Ask, s Settled) {
	s.Reason = p.filter.Command(s.Reason)
	if (!s.Person || a.Request == nil) && s.By != "" && s.Outcome != event.Expired && !a.IsQuestion() {
		call, decision := p.RedactCall(a.Call), decisionOf(s.Allow)
		auto := p.emit(event.PermissionAuto{ToolCall: call, Decision: decision, By: s.By, Reason: s.Reason, Protected: s.Protected}, a.SubagentID)
		if a.Request == nil {
			auto.Audit = auditOf(call, decision, s)
		}
	}
	if a.Request != nil {
		p.resolve(a, s)
	}
	if t := p.Turn; t != nil && !s.Allow && !a.IsQuestion() && len(t.refusals) < keptRefusals {
		t.refusals = append(t.refusals, event.Refusal{ToolCall: p.RedactCall(Brief(a.Call)), By: s.By, Person: s.Person, Reason: s.Reason})
	}
}

func (p *Projection) resolve(a *Ask, s Settled) {
	body := event.RequestResolved{RequestID: a.Request.ID, Outcome: s.Outcome, Answer: p.redactAnswer(s.Answer), By: s.By}
	var audit *api.AuditEntry
	if a.IsQuestion() {
		audit = auditOf(permission.Call{}, "", s)
		if audit.What = "question"; s.Answer.Decline {
			audit.What = "declined question"
		}
		if len(a.Questions) > 0 {
			audit.What += ": " + display.Cut(p.filter.String(a.Questions[0].Prompt), auditWidth)
		}
	} else {
		body.ToolCall = p.RedactCall(Brief(a.Call))
		audit = auditOf(body.ToolCall, decisionOf(s.Allow), s)
	}
	audit.RequestID, audit.Outcome, audit.OptionID = body.RequestID, s.Outcome, s.Answer.OptionID
	if audit.OptionKind = s.Answer.Kind; len(s.Grants) > 0 {
		audit.Scope = s.Grants[0].Scope
	}
	resolved := p.emit(body, a.SubagentID)
	resolved.Audit, resolved.Key, resolved.Grants = audit, s.Key, s.Grants
	a.Request = nil
}

func decisionOf(allow bool) permission.Decision {
	if allow {
		return permission.Allow
	}
	return permission.Deny
}

func auditOf(call permission.Call, decision permission.Decision, s Settled) *api.AuditEntry {
	call = Brief(call)
	what := display.Cut(display.Call(call), auditWidth)
	call.Command, call.Paths = display.Cut(call.Command, auditWidth), slices.Clone(call.Paths[:min(len(call.Paths), auditPaths)])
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
	}
}

// Brief is a call without its bulk.
func Brief(call permission.Call) permission.Call {
	call.Input, call.Diff, call.Plan = nil, "", ""
	return call
}
