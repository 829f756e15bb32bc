package acp

import (
	"bytes"
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/api"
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
	// unsafe says that the decoder cancelled the turn itself, because of its failure.
	unsafe bool
	// heard says that the agent has written a line since the turn began.
	heard   bool
	usage   event.Usage
	failure *event.Error

	// owesAnswer is false for a slash command and for a turn that the agent began, which may say nothing.
	owesAnswer bool
	progress   common.Progress
	// tail is the end of the latest message's text.
	tail []byte
	// retriedAt is when Grok gave up on a model call, until the next call begins.
	retriedAt int64
}

func (t *turn) open() bool { return len(t.prompts) > 0 || t.unprompted }

type promptResult struct {
	StopReason string `json:"stopReason"`
	Usage      *struct {
		tokenCounts
		Total int64 `json:"totalTokens"`
	} `json:"usage"`
	// Meta is where Grok and Gemini keep their counts.
	Meta struct {
		PromptID string       `json:"promptId"`
		Usage    *tokenCounts `json:"usage"`
		Quota    struct {
			Count *struct {
				Input  int64 `json:"input_tokens"`
				Output int64 `json:"output_tokens"`
			} `json:"token_count"`
		} `json:"quota"`
	} `json:"_meta"`
}

type tokenCounts struct {
	Input      int64 `json:"inputTokens"`
	Output     int64 `json:"outputTokens"`
	Thought    int64 `json:"thoughtTokens"`
	Reasoning  int64 `json:"reasoningTokens"`
	CacheRead  int64 `json:"cachedReadTokens"`
	CacheWrite int64 `json:"cachedWriteTokens"`
}

func (c tokenCounts) usage() event.Usage {
	return event.Usage{
		InputTokens: c.Input, OutputTokens: c.Output,
		CachedTokens: c.CacheRead, ReasoningTokens: cmp.Or(c.Thought, c.Reasoning),
	}
}

func (r promptResult) tokens() (event.Usage, bool) {
	switch {
	case r.Usage != nil:
		u := r.Usage.usage()
		// Agents differ on whether input and output include the cache and the
		// reasoning. The total tells.
		apart := r.Usage.Total - u.Tokens()
		if cache := r.Usage.CacheRead + r.Usage.CacheWrite; apart >= cache {
			u.InputTokens += cache
			apart -= cache
		}
		if apart >= u.ReasoningTokens {
			u.OutputTokens += u.ReasoningTokens
		}
		return u, true
	case r.Meta.Usage != nil:
		return r.Meta.Usage.usage(), true
	case r.Meta.Quota.Count != nil:
		return event.Usage{InputTokens: r.Meta.Quota.Count.Input, OutputTokens: r.Meta.Quota.Count.Output}, true
	}
	return event.Usage{}, false
}

func (d *decoder) prompted(id []byte) {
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
	if u, ok := r.tokens(); ok {
		d.reportTokens(d.turnsShare(u))
	}
	if f.Error != nil && !d.turn.unsafe {
		d.turn.failure = &event.Error{Code: string(api.ErrAgentFailed), Message: d.vendor.explain(*f.Error)}
	}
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

// reportTokens takes the turn's counts so far.
func (d *decoder) reportTokens(u event.Usage) {
	u.CostUSD = d.turn.usage.CostUSD
	if u != d.turn.usage && u.Tokens() >= d.turn.usage.Tokens() {
		d.turn.usage = u
		d.emit("", u)
	}
}

// turnsShare returns the turn's part of the counts that came with a prompt's result.
func (d *decoder) turnsShare(u event.Usage) event.Usage {
	if !d.Copilot {
		return u
	}
	before := d.Tokens
	d.Tokens = u
	if u.InputTokens < before.InputTokens || u.OutputTokens < before.OutputTokens {
		return u // It has begun to count afresh.
	}
	return event.Usage{
		InputTokens:     u.InputTokens - before.InputTokens,
		OutputTokens:    u.OutputTokens - before.OutputTokens,
		CachedTokens:    max(u.CachedTokens-before.CachedTokens, 0),
		ReasoningTokens: max(u.ReasoningTokens-before.ReasoningTokens, 0),
	}
}

// reportCost takes the conversation's running total.
func (d *decoder) reportCost(total float64) {
	more := total - d.Cost
	if more < 0 { // the agent counts afresh in each process
		more = total
	}
	d.Cost = total
	if more > 0 && d.turn.open() {
		d.turn.usage.CostUSD += more
		d.emit("", d.turn.usage)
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
	cancelledByAgent := stopReason == "cancelled" && !t.refused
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
	d.turn, d.message = turn{}, message{}
	d.put(end)
}

// explain words an error of the agent's, with the cure where we know one.
func (v *vendor) explain(f failure) string {
	text := cmp.Or(stringMember(member([]byte(f.Message), "error"), "message"), f.Message, "an error with no message")
	detail := cmp.Or(stringOf(f.Data), stringMember(f.Data, "details"), stringMember(f.Data, "message"))
	if !strings.Contains(text, detail) {
		text += ": " + detail
	}
	text = clip(strings.Join(strings.Fields(text), " "))
	if !f.wantsSignIn(text) {
		return v.title + " failed: " + text
	}
	return v.title + " is not signed in (" + text + "); " + cmp.Or(v.agent.SignIn, "sign in with its own command")
}

func (f failure) wantsSignIn(text string) bool {
	lower := strings.ToLower(text)
	return f.Code == codeAuthRequired || f.Code == http.StatusUnauthorized ||
		slices.ContainsFunc([]string{"unauthorized", "unauthenticated", "error 401", "(401)", "invalid api key"},
			func(sign string) bool { return strings.Contains(lower, sign) })
}
