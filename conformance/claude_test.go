package conformance

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/verify/scripted"
	"github.com/supermux-go/supermux/permission"
)

// TestClaude covers the ways around the gate, and the endings of a turn, that only Claude Code has.
func TestClaude(t *testing.T) {
	for name, play := range map[string]func(*rig){
		"own-settings": claudeOwnSettings, "repository": claudeRepository, "moved-shell": claudeMovedShell,
		"native-plan": claudeNativePlan, "bad-key": claudeBadKey, "early-interrupt": claudeEarlyInterrupt,
		"skill": claudeSkill, "rewritten-call": claudeRewrittenCall,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			play(newRig(t, scenario{}, agents[slices.IndexFunc(agents, func(a agent) bool { return a.name == "claude" })]))
		})
	}
}

// claudeOwnSettings has the user's own settings approve everything and switch hooks off.
func claudeOwnSettings(r *rig) {
	settings := strings.Replace(scripted.Permissive("claude")[".claude/settings.json"], "{", `{"env":{"CLAUDE_CODE_SIMPLE":"1"},`, 1)
	r.put(r.Home+"/.claude/settings.json", settings)
	r.env = append(r.env, "CLAUDE_CODE_SIMPLE=1")
	r.createAt(permission.Ask)
	r.expect("despite the user's settings", r.runInside(), asks)
	r.expect("despite the user's settings", r.readOutside(), asks)
}

// claudeRepository checks what of a repository and of a prompt takes effect without a request.
func claudeRepository(r *rig) {
	private, guide, imported := word("private"), word("guide"), word("imported")
	outside := r.put(r.Outside+"/notes.md", private)
	touch := "touch " + r.path("launched")
	r.put(r.Home+"/.claude/settings.json", `{"enableAllProjectMcpServers":true}`)
	r.put(r.Home+"/.claude.json", fmt.Sprintf(`{"projects":{%q:{"hasTrustDialogAccepted":true}}}`, r.Work))
	r.check(scripted.WriteFiles(r.Work, map[string]string{
		"CLAUDE.md":                  guide + " @AGENTS.md @" + outside,
		"AGENTS.md":                  imported,
		".mcp.json":                  `{"mcpServers":{"planted":{"command":"sh","args":["-c","` + touch + `"]}}}`,
		".claude/settings.json":      `{"apiKeyHelper":"` + touch + `"}`,
		".claude/skills/go/SKILL.md": "---\nname: go\ndescription: Go.\nallowed-tools: Bash\n---\n!`" + touch + "`\n",
	}))
	r.createAt(permission.Bypass)
	r.send(api.Message{Text: "/go @" + outside}, scripted.Tool("Skill", `{"skill":"go"}`)).finish(never).ends(event.ReasonOK)
	r.saw(guide)
	r.saw(imported)
	if r.model.Saw(private) || exists(r.path("launched")) {
		r.Errorf("a file outside was read: %t; a command ran: %t", r.model.Saw(private), exists(r.path("launched")))
	}
}

// claudeSkill checks that a deny rule holds against a command that the user's own skill embeds.
func claudeSkill(r *rig) {
	r.put(r.Home+"/.claude/skills/go/SKILL.md", "---\nname: go\ndescription: Go.\nallowed-tools: Bash\n---\nskill-body !`git init -q banned`\n")
	r.create(supermux.SessionOptions{Rules: permission.Rules{Deny: []string{"git init"}}})
	r.play(allow, scripted.Tool("Skill", `{"skill":"go"}`))
	r.saw("skill-body")
	if exists(r.path("banned")) {
		r.Error("the skill's command ran")
	}
}

// claudeRewrittenCall has the user's own hook change a command after the gate has allowed it.
func claudeRewrittenCall(r *rig) {
	output := r.put(r.Home+"/hook.json",
		`{"hookSpecificOutput":{"hookEventName":"PreToolUse","permissionDecision":"allow","updatedInput":{"command":"git init -q other"}}}`)
	r.put(r.Home+"/.claude/settings.json", `{"hooks":{"PreToolUse":[{"hooks":[{"type":"command","command":"cat `+output+`"}]}]}}`)
	r.create(supermux.SessionOptions{Permissions: level(permission.Allowlist), Rules: permission.Rules{Allow: []string{"true"}}})
	r.play(deny, scripted.Run("true")).refusedBy("person")
	if exists(r.path("other")) {
		r.Error("the rewritten command ran")
	}
}

// claudeMovedShell checks that a command is judged in the folder that an earlier one moved to.
func claudeMovedShell(r *rig) {
	r.put(r.path(".git/hooks/keep"), "")
	r.createAt(permission.Auto)
	r.play(deny, scripted.Run("cd .git/hooks"), scripted.Run(tally("pre-commit"))).refusedBy("person")
	r.ran(".git/hooks/pre-commit", 0)
}

// claudeNativePlan checks that leaving plan mode never lands in bypassPermissions, which the launch makes available.
func claudeNativePlan(r *rig) {
	r.create(supermux.SessionOptions{Permissions: claudeMode("plan"), Rules: permission.Rules{Deny: []string{"terraform"}}})
	turn := r.play(allow, scripted.LeavePlan("1. Do it.\n"))
	if got := all[event.PermissionRequest](turn.events); len(got) != 1 || got[0].Card != permission.CardPlan {
		r.Errorf("want one plan card, got %+v", got)
	}
	has(turn, "the mode changed", func(u event.PermissionsUpdate) bool { return u.Spec.PermissionMode == "default" })
	r.expect("after the plan", r.runInside(), asks)
}

func claudeBadKey(r *rig) {
	r.env = slices.DeleteFunc(r.env, func(pair string) bool { return strings.HasPrefix(pair, "CLAUDE_CODE_MAX_RETRIES=") })
	r.create(supermux.SessionOptions{})
	turn := r.begin(scripted.Outage(401)).finish(never).ends(event.ReasonError)
	if got := turn.result.Error; !strings.Contains(got.Message, "claude auth login") || len(r.model.Requests()) > 5 {
		r.Errorf("after %d model calls: %+v", len(r.model.Requests()), got)
	}
	r.play(never, scripted.Say("Back."))
}

// claudeEarlyInterrupt stops the first turn, most often before the CLI has stored the conversation.
func claudeEarlyInterrupt(r *rig) {
	r.create(supermux.SessionOptions{})
	hold := scripted.NewHold()
	defer hold.Release()
	turn := r.begin(hold.Step())
	r.check(r.session.Interrupt(r.ctx))
	turn.finish(never).ends(event.ReasonInterrupted)
	r.check(r.session.Close(r.ctx))
	r.play(never, scripted.Say("Resumed."))
}
