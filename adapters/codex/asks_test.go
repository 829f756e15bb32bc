package codex

import (
	"reflect"
	"slices"
	"testing"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

var allow = adapters.Verdict{Allow: true}

const removal = `"itemId":"c","cwd":"/workspace","command":"/bin/bash -lc 'rm -rf build'"`

func directCall(arguments string) string {
	return `{"type":"function_call","name":"exec_command","call_id":"c","arguments":` + quote(arguments) + `}`
}

func TestBothAsksDescribeTheSameCall(t *testing.T) {
	const (
		patch   = "*** Begin Patch\n*** Update File: ../a\n*** Move to: b\n@@\n-x\n+y\n*** End Patch\n"
		changed = `{"type":"fileChange","id":"c","changes":[{"path":"/a","kind":{"type":"update","move_path":"/workspace/b"},"diff":"@@ -1 +1 @@"}]}`
		command = `{"type":"commandExecution","id":"c","command":"x"}`
	)
	for name, c := range map[string]struct{ raw, tool, input, item, method, params string }{
		"forced delete": {directCall(`{}`), "Bash", `{"command":"rm -rf build"}`, command, methodCommandApproval, removal},
		"escalation": {
			directCall(`{"sandbox_permissions":"require_escalated"}`), "Bash", `{"command":"rm -rf build"}`,
			command, methodCommandApproval, removal + `,"reason":"please"`,
		},
		"patch": {`{}`, "apply_patch", `{"command":` + quote(patch) + `}`, changed, methodPatchApproval, `"itemId":"c"`},
		"patch in a shell line": {
			`{}`, "Bash", `{"command":` + quote("apply_patch <<'EOF'\n"+patch+"EOF") + `}`, changed, methodPatchApproval, `"itemId":"c"`,
		},
		"MCP": {
			`{}`, "mcp__my_srv__do_it", `{"b":1,"a":"<"}`,
			`{"type":"mcpToolCall","id":"c","server":"my-srv","tool":"do-it","arguments":{"a":"<","b":1}}`, methodElicitation,
			`"serverName":"my-srv","_meta":{"codex_approval_kind":"mcp_tool_call","tool_name":"do-it","tool_params":{"a":"\u003c","b":1}}`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := running(t, portable)
			s.raw(c.raw)
			first := one[adapters.Ask](t, s.hook("c", c.tool, c.input))
			s.answer(first, allow)
			none[event.ToolCall](t, s.item("started", c.item))
			if second := one[adapters.Ask](t, s.request(c.method, c.params)); !reflect.DeepEqual(first.Call, second.Call) {
				t.Errorf("first %+v\nthen %+v", first.Call, second.Call)
			}
		})
	}
}

func TestPatchApprovalShowsAFileThatTheHookDidNot(t *testing.T) {
	s := running(t, portable)
	s.answer(one[adapters.Ask](t, s.hook("c", "apply_patch", `{"command":"*** Add File: ~/a\n+x"}`)), allow)
	s.item("started", `{"type":"fileChange","id":"c","changes":[{"path":"/home/a","kind":{"type":"add"},"diff":"x\n"}]}`)
	if got := one[adapters.Ask](t, s.request(methodPatchApproval, `"itemId":"c"`)).Call.Paths; !slices.Equal(got, []string{"/home/a"}) {
		t.Errorf("got %q", got)
	}
}

