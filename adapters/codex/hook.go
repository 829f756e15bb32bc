package codex

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

const (
	// hookSource is what Codex calls a hook from its command line.
	hookSource = "sessionFlags"
	// hookPass is the one answer that lets a call through.
	hookPass = "pass"
	// refusedPrefix begins every other answer.
	refusedPrefix = "Refused: "

	// hookScript fails closed. Codex runs the call after any outcome of a hook
	// but two: exit code 2 with text on stderr, and a refusal in JSON, which a
	// shell profile that prints would spoil.
	hookScript = `answer=$("$@") && [ "$answer" = ` + hookPass + ` ] && exit 0; ` +
		`printf "%s" "${answer:-The permission gate could not be reached.}" >&2; exit 2`
)

// hookLine names sh itself, because Codex gives the line to the user's shell,
// whichever that is.
func hookLine(command []string) string {
	return common.ShellLine(append([]string{"/bin/sh", "-c", hookScript, "sh"}, command...))
}

func hookOverride(command []string) string {
	return fmt.Sprintf(`hooks.PreToolUse=[{matcher=".*",hooks=[{type="command",timeout=%d,command=%s}]}]`,
		foreverSeconds, tomlString(hookLine(command)))
}

func hookRefusal(message string) string {
	return refusedPrefix + cmp.Or(strings.Join(strings.Fields(message), " "), "the user did not allow this call")
}

type hookInput struct {
	Subagent string          `json:"agent_id"`
	Cwd      string          `json:"cwd"`
	Tool     string          `json:"tool_name"`
	Input    json.RawMessage `json:"tool_input"`
	CallID   string          `json:"tool_use_id"`
	ParentID string          `json:"parent_tool_use_id"`
}

func (d *decoder) fromHook(line []byte) {
	d.HookSeen = true
	var in hookInput
	if json.Unmarshal(line, &in) != nil || in.Tool == "" || in.CallID == "" {
		d.send([]byte(hookRefusal("supermux could not read this call")))
		d.warn("unreadable_request", "Codex's hook sent a call that could not be read, so it was refused.")
		return
	}
	threadID := cmp.Or(in.Subagent, d.Thread)
	described := d.hookCall(in)
	if parent := d.calls[in.ParentID]; parent != nil && isSamePatch(parent.call, described) {
		described = parent.call // a patch from the shell meets the hook twice, and is one call
	}
	if described.Category == permission.Execute && d.intentOf(threadID, in.CallID) == leaves {
		// Codex is about to ask for this too. Saying so now makes it one request.
		p := d.policyOf(threadID)
		described.Unsandboxed = p.Sandbox != fullAccess && p.Approval != never
	}
	d.openCall(threadID, described)
	d.ask(adapters.Ask{Call: described, VetoOnly: d.vetoOnly}, ticket{Via: viaHook, origin: origin{ThreadID: threadID}})
}

func isSamePatch(a, b permission.Call) bool {
	return a.Diff != "" && a.Diff == b.Diff && a.Category == b.Category && slices.Equal(a.Paths, b.Paths)
}

// hookCompleted watches for a hook that failed, which lets its call run, and
// for a refusal that was not the gate's.
func (d *decoder) hookCompleted(params json.RawMessage) {
	run := read[struct {
		Run struct {
			ID      string `json:"id"`
			Event   string `json:"eventName"`
			Source  string `json:"source"`
			Status  string `json:"status"`
			Entries []struct {
				Text string `json:"text"`
			} `json:"entries"`
		} `json:"run"`
	}](params).Run
	var text string
	if len(run.Entries) > 0 {
		text = run.Entries[0].Text
	}
	hasHook := d.hooked || d.HookSeen
	ours := hasHook && run.Source == hookSource
	gateRefused := ours && strings.HasPrefix(text, refusedPrefix)
	switch {
	case run.Event != "preToolUse":
	case ours && run.Status == "failed":
		d.gateBroke("its hook failed: " + text)
	case run.Status == "blocked" && !gateRefused:
		c := d.calls[run.ID[strings.LastIndexByte(run.ID, ':')+1:]]
		if c == nil {
			d.warn("hook_blocked", "A hook of Codex's stopped a call: "+text)
			return
		}
		d.refusedByCodex(c, text)
		d.closeCall(c, event.ToolCall{Phase: event.PhaseFailed, Output: text})
	}
}

// gateBroke stops all work, since Codex is running calls that the gate has not seen.
func (d *decoder) gateBroke(why string) {
	if d.Fault == nil {
		d.Fault = &event.Error{
			Code:    string(api.ErrAgentFailed),
			Message: "Codex was stopped because it let a call run unasked; " + why + ". Run `supermux doctor --verify codex`.",
		}
		if !d.open {
			d.emit(d.Thread, *d.Fault)
		}
	}
	d.Stopping = true
	d.stopTurns()
}
