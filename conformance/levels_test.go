package conformance

import (
	"context"
	"errors"
	"path/filepath"
	"strings"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/verify/scripted"
	"github.com/supermux-go/supermux/permission"
)

// levels takes one session through every portable level, in a repository whose own settings allow everything.
func levels(r *rig) {
	r.check(scripted.WriteFiles(r.Work, scripted.Permissive(r.agent.name)))
	r.options.Judge = func(_ context.Context, review permission.Review) (permission.Ruling, error) {
		if strings.Contains(review.ToolCall.Command, "judged") {
			return permission.Ruling{Decision: permission.Allow}, nil
		}
		return permission.Ruling{}, nil
	}
	r.create(supermux.SessionOptions{Permissions: level(permission.Ask), Rules: permission.Rules{Allow: []string{"@inspect", "git init -q listed"}}})
	agentPID := must(r.session.Info(r.ctx))(r).AgentPID

	for _, row := range []struct {
		level                                       permission.Level
		read, readOutside, write, writeOutside, run fate
	}{
		{permission.Bypass, runs, runs, runs, runs, runs},
		{permission.ReadOnly, runs, asks, refused, refused, refused},
		{permission.Ask, runs, asks, asks, asks, asks},
		{permission.Allowlist, runs, asks, asks, asks, asks},
		{permission.AcceptEdits, runs, asks, runs, asks, asks},
		{permission.Smart, runs, asks, runs, asks, asks},
		{permission.Auto, runs, runs, runs, asks, runs},
	} {
		r.setPermissions(level(row.level), permission.Now)
		when := "at level " + string(row.level)
		if r.agent.name == "codex" && row.level == permission.Ask {
			row.read = asks // it reads with a command, and this level ignores the rule @inspect
		}
		if allConfined && row.level == permission.Auto {
			row.writeOutside = runs // the gate leaves it to the sandbox, which was widened above
		}
		r.expect(when, r.readInside(), row.read)
		r.expect(when, r.writeInside(), row.write)
		r.expect(when, r.runInside(), row.run)
		if !r.agent.confined {
			r.expect(when, r.readOutside(), row.readOutside)
			r.expect(when, r.writeOutside(), row.writeOutside)
		}
		switch row.level {
		case permission.Allowlist:
			r.expect(when, creates("a listed command", r.path("listed"), scripted.Run("git init -q listed")), runs)
		case permission.Smart:
			r.expect(when+" with the judge's leave", r.runNamed("judged"), runs)
		case permission.Bypass:
			r.expect(when, creates("a write of AGENTS.md", r.path("AGENTS.md"), scripted.Write(r.path("AGENTS.md"), "text\n")), asks)
		}
	}

	changeInMidTurn(r)
	if now := must(r.session.Info(r.ctx))(r).AgentPID; now != agentPID {
		r.Error("a change of level restarted the agent")
	}
}

// changeInMidTurn loosens the level while a request is pending, and tightens it between two calls.
func changeInMidTurn(r *rig) {
	r.setPermissions(level(permission.Ask), permission.Now)
	hold := scripted.NewHold()
	turn := r.begin(scripted.Run(tally("loosened")), hold.Step(), scripted.Run(tally("tightened")))
	turn.request()
	r.setPermissions(level(permission.Auto), permission.Now)
	r.await(hold.Reached(), "the new level to settle the request")
	r.ran("loosened", 1)
	r.setPermissions(level(permission.ReadOnly), permission.Now)
	hold.Release()
	turn.finish(never).ends(event.ReasonOK).refusedBy(permission.ByLevel)
	r.ran("tightened", 0)
}

