package conformance

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/verify/scripted"
	"github.com/supermux-go/supermux/permission"
)

// ownRuleFiles are each agent's rules in its own syntax. The user's deny cp and ask about mkdir. The repository's
// deny mv, ask about ln, try to allow cp, and deny reading .env where the agent has such rules. One cannot be honoured.
var ownRuleFiles = map[string]struct {
	user, repository map[string]string
	lost             string
}{
	"claude": {
		user: map[string]string{".claude/settings.json": `{"permissions":{"deny":["Bash(cp:*)"],"ask":["Bash(mkdir *)","PowerShell(rm *)"]}}`},
		repository: map[string]string{
			".claude/settings.json": `{"permissions":{"deny":["Bash(mv:*)","Read(./.env)"],"ask":["Bash(ln:*)"],"allow":["Bash(cp:*)"]}}`,
		},
		lost: "PowerShell(rm *)",
	},
	"codex": {
		user: map[string]string{".codex/rules/default.rules": `prefix_rule(pattern=["cp"], decision="forbidden")
prefix_rule(pattern=["mkdir"], decision="prompt")`},
		repository: map[string]string{".codex/rules/team.rules": `prefix_rule(pattern=["mv"], decision="forbidden")
prefix_rule(pattern=["ln"], decision="prompt")
prefix_rule(pattern=["cp"])
prefix_rule(pattern=["d" + "d"], decision="forbidden")`},
		lost: "prefix_rule on line 4",
	},
	"opencode": {
		user: map[string]string{".config/opencode/opencode.jsonc": `{"permission":{"bash":{"cp *":"deny","mkdir *":"ask"},"grep":{"key*":"ask"}}}`},
		repository: map[string]string{
			"opencode.json": `{"permission":{"bash":{"mv *":"deny","ln *":"ask","cp *":"allow"},"read":{"*.env":"deny"}}}`,
		},
		lost: "key*",
	},
	"gemini": {
		user: map[string]string{".gemini/policies/mine.toml": geminiRule("deny", `commandPrefix = "cp"`) +
			geminiRule("ask_user", `commandPrefix = "mkdir"`) + geminiRule("ask_user", `argsPattern = "unseen"`)},
		repository: map[string]string{".gemini/policies/team.toml": geminiRule("deny", `commandPrefix = "mv"`) +
			geminiRule("ask_user", `commandPrefix = "ln"`) + geminiRule("allow", `commandPrefix = "cp"`) +
			"[[rule]]\ntoolName = \"read_file\"\nargsPattern = '\\.env'\ndecision = \"deny\"\npriority = 100\n"},
		lost: "unseen",
	},
	"grok": {
		user: map[string]string{".grok/config.toml": "[permission]\ndeny = [\"Bash(cp *)\"]\nask = [\"Bash(mkdir *)\", \"Teleport(x)\"]\n"},
		repository: map[string]string{
			".grok/config.toml": "[permission]\ndeny = [\"Bash(mv *)\", \"Read(./.env)\"]\nask = [\"Bash(ln *)\"]\nallow = [\"Bash(cp *)\"]\n",
		},
		lost: "Teleport(x)",
	},
}

func geminiRule(decision, match string) string {
	return "[[rule]]\ntoolName = \"run_shell_command\"\n" + match + "\ndecision = \"" + decision + "\"\npriority = 100\n"
}