func TestUnsandboxed(t *testing.T) {
	for name, c := range map[string]struct {
		approval, sandbox, raw, params string
		want                           bool
	}{
		"known to stay":               {raw: directCall(`{"cmd":"x"}`)},
		"a prompt rule":               {raw: directCall(`{}`), params: ",\"reason\":\"`rm` requires approval by policy\""},
		"no sandbox to leave":         {sandbox: fullAccess, raw: `{}`, params: `,"reason":"please"`},
		"escalated with no reason":    {raw: directCall(`{"sandbox_permissions":"require_escalated"}`), want: true},
		"hidden behind a similar key": {raw: directCall(`{"sandbox_permissions":"require_escalated","SANDBOX_PERMISSIONS":null}`), want: true},
		"not known":                   {raw: `{}`, want: true},
		"a retry":                     {raw: directCall(`{}`), params: `,"reason":"retry without sandbox?"`, want: true},
		"untrusted retries outside":   {approval: untrusted, raw: directCall(`{}`), want: true},
		"a wider sandbox":             {raw: directCall(`{}`), params: `,"additionalPermissions":{"network":{"enabled":true}}`, want: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := running(t, adapters.Config{Spec: permission.Spec{Kind: permission.FamilyCodex, ApprovalPolicy: c.approval, Sandbox: c.sandbox}})
			s.raw(c.raw)
			if got := one[adapters.Ask](t, s.request(methodCommandApproval, removal+c.params)).Call; got.Unsandboxed != c.want {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestPlainScriptCannotCoverForAnother(t *testing.T) {
	script := func(id, source string) string {
		return `{"type":"custom_tool_call","name":"exec","call_id":"` + id + `","input":` + quote(source) + `}`
	}
	const plain, request = `await tools.exec_command({cmd:"rm -f a"})`, `"itemId":"exec-1","command":"rm -f a"`
	for name, c := range map[string]struct {
		output string
		want   bool
	}{"still running": {"", true}, "in the background": {"Script running with cell ID 1", true}, "over": {"Script completed", false}} {
		t.Run(name, func(t *testing.T) {
			s := running(t, native)
			s.raw(script("a", `await tools.exec_command(load("args"))`))
			if c.output != "" {
				s.raw(`{"type":"custom_tool_call_output","call_id":"a","output":[{"text":` + quote(c.output) + `}]}`)
			}
			s.usage("T", "U", 1, 1)
			s.raw(script("b", plain))
			if got := one[adapters.Ask](t, s.request(methodCommandApproval, request)).Call; got.Unsandboxed != c.want {
				t.Errorf("got %+v", got)
			}
		})
	}
}

func TestCallThatTheHookRefusedIsClosed(t *testing.T) {
	s := running(t, portable)
	out := s.hook("c", "Bash", `{"command":"ls"}`)
	if got := one[event.ToolCall](t, out); got.Phase != event.PhaseStarted {
		t.Errorf("got %+v", got)
	}
	got := one[event.ToolCall](t, s.answer(one[adapters.Ask](t, out), adapters.Verdict{Message: "not\nnow"}))
	if got.Phase != event.PhaseFailed || got.Output != "Refused: not now" {
		t.Errorf("got %+v", got)
	}
	out = s.agent(`{"method":"hook/completed","params":{"run":{"id":"x:c","eventName":"preToolUse","source":"sessionFlags",` +
		`"status":"blocked","entries":[{"text":"Refused: not now"}]}}}`)
	if len(out) > 0 {
		t.Errorf("the hub's own refusal came back as %+v", out)
	}
}

func TestCommandThatTheSandboxStoppedIsClosed(t *testing.T) {
	s := running(t, portable)
	s.answer(one[adapters.Ask](t, s.hook("c", "Bash", `{"command":"touch /a"}`)), allow)
	s.raw(`{"type":"function_call_output","call_id":"c","output":"Chunk ID: 1\nWall time: 0 seconds\nProcess exited with code 1\nOutput:\nread-only"}`)
	if got := one[event.ToolCall](t, s.usage("T", "U", 1, 1)); got.Phase != event.PhaseFailed || got.Output != "read-only" || *got.ExitCode != 1 {
		t.Errorf("got %+v", got)
	}
}

func TestHookAsks(t *testing.T) {
	veto := native
	veto.Veto, veto.MCPServers = true, []api.MCPServer{{Name: "my-srv"}}
	s := running(t, veto)
	ask := one[adapters.Ask](t, s.hook("c", "mcp__my_srv__get", `{}`))
	if !ask.VetoOnly || ask.Background || ask.Call.Tool != "mcp__my-srv__get" {
		t.Errorf("got %+v", ask)
	}
	if got := one[adapters.Withdraw](t, s.feed(adapters.Entry{From: adapters.HookGone, To: ask.Entry})); got.Entry != ask.Entry {
		t.Errorf("got %+v", got)
	}
	line := `{"agent_id":"S","tool_use_id":"d","tool_name":"Bash","tool_input":{"command":"ls"}}`
	if ask := one[adapters.Ask](t, s.feed(adapters.Entry{From: adapters.FromHook, Line: []byte(line)})); !ask.Background || ask.SubagentID != "S" {
		t.Errorf("got %+v", ask)
	}
}

func TestRefusalSteersFirst(t *testing.T) {
	s := running(t, native)
	s.sent = nil
	s.answer(one[adapters.Ask](t, s.request(methodCommandApproval, removal)), adapters.Verdict{Message: "use make clean"})
	wantJSON(t, s.sent[0].Params, `{"threadId":"T","expectedTurnId":"U","input":[{"type":"text","text":"use make clean"}]}`)
	wantJSON(t, s.sent[1].Result, `{"decision":"decline"}`)
	none[adapters.Refused](t, s.item("completed", `{"type":"commandExecution","id":"c","status":"declined"}`))
}

func TestGrantIsWhatTheCardShowed(t *testing.T) {
	for name, c := range map[string]struct {
		asked, granted string
		category       permission.Category
		paths          []string
	}{
		"mixed": {
			`{"network":{"enabled":true},"fileSystem":{"read":["/r"],"write":["/w"],"entries":[{"access":"write","path":{"path":"/w"}},` +
				`{"access":"write","path":{"type":"special","value":{"kind":"root"}}}]}}`,
			`{"fileSystem":{"write":["/w"]}}`, permission.Edit, []string{"/w"},
		},
		"read":    {`{"fileSystem":{"read":["../r"]}}`, `{"fileSystem":{"read":["/r"]}}`, permission.Read, []string{"/r"}},
		"network": {`{"network":{"enabled":true}}`, `{"network":{"enabled":true}}`, permission.Fetch, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := running(t, native)
			ask := one[adapters.Ask](t, s.request(methodPermissions, `"itemId":"c","cwd":"/workspace","permissions":`+c.asked))
			if ask.Call.Category != c.category || !slices.Equal(ask.Call.Paths, c.paths) {
				t.Errorf("got %+v", ask.Call)
			}
			s.answer(ask, allow)
			wantJSON(t, s.last().Result, `{"scope":"turn","permissions":`+c.granted+`}`)
		})
	}
}

func TestNetworkApprovalNamesTheHost(t *testing.T) {
	s := running(t, native)
	got := one[adapters.Ask](t, s.request(methodCommandApproval, `"itemId":"network#1","networkApprovalContext":{"host":"Example.com"}`)).Call
	if got.Category != permission.Fetch || got.Host != "example.com" || got.Unsandboxed {
		t.Errorf("got %+v", got)
	}
}

func TestQuestions(t *testing.T) {
	blue := adapters.Verdict{Allow: true, Answers: map[string]permission.Values{"q1": {"blue"}}}
	s := running(t, native)
	s.answer(one[adapters.Ask](t, s.request(methodUserInput, `"questions":[{"id":"colour","question":"Which?"}]`)), blue)
	wantJSON(t, s.last().Result, `{"answers":{"colour":{"answers":["blue"]}}}`)

	s.answer(one[adapters.Ask](t, s.request(methodElicitation, `"requestedSchema":{"properties":{"colour":{"type":"string"}}}`)), blue)
	wantJSON(t, s.last().Result, `{"action":"accept","content":{"colour":"blue"}}`)

	const loose = `{"type":"agentMessage","id":"m","questions":[{"title":"Which?","options":["blue"]}]}`
	first, second := one[adapters.Ask](t, s.item("completed", loose)), one[adapters.Ask](t, s.item("completed", loose))
	s.turnCompleted("T", "U", "completed")
	one[adapters.TurnBegan](t, s.answer(first, blue))
	if got := *read[turnParams](s.last().Params).Input[0].Text; got != "> Which?\nblue" {
		t.Errorf("said %q", got)
	}
	if got := one[adapters.Withdraw](t, s.prompt("q")); got.Entry != second.Entry {
		t.Errorf("got %+v", got)
	}
}
