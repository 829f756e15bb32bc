package claude

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/replay"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/permission"
)

func asRoot(t *testing.T, root bool) {
	was := isRoot
	isRoot = func() bool { return root }
	t.Cleanup(func() { isRoot = was })
}

func with(c adapters.Config, change func(*adapters.Config)) adapters.Config {
	change(&c)
	return c
}

func plan(t *testing.T, c adapters.Config) adapters.Plan {
	t.Helper()
	p, err := New().Plan(c)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func TestArguments(t *testing.T) {
	asRoot(t, false)
	d, _ := New().Open(nativeConfig, nil)
	replay.Decode(d, replay.Load(t, "testdata/interrupt-at-once.jsonl"))
	blank, _ := d.Checkpoint()
	for name, tc := range map[string]struct {
		config     adapters.Config
		has, lacks string
	}{
		"portable": {portableConfig, `--permission-mode default --setting-sources=user --settings {"useAutoModeDuringPlan":false,"permissions":{"ask":["*"]}`, "dangerously"},
		"trusted":  {with(portableConfig, func(c *adapters.Config) { c.TrustWorkspace = true }), `"ask":["*"]`, "--setting-sources"},
		"native":   {nativeConfig, "--permission-mode default --allow-dangerously-skip-permissions", "--setting-sources"},
		"veto":     {with(nativeConfig, func(c *adapters.Config) { c.Veto = true }), "--setting-sources=user", `"ask"`},
		"resume":   {with(nativeConfig, func(c *adapters.Config) { c.Resume = "old" }), "--resume=old", "--session-id"},
		"blank":    {with(nativeConfig, func(c *adapters.Config) { c.Resume, c.Carry = "old", blank }), "--session-id=old", "--resume"},
		"fork":     {with(nativeConfig, func(c *adapters.Config) { c.Resume, c.Fork = "old", true }), "--resume=old --fork-session --session-id=nonce", "--model"},
		"model":    {with(nativeConfig, func(c *adapters.Config) { c.Model, c.Effort = "--bare", "low" }), "--model=--bare --effort=low", " --bare"},
		"mcp": {with(nativeConfig, func(c *adapters.Config) {
			c.MCPServers = []api.MCPServer{{Name: "s", Command: []string{"srv"}, Env: map[string]string{"K": "secret"}}}
		}), "--mcp-config /files/mcp.json", "secret"},
	} {
		if got := strings.Join(plan(t, tc.config).Command, " "); !strings.Contains(got, tc.has) || strings.Contains(got, tc.lacks) {
			t.Errorf("%s: %s\nwant %s, without %s", name, got, tc.has, tc.lacks)
		}
	}
}

func TestEnvironmentLosesWhatBreaksTheGate(t *testing.T) {
	c := with(portableConfig, func(c *adapters.Config) { c.Env = []string{"CLAUDE_CODE_SIMPLE=1", "ANTHROPIC_LOG=debug", "A=1"} })
	if got := plan(t, c).Env; !slices.Equal(got, []string{"A=1", "CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS=1"}) {
		t.Errorf("got %q", got)
	}
}

func TestBadSettings(t *testing.T) {
	asRoot(t, true)
	bypass := permission.Claude{PermissionMode: modeBypass}.Spec()
	for _, c := range []adapters.Config{
		{Spec: bypass}, {Effort: "huge"}, {Sandbox: "read-only"},
		{Veto: true, Command: []string{"claude", "--bare"}}, {MCPServers: []api.MCPServer{{Name: "s"}}},
	} {
		if _, err := New().Plan(c); !errors.Is(err, api.ErrInvalidInput) {
			t.Errorf("%+v: %v", c, err)
		}
	}
	if _, err := (driver{}).Change(adapters.Settings{}, adapters.Settings{Spec: bypass}); !errors.Is(err, api.ErrInvalidInput) {
		t.Errorf("a change to bypassPermissions as root: %v", err)
	}
	if got := strings.Join(plan(t, nativeConfig).Command, " "); strings.Contains(got, "dangerously") {
		t.Errorf("root cannot start %s", got)
	}
}

func TestKeeperRefusalsRefuse(t *testing.T) {
	for _, pattern := range plan(t, portableConfig).Requests {
		var f frame
		err := json.Unmarshal([]byte(strings.ReplaceAll(pattern.Refusal, "{{id}}", `"r"`)), &f)
		if err != nil || string(f.Response.RequestID) != `"r"` || !f.Response.Body.refuses() && f.Response.Body.Action != "decline" {
			t.Errorf("%s: %v", pattern.Refusal, err)
		}
	}
}

func TestProjectInstructionsStayInTheRepository(t *testing.T) {
	root := t.TempDir()
	for name, text := range map[string]string{
		"CLAUDE.md": "LEAK above", "outside.md": "LEAK outside", "repo/.git": "", "repo/.env": "LEAK env",
		"repo/CLAUDE.md":            "top, see @docs/a.md. @../outside.md @.env @env.md @pipe.md @big.md `@quoted.md` @" + root + "/outside.md",
		"repo/docs/a.md":            "imported @../CLAUDE.md",
		"repo/quoted.md":            "LEAK quoted",
		"repo/big.md":               strings.Repeat("LEAK", maxInstructionBytes),
		"repo/.claude/rules/x/r.md": "a rule",
		"repo/app/AGENTS.md":        "linked",
		"repo/app/CLAUDE.local.md":  "personal",
	} {
		path := filepath.Join(root, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	err := errors.Join(os.Symlink("AGENTS.md", root+"/repo/app/CLAUDE.md"), os.Symlink(".env", root+"/repo/env.md"),
		os.Symlink("../../outside.md", root+"/repo/.claude/CLAUDE.md"), syscall.Mkfifo(root+"/repo/pipe.md", 0o600))
	if err != nil {
		t.Fatal(err)
	}
	c := with(portableConfig, func(c *adapters.Config) { c.Dir, c.Instructions = root+"/repo/app", "the session's own" })
	got := string(plan(t, c).Files[instructionsFile])
	for _, want := range []string{"top, see", "imported", "a rule", "linked", "personal", "too long", "the session's own"} {
		if strings.Count(got, want) != 1 {
			t.Errorf("want %q once in:\n%s", want, got)
		}
	}
	if strings.Contains(got, "LEAK") {
		t.Errorf("too much was read:\n%.2000s", got)
	}
}
