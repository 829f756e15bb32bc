package projection

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/keeper"
	"github.com/supermux-go/supermux/permission"
)

// How much of an agent's stderr explains a failure.
const (
	stderrLines = 10
	stderrWidth = 400
)

func (p *Projection) setState(state event.State) {
	if p.State != state {
		p.State = state
		p.emit(event.SessionState{State: state}, "")
	}
}

// settleState derives the state of a live agent.
func (p *Projection) settleState() {
	switch {
	case !p.Ready:
	case p.Pending() > 0:
		p.setState(event.Waiting)
	case p.Turn != nil:
		p.setState(event.Running)
	default:
		p.setState(event.Idle)
	}
}

// keptChanges is how many of a session's latest changes are known again when retried.
const keptChanges = 32

// ChangeKey is how the change that an operation asked for was applied.
type ChangeKey struct {
	Key     string             `json:"key"`
	Applied permission.Applied `json:"applied"`
}

// ChangeOf returns how the operation with the key was applied, if it was.
func (p *Projection) ChangeOf(key string) (applied permission.Applied, found bool) {
	for _, c := range p.Changes {
		if c.Key == key {
			return c.Applied, true
		}
	}
	return "", false
}

func (p *Projection) change(c Changed) {
	if c.Key != "" {
		p.Changes = append(p.Changes[max(0, len(p.Changes)-keptChanges+1):], ChangeKey{c.Key, c.Applied})
	}
	p.Stale = p.Stale || c.Relaunch
	p.Model, p.Effort = cmp.Or(c.Model, p.Model), cmp.Or(c.Effort, p.Effort)
	if c.Spec.IsZero() {
		return
	}
	p.Spec = c.Spec
	if c.Applied == permission.Now {
		p.InForce = c.Spec
		p.Revision++
	}
	spec, _ := json.Marshal(c.Spec) // only strings
	p.emit(event.PermissionsUpdate{Spec: c.Spec, Applied: c.Applied, By: c.By}, "").Audit = &api.AuditEntry{What: "permissions " + string(spec), By: c.By}
}

func (p *Projection) agentChangedSpec(reported permission.Spec) {
	// Before it is ready the agent may still be on its way to the mode asked for,
	// and a stale one is about to be replaced.
	if !p.Ready || p.Stale || reported.Kind != p.Spec.Kind || reported.Kind == permission.FamilyPortable {
		return
	}
	spec := reported.WithDefaults()
	if spec.Kind == permission.FamilyACP {
		spec = p.Spec // the policy is the hub's, and never the agent's to change
		spec.NativeMode = reported.NativeMode
	}
	if !SameSpec(spec, p.InForce) {
		p.change(Changed{Spec: spec, Applied: permission.Now, By: permission.ByAgent})
	}
}

// SameSpec reports whether two specs say the same.
func SameSpec(a, b permission.Spec) bool {
	x, _ := json.Marshal(a) // only strings
	y, _ := json.Marshal(b)
	return string(x) == string(y)
}

func (p *Projection) end(e Ending) {
	// A close outranks a relaunch that was under way, and nothing outranks a close.
	if p.Ending == nil || e.State == event.Closed {
		p.Ending = &e
	}
	p.cancelAsks("close", true)
	if p.decoder == nil {
		p.exit(keeper.Entry{})
	}
}

func (p *Projection) keepStderr(line []byte) {
	if text := strings.TrimSpace(string(line)); text != "" {
		p.stderr = append(p.stderr[max(0, len(p.stderr)-stderrLines+1):], text)
	}
}

// LastWords is what the agent last wrote to stderr, to add to a message.
func (p *Projection) LastWords() string {
	if len(p.stderr) == 0 {
		return ""
	}
	words := "\nIts last output:"
	for line := range strings.SplitSeq(p.filter.String(strings.Join(p.stderr, "\n")), "\n") {
		words += "\n  " + display.Cut(line, stderrWidth)
	}
	return words
}

// exit ends all that the agent had open.
func (p *Projection) exit(e keeper.Entry) {
	ending := cmp.Or(p.Ending, &Ending{State: event.Failed, Error: p.deathOf(e)})
	failure := ending.Error
	if failure != nil {
		failure = &event.Error{Code: failure.Code, Message: p.filter.String(failure.Message) + p.LastWords()}
	}
	p.cancelAsks("exit", true)
	p.closeAllText()
	switch {
	case p.Turn != nil && failure != nil:
		p.endTurn(event.ReasonError, failure)
	case p.Turn != nil:
		p.endTurn(event.ReasonInterrupted, nil)
	case failure != nil:
		p.report(*failure, "")
	}
	// Queued messages outlive an agent that was working, and wait for its resume.
	for len(p.Queue) > 0 && (ending.State == event.Closed || ending.State == event.Failed && !p.Ready) {
		end := TurnEnd{TurnID: p.Queue[0].TurnID, Reason: event.ReasonInterrupted}
		if failure != nil {
			end.Reason, end.Error = event.ReasonError, failure
		}
		p.drop(end)
	}
	p.Asks, p.Owed, p.ToolLines, p.stderr = nil, nil, nil, nil
	p.Exited, p.Ready, p.Ending, p.Error = true, false, nil, failure
	p.setState(ending.State)
}

func (p *Projection) deathOf(e keeper.Entry) *event.Error {
	failure := &event.Error{Code: string(api.ErrAgentFailed), Message: p.agent + " ended (" + e.Status + ")"}
	if e.Limit {
		failure.Code, failure.Message = string(api.ErrLimitExceeded), p.agent+" was stopped: "+e.Status
	}
	if p.Ready {
		failure.Message += "; send a message to resume the session"
	} else {
		failure.Message += " before it was ready"
	}
	return failure
}

// Adopt takes over the stored events of a journal whose end was lost, so that
// the exit closes what they left open and nothing else.
func (p *Projection) Adopt(stored []event.Event) {
	p.Turn, p.Asks, p.text = nil, nil, textState{}
	for _, e := range stored {
		switch b := e.Body.(type) {
		case event.SessionState:
			p.State = b.State
			p.Ready = p.Ready || b.State == event.Idle
		case event.PermissionsUpdate:
			p.Spec, p.Workspace = b.Spec, cmp.Or(b.Workspace, p.Workspace)
		case event.TurnStart:
			p.dequeue(e.TurnID)
			p.Turn, p.Prompted = cmp.Or(p.Turn, &Turn{ID: e.TurnID, StartedAt: e.Time}), true
		case event.TurnComplete:
			if p.Turn != nil && p.Turn.ID == e.TurnID {
				p.Turn = nil
			}
		case event.PermissionRequest:
			a := &Ask{Request: &Request{ID: b.RequestID}}
			a.Call = b.ToolCall
			p.Asks = append(p.Asks, a)
		case event.UserQuestion:
			a := &Ask{Request: &Request{ID: b.RequestID}}
			a.Questions = b.Questions
			p.Asks = append(p.Asks, a)
		case event.RequestResolved:
			if a := p.Request(b.RequestID); a != nil {
				a.Request, a.Abandoned = nil, true
			}
		}
	}
}
