package acp

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/event"
)

// steerPrefix starts the id of a prompt that was meant to join a turn.
const steerPrefix = "steer-"

type turn struct {
	// prompts holds the ids of the prompts in flight: several after a steer.
	prompts []string
	// unprompted marks a turn that the agent began.
	unprompted bool
	// cancelled and refused are what the hub did during the turn.
	cancelled, refused bool
	// cutShort says that the agent is about to end the turn because of a refusal.
	cutShort bool
	// hookCalls is how many more calls have come to a hook than have completed.
	hookCalls int
	// retries counts the model calls that Copilot has made again.
	retries int
	// unsafe says that the decoder cancelled the turn itself, because of its failure.
	unsafe bool
	// heard says that the agent has written a line since the turn began.
	heard   bool
	usage   event.Usage
	failure *event.Error
	// calls is the sum of the model calls that were reported singly. Billed is the rise in the
	// conversation's total cost, which covers the same calls and may come only at the end.
	calls  event.Usage
	billed float64
	model  string

	// owesAnswer is false for a slash command and for a turn that the agent began, which may say nothing.
	owesAnswer bool
	progress   common.Progress
	// tail is the end of the latest message's text.
	tail []byte
	// retriedAt is when Grok gave up on a model call, until the next call begins.
	retriedAt int64
	// waiting is the failure that the agent itself, and no subagent, is waiting to retry.
	waiting *event.Error
}

func (t *turn) open() bool { return len(t.prompts) > 0 || t.unprompted }

func (d *decoder) prompted(id []byte) {
	if d.wentOn(id) {
		return
	}
	if !d.turn.open() {
		d.message = message{}
		// A steer can cross the turn's end on the wire, and is then a turn.
		if bytes.HasPrefix(id, []byte(`"`+steerPrefix)) {
			d.put(adapters.TurnBegan{})
		}
	}
	d.Prompted, d.NewModel, d.turn.unprompted = true, false, false
	d.turn.prompts = append(d.turn.prompts, string(id))
	for _, warning := range d.Deferred {
		d.emit("", warning)
	}
	d.Deferred = nil
}

// promptReturned reports whether f answers a prompt.
func (d *decoder) promptReturned(f *frame) bool {
	i := slices.Index(d.turn.prompts, string(f.ID))
	if i < 0 {
		return false
	}
	d.turn.prompts = slices.Delete(d.turn.prompts, i, i+1)
	r := parse[promptResult](f.Result)
	d.LastPrompt = cmp.Or(r.Meta.PromptID, d.LastPrompt)
	d.turn.model = cmp.Or(r.model(), d.turn.model)
	if u, ok := r.tokens(); ok {
		d.reportTokens(d.turnsShare(u))
	}
	if f.Error != nil && !d.turn.unsafe {
		d.turn.failure = d.vendor.explain(*f.Error, d.now).Event()
	}
	if r.Meta.Cancelled == "HookDenied" && d.turn.progress.Empty() {
		d.turn.failure = new(common.PromptBlocked(d.vendor.title, ""))
	}
	d.goOn()
	if !d.turn.open() {
		d.endTurn(r.StopReason)
	}
	return true
}

// unread takes the error for a line that the agent could not read, which has no id. If it is the
// agent's first line after a prompt, it must be about that prompt, which will get no other answer.
func (d *decoder) unread(f *frame) {
	if len(d.turn.prompts) == 1 && !d.turn.heard {
		f.ID = []byte(d.turn.prompts[0])
		d.promptReturned(f)
	} else {
		d.warnOnce("unread_line", "%s could not read a line from supermux: %s", d.vendor.title, clip(f.Error.Message))
	}
}

var earlyStops = map[string]string{
	"max_tokens":        "the model reached its limit of tokens; send another message to go on",
	"max_turn_requests": "the agent reached its limit of model calls for one turn; send another message to go on",
	"refusal":           "the model declined to go on; word the request differently",
}

func (d *decoder) endTurn(stopReason string) {
	d.abandonCalls()
	t, end := d.turn, adapters.TurnEnded{Reason: event.ReasonOK}
	// Some agents end a turn as cancelled when a call is refused, which is no interrupt.
	cancelledByAgent := stopReason == "cancelled" && !t.refused && t.failure == nil
	switch why, early := earlyStops[stopReason]; {
	case t.failure != nil && t.unsafe:
		end = common.Failed(*t.failure)
	case t.cancelled, cancelledByAgent:
		end.Reason = event.ReasonInterrupted
	case t.failure != nil:
		end = common.Failed(*t.failure)
	case early:
		end = common.Failed(event.Error{Code: stopReason, Message: why})
	default:
		end = d.checkSuccess()
	}
	end.Model = d.modelInUse()
	d.turn, d.message = turn{}, message{}
	d.put(end)
}
