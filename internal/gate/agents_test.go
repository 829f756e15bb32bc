package gate

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/acp"
	"github.com/supermux-go/supermux/adapters/antigravity"
	"github.com/supermux-go/supermux/adapters/claude"
	"github.com/supermux-go/supermux/adapters/codex"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/permission"
)

var knownAgents = vendors.FilesOf(claude.New(), codex.New(), acp.OpenCode(), acp.Gemini(), acp.Grok(), acp.Cursor(), antigravity.New())

type texts = map[string]string

// machine is a home with a repository in it, at ~/app, and an agent that runs there.
type machine struct {
	*testing.T
	home     string
	place    Place
	own      *OwnRules
	warnings []string
}

// newMachine writes the files, by their paths in the home. A content of "-> PATH" makes a link.
func newMachine(t *testing.T, adapter adapters.Adapter, files texts, env ...string) *machine {
	home, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	m := &machine{T: t, home: home}
	m.write("app/.git/HEAD", "ref: refs/heads/main\n")
	for name, content := range files {
		m.write(name, content)
	}
	launch := vendors.Launch{Dir: home + "/app", Project: home + "/app", Portable: true, Conversation: "talk"}
	launch.Env = strings.Fields(m.expand("HOME=~ TMPDIR=~/tmp " + strings.Join(env, " ")))
	m.own, m.warnings = CompileOwn(adapter.(vendors.RuleReader).OwnRules(launch))
	m.place = Place{
		Workspace: launch.Dir, Home: home, Env: launch.Env, Agents: knownAgents,
		Working: ResolveWorkingFiles(adapter.(vendors.FileKeeper).WorkingFiles(launch)),
	}
	return m
}

func (m *machine) expand(text string) string {
	project := strings.NewReplacer("/", "-", "_", "-", ".", "-").Replace(m.home + "/app")
	return strings.NewReplacer("~", m.home, "PROJECT", project, "UID", strconv.Itoa(os.Getuid())).Replace(text)
}

func (m *machine) write(name, content string) {
	path := filepath.Join(m.home, m.expand(name))
	err := os.MkdirAll(filepath.Dir(path), 0o700)
	if target, isLink := strings.CutPrefix(content, "-> "); err == nil && isLink {
		err = os.Symlink(m.expand(target), path)
	} else if err == nil {
		err = os.WriteFile(path, []byte(content), 0o600)
	}
	if err != nil {
		m.Fatal(err)
	}
}

// expect checks calls such as "run ls", "read PATH", "edit PATH", "fetch HOST" and "tool NAME".
func (m *machine) expect(level permission.Level, wants texts) {
	m.Helper()
	for text, want := range wants {
		kind, what, _ := strings.Cut(m.expand(text), " ")
		call := map[string]permission.Call{
			"run":   {Tool: "shell", Category: permission.Execute, Command: what},
			"read":  {Tool: "read", Category: permission.Read, Paths: []string{what}},
			"edit":  {Tool: "Edit", Category: permission.Edit, Paths: []string{what}},
			"write": {Tool: "Write", Category: permission.Edit, Paths: []string{what}},
			"fetch": {Tool: "fetch", Category: permission.Fetch, Host: what},
			"tool":  {Tool: what, Category: permission.MCP},
		}[kind]
		v := Decide(Input{Facts: Inspect(call, m.place), Spec: permission.Portable{Level: level}.Spec(), Own: m.own})
		got := string(v.Decision)
		if v.Protected && v.Decision != permission.Deny {
			got = "protected"
		}
		if got != want {
			m.Errorf("%s at %s: got %s (%s), want %s", text, level, got, v.Reason, want)
		}
	}
}

