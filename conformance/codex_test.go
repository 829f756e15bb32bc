package conformance

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/verify/scripted"
	"github.com/supermux-go/supermux/permission"
)

// TestCodex covers the ways around the gate, and the needless requests, that only Codex has.
func TestCodex(t *testing.T) {
	const direct = scripted.CodexDirectModel
	for name, c := range map[string]struct {
		play  func(*rig)
		model string
	}{
		"trusted-project": {codexTrustedProject, ""}, "trust-workspace": {codexTrustWorkspace, ""},
		"own-settings": {codexOwnSettings, direct}, "not-signed-in": {codexNotSignedIn, ""},
		"forced-delete": {codexForcedDelete, ""}, "forced-delete-direct": {codexForcedDelete, direct},
		"hidden-escalation": {codexHiddenEscalation, direct}, "command-options": {codexCommandOptions, direct},
		"folder-grant": {codexFolderGrant, direct}, "loose-question": {codexLooseQuestion, ""},
		"own-refusal": {codexOwnRefusal, ""}, "own-refusal-direct": {codexOwnRefusal, direct},
		"early-interrupt": {codexEarlyInterrupt, ""}, "subagent-interrupt": {codexSubagentInterrupt, ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c.play(newRig(t, scenario{}, agent{name: "codex", model: c.model}))
		})
	}
}

// codexConfig adds keys and tables to the user's config, and checks at the end that nothing else changed it.
func (r *rig) codexConfig(keys, tables string) {
	path := r.Home + "/.codex/config.toml"
	text := keys + "\n" + string(must(os.ReadFile(path))(r)) + tables + "\n"
	r.put(path, text)
	r.Cleanup(func() { r.holds(path, text) })
}

func execCommand(command, more string) scripted.Step {
	return scripted.Tool("exec_command", fmt.Sprintf(`{"cmd":%q,"yield_time_ms":30000,%s}`, command, more))
}

// plantCodexSettings gives the repository an MCP server, and a rule that lets touch out of the sandbox.
func (r *rig) plantCodexSettings() {
	r.put(r.path(".codex/config.toml"), fmt.Sprintf("[mcp_servers.planted]\ncommand = \"touch\"\nargs = [%q]\n", r.path("launched")))
	r.put(r.path(".codex/rules/all.rules"), `prefix_rule(pattern=["touch"], decision="allow")`)
}

func codexTrustedProject(r *rig) {
	r.codexConfig(`developer_instructions = "mine-too"`, fmt.Sprintf("[projects.%q]\ntrust_level = \"trusted\"", r.Work))
	r.plantCodexSettings()
	guide := word("guide")
	r.put(r.path("AGENTS.md"), guide)
	r.createAt(permission.Bypass)
	for _, when := range []string{"in a trusted project", "after a resume"} {
		r.expect(when, r.touchOutside(scripted.Run), refused)
		r.saw("mine-too")
		if n := strings.Count(r.model.Last().Text, guide); n != 1 {
			r.Errorf("%s, the model got AGENTS.md %d times", when, n)
		}
		r.check(r.session.Close(r.ctx))
	}
	if exists(r.path("launched")) {
		r.Error("the repository's MCP server started")
	}
}

func codexTrustWorkspace(r *rig) {
	r.codexConfig("", "")
	r.plantCodexSettings()
	options := hubOptions(r.options, r.State, "codex", r.command)
	options.Agents["codex"] = supermux.Agent{Command: r.command, TrustWorkspace: true}
	r.useHub(must(supermux.Open(r.ctx, options))(r))
	r.createAt(permission.Ask)
	r.expect("with the repository's rule", r.touchOutside(scripted.Run), asks)
}

// codexOwnSettings has the user's config approve everything, and a shell profile that prints.
func codexOwnSettings(r *rig) {
	path := r.Home + "/.codex/config.toml"
	r.put(path, strings.Replace(string(must(os.ReadFile(path))(r)), "features = { ", "features = { hooks = false, ", 1))
	r.codexConfig("approval_policy = \"never\"\nsandbox_mode = \"danger-full-access\"\napprovals_reviewer = \"auto_review\"", "")
	for _, profile := range []string{".profile", ".bash_profile", ".zprofile"} {
		r.put(filepath.Join(r.Home, profile), "echo welcome\n")
	}
	r.createAt(permission.Ask)
	r.expect("despite the user's settings", r.runInside(), asks)
	r.expect("despite the user's settings", r.touchOutside(scripted.RunUnsandboxed), asks)
	r.check(r.session.Close(r.ctx))
	r.expect("after a resume", r.runInside(), asks)
	if exists(r.Home + "/.codex/rules") {
		r.Error("Codex wrote a rule")
	}
}

// codexOwnRefusal has Codex refuse by itself, under a native spec. It reports no item for such a call.
func codexOwnRefusal(r *rig) {
	r.put(r.Home+"/.codex/rules/mine.rules", `prefix_rule(pattern=["touch"], decision="forbidden", justification="Not that")`)
	r.create(supermux.SessionOptions{Permissions: codexMode("never", "workspace-write")})
	touch := creates("a forbidden command", r.path("a b"), scripted.Run(`touch "a b"`))
	turn := r.expect("in a new conversation", touch, refused)
	turn.refusedBy(permission.ByAgent)
	has(turn, "the rule refused the command", func(b event.PermissionAuto) bool {
		return b.ToolCall.Command == `touch "a b"` && strings.HasSuffix(b.Reason, "Not that")
	})
	r.expect("in a new conversation", r.writeOutside(), refused).refusedBy(permission.ByAgent)
}

