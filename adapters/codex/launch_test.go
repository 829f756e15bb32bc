package codex

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/permission"
)

func TestHookFailsClosed(t *testing.T) {
	gate := filepath.Join(t.TempDir(), `it's a "$gate"`)
	for script, want := range map[string]string{
		"echo pass":                  "",
		"echo 'Refused: 100%s no'":   "Refused: 100%s no",
		"exit 0":                     "could not be reached",
		"exit 1":                     "could not be reached",
		"echo pass; exit 2":          "pass",
		"kill -9 $$":                 "could not be reached",
		"exec /no/such/program 2>&-": "could not be reached",
	} {
		writeFile(t, gate, script)
		var stderr strings.Builder
		cmd := exec.Command("/bin/sh", "-c", hookLine([]string{"/bin/sh", gate}))
		cmd.Stderr = &stderr
		stdout, _ := cmd.Output()
		if code := cmd.ProcessState.ExitCode(); code != min(len(want), 1)*2 || len(stdout) > 0 || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: exit %d, stdout %q, stderr %q", script, code, stdout, &stderr)
		}
	}
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
}

func TestPlanRefusesBadSettings(t *testing.T) {
	for name, c := range map[string]struct {
		change func(*adapters.Config)
		want   api.Code
	}{
		"another family": {func(c *adapters.Config) { c.Spec = permission.Spec{Kind: permission.FamilyClaude} }, api.ErrInvalidInput},
		"sandbox":        {func(c *adapters.Config) { c.Sandbox = "none" }, api.ErrInvalidInput},
		"MCP server":     {func(c *adapters.Config) { c.MCPServers = []api.MCPServer{{Name: "x"}} }, api.ErrInvalidInput},
		"no hook":        {func(c *adapters.Config) { c.HookCommand = nil }, api.ErrUnsupportedOperation},
	} {
		config := portable
		c.change(&config)
		if _, err := New().Plan(config); !errors.Is(err, c.want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestTrust(t *testing.T) {
	home := ancestors(t.TempDir())[0]
	repo := filepath.Join(home, "repo")
	for _, file := range []string{".codex/config.toml", "secret", "repo/.git/HEAD", "repo/AGENTS.md", "repo/sub/file"} {
		writeFile(t, filepath.Join(home, file), "text of "+file)
	}
	c := portable
	c.Dir, c.Env = filepath.Join(repo, "sub"), []string{"HOME=" + home}
	if err := errors.Join(os.Symlink("../../secret", filepath.Join(c.Dir, "AGENTS.md")), os.Mkdir(filepath.Join(repo, ".codex"), 0o755)); err != nil {
		t.Fatal(err)
	}
	if got := trustOverride(c); strings.Contains(got, home+`"`) || strings.Contains(got, repo+`/.codex`) {
		t.Errorf("with nothing to keep out: %s", got)
	}
	writeFile(t, filepath.Join(repo, ".codex/config.toml"), "")
	if got := trustOverride(c); !strings.Contains(got, quote(repo)+`={trust_level="untrusted"}`) {
		t.Errorf("with settings in the repository: %s", got)
	}
	if got := instructions(c, "the user's"); !strings.HasPrefix(got, "the user's") || !strings.HasSuffix(got, "text of repo/AGENTS.md") {
		t.Errorf("instructions: %q", got)
	}
	c.TrustWorkspace = true
	if got := trustOverride(c); !strings.Contains(got, quote(repo)+`={trust_level="trusted"}`) || instructions(c, "") != "" {
		t.Errorf("with trust_workspace: %s", got)
	}
}

// fakeServer answers each call with the next result for its method, or with {}.
type fakeServer struct {
	results map[string][]string
	sent    [][]byte
	pending []string
}

func healthyServer(c adapters.Config) *fakeServer {
	thread := []string{`{"thread":{"id":"T"},"approvalPolicy":"on-request","approvalsReviewer":"user","sandbox":{"type":"workspaceWrite"}}`}
	return &fakeServer{results: map[string][]string{
		"hooks/list": {hookList(c, "untrusted"), hookList(c, "trusted")},
		methodStart:  thread, methodResume: thread, methodFork: thread,
	}}
}

func hookList(c adapters.Config, trust string) string {
	hook := listedHook{Key: "k", Event: "preToolUse", Source: hookSource, Command: hookLine(c.HookCommand), Hash: "h", Trust: trust, Enabled: true}
	return `{"data":[{"hooks":[` + string(rpc.Marshal(hook)) + `]}]}`
}

func (f *fakeServer) Send(line []byte) error {
	f.sent = append(f.sent, line)
	if m, _ := rpc.Parse(line); m.IsRequest() {
		result := "{}"
		if next := f.results[m.Method]; len(next) > 0 {
			result, f.results[m.Method] = next[0], next[1:]
		}
		f.pending = append(f.pending, fmt.Sprintf(`{"id":%s,"result":%s}`, m.ID, result))
	}
	return nil
}

func (f *fakeServer) Receive(context.Context) ([]byte, error) {
	if len(f.pending) == 0 {
		return nil, io.EOF
	}
	line := f.pending[0]
	f.pending = f.pending[1:]
	return []byte(line), nil
}

func (f *fakeServer) NewID() string { return fmt.Sprint("c", len(f.sent)) }

func (f *fakeServer) shake(t *testing.T, c adapters.Config) error {
	_, driver := New().Open(c, nil)
	return driver.Handshake()(t.Context(), f)
}

func TestHandshakeRefusesToStart(t *testing.T) {
	settings := t.TempDir()
	writeFile(t, filepath.Join(settings, "config.toml"), "")
	thread := func(id, sandbox, reviewer string) []string {
		return []string{fmt.Sprintf(`{"thread":{"id":%q},"approvalPolicy":"on-request","approvalsReviewer":%q,"sandbox":{"type":%q}}`, id, reviewer, sandbox)}
	}
	c := portable
	c.Resume = "T"
	for want, results := range map[string]map[string][]string{
		"codex login":        {"account/read": {`{"account":null,"requiresOpenaiAuth":true}`}},
		"does not list":      {"hooks/list": {`{"data":[{"hooks":[]}]}`}},
		"does not trust":     {"hooks/list": {hookList(c, "untrusted"), hookList(c, "modified")}},
		"trust_workspace":    {methodConfig: {`{"layers":[{"name":{"dotCodexFolder":` + quote(settings) + `}}]}`}},
		"wrong conversation": {methodResume: thread("new", "workspaceWrite", "user")},
		fullAccess:           {methodResume: thread("T", "dangerFullAccess", "user")},
		"auto_review":        {methodResume: thread("T", "workspaceWrite", "auto_review")},
	} {
		server := healthyServer(c)
		for method, result := range results {
			server.results[method] = result
		}
		err := server.shake(t, c)
		if _, ok := errors.AsType[*api.Error](err); !ok || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q in it", err, want)
		}
	}
}

func TestPromptCarriesNewSettings(t *testing.T) {
	s := begin(t, native)
	s.send(adapters.Frame{Line: []byte(`{"id":"c","method":"config/read","params":{}}`)})
	s.agent(`{"id":"c","result":{"config":{"sandbox_workspace_write":{"network_access":true}}}}`)
	for _, step := range []struct{ sandbox, want string }{
		{workspaceWrite, ``},
		{readOnly, `,"sandboxPolicy":{"type":"readOnly"}`},
		{workspaceWrite, `,"sandboxPolicy":{"type":"workspaceWrite","networkAccess":true}`},
	} {
		spec := permission.Spec{Kind: permission.FamilyCodex, ApprovalPolicy: never, Sandbox: step.sandbox}
		s.must(s.driver.Prompt(adapters.Prompt{ID: "p", Text: "go", Settings: adapters.Settings{Spec: spec, Model: "m", Effort: "low"}}))
		wantJSON(t, s.last().Params, `{"threadId":"T","input":[{"type":"text","text":"go"}],"clientUserMessageId":"p","approvalPolicy":"never","model":"m","effort":"low"`+step.want+`}`)
	}
	if _, err := s.driver.Prompt(adapters.Prompt{Text: strings.Repeat("é", maxPrompt+1)}); !errors.Is(err, api.ErrLimitExceeded) {
		t.Errorf("a message that is too long gave %v", err)
	}
}
