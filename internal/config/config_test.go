package config

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/permission"
)

const testPath = "/etc/mux/config.toml"

func mustRead(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// optionsOf leaves out the functions, which cannot be compared.
func optionsOf(t *testing.T, text string) supermux.Options {
	t.Helper()
	t.Setenv("HOME", "/home/ada")
	c, err := Parse(testPath, []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	o, err := c.Options()
	if err != nil {
		t.Fatal(err)
	}
	o.Reload, o.BeforeTool, o.BeforeApproval, o.Judge = nil, nil, nil, nil
	return o
}

func TestEveryKey(t *testing.T) {
	want := supermux.Options{
		Name: "desk", ConfigFile: testPath,
		Config: supermux.Config{
			DefaultAgent: "mine", Secrets: []string{"env:DEPLOY_KEY", "env:JUDGE_KEY"},
			Agents: map[string]supermux.Agent{
				"mine": {Family: "acp", Command: []string{"/home/ada/bin/my-agent", "--acp"}, Env: map[string]string{"MY_FLAG": "1", "MY_HOME": "/home/ada/.mine"}, TTY: true},
				"work": {Extends: "codex", Env: map[string]string{}, TrustWorkspace: true, Sandbox: "read-only", Model: "gpt-5.5", Effort: "high"},
			},
			Rules: permission.Rules{Allow: []string{"npm test", "git status", "edit:docs/**"}, Ask: []string{"git push"}, Deny: []string{"terraform apply"}},
			Projects: []api.Project{{
				Dir: "/home/ada/src/app", Rules: permission.Rules{Allow: []string{"make"}}, LocalOnly: true,
				Level: permission.Auto, Trust: true, Skills: []string{"/etc/mux/team-skills"},
				MCPServers: []api.MCPServer{{Name: "tracker", URL: "https://tracker.example.com/mcp", Headers: map[string]string{"Authorization": "Bearer ${TRACKER_TOKEN}"}}},
			}},
			DefaultLevel: permission.AcceptEdits, Skills: []string{"/home/ada/skills"},
			MCPServers: []api.MCPServer{{Name: "docs", Command: []string{"npx", "-y", "docs-server"}, Env: map[string]string{"DOCS_KEY": "env:DOCS_KEY", "DOCS_HOME": "/home/ada/docs"}}},
			Protected:  permission.Protected{Commands: []string{"kubectl delete"}, Paths: []string{"/home/ada/secrets"}, Instructions: []string{"STYLE.md"}},
			Approvals:  api.Approvals{Wait: 10 * time.Minute, KeepAsking: true, UnattendedGrantAge: 7 * day, LocalOnly: true, NoToolSentences: true},
			Limits: api.Limits{
				MaxPending: 64, MaxSessions: 2000, MaxQueue: 8, MaxPrompt: 1 << 20, MaxLine: 32 << 20, MaxJournal: 1e9,
				ParkedDeadline: 90 * time.Minute, Handshake: 45 * time.Second, Hook: 5 * time.Second,
			},
			RemoteDirs: []string{"/home/ada/src"},
		},
		Bus:       supermux.BusOptions{Listen: "127.0.0.1:4222", Token: "not-a-real-token"},
		Retention: supermux.Retention{Events: 14 * day, EventBytes: 1 << 30, Audit: 365 * day, AuditBytes: 64 << 20},
	}
	if got := optionsOf(t, mustRead(t, "testdata/full.toml")); !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
}

func TestApprovals(t *testing.T) {
	for text, want := range map[string]api.Approvals{
		"":                          {Wait: 10 * time.Minute},
		"[approvals]":               {Wait: 10 * time.Minute},
		"approvals.wait = 'Turn'":   {},
		"approvals = {wait='1.5h'}": {Wait: 90 * time.Minute},
		"approvals.unattended_grant_age = 'never'": {Wait: 10 * time.Minute, UnattendedGrantAge: -1},
	} {
		if got := optionsOf(t, text).Approvals; got != want {
			t.Errorf("%q: got %+v, want %+v", text, got, want)
		}
	}
}

func TestAnAgentOfTheUsersKeepsItsNameBesideABuiltInOne(t *testing.T) {
	for text, want := range map[string]string{
		"[agents.Kimi]\nextends = 'claude'": "Kimi", "[agents.Qwen]\nfamily = 'acp'\ncommand = ['q']": "Qwen",
		"[agents.Kimi]\nmodel = 'k'": "kimi", "[agents.Claude]\nfamily = 'claude'": "claude",
	} {
		agents := optionsOf(t, text).Agents
		if _, named := agents[want]; !named || len(agents) != 1 {
			t.Errorf("%q: got %+v, want %s", text, agents, want)
		}
	}
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	full := mustRead(t, "testdata/full.toml")
	crlf := strings.ReplaceAll(full, "\n", "\r\n")
	with := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(full) }
	for name, text := range map[string]string{
		"BOM and CRLF":    "\ufeff" + crlf,
		"CR":              strings.ReplaceAll(full, "\n", "\r"),
		"UTF-16 LE":       inUTF16("\ufeff"+crlf, binary.LittleEndian),
		"UTF-16 BE":       inUTF16("\ufeff"+crlf, binary.BigEndian),
		"UTF-16, no BOM":  inUTF16(crlf, binary.LittleEndian),
		"BE, no BOM":      inUTF16(crlf, binary.BigEndian),
		"BOM and Latin-1": "\ufeff" + with("é", "\xe9"),
		"Latin-1 comment": with("é", "\xe9"),
		"upper-case keys": regexp.MustCompile(`(?m)^\[?[a-z_]+`).ReplaceAllStringFunc(full, strings.ToUpper),
		"other keys":      with("default_agent", "defaultAgent", "stop_asking", "stop-asking"),
		"other case":      with(`"mine"`, `"Mine"`, `"acp"`, `"ACP"`, `"codex"`, `"Codex"`, "env:DEPLOY", "ENV:DEPLOY"),
		"durations":       with(`"10m"`, `"10 min"`, `"7d"`, `"1 Week"`, `"1h30m"`, `"1 hour 30 minutes"`, `"45s"`, `"45 secs"`),
		"other values":    with("= false", `= "off"`, "= 64", `= "64"`, "2000", "2_000", `"1MiB"`, "1048576", `"1GB"`, `"1 gb"`, `MY_FLAG = "1"`, "MY_FLAG = 1"),
		"one for a list":  with(`["git push"]`, `"git push"`, `["policy"]`, `"policy"`),
		"paths":           with(`"~/src"`, `"$HOME/src/"`, `"~/secrets"`, `"../../home/ada/secrets"`),
	} {
		t.Run(name, func(t *testing.T) {
			if got, want := optionsOf(t, text), optionsOf(t, full); !reflect.DeepEqual(got, want) {
				t.Errorf("got  %+v\nwant %+v", got, want)
			}
		})
	}
}

func TestMistakes(t *testing.T) {
	for _, c := range []struct {
		text string
		line int
		want string
	}{
		{"\ndefault_agnet = 'x'", 2, `did you mean "default_agent"?`},
		{"[aprovals]\nwait = '1m'", 1, `did you mean "approvals"?`},
		{"[limits]\r\n\r\nmax_pendng = 1", 3, `"limits.max_pendng"; did you mean "max_pending"?`},
		{"[rules]\ndefault_agent = 'demo'", 2, "top of the file"},
		{"wait = '1m'", 1, "under [approvals]"},
		{"[approvals]\nwait = '1m'\nWait = '2m'", 3, "already set on line 2"},
		{"[rules]\n[limits]\n[rules]", 3, "keep one"},
		{"[[rules]]\nallow = []", 1, "single brackets"},
		{"rules = 1", 1, "is a table"},
		{"[agents]\nfamily = 'acp'", 2, `[agents."NAME"]`},
		{"default_agent = 'cluade'", 1, `did you mean "claude"?`},
		{"default_agent = 7", 1, "in quotes"},
		{"default_agent = demo", 1, "in quotes"},
		{"default_agent: demo", 1, "colon"},
		{"default_agent = “demo”", 1, "curly quotes"},
		{"default_agent\u00a0= 'demo'", 1, "no-break"},
		{"\n\ndefault_agent = 'd\xe9mo'", 3, "UTF-8"},
		{"\ufeff\n\ndefault_agent = 'd\xe9mo'", 3, "UTF-8"},
		{"[approvals]\nlocal_only = True", 2, "lower case"},
		{"[approvals]\nlocal_only = 'maybe'", 2, "neither true nor false"},
		{"[approvals]\nwait = 10", 2, "its unit"},
		{"[approvals]\nwait = 10m", 2, "in quotes"},
		{"[approvals]\nwait = '1,5h'", 2, "not a duration"},
		{"[approvals]\nwait = '-5m'", 2, "not a duration"},
		{"[approvals]\nwait = '0s'", 2, "out of range"},
		{"[approvals]\nwait = 'never'", 2, `or "turn"`},
		{"[limits]\nmax_pending = 0", 2, "whole number"},
		{"[limits]\nmax_pending = 1.5", 2, "whole number"},
		{"[limits]\nmax_line = '1,5 GB'", 2, "not a size"},
		{"[retention]\nevent_bytes = 100", 2, "at least 2MiB"},
		{"[server]\ndirs = [\"C:\\Users\\ada\"]", 2, "backslash"},
		{"[server]\ndirs = ['~\\src']", 2, "backslash"},
		{"[server]\ndirs = [\"src\\temp\"]", 2, "backslash"},
		{"[server]\ndirs = ['$SRC/app']", 2, "not expanded"},
		{"[projects.app]\nallow = ['make']", 1, "whole path"},
		{"secrets = [\n'env:A',\n'hunter2']", 3, "item 2 is neither"},
		{"[rules]\nallow = 'ls, pwd'", 2, "is a list"},
		{"[rules]\nallow = [\n  'ls',\n  'edit:',\n]", 4, "rules.allow: "},
		{"[projects.'/src/a.b']\ndeny = ['ls',\n'protected:nonsense']", 3, "nonsense"},
		{"[agents.x]\nfamily = 'apc'", 2, "acp, claude"},
		{"[agents.x]\nfamily = 'acp'", 1, "needs a command"},
		{"[agents.x]\nfamily = 'acp'\ncommand = 'x --acp'", 3, "is a list"},
		{"[agents.a]\nextends = 'b'\n[agents.b]\ntty = true", 3, "needs extends"},
		{"[agents.a]\nextends = 'b'\n[agents.b]\nextends = 'a'", 1, "extends itself"},
		{"[agents.cluade]\nmodel = 'x'", 1, "[agents.claude]"},
		{"[agents.codex]\nsandbox = 'workspace'", 2, `did you mean "workspace-write"?`},
		{"[hooks]\nbefore_tool = []", 2, "no program"},
		{"[judge]\nmodel = 'x'", 1, "add api"},
		{"[judge]\napi = 'openai'", 1, "no model"},
		{"[judge]\nmodel = 'x'\ncommand = ['j']", 3, "not both"},
		{"[bus]\nlisten = '127.0.0.1:4222'", 2, "needs bus.token"},
		{"[bus]\nlisten = '4222'", 2, "HOST:PORT"},
		{"[hub]\nname = 'my hub'", 2, "letters, digits"},
	} {
		_, err := Parse(testPath, []byte(c.text))
		where := fmt.Sprintf("%s:%d: ", testPath, c.line)
		if !errors.Is(err, api.ErrInvalidInput) || !strings.Contains(err.Error(), where) || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want line %d and %q", c.text, err, c.line, c.want)
		}
	}
}