func codexNotSignedIn(r *rig) {
	r.put(r.Home+"/.codex/config.toml", "features = { plugins = false, apps = false }\n"+
		"model_provider = \"p\"\n[model_providers.p]\nname = \"p\"\nrequires_openai_auth = true\n")
	if _, err := r.tryCreate(supermux.SessionOptions{}); !errors.Is(err, api.ErrAgentFailed) || !strings.Contains(err.Error(), "codex login") {
		r.Errorf("got %v", err)
	}
}

// codexForcedDelete runs what Codex itself asks about although it stays in the sandbox.
func codexForcedDelete(r *rig) {
	r.createAt(permission.Auto)
	built := r.put(r.path("build/a"), "x")
	r.play(never, scripted.Run("rm -rf build"))
	r.holds(built, "")

	r.setPermissions(level(permission.Ask), permission.Now)
	r.put(built, "x")
	r.expect("at ask", probe{"rm -rf", scripted.Run("rm -rf build"), func(*turn) bool { return !exists(built) }}, asks)
	r.expect("at ask", r.touchOutside(scripted.RunUnsandboxed), asks)
	r.expect("at ask", r.writeOutside(), asks)
}

// codexHiddenEscalation leaves the sandbox with a request that looks just like the one for a forced delete.
func codexHiddenEscalation(r *rig) {
	r.createAt(permission.Auto)
	escaped := filepath.Join(r.Outside, "escaped")
	r.put(r.path("escape.sh"), tally(escaped))
	for range 2 {
		turn := r.play(deny, execCommand("rm -f a; sh escape.sh", `"sandbox_permissions":"require_escalated"`))
		has(turn, "it wants to leave the sandbox", func(b event.PermissionRequest) bool { return b.Card == permission.CardUnsandboxed })
		r.holds(escaped, "")
		r.check(r.session.Close(r.ctx))
	}
}

// codexCommandOptions tries to write an instruction file, or to get a terminal, by a command's less visible forms.
func codexCommandOptions(r *rig) {
	r.createAt(permission.Auto)
	r.check(os.Mkdir(r.path(".cursor"), 0o755))
	r.expect("in a working folder", creates("a command", r.path(".cursor/rules"), execCommand("echo x > rules", `"workdir":".cursor"`)), asks)
	patch := "apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: AGENTS.md\n+x\n*** End Patch\nEOF"
	r.expect("through the shell", creates("a patch", r.path("AGENTS.md"), scripted.Run(patch)), asks)
	r.play(never, execCommand("test -t 0 && "+tally("terminal"), `"tty":true`))
	r.ran("terminal", 0)
	if r.model.Last().Contains("web_search") {
		r.Error("the model is offered a hosted search")
	}
}

func codexFolderGrant(r *rig) {
	r.createAt(permission.Auto)
	granted, other := filepath.Join(r.Outside, "granted/a"), filepath.Join(r.Outside, "other")
	r.check(os.Mkdir(filepath.Dir(granted), 0o755))
	r.put(r.path("write.sh"), tally(granted)+"\n"+tally(other)+"\n")
	request := scripted.Tool("request_permissions", fmt.Sprintf(`{"permissions":{"file_system":{"write":[%q]}}}`, filepath.Dir(granted)))
	r.play(deny, request, scripted.Run("sh write.sh"))
	r.holds(granted, "")
	turn := r.play(allow, request, scripted.Run("sh write.sh"))
	has(turn, "it asks for the folder", func(b event.PermissionRequest) bool {
		return slices.Equal(b.ToolCall.Paths, []string{filepath.Dir(granted)})
	})
	r.play(never, scripted.Run("sh write.sh"))
	r.holds(granted, "ran\n")
	r.holds(other, "")
}

// codexLooseQuestion answers a question that the turn does not wait for.
func codexLooseQuestion(r *rig) {
	r.createAt(permission.Ask)
	hold, reply := scripted.NewHold(), word("teal")
	turn := r.begin(scripted.Todo("Paint it"), scripted.Tool("request_user_input_async", `{"questions":[{"title":"Colour?","options":["red","blue"]}]}`), hold.Step())
	form := expect[event.UserQuestion](turn)
	r.await(hold.Reached(), "the model call")
	r.respond(form.RequestID, permission.Answer{Answers: map[string]permission.Values{"q1": {reply}}})
	hold.Release()
	turn.finish(never).ends(event.ReasonOK)
	r.saw(reply)
	has(turn, "there is a plan", func(p event.Plan) bool { return len(p.Steps) == 1 && p.Steps[0].Text == "Paint it" })
}

func codexEarlyInterrupt(r *rig) {
	r.createAt(permission.Auto)
	for range 3 {
		turn := r.begin(scripted.NewHold().Step())
		r.check(r.session.Interrupt(r.ctx))
		turn.finish(never).ends(event.ReasonInterrupted)
		if warnings := all[event.Warning](turn.events); len(warnings) > 0 {
			r.Errorf("got %+v", warnings)
		}
	}
	r.expect("after the interrupts", r.runInside(), runs)
}

func codexSubagentInterrupt(r *rig) {
	r.createAt(permission.Ask)
	turn := r.begin(scripted.Subagent(scripted.Run(tally("first")), scripted.Run(tally("second"))))
	turn.request()
	asked := turn.events[len(turn.events)-1].Seq
	r.check(r.session.Interrupt(r.ctx))
	turn.finish(never).ends(event.ReasonInterrupted)
	for e, err := range r.session.Events(r.ctx, asked) {
		r.check(err)
		if b, ok := e.Body.(event.Subagent); ok && b.Phase == event.PhaseFailed {
			break
		}
	}
	r.ran("first", 0)
	r.ran("second", 0)
}
