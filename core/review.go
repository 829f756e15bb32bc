package core

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/gate"
	"github.com/supermux-go/supermux/internal/hosttools"
	"github.com/supermux-go/supermux/permission"
)

// argumentsPatience is how long a call that came without its arguments waits for them.
const argumentsPatience = 2 * time.Second

const (
	awayMessage   = "The user is away and did not answer, so this did not run."
	absentMessage = "Nobody is present to answer. Go on with your best judgement."
)

// review is this hub's work on one ask. A new hub starts it afresh.
type review struct {
	// as is what the gate last judged it under.
	as      circumstances
	call    uint64
	rulings map[string]gate.Step
	// stop is set while a hook or the judge runs.
	stop context.CancelFunc
}

// circumstances is all that could change the verdict on a call.
type circumstances struct {
	policy       *policy
	view, grants uint64
	rulings      int
}

func (s *session) policy() *policy {
	settings := s.hub.settings.Load()
	if p := s.applied; p == nil || p.Settings != settings || p.place.Workspace != s.view.Workspace {
		env := s.env
		if s.launch != nil {
			env = s.launch.config.Env
		}
		var err error
		if s.applied, err = settings.policyFor(s.options, s.view.Workspace, s.hub.folder.Dir, env); err != nil {
			// Its rules were valid when it was created. Failing that, refuse everything.
			s.applied, _ = settings.policyFor(api.NewSession{Dir: s.options.Dir}, s.view.Workspace, s.hub.folder.Dir, env)
			s.applied.broken = err
		}
	}
	return s.applied
}

func (s *session) unattended() bool {
	if t := s.view.Turn; t != nil && t.Unattended != nil {
		return *t.Unattended
	}
	return s.options.Unattended
}

func (s *session) stoppedAsking() bool {
	return s.view.Turn != nil && s.view.Turn.Expired && !s.policy().Approvals.KeepAsking
}

// reviewAsks takes each ask as far as it can go without waiting.
func (s *session) reviewAsks(now time.Time) {
	l, v := s.launch, s.view
	maps.DeleteFunc(l.reviews, func(entry uint64, r *review) bool {
		gone := !slices.ContainsFunc(v.Asks, func(a *projection.Ask) bool { return a.Entry == entry && !a.Abandoned })
		if gone && r.stop != nil {
			r.stop()
		}
		return gone
	})
	pending := v.Pending()
	for _, a := range v.Asks {
		switch {
		case a.Abandoned:
			s.commit(projection.Note{}, s.answerFrames(a, adapters.Verdict{Cancelled: true})...)
		case v.Ending != nil || v.Turn != nil && v.Turn.Ending != nil:
			s.settle(a, projection.Settled{Outcome: event.Cancelled, By: "interrupt", Reason: "the turn is being stopped"}, "")
		case a.Request != nil && !a.Request.ExpiresAt.IsZero() && s.reached(a.Request.ExpiresAt, now):
			s.settle(a, projection.Settled{Outcome: event.Expired, By: permission.ByExpiry, Reason: "nobody answered in time"}, awayMessage)
		case a.IsQuestion():
			s.reviewQuestion(a, &pending)
		case a.Call.Incomplete && a.Request == nil && !s.reached(a.At.Add(argumentsPatience), now):
		default:
			s.reviewCall(a, &pending, now)
		}
	}
}

func (s *session) reviewQuestion(a *projection.Ask, pending *int) {
	declined := projection.Settled{Entry: a.Entry, Outcome: event.Answered, By: permission.ByUnattended, Answer: permission.Answer{Decline: true}}
	switch {
	case s.stoppedAsking():
		declined.By = permission.ByExpiry
	case s.unattended():
	case a.Request == nil:
		s.raise(a, projection.Opened{}, pending)
		return
	default:
		return
	}
	s.commit(projection.Note{Opened: &projection.Opened{Entry: a.Entry, Revision: a.Revision}, Settled: &declined}, s.answerFrames(a, adapters.Verdict{Message: absentMessage})...)
}

func (s *session) reviewCall(a *projection.Ask, pending *int, now time.Time) {
	p, r := s.policy(), s.launch.reviews[a.Entry]
	if r == nil || r.call != a.Revision {
		if r != nil && r.stop != nil {
			r.stop()
		}
		r = &review{call: a.Revision}
		s.launch.reviews[a.Entry] = r
	}
	_, grants := s.hub.grants.List()
	as := circumstances{p, s.view.Revision, grants, len(r.rulings)}
	if r.as == as {
		return
	}
	r.as = as
	verdict := s.decide(a, r, now)
	switch {
	case verdict.Need != "":
		s.consult(a, r, verdict)
	case verdict.Decision != permission.Undecided:
		s.settleByGate(a, verdict)
	case a.Request == nil:
		card := projection.Opened{Card: verdict.Card, Protected: verdict.Protected, Reason: verdict.Reason, Options: verdict.Options}
		if a.Call.Category == permission.MCP && !p.Approvals.NoToolSentences {
			card.Sentence, card.Destinations = gate.Describe(s.view.RedactCall(a.Call))
		}
		s.raise(a, card, pending)
	}
}

