package acp

import (
	"bytes"
	"strconv"

	"github.com/supermux-go/supermux/adapters/internal/rpc"
)

const (
	// goOnPrefix starts the id of a prompt that continues a turn after a refusal.
	goOnPrefix = "go-on-"
	goOnText   = "That call was refused, and did not run. Do not repeat it. Go on without it, or say why you cannot."
)

// goOn keeps the turn open with a further prompt, if the agent has stopped only because of a refusal.
func (d *decoder) goOn() {
	t := &d.turn
	stopped := t.cutShort && !t.cancelled && t.failure == nil
	t.cutShort = false
	if !stopped {
		return
	}
	d.abandonCalls()
	id := goOnPrefix + strconv.FormatUint(d.seq, 10)
	t.prompts = append(t.prompts, strconv.Quote(id))
	d.reply(rpc.Request(id, methodPrompt, promptParams{SessionID: d.Session, Prompt: []promptBlock{textBlock(goOnText)}}))
}

// wentOn reports whether a prompt that was sent is one of goOn's. An interrupt that came just
// before it found the agent idle, and is sent again.
func (d *decoder) wentOn(id []byte) bool {
	if !bytes.HasPrefix(id, []byte(`"`+goOnPrefix)) {
		return false
	}
	if d.turn.cancelled {
		d.reply(rpc.Notification(methodCancel, sessionParams{d.Session}))
	}
	return true
}
