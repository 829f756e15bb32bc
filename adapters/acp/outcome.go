package acp

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/lazy"
)

// tailSize is how much of a message's end is kept, to look for an error in it.
const tailSize = 2048

// errorAsText matches the failures that Cursor and Antigravity write at the end of a message, as if
// the model had said them, before they end the turn normally. Each starts a line and ends the message,
// so an answer that discusses or quotes one does not match.
var errorAsText = lazy.Regexp(`(?:\A|\n)(` + strings.Join([]string{
	`Error: (?:(?:Non)?RetriableError|ActionRequiredError|ConnectError|T): .*(?:\n\s+at .*)*`,
	`Error: \[(?:unauthenticated|permission_denied|resource_exhausted|unavailable)\].*`,
	`(?:Please sign in|Upgrade your plan|Add a payment method|Check your settings) to continue\.?`,
	`Something went wrong communicating with the server\. Please try again\.`,
	`Usage Limit Reached\s+You have reached your .*`,
	`Agent execution error: .*`,
}, "|") + `)\s*\z`)

func (t *turn) keepTail(text string) {
	if len(t.tail) > 2*tailSize {
		t.tail = t.tail[:copy(t.tail, t.tail[len(t.tail)-tailSize:])]
	}
	t.tail = append(t.tail, text[max(0, len(text)-tailSize):]...)
}

// checkSuccess looks for the failures that agents report as the normal end of a turn.
func (d *decoder) checkSuccess() adapters.TurnEnded {
	if text := d.errorSentAsText(); text != "" {
		d.abandonMessage()
		return common.Failed(*d.vendor.explain(failure{Message: text}, d.now).Event())
	}
	// Of a plain ACP agent we know too little to say that silence is a failure: the protocol allows it.
	known := d.vendor.agent.Program != "" && !d.vendor.agent.Preset
	switch t := d.turn; {
	case !t.owesAnswer:
	case t.progress.Empty() && known:
		return common.Failed(common.EmptyReply(d.vendor.title))
	case t.progress.Empty():
		d.emit("", event.Warning(common.EmptyReply(d.vendor.title)))
	case t.progress.Unanswered() && known && !t.refused:
		d.emit("", common.NoAnswer(d.vendor.title))
	}
	return adapters.TurnEnded{Reason: event.ReasonOK}
}

// errorSentAsText returns the error that the turn's last message ends with, or "".
func (d *decoder) errorSentAsText() string {
	// The verified agents report their errors as errors, so such text from one is the model's own.
	if d.vendor.agent.Verified != "" || d.message.id == "" {
		return ""
	}
	match := errorAsText().FindSubmatch(d.turn.tail)
	if match == nil {
		return ""
	}
	return string(match[1])
}

// isSlashCommand reports whether the parameters of a prompt hold a command for the agent itself.
func isSlashCommand(params json.RawMessage) bool {
	return bytes.Contains(params, []byte(`{"type":"text","text":"/`))
}

// watchGrokMishaps reads Grok's own word of an MCP server that failed, and of a model call that is made again.
func (d *decoder) watchGrokMishaps(f *frame) {
	meta := f.Params.Meta
	switch {
	case f.Method == "_x.ai/mcp/server_status":
		params := f.params()
		if stringMember(params, "status") == "unavailable" {
			d.serverFailed(stringMember(params, "name"), clip(stringMember(params, "detail")))
		}
	case !d.turn.open():
	case f.Params.Update.Type == "retry_state":
		// The failed call's last text can still follow this notice, so it is abandoned only later.
		d.turn.retriedAt = meta.Sent
	case d.turn.retriedAt != 0 && meta.CallBegan > d.turn.retriedAt: // a call can fail in the millisecond that it began
		d.turn.retriedAt = 0
		d.abandonMessage()
	}
}
