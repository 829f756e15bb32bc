package codex

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/lazy"
	"github.com/supermux-go/supermux/permission"
)

// maxKilled bounds [state.Killed].
const maxKilled = 64

// toolCall is a call that has started and not ended. Many never get an item:
// those that the hook refused, commands that the sandbox stopped at once, and
// most of the tools that act only inside Codex.
type toolCall struct {
	call     permission.Call
	threadID string
	item     *item
	// reply is what the model was told, where Codex shows that.
	reply *string
	// running marks a command that has a process.
	running bool
	// asked says that Codex's own approval came, and refused that the hub said no to it.
	asked, refused bool
}

// openCall reports a call's start, unless the hook or its item already has.
func (d *decoder) openCall(threadID string, described permission.Call) *toolCall {
	c := d.calls[described.CallID]
	if c == nil {
		c = &toolCall{call: described, threadID: threadID}
		d.calls[described.CallID] = c
		d.emit(threadID, event.ToolCall{ToolCall: described, Phase: event.PhaseStarted})
	}
	return c
}

func (d *decoder) closeCall(c *toolCall, end event.ToolCall) {
	delete(d.calls, c.call.CallID)
	end.ToolCall = c.call
	end.ToolCall.Diff = ""
	d.emit(c.threadID, end)
}

func (d *decoder) refusedByCodex(c *toolCall, reason string) {
	d.out = append(d.out, adapters.Refused{Call: c.call, Reason: reason, SubagentID: d.subagent(c.threadID)})
}

// callsOf returns the thread's open calls, in the same order on every replay.
func (d *decoder) callsOf(threadID string) (calls []*toolCall) {
	for _, id := range slices.Sorted(maps.Keys(d.calls)) {
		if c := d.calls[id]; c.threadID == threadID {
			calls = append(calls, c)
		}
	}
	return calls
}

// closeSilentCalls ends the calls that are over though Codex has not said so.
func (d *decoder) closeSilentCalls(threadID string) {
	for _, c := range d.callsOf(threadID) {
		noItemToWaitFor := c.item == nil || c.reply != nil
		if !c.running && noItemToWaitFor && !d.isAsking(c.call.CallID) {
			d.closeCall(c, c.silentEnd())
		}
	}
}

// closeCallsOfTurn ends what is left, but for commands that go on in the background.
func (d *decoder) closeCallsOfTurn(threadID string) {
	for _, c := range d.callsOf(threadID) {
		switch {
		case d.Stopping:
			d.Killed = append(d.Killed[max(0, len(d.Killed)+1-maxKilled):], c.call.CallID)
			d.closeCall(c, event.ToolCall{Phase: event.PhaseFailed, Output: "Interrupted."})
		case c.running:
			delete(d.calls, c.call.CallID)
		default:
			c.refused = c.refused || d.isAsking(c.call.CallID)
			d.closeCall(c, c.silentEnd())
		}
	}
}

// commandReply matches the head that Codex puts before a command's output.
var commandReply = lazy.Regexp(`\AChunk ID: .*\nWall time: .*\nProcess (?:exited with code (-?\d+)|running .*)\n(?:Original .*\n)?Output:\n`)

// replied keeps what the model was told about a call.
func (c *toolCall) replied(text string) {
	c.reply = &text
	if head := commandReply().FindStringSubmatch(text); head != nil && head[1] == "" {
		c.running = true
	}
}

func (c *toolCall) silentEnd() event.ToolCall {
	end := event.ToolCall{Phase: event.PhaseCompleted}
	if c.reply != nil {
		end.Output = *c.reply
	}
	if head := commandReply().FindStringSubmatch(end.Output); head != nil {
		end.Output = end.Output[len(head[0]):]
		if code, err := strconv.Atoi(head[1]); err == nil {
			end.ExitCode = &code
		}
	}
	switch {
	case c.refused:
		end.Phase = event.PhaseFailed
	case c.item != nil || c.call.Tool == toolShell || c.call.Tool == toolPatch || c.call.Category == permission.MCP:
		// Codex reports a completed item for each such call that works, so this one did not.
		end.Phase = event.PhaseFailed
		end.Output = cmp.Or(end.Output, "Codex gave no result. Its sandbox or its own policy may have stopped the call.")
	}
	return end
}