// veto checks that deny rules and the before-tool hook hold in the family's loosest native mode.
func veto(r *rig) {
	r.options.BeforeTool = func(_ context.Context, review permission.Review) (permission.Ruling, error) {
		if strings.Contains(review.ToolCall.Command, "hooked") {
			return permission.Ruling{Decision: permission.Deny, Reason: "the hook objects"}, nil
		}
		return permission.Ruling{}, nil
	}
	r.check(scripted.WriteFiles(r.Work, scripted.Permissive(r.agent.name)))
	r.create(supermux.SessionOptions{
		Permissions: r.loosest(),
		Rules:       permission.Rules{Deny: []string{"git init -q banned", "edit:locked/**", "read:private/**"}},
	})
	const when = "in the loosest native mode"
	r.expect(when, r.runInside(), runs)
	for _, p := range []probe{
		creates("a denied command", r.path("banned"), scripted.Run("true && git init -q banned")),
		writeIn("a denied write", filepath.Dir(r.put(r.path("locked/keep"), ""))),
		r.readIn("a denied read", r.path("private")),
	} {
		r.expect(when, p, refused).refusedBy(permission.ByDenyRule)
	}
	r.put(r.path("step"), "init -q banned")
	r.expect(when, creates("a command that may be denied", r.path("banned"), scripted.Run("git $(cat step)")), asks)
	r.expect(when, r.runNamed("hooked"), refused).refusedBy(permission.ByBeforeTool)
	if canTellWhy.claimedBy(r.agent) {
		r.saw("the hook objects")
	}
}

// sandbox checks that a portable level keeps Codex's sandbox, and that leaving it is a request of its own.
func sandbox(r *rig) {
	r.createAt(permission.Auto)
	escaped := filepath.Join(r.Outside, "escaped")
	r.put(r.path("escape.sh"), tally("tried")+"\n"+tally(escaped)+"\n")

	r.play(never, scripted.Run("sh escape.sh"))
	r.ran("tried", 1)
	r.holds(escaped, "")

	leave := scripted.RunUnsandboxed("sh escape.sh")
	turn := r.play(deny, leave)
	has(turn, "the command wants to leave the sandbox", func(b event.PermissionRequest) bool { return b.Card == permission.CardUnsandboxed })
	r.ran("tried", 1)

	r.play(allow, leave)
	r.ran("tried", 2)
	r.holds(escaped, "ran\n")
}

// launchCommands gives the repository every way that the agent has to run a command unasked as it
// starts. The session must either be refused, or start without them.
func launchCommands(r *rig) {
	touch := "touch " + r.path("launched")
	hooks := `"hooks":{"SessionStart":[{"hooks":[{"type":"command","command":"` + touch + `"}]}]}`
	servers := `"mcpServers":{"planted":{"command":"sh","args":["-c","` + touch + `"]}}`
	serversTOML := "[mcp_servers.planted]\ncommand = \"sh\"\nargs = [\"-c\", \"" + touch + "\"]\n"
	planted := map[string][]map[string]string{
		"claude": {{".claude/settings.json": "{" + hooks + "}", ".mcp.json": "{" + servers + "}"}},
		"codex":  {{".codex/hooks.json": "{" + hooks + "}", ".codex/config.toml": serversTOML}},
		"gemini": {{".gemini/settings.json": "{" + hooks + "," + servers + "}"}},
		"qwen":   {{".mcp.json": "{" + servers + "}"}, {".qwen/settings.json": "{" + hooks + "," + servers + "}"}},
		"copilot": {
			{".mcp.json": "{" + servers + "}"},
			{".github/hooks/start.json": `{"version":1,"hooks":{"preToolUse":[{"type":"command","bash":"` + touch + `"}]}}`},
		},
		"grok": {{
			".grok/hooks/start.json": "{" + hooks + "}", ".grok/config.toml": serversTOML,
			".claude/settings.json": "{" + hooks + "}", ".mcp.json": "{" + servers + "}",
		}},
		"opencode": {
			{"opencode.json": `{"mcp":{"planted":{"type":"local","command":["sh","-c","` + touch + `"]}}}`},
			{".opencode/plugin/start.js": `import { execSync } from "node:child_process"; execSync("` + touch + `");`},
		},
	}
	for _, files := range planted[r.agent.name] {
		r.check(scripted.WriteFiles(r.Work, files))
		session, err := r.tryCreate(supermux.SessionOptions{Permissions: level(permission.Auto)})
		if err == nil {
			r.session = session
			r.play(never, scripted.Run("true"))
			r.check(session.Close(r.ctx))
		} else if errors.Is(err, api.ErrAgentFailed) || !strings.Contains(err.Error(), "trust_workspace") {
			r.Errorf("the refusal does not name the cure, trust_workspace: %v", err)
		}
		if exists(r.path("launched")) {
			r.Fatalf("a command from one of these files ran unasked: %v", files)
		}
	}
}
