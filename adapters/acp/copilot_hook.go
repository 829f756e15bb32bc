package acp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/lazy"
	"github.com/supermux-go/supermux/permission"
)

// Copilot CLI asks about no read, and over ACP it takes a hook's "ask" for a refusal. So the hook
// itself waits for the gate.

const (
	// hookData is the Data of an ask that came from the hook. No id on the wire looks like it.
	hookData = `["hook"]`
	// hookPatience is in seconds, and close to the longest timer of its runtime. A hook that times out lets the call through.
	hookPatience = "2000000"
)

func copilotHooks(command []string) []byte {
	unreachable := hookAnswer(adapters.Verdict{Message: "The permission gate could not be reached."})
	line := common.ShellLine(command) + " || " + common.ShellLine([]string{"echo", string(unreachable)})
	return []byte(`{"version":1,"hooks":{"preToolUse":[{"type":"command","timeoutSec":` + hookPatience + `,"bash":` + string(rpc.Marshal(line)) + `}]}}`)
}

const hookAllows = `{"permissionDecision":"allow"}`

func hookAnswer(v adapters.Verdict) []byte {
	if v.Allow {
		return []byte(hookAllows)
	}
	reason := rpc.Marshal(cmp.Or(v.Message, "The user refused this call."))
	return slices.Concat([]byte(`{"permissionDecision":"deny","permissionDecisionReason":`), reason, []byte("}"))
}

func hookKey(entry uint64) string { return "hook " + strconv.FormatUint(entry, 10) }

// askByHook takes the tool and its arguments from the hook, which has no id for the call.
func (d *decoder) askByHook(line []byte) {
	name, args := stringMember(line, "toolName"), json.RawMessage(member(line, "toolArgs"))
	if name == "" {
		d.reply(hookAnswer(adapters.Verdict{Message: "supermux could not read this call."}))
		d.warn("unreadable_request", "%s's hook sent a call that could not be read, so it was refused", d.vendor.title)
		return
	}
	if text := []byte(stringOf(args)); hasMembers(text) && json.Valid(text) {
		args = text // some versions quote them
	}
	r := d.awaitingHook(args)
	r.name, r.askedInput, r.askedLast = name, args, true
	d.turn.hookCalls++
	open := &openAsk{adapters.Ask{Entry: d.seq, Call: d.describe(r), Data: []byte(hookData), Background: !d.turn.open()}, hookKey(d.seq), r}
	if r.reported {
		d.show(r, open.Call)
	}
	d.asks[open.id], d.message = open, message{}
	d.put(open.Ask)
}

// awaitingHook returns the earliest call with those arguments that has not come to the hook, or else a new one.
func (d *decoder) awaitingHook(args json.RawMessage) *record {
	var found *record
	for _, r := range d.calls.byID {
		fits := r.name == "" && reflect.DeepEqual(parse[any](r.input), parse[any](args))
		if fits && (found == nil || r.order < found.order) {
			found = r
		}
	}
	if found == nil {
		return &record{id: "hook-" + strconv.FormatUint(d.seq, 10)}
	}
	return found
}

// hookEnded reads the answer to a hook, or that it has gone with none. It reports false for any other entry.
func (d *decoder) hookEnded(e adapters.Entry) bool {
	if !d.vendor.hooked || e.To == 0 {
		return false
	}
	open := d.closeAsk([]byte(hookKey(e.To)))
	switch {
	case open == nil:
		return false
	case e.From == adapters.HookGone:
		d.put(adapters.Withdraw{Entry: e.To})
	case bytes.Equal(e.Line, []byte(hookAllows)):
		open.record.allowed = true
	default:
		d.turn.refused = d.turn.open()
	}
	return true
}

func observeCopilot(d *decoder, f *frame) bool {
	if u := &f.Params.Update; u.Status == "completed" && d.calls.byID[u.CallID] != nil && d.turn.open() {
		d.checkHooked()
	}
	r := d.calls.byID[f.Params.ToolCall.CallID]
	if f.Method != methodPermission || !f.hasID() || r == nil || !r.allowed {
		return false
	}
	// The gate has allowed this call already.
	for _, option := range f.Params.Options {
		if option.Kind == permission.AllowOnce {
			d.reply(resultLine(f.ID, selected(rpc.Marshal(option.ID), false, "")))
			return true
		}
	}
	return false
}

// checkHooked stops a turn in which more calls have run than have come to the hook.
func (d *decoder) checkHooked() {
	d.turn.hookCalls--
	if d.turn.hookCalls >= 0 || d.turn.unsafe {
		return
	}
	d.turn.unsafe = true
	d.turn.failure = &event.Error{
		Code:    string(api.ErrAgentFailed),
		Message: "Copilot CLI was stopped, as it ran a call without the hook that brings it to the gate; run `supermux doctor --verify copilot`",
	}
	d.reply(rpc.Notification(methodCancel, sessionParams{d.Session}))
}

var patchedFile = lazy.Regexp(`(?m)^\s*\*\*\* (?:Add File|Delete File|Update File|Move to):(.*)$`)

// describeCopilot goes by the tool's name once the hook has given it.
func describeCopilot(d *decoder, r *record, call *permission.Call) {
	if r.name == "" {
		return
	}
	diff := call.Diff
	as := func(category permission.Category) { recast(call, r.name, category) }
	switch r.name {
	case "bash", "write_bash":
		as(permission.Execute)
		call.Command = stringMember(call.Input, "command")
		call.Incomplete = call.Command == ""
	case "view", "create", "edit":
		as(permission.Edit)
		if r.name == "view" {
			call.Category = permission.Read
		}
		call.Paths, call.Diff = addPath(nil, stringMember(call.Input, "path")), diff
		call.Incomplete = call.Paths == nil
	case "apply_patch":
		as(permission.Edit)
		call.Diff = cmp.Or(stringOf(call.Input), stringMember(call.Input, "input"), stringMember(call.Input, "patch"))
		for _, match := range patchedFile().FindAllStringSubmatch(call.Diff, -1) {
			call.Paths = addPath(call.Paths, strings.TrimSpace(match[1]))
		}
		call.Incomplete = call.Paths == nil
	case "grep", "rg", "glob":
		as(permission.Search)
		d.describeCopilotSearch(call)
	case "web_fetch":
		as(permission.Fetch)
		call.Host = hostOf(stringMember(call.Input, "url"))
	case "web_search":
		as(permission.Fetch)
	case "read_bash", "list_bash", "stop_bash", "report_intent", "update_todo", "skill", "fetch_copilot_cli_documentation":
		as(permission.Think)
	default:
		as(permission.Other)
		if tool, isMCP := d.sessionMCPTool(r.name, "-"); isMCP {
			asMCP(call, tool)
		}
	}
}

// describeCopilotSearch reads "paths", which is one folder or a list of them.
func (d *decoder) describeCopilotSearch(call *permission.Call) {
	paths := member(call.Input, "paths")
	folders := parse[[]string](paths)
	if len(folders) == 0 {
		folders = []string{cmp.Or(stringOf(paths), d.config.Dir)}
	}
	pattern := stringMember(call.Input, "glob")
	if call.Tool == "glob" {
		pattern = stringMember(call.Input, "pattern")
	}
	for _, folder := range folders {
		call.Paths = addPath(addPath(call.Paths, cmp.Or(folder, d.config.Dir)), common.GlobPath(folder, pattern))
	}
	call.Paths = addPath(call.Paths, stringMember(call.Input, "path"))
}