func TestAFileThatWouldGoUnread(t *testing.T) {
	for want, create := range map[string]func(path string) error{
		"rename it":        func(path string) error { return os.WriteFile(path+".txt", nil, 0o600) },
		"which is missing": func(path string) error { return os.Symlink("gone", path) },
		"is a directory":   func(path string) error { return os.Mkdir(path, 0o700) },
	} {
		path := filepath.Join(t.TempDir(), "config.toml")
		if err := create(path); err != nil {
			t.Fatal(err)
		}
		if _, err := Load(path); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestReloadFollowsTheContent(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config.toml")
	c, err := Load(path)
	if err != nil {
		t.Fatal(err)
	}
	reload := c.reloader()
	for _, step := range []struct{ text, want string }{
		{"", "same"}, {"default_agent='demo'", "demo"}, {"default_agent='demo'", "same"}, {"default_agent='grok'", "grok"}, {"x", "error"}, {"x", "error"},
	} {
		if err := os.WriteFile(path, []byte(step.text), 0o600); err != nil {
			t.Fatal(err)
		}
		got := "same"
		if fresh, err := reload(); err != nil {
			got = "error"
		} else if fresh != nil {
			got = fresh.DefaultAgent
		}
		if got != step.want {
			t.Fatalf("after %q: got %s, want %s", step.text, got, step.want)
		}
	}
}

func TestTheJudgesKeyIsLookedUpWhenItIsNeeded(t *testing.T) {
	model := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"choices":[{"finish_reason":"stop","message":{"content":"{\"decision\":\"allow\",\"reason\":\"%s\"}"}}]}`, r.Header.Get("Authorization"))
	}))
	defer model.Close()
	t.Setenv("JUDGE_KEY", "")
	c, err := Parse(testPath, fmt.Appendf(nil, "[judge]\napi = 'OpenAI'\nurl = %q\nmodel = 'm'\nkey = 'env:JUDGE_KEY'", model.URL))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := c.SDK.Judge(t.Context(), permission.Review{}); err == nil || !strings.Contains(err.Error(), "JUDGE_KEY is not set") {
		t.Errorf("with no key: %v", err)
	}
	t.Setenv("JUDGE_KEY", "dummy")
	if ruling, err := c.SDK.Judge(t.Context(), permission.Review{}); ruling != (permission.Ruling{Decision: permission.Allow, Reason: "Bearer dummy"}) {
		t.Errorf("with a key: %+v, %v", ruling, err)
	}
}

func TestTheJudgesErrorLeavesOutItsURL(t *testing.T) {
	model := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer model.Close()
	c, err := Parse(testPath, fmt.Appendf(nil, "[judge]\napi = 'openai'\nurl = %q\nmodel = 'm'", model.URL+"?key=dummy"))
	if err != nil {
		t.Fatal(err)
	}
	if _, err := c.SDK.Judge(t.Context(), permission.Review{}); err == nil || strings.Contains(err.Error(), "dummy") {
		t.Errorf("the error is %v", err)
	}
}

func TestTheManualNamesEveryKeyAndItsExamplesLoad(t *testing.T) {
	manual := mustRead(t, "../../docs/config.md")
	var check func(table reflect.Type)
	check = func(table reflect.Type) {
		for table.Kind() == reflect.Map || table.Kind() == reflect.Pointer {
			table = table.Elem()
		}
		if table.Kind() != reflect.Struct {
			return
		}
		for field := range table.Fields() {
			if key := field.Tag.Get("toml"); !regexp.MustCompile("[`\\[.]" + key + "[`\\].]").MatchString(manual) {
				t.Errorf("docs/config.md does not mention %s", key)
			}
			check(field.Type)
		}
	}
	check(reflect.TypeFor[File]())
	for _, example := range regexp.MustCompile("(?s)```toml\n(.*?)```").FindAllStringSubmatch(manual, -1) {
		if _, err := Parse(testPath, []byte(example[1])); err != nil {
			t.Errorf("%v in\n%s", err, example[1])
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add([]byte(mustRead(f, "testdata/full.toml")))
	f.Add([]byte("rules = {allow = ['a', [1], {x = 2}]}\n[[agents.a.b]]"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := Parse(testPath, data); err != nil && (!errors.Is(err, api.ErrInvalidInput) || !strings.Contains(err.Error(), testPath)) {
			t.Errorf("%v does not name the file", err)
		}
	})
}

func TestAMissingSecretFileFailsOnlyWhatNeedsIt(t *testing.T) {
	c, err := Parse(testPath, []byte("secrets = ['file:vault/token']\n[bus]\nlisten = '127.0.0.1:4222'\ntoken = 'file:token'"))
	if err != nil {
		t.Fatal(err)
	}
	if got := c.SDK.Secrets[0]; got != "file:/etc/mux/vault/token" {
		t.Errorf("the first secret is %q", got)
	}
	_, err = c.Options()
	if !errors.Is(err, api.ErrInvalidInput) || !strings.Contains(err.Error(), testPath+":4: bus.token: open /etc/mux/token") {
		t.Errorf("a hub with no token file got %v", err)
	}
}
