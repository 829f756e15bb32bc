package projection

import (
	"cmp"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/keeper"
)

// How much of an agent's stderr is shown to explain a failure.
const (
	stderrLines = 10
	stderrWidth = 400
)

// Exit is how an agent ended, and what the session is afterwards.
type Exit struct {
	Ending
	WasReady bool `json:"wasReady,omitempty"`
}

// final reports whether the work that waits for an agent is given up. That is so
// after a close, and after an agent that failed even to start.
func (e Exit) final() bool {
	failedToStart := e.State == event.Failed && !e.WasReady
	return e.State == event.Closed || failedToStart
}

// end takes the hub's note that it is stopping the agent.
func (p *Projection) end(e Ending) {
	// A close replaces an ending that was under way, and nothing else does.
	if p.Ending == nil || e.State == event.Closed {
		p.Ending = &e
	}
	p.cancelAll("close")
	if p.decoder == nil {
		p.exit(keeper.Entry{}) // there is no agent to wait for
	}
}

func (p *Projection) keepStderr(line []byte) {
	if text := strings.TrimSpace(string(line)); text != "" {
		p.stderr = keepLatest(p.stderr, text, stderrLines)
	}
}

// exit ends all that the agent had open.
func (p *Projection) exit(e keeper.Entry) {
	exit := Exit{Ending: *cmp.Or(p.Ending, deathOf(p.out.agent, e, p.Ready)), WasReady: p.Ready}
	if exit.Error != nil {
		exit.Error = withLastWords(*exit.Error, p.stderr, p.out)
	}
	p.cancelAll("exit")
	p.text.closeAll()
	// The next agent is asked to carry on with the last prompt, and so with no earlier one's work.
	if p.handover != nil && exit.State == event.Starting && !p.Turn.prompted() {
		background{p}.ended("", nil)
	} else {
		background{p}.ended(cmp.Or(reasonOf(exit.Error), event.ReasonInterrupted), exit.Error)
	}
	switch working := p.Turn != nil && p.Turn.Held == nil; {
	case working && exit.Error != nil:
		p.endTurn(event.ReasonError, exit.Error)
	case working:
		p.endTurn(event.ReasonInterrupted, nil)
	case exit.Error != nil:
		p.report(*exit.Error, "")
	}
	relief{p}.exited(exit)
	p.Waiting, p.stderr = Waiting{out: p.out}, nil
	p.Exited, p.Ready, p.Ending = true, false, nil
	switch held := p.Held(); {
	case held == nil:
		p.conclude(exit)
	case held.Exit == nil || held.Exit.State != event.Closed:
		held.Exit = &exit
	}
}

// conclude puts the session in the state that follows an exit. Unless the exit is
// final, queued messages stay, and the agent is started again for them.
func (p *Projection) conclude(exit Exit) {
	for len(p.Queue) > 0 && exit.final() {
		end := TurnEnd{TurnID: p.Queue[0].TurnID, Reason: event.ReasonInterrupted}
		if exit.Error != nil {
			end.Reason, end.Error = event.ReasonError, exit.Error
		}
		p.drop(end)
	}
	p.Error = exit.Error
	p.setState(exit.State)
}

// deathOf is the ending of an agent that the hub had not asked to stop.
func deathOf(agent string, e keeper.Entry, wasReady bool) *Ending {
	failure := &event.Error{Code: string(api.ErrAgentFailed), Message: agent + " ended (" + e.Status + ")"}
	failure.Cause = event.CauseCrashed
	if e.Limit {
		failure.Code, failure.Message = string(api.ErrLimitExceeded), agent+" was stopped: "+e.Status
		failure.Cause = ""
	}
	if wasReady {
		failure.Message += "; send a message to resume the session"
	} else {
		failure.Message += " before it was ready"
	}
	return &Ending{State: event.Failed, Error: failure}
}

// withLastWords adds what the agent last wrote to stderr. Secrets are blacked out
// before a line is cut, since half a secret would no longer be recognised.
func withLastWords(failure event.Error, stderr []string, out *emitter) *event.Error {
	failure.Message = out.filter.String(failure.Message)
	if len(stderr) > 0 {
		failure.Message += "\nIts last output:"
		for line := range strings.SplitSeq(out.filter.String(strings.Join(stderr, "\n")), "\n") {
			failure.Message += "\n  " + display.Cut(line, stderrWidth)
		}
	}
	return &failure
}

// NeverStarted keeps the coming exit from failing the session. It is for a launch whose
// hub died before the keeper had begun a journal. The agent is started again if there
// is work for it, or if the session is new and this hub knows how. Otherwise that is
// left to the caller, who will ask again.
func (p *Projection) NeverStarted(canStart bool) {
	p.Ending = &Ending{State: cmp.Or(p.State, event.Closed)}
	if p.WantsAgent() || (p.State == "" && canStart) {
		p.Ending.State = event.Starting
	}
}

// AdoptedKinds are the kinds of event that [Projection.Adopt] reads.
var AdoptedKinds = []event.Kind{
	event.KindSessionState, event.KindPermissionsUpdate, event.KindTurnStart, event.KindTurnComplete,
	event.KindPermissionRequest, event.KindUserQuestion, event.KindRequestResolved, event.KindWorkComplete,
}

// Adopt takes the state from the events that were stored since the last quiet
// point. It is for a journal whose end was lost or cannot be decoded, so that the
// exit that follows closes what subscribers saw open, and nothing else.
func (p *Projection) Adopt(stored []event.Event) {
	p.Asks, p.text = nil, streams{out: p.out}
	if p.Held() == nil {
		p.setTurn(nil) // a held turn may have begun before the quiet point
	}
	adoptRequest := func(id string, ask adapters.Ask) {
		p.Asks = append(p.Asks, &Ask{Ask: ask, Source: Agent, Request: &Request{ID: id}})
	}
	if p.Turn == nil {
		p.Work = Work{}
	}
	for _, e := range stored {
		p.Work.adopt(e, p.Turn != nil && !p.Turn.prompted())
		switch b := e.Body.(type) {
		case event.SessionState:
			p.State = b.State
			p.Ready = p.Ready || b.State == event.Idle
		case event.PermissionsUpdate:
			p.Spec, p.Workspace = b.Spec, cmp.Or(b.Workspace, p.Workspace)
		case event.TurnStart:
			p.dequeue(e.TurnID)
			p.setTurn(cmp.Or(p.Turn, &Turn{ID: e.TurnID, StartedAt: e.Time, Follows: b.FollowsTurnID}))
			p.Prompted = true
		case event.TurnComplete:
			if p.Turn != nil && p.Turn.ID == e.TurnID {
				p.setTurn(nil)
			}
		case event.PermissionRequest:
			adoptRequest(b.RequestID, adapters.Ask{Call: b.ToolCall})
		case event.UserQuestion:
			adoptRequest(b.RequestID, adapters.Ask{Questions: b.Questions})
		case event.RequestResolved:
			if a := p.Request(b.RequestID); a != nil {
				a.Request, a.Abandoned = nil, true
			}
		}
	}
	// No event tells of the work that a held turn waits for, and the exit must end that too.
	p.Work.Awaited = p.Work.Awaited || (p.Turn != nil && p.Turn.Continues)
}
