package antigravity

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// maxSuspects bounds the finished calls that are kept to match with denials. A
// denial ends the turn, so it concerns one of the last.
const maxSuspects = 32

// memory is what outlasts a turn, and so is the checkpoint.
type memory struct {
	// LastError is kept because a resumed conversation can repeat it after a good reply.
	LastError errorText `json:"lastError,omitempty"`
}

type turn struct {
	open bool
	// spoke says that text was streamed, and replied that the last step was a whole reply.
	spoke, replied bool
	usage          event.Usage
	// counted is the id of the last step whose usage is in usage.
	counted string
	// latest is the index of the last step, to name what has no step of its own.
	latest int
	// calls are those that still run, and those that may have been denied.
	calls    []*call
	progress common.Progress
}

type call struct {
	permission.Call
	// silent marks one that ended with no output, as a denied call can.
	silent bool
	// closed says that its last phase was reported.
	closed bool
}

func (c *call) over() bool { return c.silent || c.closed }

type decoder struct {
	config adapters.Config
	memory
	turn turn
	// out collects the outputs of the entry being decoded.
	out []adapters.Output
	// now is that entry's time.
	now time.Time
}

func newDecoder(c adapters.Config, state json.RawMessage) *decoder {
	d := &decoder{config: c}
	if state == nil {
		state = c.Carry
	}
	_ = json.Unmarshal(state, &d.memory) // a blank state works too
	return d
}

func (d *decoder) Checkpoint() (json.RawMessage, bool) { return common.JSON(d.memory), !d.turn.open }

func (d *decoder) Decode(e adapters.Entry, out []adapters.Output) []adapters.Output {
	d.out, d.now = out, e.Time
	switch f := parse(e.Line); {
	case e.From == adapters.FromHub && f.Event == "user":
		d.turn = turn{open: true}
	case e.From != adapters.FromAgent:
	case f.Event == "init":
		d.started(f)
	case !d.turn.open:
		// A signal between turns gives a result that belongs to none.
	case f.Event == "step_update":
		d.step(f.Step)
	case f.Event == "result":
		d.finish(f.Result)
	}
	out, d.out = d.out, nil
	return out
}

func (d *decoder) emit(body event.Body) {
	o := adapters.Emit{Body: body}
	d.turn.progress.Observe(o)
	d.out = append(d.out, o)
}

func (d *decoder) started(f frame) {
	// Another id fails the handshake, and must not replace the session's own.
	expected := d.config.Resume == "" || f.ConversationID == d.config.Resume
	if f.ConversationID != "" && expected {
		d.out = append(d.out, adapters.Conversation{ID: f.ConversationID})
	}
	if f.Init.PermissionMode == "always-proceed" && d.config.Spec.Mode != "bypass" {
		d.emit(event.Warning{Code: "mode_overridden", Message: fmt.Sprintf(
			"Antigravity runs every call despite the mode %s; check toolPermission in its own settings", d.config.Spec.Mode)})
	}
}

func (d *decoder) step(s step) {
	t := &d.turn
	t.latest = s.Index
	switch s.Type {
	case "agent_response":
		// The model goes on, so the silent calls before this step did run.
		if s.Text != "" {
			d.closeSilent()
			t.spoke = true
			d.emit(event.AssistantDelta{MessageID: stepID(s.Index), Text: s.Text})
		}
		t.replied = t.spoke && s.State == "DONE"
	case "tool":
		t.replied = false
		d.tool(s)
	}
	if s.Usage != nil && s.State != "ACTIVE" && t.counted != stepID(s.Index) {
		t.usage, t.counted = t.usage.Add(s.Usage.usage()), stepID(s.Index)
		d.out = append(d.out, adapters.Emit{Body: t.usage, Model: d.config.Model})
	}
}