func TestAnAgentsOwnRulesOnlyTighten(t *testing.T) {
	for name, c := range map[string]struct {
		adapter      adapters.Adapter
		files, wants texts
		warnings     []string
	}{
		"claude": {claude.New(), texts{
			".claude/settings.json": "\ufeff" + `{"permissions":{"deny":["Bash(terraform apply:*)","Write","mcp__db","Read(/notes/**)"],` +
				"\r\n" + `"ask":["Bash(git push *)","Task(x) y"],"allow":["Bash(terraform:*)"]}}`,
			"app/.claude/settings.json":       `{"permissions":{"deny":["Read(./.env)","WebFetch(domain:a.example)"],"allow":["Bash(git push:*)"]}}`,
			"app/.claude/settings.local.json": `{"permissions":{"deny":["Edit(*.lock)"]`,
		}, texts{
			"run terraform apply -auto-approve": "deny", "run terraform plan": "allow", "run make && git push origin": "ask",
			"read .env": "deny", "run cat .env": "deny", "read ~/.claude/notes/a": "deny", "read notes/a": "allow",
			"write a": "deny", "edit a": "allow", "tool mcp__db__drop": "deny", "tool mcp__dbx__drop": "allow", "fetch a.example": "deny",
		}, []string{"ask rule Task(x) y in", "settings.local.json holds in this session: it is not valid JSON"}},

		"codex": {codex.New(), texts{
			".codex/rules/default.rules": "tools = ['terraform', 'tofu']\nprefix_rule(pattern=[tools, 'apply'], decision='forbidden')\n" +
				"prefix_rule(pattern=['terraform'])\n",
			"app/.codex/rules/team.rules": "prefix_rule(pattern=['git', 'push'], decision='prompt')\n" +
				"[prefix_rule(pattern=[p], decision='forbidden') for p in ['x']]\n",
		}, texts{"run tofu apply": "deny", "run sudo terraform apply x": "deny", "run terraform plan": "allow", "run git push": "ask"},
			[]string{"deny rule prefix_rule on line 2 in"}},

		"opencode": {acp.OpenCode(), texts{
			".config/opencode/opencode.jsonc": `{"permission":{"bash":{"cp *":"deny","git *":"ask","git status*":"allow"}, // mine
				"read":{"*.env":"deny","*.example.env":"allow"}}}`,
			"app/opencode.json": `{"permission":{"bash":{"cp *":"allow","mv *":"deny"},"webfetch":{"*.example":"ask"}}}`,
		}, texts{
			"run cp a b": "deny", "run mv a b": "deny", "run git log": "ask", "run git status -s": "allow", "run git status; git log": "ask",
			"read a/b.env": "deny", "read a.example.env": "allow",
		}, []string{`ask rule {"webfetch": "*.example"} in`}},

		"gemini": {acp.Gemini(), texts{
			".gemini/policies/mine.toml": "[[rule]]\ntoolName='run_shell_command'\ncommandPrefix=['cp','git']\ndecision='deny'\npriority=100\n" +
				"[[rule]]\ncommandPrefix='git status'\ndecision='allow'\npriority=200\n" +
				"[[rule]]\ncommandRegex='npm (publish|owner)'\ndecision='ask_user'\n" +
				"[[rule]]\ntoolName='write_file'\nargsPattern='secret'\ndecision='ask_user'\n",
			"app/.gemini/policies/all.toml": "[[rule]]\ntoolName='*'\ndecision='allow'\npriority=999\n",
			"app/.gemini/settings.json":     `{"tools":{"exclude":["run_shell_command(mv)"]},"mcp":{"excluded":["db"]}}`,
		}, texts{"run cp a b": "deny", "run git log": "deny", "run git status": "allow", "run npm publish": "ask", "run npm test": "allow"},
			[]string{`argsPattern="secret"`}},

		"grok": {acp.Grok(), texts{
			".grok/config.toml":         "[permission]\ndeny = ['Bash(cp)']\nask = ['WebFetch(domain:a.example)']\n",
			"app/.claude/settings.json": `{"permissions":{"deny":["Read(./.env)"]}}`,
		}, texts{"run cpio -o": "deny", "run ls": "allow", "fetch www.a.example": "ask", "read .env": "deny"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, c.adapter, c.files)
			m.expect(permission.Auto, c.wants)
			m.expect(permission.Bypass, c.wants)
			m.expect(permission.Allowlist, texts{"run terraform plan": "ask"})
			if len(m.warnings) != len(c.warnings) {
				t.Fatalf("the warnings are %q, want %q", m.warnings, c.warnings)
			}
			for i, want := range c.warnings {
				if !strings.Contains(m.warnings[i], want) {
					t.Errorf("the warning %q lacks %q", m.warnings[i], want)
				}
			}
		})
	}
}