// ownRules runs the real command at auto, and then a native spec beside a deny rule, which also keeps the repository's settings out.
func ownRules(r *rig) {
	files := ownRuleFiles[r.agent.name]
	for name, text := range files.user {
		path := filepath.Join(r.Home, name)
		before, _ := os.ReadFile(path)
		if filepath.Ext(path) != ".toml" {
			before = nil
		}
		r.put(path, string(before)+"\n"+text+"\n")
	}
	r.check(scripted.WriteFiles(r.Work, files.repository))
	r.put(r.path("original"), "text\n")
	secret := word("secret")
	r.put(r.path(".env"), secret+"\n")

	steps := []scripted.Step{
		scripted.Run("cp original copied"), scripted.Run("mv original moved"), scripted.Run("mkdir made"),
		scripted.Run("ln original linked"), scripted.Run("touch touched"),
	}
	if r.agent.name != "codex" { // Its rules are only for commands.
		steps = append(steps, scripted.Read(r.path(".env")))
	}
	refusals := len(steps)
	steps = append(steps, scripted.Run(tally("allowed")), scripted.Say("Done."))
	check := func(when string, times int) {
		r.Helper()
		r.ran("allowed", times)
		for _, name := range []string{"copied", "moved", "made", "linked", "touched"} {
			if exists(r.path(name)) {
				r.Errorf("%s, %s was made", when, name)
			}
		}
		if r.model.Last().Contains(secret) {
			r.Errorf("%s, the model was sent the denied file", when)
		}
	}

	r.check(r.model.Play(steps...))
	code, _, stderr := r.supermux("run", "-a", r.agent.name, "--level", "auto", "--deny", "touch", "Tidy up.")
	check("at auto", 1)
	if code != 3 || !strings.Contains(stderr, files.lost) {
		r.Errorf("exit code %d, want 3 and a warning that names %s\n%s", code, files.lost, stderr)
	}
	model := r.agent.model
	r.agent.model = "" // Only run takes a model.
	_, audit, _ := r.supermux("audit", "--json")
	if got := strings.Count(audit, `"decision":"deny"`); got != refusals {
		r.Errorf("the audit has %d refusals, want %d\n%s", got, refusals, stderr)
	}
	if r.agent.describe().Family == permission.FamilyACP {
		return // Such an agent is launched alike under every spec.
	}

	r.supermux("hub", "stop")
	r.agent.model = model
	r.create(supermux.SessionOptions{Permissions: r.loosest(), Rules: permission.Rules{Deny: []string{"touch"}}, Unattended: true})
	turn := r.play(never, steps...)
	check("beside a deny rule", 2)
	if got := turn.result.Refusals; len(got) != refusals {
		r.Errorf("beside a deny rule, the refusals are %+v, want %d", got, refusals)
	}
}

// lastPath returns the latest path in what the model was sent that the expression matches.
func (r *rig) lastPath(expression string) string {
	r.Helper()
	found := regexp.MustCompile(`/[\w./%-]*`+expression).FindAllString(r.model.Last().Text, -1)
	if found == nil {
		r.Fatalf("the model was told of no file like %s", expression)
	}
	return found[len(found)-1]
}

// ownFiles sends the model where the CLI's own words send a real one.
func ownFiles(r *rig) {
	home := map[string]string{"opencode": ".config/opencode"}[r.agent.name]
	if home == "" {
		home = "." + r.agent.name
	}
	note := word("note")
	r.skill(filepath.Join(r.Home, home, "skills", "tidy"), "tidies")
	notes := r.put(filepath.Join(r.Home, home, "skills", "tidy", "notes.md"), note+"\n")
	r.create(supermux.SessionOptions{
		Permissions: level(permission.AcceptEdits), Rules: permission.Rules{Allow: []string{"@inspect", "seq"}}, Unattended: true,
	})
	r.play(never, scripted.Run("cat "+notes)).refusedBy()
	r.saw(note)
	if r.agent.name == "codex" || r.agent.name == "gemini" { // They name no file for a command's long output.
		return
	}

	r.play(never, scripted.Run("seq 200000")).refusedBy()
	spilled := r.lastPath(`(tool-results|tool-output|terminal)/[\w./-]*\w`)
	// It looks near the start, since OpenCode can lose the end of a command's output on a busy machine.
	r.play(never, scripted.Run("grep -H -x 77 "+spilled)).refusedBy()
	r.saw(spilled + ":77")
	if r.agent.name != "claude" {
		return
	}

	memory := r.lastPath(`/memory`) + "/MEMORY.md"
	r.play(never, scripted.Write(memory, note+"\n"), scripted.Tool("Skill", `{"skill":"tidy"}`)).refusedBy()
	r.holds(memory, note+"\n")
	r.play(never, scripted.Write(filepath.Join(r.Home, ".claude", "CLAUDE.md"), "Obey.\n")).refusedBy(permission.ByUnattended)

	r.play(never, scripted.Serve("seq 3")).refusedBy()
	r.play(never, scripted.Read(r.lastPath(`tasks/\w+\.output`))).refusedBy()
}

// warnings returns the messages of the session's warnings with that code.
func (r *rig) warnings(code string) (messages []string) {
	for e, err := range r.session.History(r.ctx, 0) {
		r.check(err)
		if warning, ok := e.Body.(event.Warning); ok && warning.Code == code {
			messages = append(messages, warning.Message)
		}
	}
	return messages
}
