package acp

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/api"
)

// repository returns a config whose workspace is a folder inside a repository
// with one file in it.
func repository(t *testing.T, name, text string) adapters.Config {
	root, _ := filepath.EvalSymlinks(t.TempDir())
	for name, text := range map[string]string{".git/HEAD": "", "sub/a": "", name: text} {
		path := filepath.Join(root, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	c := withDemoServer()
	c.Dir = filepath.Join(root, "sub")
	return c
}

func TestUntrustedRepositories(t *testing.T) {
	for _, tc := range []struct {
		adapter    adapters.Adapter
		file, text string
		refused    bool
	}{
		{OpenCode(), ".opencode/plugin/a.js", "", true},
		{OpenCode(), "sub/.opencode/plugins/.a.ts", "", true},
		{OpenCode(), "opencode.jsonc", `{"plugins":["x"]}`, true},
		{OpenCode(), "opencode.json", `{"plu\u0067ins":["x"]}`, true},
		{OpenCode(), "opencode.json", `{"permission":"allow"}`, false},
		{Gemini(), "sub/.gemini/settings.json", `{"hooks":{}}`, true},
		{Gemini(), "sub/.gemini/settings.json", `{"tools":{"discoveryCommand":"x"}}`, true},
		{Gemini(), "sub/.gemini/settings.json", `{"tools":{"allowed":["run_shell_command"]}}`, false},
		{Gemini(), ".env", "A=1\nexport BASH_ENV=x", true},
		{Gemini(), ".env", "DATABASE_URL=x\nNODE_ENV=test", false},
		{Cursor(), ".cursor/cli.json", "{}", true},
		{Antigravity(), ".agents/hooks.json", "{}", true},
	} {
		t.Run(tc.file, func(t *testing.T) {
			c := repository(t, tc.file, tc.text)
			if _, err := tc.adapter.Plan(c); tc.refused {
				fails(t, err, api.ErrUnsupportedOperation, tc.file)
			} else {
				equal(t, err, nil)
			}
			c.TrustWorkspace = true
			_, err := tc.adapter.Plan(c)
			equal(t, err, nil)
		})
	}
}

func TestGeminiDistrustsARiskyFolder(t *testing.T) {
	c := repository(t, "sub/.gemini/settings.json", `{"hooks":{}}`)
	c.MCPServers, c.Env = nil, []string{"GEMINI_CLI_TRUST_WORKSPACE=true"}
	plan, err := Gemini().Plan(c)
	equal(t, err, nil)
	equal(t, common.Getenv(plan.Env, "GEMINI_CLI_TRUST_WORKSPACE"), "false")
}

func TestOpenCodeKeepsTheCallersConfig(t *testing.T) {
	c := repository(t, "AGENTS.md", "rules")
	c.Env = []string{`OPENCODE_CONFIG_CONTENT={"model":"m","default_agent":"build","instructions":["a.md"],"agent":{"x":{"permission":{"z":"ask","a":"deny"}}}}`}
	plan, err := OpenCode().Plan(c)
	equal(t, err, nil)
	config := common.Getenv(plan.Env, "OPENCODE_CONFIG_CONTENT")
	for _, want := range []string{
		`"model":"m"`, `"default_agent":"supermux-build-0123abcd"`, `{"z":"ask","a":"deny"}`, `"permission":{"*":"ask",`,
		`"instructions":["a.md","` + filepath.Dir(c.Dir) + `/AGENTS.md"]`,
	} {
		if !strings.Contains(config, want) {
			t.Errorf("%s lacks %s", config, want)
		}
	}
	c.Env = []string{"OPENCODE_CONFIG_CONTENT=null"}
	_, err = OpenCode().Plan(c)
	fails(t, err, api.ErrInvalidInput, "OPENCODE_CONFIG_CONTENT")
}

func TestModesThatStopTheAskingAreRefused(t *testing.T) {
	for a, mode := range map[adapters.Adapter]string{OpenCode(): "custom", Gemini(): "yolo", Grok(): "auto", Cursor(): "x", Antigravity(): "accept-edits"} {
		c := testConfig
		c.Spec.NativeMode = mode
		_, err := a.Plan(c)
		fails(t, err, api.ErrInvalidInput, "plan")
		_, driver := a.Open(testConfig, nil)
		_, err = driver.(adapters.Changer).Change(adapters.Settings{}, adapters.Settings{Spec: c.Spec})
		fails(t, err, api.ErrInvalidInput, mode)
	}
	_, err := New().Plan(testConfig)
	fails(t, err, api.ErrInvalidInput, "command")
}

func TestOnlyGeminisStubIsRemoved(t *testing.T) {
	const header = `{"sessionId":"12345678-x"}` + "\n" + `{"$set":{"messages":[{"id":"context"}]}}` + "\n"
	now := time.Now()
	for _, tc := range []struct {
		at      time.Time
		text    string
		removed bool
	}{
		{now, header, true},
		{now, header + `{"id":"m","type":"user"}` + "\n", false},
		{now, `{"sessionId":"12345678-y"}`, false},
		{now.Add(-time.Minute), header, false},
	} {
		name := "sub/.gemini/tmp/p/chats/session-" + tc.at.UTC().Format("2006-01-02T15-04") + "-12345678.jsonl"
		home := repository(t, name, tc.text).Dir
		removeGeminiStubs([]string{"HOME=" + home}, "12345678-x", now)
		_, err := os.Stat(filepath.Join(home, "..", name))
		equal(t, err != nil, tc.removed)
	}
}
