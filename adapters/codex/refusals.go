package codex

import (
	"slices"
	"strconv"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/lazy"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/permission"
)

// Codex makes no item for a call that its own rules or policy refuse. The only
// sign is in what it tells the model, which it shows on a thread that this process started.
var (
	rejectedCommand = lazy.Regexp(`(?:\A|Script error:\n)exec_command failed: CreateProcess \{ message: ("Rejected\(.*\)") \}\z`)
	rejectedPatch   = lazy.Regexp(`(?:\A|Script error:\n)(patch rejected: .*)\z`)
)

// cannotPrompt begins the message for a command that a rule asks about where Codex may not ask. It names no command.
const cannotPrompt = "approval required by policy"

// watched reports whether a launch that needs no hook gets one all the same. A resumed
// thread gives no sign of a refusal, so there the gate must meet the forbidden rules first.
func watched(c adapters.Config) bool {
	if hooked(c) || c.Resume == "" || len(c.HookCommand) == 0 {
		return false
	}
	rules := adapter{}.OwnRules(vendors.Launch{Dir: c.Dir, Env: c.Env})
	return slices.ContainsFunc(rules, func(r vendors.Rule) bool { return r.Decision == permission.Deny && r.Rules != nil })
}

// reportRejection reports the call, if its reply to the model says that Codex refused it.
func (d *decoder) reportRejection(threadID, callID, reply string) {
	described, reason := rejectionIn(callID, reply)
	if reason == "" {
		return
	}
	// The hook may have shown the call already, under an id of its own if a script made it.
	c := d.calls[callID]
	for _, open := range d.callsOf(threadID) {
		sameCommand := described.Command == "" || open.call.Command == described.Command
		if c == nil && open.call.Tool == described.Tool && sameCommand && !open.running {
			c = open
		}
	}
	if c == nil {
		c = d.openCall(threadID, described)
	}
	if !c.refused {
		d.refusedByCodex(c, reason)
		d.closeCall(c, event.ToolCall{Phase: event.PhaseFailed, Output: reason})
	}
}

func rejectionIn(callID, reply string) (described permission.Call, reason string) {
	if !strings.Contains(reply, " rejected: ") && !strings.Contains(reply, cannotPrompt) {
		return described, ""
	}
	if match := rejectedPatch().FindStringSubmatch(reply); match != nil {
		return changesCall(callID, nil), match[1]
	}
	match := rejectedCommand().FindStringSubmatch(reply)
	if match == nil {
		return described, ""
	}
	// The message is quoted twice over, as Rust prints a value for debugging.
	message := unquoted(strings.TrimSuffix(strings.TrimPrefix(unquoted(match[1]), "Rejected("), ")"))
	if strings.HasPrefix(message, cannotPrompt) {
		return commandCall(callID, "", ""), "Codex's own rules refuse it: " + message
	}
	command, why, found := strings.Cut(strings.TrimPrefix(message, "`"), "` rejected: ")
	if !found {
		return described, ""
	}
	return commandCall(callID, "", unwrapShell(command)), "Codex's own rules refuse it: " + why
}

// unquoted leaves the escapes as they are if Rust has written one that Go does not know.
func unquoted(text string) string {
	if plain, err := strconv.Unquote(text); err == nil {
		return plain
	}
	return strings.Trim(text, `"`)
}
