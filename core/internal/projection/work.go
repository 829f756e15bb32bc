package projection

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

var doing = map[permission.Category]string{
	permission.Read: "Reading", permission.Search: "Searching", permission.Execute: "Running a command",
	permission.Edit: "Editing", permission.Delete: "Editing", permission.Move: "Editing",
	permission.Fetch: "Fetching", permission.Think: "Thinking",
}

// report takes what an adapter says of the agent's work. A kind that is not named
// here becomes an event as it is.
func (p *Projection) report(body event.Body, subagent string) {
	switch b := body.(type) {
	case nil, event.Unknown:
	case event.SessionState, event.TurnStart, event.Steer, event.TurnComplete, event.PermissionRequest,
		event.PermissionAuto, event.UserQuestion, event.RequestResolved, event.PermissionsUpdate, event.WorkComplete:
		// Only the hub makes these, so that an adapter cannot fake a decision or the end of a turn.
	case event.AssistantDelta:
		p.progress("Writing")
		p.text.addText(messageKey{b.MessageID, false}, subagent, b.Text)
	case event.ReasoningDelta:
		p.progress("Thinking")
		p.text.addText(messageKey{b.MessageID, true}, subagent, b.Text)
	case event.AssistantMessage:
		p.text.finishText(messageKey{b.MessageID, false}, subagent, b.Text)
	case event.Reasoning:
		p.text.finishText(messageKey{b.MessageID, true}, subagent, b.Text)
	case event.CommandOutput:
		p.text.addOutput(b.CallID, subagent, b.Text)
	case event.ToolCall:
		p.reportToolCall(b, subagent)
	case event.MessageAbandoned:
		p.text.finishText(messageKey{b.MessageID, false}, subagent, "")
		p.out.emit(b, subagent)
	case event.Plan:
		b.Steps = append([]event.PlanStep{}, b.Steps...) // a list in JSON, never null
		plan := show(p.out, b, subagent)
		if p.Turn != nil && subagent == "" {
			p.Turn.PlanStep = currentStep(plan)
		}
	case event.Error:
		p.Error = new(show(p.out, b, subagent))
	case event.Subagent:
		p.text.closeText(b.SubagentID)
		p.out.emit(b, subagent)
	default:
		// A pointer to a body is a body too, and would get past the cases above.
		if reflect.TypeOf(body).Kind() != reflect.Pointer {
			p.out.emit(body, subagent)
		}
	}
}

func currentStep(plan event.Plan) string {
	if i := slices.IndexFunc(plan.Steps, func(s event.PlanStep) bool { return s.Status == "in_progress" }); i >= 0 {
		return plan.Steps[i].Text
	}
	return ""
}

func (p *Projection) progress(activity string) {
	if p.Turn != nil {
		p.Turn.Doing, p.Error = activity, nil
	}
}

func (p *Projection) reportToolCall(b event.ToolCall, subagent string) {
	p.text.closeText(subagent)
	p.Silence.follow(b)
	if b.Phase == event.PhaseCompleted || b.Phase == event.PhaseFailed {
		p.progress("Thinking")
		p.text.closeOutput(b.ToolCall.CallID)
		p.allowed = slices.DeleteFunc(p.allowed, func(c permission.Call) bool { return c.CallID == b.ToolCall.CallID })
	} else {
		p.progress(cmp.Or(doing[b.ToolCall.Category], "Using a tool"))
	}
	p.out.emit(b, subagent)
}