func (d *decoder) tool(s step) {
	t := &d.turn
	i := slices.IndexFunc(t.calls, func(c *call) bool { return c.CallID == stepID(s.Index) })
	if i < 0 {
		if len(t.calls) >= maxSuspects && t.calls[0].over() {
			d.close(t.calls[0], event.PhaseCompleted, "")
			t.calls = t.calls[1:]
		}
		i, t.calls = len(t.calls), append(t.calls, &call{Call: describe(s)})
		d.emit(event.ToolCall{ToolCall: t.calls[i].Call, Phase: event.PhaseStarted})
	} else if s.Tool.Parameters != nil {
		t.calls[i].Call = describe(s)
	}
	switch c := t.calls[i]; {
	case s.State == "ERROR":
		d.close(c, event.PhaseFailed, cmp.Or(string(s.Tool.Error), s.Tool.Output))
	case s.State == "DONE" && s.Tool.Output == "":
		c.silent = true
	case s.State == "DONE":
		d.close(c, event.PhaseCompleted, s.Tool.Output)
		t.calls = slices.Delete(t.calls, i, i+1)
	}
}

func (d *decoder) close(c *call, phase event.Phase, output string) {
	if !c.closed {
		c.closed = true
		d.emit(event.ToolCall{ToolCall: c.Call, Phase: phase, Output: output})
	}
}

func (d *decoder) closeSilent() {
	for _, c := range d.turn.calls {
		if c.silent {
			d.close(c, event.PhaseCompleted, "")
		}
	}
}

func (d *decoder) finish(r result) {
	for i, denied := range r.Denied {
		d.refuse(denied, i)
	}
	d.closeSilent()
	for _, c := range d.turn.calls {
		d.close(c, event.PhaseFailed, "")
	}
	if !d.turn.spoke && r.Response != "" {
		d.emit(event.AssistantMessage{MessageID: stepID(d.turn.latest) + "-reply", Text: r.Response})
	}
	ended := d.outcome(r)
	ended.Model = d.config.Model
	d.out = append(d.out, ended)
	d.LastError, d.turn = cmp.Or(r.Error, d.LastError), turn{}
}

// refuse reports a denial. A denial names an action but no call, so the latest call
// of that kind that gave no output is taken to be the one.
func (d *decoder) refuse(denied denial, index int) {
	reason := fmt.Sprintf("Antigravity cannot ask, and its mode %s does not allow this", d.config.Spec.Mode)
	refused := permission.Call{
		CallID: fmt.Sprintf("%s-denied-%d", stepID(d.turn.latest), index), Tool: cmp.Or(denied.Name, denied.Action),
		Category: categoryOf(denied.Action), Title: cmp.Or(denied.Name, denied.Action), Incomplete: true,
	}
	for i, c := range slices.Backward(d.turn.calls) {
		if c.coveredBy(refused.Category) {
			refused = c.Call
			d.close(c, event.PhaseFailed, reason)
			d.turn.calls = slices.Delete(d.turn.calls, i, i+1)
			break
		}
	}
	d.out = append(d.out, adapters.Refused{Call: refused, Reason: reason})
}

func (d *decoder) outcome(r result) adapters.TurnEnded {
	repeatsOldError := d.config.Resume != "" && r.Error != "" && r.Error == d.LastError && r.FinishedReason == ""
	switch {
	case r.Status == "SUCCESS" && len(r.Denied) == 0 && d.turn.progress.Empty():
		return common.Failed(common.EmptyReply("Antigravity"))
	case r.Status == "SUCCESS":
		// A denial ends the turn, which explains the silence.
		if len(r.Denied) == 0 && d.turn.progress.Unanswered() {
			d.emit(common.NoAnswer("Antigravity"))
		}
		return adapters.TurnEnded{Reason: event.ReasonOK}
	case d.turn.replied && repeatsOldError:
		message := "Antigravity replied, then repeated an earlier turn's error: " + string(r.Error)
		d.emit(event.Warning{Code: "stale_error", Message: message})
		return adapters.TurnEnded{Reason: event.ReasonOK}
	case r.Status == "INTERRUPTED" || r.FinishedReason == "interrupted" || r.Error == "interrupted":
		return adapters.TurnEnded{Reason: event.ReasonInterrupted}
	}
	return common.Failed(r.failure(d.now))
}