func (s *session) decide(a *projection.Ask, r *review, now time.Time) gate.Verdict {
	p := s.policy()
	if p.broken != nil {
		return gate.Verdict{Decision: permission.Deny, By: permission.ByDenyRule, Reason: p.broken.Error()}
	}
	step := func(name string, hook permission.Hook) gate.Step {
		step := r.rulings[name]
		step.Configured = hook != nil
		return step
	}
	in := gate.Input{
		Facts: p.inspect(a.Call, s.view.InForce), Spec: s.view.InForce, Rules: p.rules, Grants: p.grantsIn(s.hub.grants, s.unattended(), now),
		VetoOnly: a.VetoOnly, Unattended: s.unattended(), StoppedAsking: s.stoppedAsking(), AgentOptions: a.Options, HasSecret: s.launch.filter.Contains,
		BeforeTool: step(permission.ByBeforeTool, p.BeforeTool), Judge: step(permission.ByJudge, p.Judge),
		BeforeApproval: step(permission.ByBeforeApproval, p.BeforeApproval),
	}
	// The same call, asking for nothing more, can still meet a deny rule but asks nobody.
	if first := a.Earlier; first != nil && a.Request == nil && (a.HostLine != nil || gate.Covers(p.inspect(*first, in.Spec), in.Facts)) {
		in.VetoOnly = true
		in.BeforeTool.Configured = in.BeforeTool.Configured && first.Incomplete
	}
	return gate.Decide(in)
}

// raise puts an ask to people, if the session has room for another request.
func (s *session) raise(a *projection.Ask, o projection.Opened, pending *int) {
	p := s.policy()
	if *pending >= p.Limits.MaxPending {
		reason := fmt.Sprintf("the session already has %d pending requests; answer some, or raise limits.max_pending", *pending)
		s.commit(projection.Note{
			Warning: &event.Warning{Code: string(api.ErrLimitExceeded), Message: "a request was cancelled: " + reason},
			Settled: &projection.Settled{Entry: a.Entry, Outcome: event.Cancelled, By: permission.ByLimit, Reason: reason},
		}, s.answerFrames(a, adapters.Verdict{Cancelled: true})...)
		return
	}
	*pending++
	o.Entry, o.Revision, o.Wait = a.Entry, a.Revision, p.Approvals.Wait
	if s.options.Wait != 0 {
		o.Wait = time.Duration(s.options.Wait)
	}
	if p.localOnly {
		o.AnswerOn = s.hub.about.Host
	}
	s.commit(projection.Note{Opened: &o})
}

func (s *session) settleByGate(a *projection.Ask, v gate.Verdict) {
	settled := projection.Settled{Outcome: event.Answered, Allow: v.Decision == permission.Allow, By: v.By, Reason: v.Reason, Protected: v.Protected}
	if a.HostLine != nil && a.Earlier == nil && v.By == "" {
		settled.By, settled.Reason = permission.ByAgent, "under its native spec the agent did not ask"
	}
	if a.Request != nil {
		settled.Answer.Kind = permission.RejectOnce
		if settled.Allow {
			settled.Answer.Kind = permission.AllowOnce
		}
		if i := slices.IndexFunc(a.Request.Options, func(o permission.Option) bool { return o.Kind == settled.Answer.Kind }); i >= 0 {
			settled.Answer.OptionID = a.Request.Options[i].ID
		}
	}
	switch {
	case settled.Allow:
		s.settle(a, settled, "")
	case v.By == permission.ByExpiry:
		s.settle(a, settled, awayMessage)
	default:
		s.settle(a, settled, "Refused by the permission gate ("+v.By+"): "+v.Reason)
	}
}

// settle commits a verdict with the frames that tell the agent.
func (s *session) settle(a *projection.Ask, settled projection.Settled, message string) {
	settled.Entry = a.Entry
	verdict := adapters.Verdict{Allow: settled.Allow, Answers: settled.Answer.Answers, Message: message, Cancelled: settled.Outcome == event.Cancelled}
	s.commit(projection.Note{Settled: &settled}, s.answerFrames(a, verdict)...)
}

func (s *session) answerFrames(a *projection.Ask, v adapters.Verdict) []adapters.Frame {
	if a.HostLine != nil {
		if v.Allow {
			return nil // the tool's result is the answer
		}
		return []adapters.Frame{{To: a.Entry, Line: hosttools.Refusal(a.HostLine, "The call was refused. "+v.Message)}}
	}
	v.ID = uuid.NewString()
	frames := s.launch.driver.Answer(a.Ask, v)
	// Without this, a driver that had nothing to say would be asked for ever.
	if !slices.ContainsFunc(frames, func(f adapters.Frame) bool { return f.To == a.Entry }) {
		frames = append(frames, adapters.Frame{To: a.Entry})
	}
	return frames
}
