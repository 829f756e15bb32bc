package projection

import (
	"cmp"
	"slices"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

var doing = map[permission.Category]string{
	permission.Read: "Reading", permission.Search: "Searching", permission.Execute: "Running a command",
	permission.Edit: "Editing", permission.Delete: "Editing", permission.Move: "Editing",
	permission.Fetch: "Fetching", permission.Think: "Thinking",
}

// report takes the agent's work. The kinds that only the hub makes are dropped.
func (p *Projection) report(body event.Body, subagent string) {
	switch b := body.(type) {
	case event.AssistantDelta:
		p.progress("Writing")
		p.addText(messageKey{b.MessageID, false}, subagent, b.Text)
	case event.ReasoningDelta:
		p.progress("Thinking")
		p.addText(messageKey{b.MessageID, true}, subagent, b.Text)
	case event.AssistantMessage:
		p.finishText(messageKey{b.MessageID, false}, subagent, b.Text)
	case event.Reasoning:
		p.finishText(messageKey{b.MessageID, true}, subagent, b.Text)
	case event.CommandOutput:
		p.addOutput(b.CallID, subagent, b.Text)
	case event.ToolCall:
		p.reportToolCall(b, subagent)
	case event.Usage:
		p.reportUsage(b, subagent)
	case event.Plan:
		plan := p.redact(b).(event.Plan)
		if p.Turn != nil && subagent == "" {
			p.Turn.Step = ""
			if i := slices.IndexFunc(plan.Steps, func(s event.PlanStep) bool { return s.Status == "in_progress" }); i >= 0 {
				p.Turn.Step = plan.Steps[i].Text
			}
		}
		p.emit(plan, subagent)
	case event.Error:
		p.Error = new(p.redact(b).(event.Error))
		p.emit(*p.Error, subagent)
	case event.Subagent:
		p.closeText(b.SubagentID)
		p.emit(p.redact(b), subagent)
	case event.FileDiff, event.Warning:
		p.emit(p.redact(b), subagent)
	}
}

func (p *Projection) progress(activity string) {
	if p.Turn != nil {
		p.Turn.Doing, p.Error = activity, nil
	}
}

func (p *Projection) reportToolCall(b event.ToolCall, subagent string) {
	p.closeText(subagent)
	if b.Phase == event.PhaseCompleted || b.Phase == event.PhaseFailed {
		p.progress("Thinking")
		p.closeOutput(b.ToolCall.CallID)
		p.allowed = slices.DeleteFunc(p.allowed, func(c permission.Call) bool { return c.CallID == b.ToolCall.CallID })
	} else {
		p.progress(cmp.Or(doing[b.ToolCall.Category], "Using a tool"))
	}
	b.ToolCall, b.Output = p.RedactCall(b.ToolCall), p.filter.String(b.Output)
	p.emit(b, subagent)
}

func (p *Projection) reportUsage(b event.Usage, subagent string) {
	if p.Turn != nil {
		p.Turn.Usage = b
		p.emit(b, subagent)
	}
}