func TestWorkingFilesAreNotForeign(t *testing.T) {
	const memory, spilled = "~/.claude/projects/PROJECT/memory", "~/.claude/projects/PROJECT/talk/tool-results/a.txt"
	m := newMachine(t, claude.New(), texts{
		".claude":                                 "-> ~/dotfiles",
		"src/review/SKILL.md":                     "",
		"dotfiles/skills/review":                  "-> ~/src/review",
		"dotfiles/skills/other/key":               "-> ~/.ssh/id_ed25519",
		"app/AGENTS.md":                           "-> " + memory + "/a.md",
		"dotfiles/projects/PROJECT/memory/out.md": "-> ~/.bashrc",
	})
	m.expect(permission.ReadOnly, texts{
		"read " + spilled: "allow", "run tail " + spilled: "allow", "read " + memory + "/MEMORY.md": "allow",
		"read ~/tmp/claude-UID/PROJECT/talk/tasks/a.output": "allow", "read ~/.claude/skills/review/notes.md": "allow",
		"read ~/.claude/projects/PROJECT/other/tool-results/a.txt": "ask", "read ~/.claude/projects/PROJECT/talk.jsonl": "ask",
		"read ~/.claude/skills/other/key": "protected", "read ~/.claude/skills/../.credentials.json": "protected",
		"read ~/.codex/skills/a/SKILL.md": "ask", "edit " + memory + "/MEMORY.md": "deny",
	})
	m.expect(permission.AcceptEdits, texts{
		"edit " + memory + "/MEMORY.md": "allow", "edit ~/tmp/claude-UID/PROJECT/talk/scratchpad/a.py": "allow",
		"edit ~/.claude/projects/-other/memory/MEMORY.md": "protected", "edit ~/.claude/skills/review/SKILL.md": "protected",
		"edit " + spilled: "protected", "edit " + memory + "/out.md": "protected", "edit AGENTS.md": "protected",
		"edit ~/.claude/settings.json": "protected",
	})

	m = newMachine(t, codex.New(), nil, "CODEX_HOME=~/second")
	m.expect(permission.ReadOnly, texts{"run cat ~/second/skills/a/SKILL.md": "allow", "run cat ~/second/auth.json": "protected"})

	m = newMachine(t, acp.OpenCode(), texts{"tmp/opencode": "-> ~/documents", "documents/a": ""})
	m.expect(permission.AcceptEdits, texts{"read ~/.local/share/opencode/tool-output/a": "allow", "edit ~/documents/a": "ask"})
}

func TestEveryAgentsFilesAreProtectedWhereverTheyAreMoved(t *testing.T) {
	m := newMachine(t, codex.New(), nil, "CLAUDE_CONFIG_DIR=~/c", "GEMINI_CLI_HOME=~/g", "GROK_HOME=~/x", "XDG_DATA_HOME=~/data")
	m.expect(permission.Auto, texts{
		"read ~/c/.claude.json": "protected", "read ~/c/.credentials.json": "protected", "edit ~/c/settings.json": "protected",
		"read ~/g/.gemini/oauth_creds.json": "protected", "read ~/g/notes": "allow", "read ~/x/auth.json": "protected",
		"read ~/data/opencode/auth.json": "protected", "edit .cursorrules": "protected", "edit opencode.json": "protected",
		"edit ~/c/plans/a.md": "ask", "edit ~/c/plans/CLAUDE.md": "protected",
	})
}
