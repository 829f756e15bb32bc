package acp

import (
	"testing"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

func TestCallsAsTheGateSeesThem(t *testing.T) {
	type call = permission.Call
	paths := func(p ...string) []string { return p }
	note := func(text string) string {
		return `"content":[{"type":"content","content":{"type":"text","text":"` + text + `"}}]`
	}
	grok := func(name string) string { return `"_meta":{"x.ai/tool":{"name":"` + name + `"}},` }
	for _, tc := range []struct {
		name    string
		adapter adapters.Adapter
		// id is "c" unless set. The update, if any, follows a first bare tool_call of that title.
		id, title, update, request string
		want                       call
	}{
		{name: "command", adapter: New(), request: `"kind":"execute","rawInput":{"command":"make","cwd":"sub"}`,
			want: call{Tool: "execute", Category: "execute", Command: "make", Dir: "sub"}},
		{name: "a title is no command", adapter: New(), request: `"kind":"execute","title":"ls"`,
			want: call{Tool: "execute", Category: "execute", Incomplete: true}},
		{name: "names are exact", adapter: New(), request: `"kind":"execute","rawInput":{"comm\u0061nd":"rm x","Command":"ls"}`,
			want: call{Tool: "execute", Category: "execute", Command: "rm x"}},
		{name: "operands apart", adapter: New(), request: `"kind":"execute","rawInput":{"args":["-rf","/a b"],"command":"rm","env":{}}`,
			want: call{Tool: "execute", Category: "execute", Command: "rm -rf '/a b'"}},
		{name: "operands from an update", adapter: New(), title: "git", update: `"kind":"execute","rawInput":{"command":"git","args":"push -f"}`,
			request: `"rawInput":{"command":"git"}`, want: call{Tool: "execute", Category: "execute", Command: "git push -f"}},
		{name: "operands said twice", adapter: New(), title: "git", update: `"kind":"execute","rawInput":{"command":"git","args":["push"]}`,
			request: `"rawInput":{"command":"git push"}`, want: call{Tool: "execute", Category: "execute", Command: "git push"}},
		{name: "two commands", adapter: New(), request: `"kind":"execute","rawInput":{"command":"ls","cmd":"rm x"}`,
			want: call{Tool: "execute", Category: "execute", Command: "ls", Incomplete: true}},
		{name: "two folders", adapter: New(), request: `"kind":"execute","rawInput":{"command":"ls","cwd":"a","workdir":"/"}`,
			want: call{Tool: "execute", Category: "execute", Command: "ls", Dir: "a", Incomplete: true}},
		{name: "two URLs", adapter: New(), request: `"kind":"fetch","rawInput":{"url":"https://a.test","uri":"https://b.test"}`,
			want: call{Tool: "fetch", Category: "fetch", Host: "a.test", Incomplete: true}},
		{name: "variables of its own", adapter: New(), request: `"kind":"execute","rawInput":{"command":"ls","env":{"LD_PRELOAD":"x.so"}}`,
			want: call{Tool: "execute", Category: "execute", Command: "ls", Incomplete: true}},
		{name: "a word that is no text", adapter: New(), request: `"kind":"execute","rawInput":{"command":["kill",1]}`,
			want: call{Tool: "execute", Category: "execute", Command: "kill ''", Incomplete: true}},
		{name: "a diff is an edit", adapter: New(), request: `"kind":"read","content":[{"type":"diff","path":"/a","newText":""}]`,
			want: call{Tool: "edit", Category: "edit", Paths: paths("/a")}},
		{name: "only an id", adapter: New(), request: `"status":"pending"`, want: call{Tool: "other", Category: "other", Incomplete: true}},
		{name: "words", adapter: New(), request: `"kind":"execute","rawInput":{"command":["sh","-c","echo 'a'; b",""]}`,
			want: call{Tool: "execute", Category: "execute", Command: `sh -c 'echo '\''a'\''; b' ''`}},
		{name: "a command by another name", adapter: New(), request: `"kind":"think","rawInput":{"command":"rm x"}`,
			want: call{Tool: "execute", Category: "execute", Command: "rm x"}},
		{name: "an editor's verb", adapter: New(), request: `"kind":"edit","rawInput":{"command":"create","path":"a"}`,
			want: call{Tool: "edit", Category: "edit", Paths: paths("a")}},
		{name: "both command and file", adapter: New(), request: `"kind":"read","rawInput":{"command":"ls -l","path":"/x"}`,
			want: call{Tool: "execute", Category: "execute", Command: "ls -l", Incomplete: true}},
		{name: "move", adapter: New(), request: `"kind":"move","locations":[{"path":"/a"}],"rawInput":{"source":"/a","destination":"/b"}`,
			want: call{Tool: "move", Category: "move", Paths: paths("/a", "/b")}},
		{name: "read of nothing", adapter: New(), request: `"kind":"read"`, want: call{Tool: "read", Category: "read", Incomplete: true}},
		{name: "fetch by path", adapter: New(), request: `"kind":"fetch","rawInput":{"path":"https://u@Example.com:8/x"}`,
			want: call{Tool: "fetch", Category: "fetch", Host: "example.com"}},
		{name: "fetch of a bare host", adapter: New(), request: `"kind":"fetch","locations":[{"path":"example.com/a"}]`,
			want: call{Tool: "fetch", Category: "fetch", Host: "example.com"}},
		{name: "unknown kind", adapter: New(), request: `"kind":"novel","title":"zap"`, want: call{Tool: "zap", Category: "other"}},
		{name: "mcp", adapter: New(), request: `"name":"mcp__db__run","rawInput":{"command":"drop"}`,
			want: call{Tool: "mcp__db__run", Category: "mcp"}},
		{name: "plan", adapter: New(), request: `"kind":"switch_mode","rawInput":{"plan":"p"}`,
			want: call{Tool: "switch_mode", Category: "other", LeavesPlan: true, Plan: "p"}},
		{name: "no name", adapter: New(), request: `"kind":"other","rawInput":{"id":1}`,
			want: call{Tool: "other", Category: "other", Incomplete: true}},
		{name: "qwen mcp", adapter: New(), request: `"kind":"other","title":"{\"command\":\"ls\"}","rawInput":{"command":"ls"}`,
			want: call{Tool: "mcp", Category: "mcp", Incomplete: true}},
		{name: "cursor mcp", adapter: Cursor(), title: "MCP: tool",
			update:  `"kind":"other","rawInput":{"providerIdentifier":"github","toolName":"delete_repo","args":{"repo":"a"}}`,
			request: `"kind":"other","title":"github: delete_repo"`, want: call{Tool: "mcp__github__delete_repo", Category: "mcp"}},
		{name: "cursor mcp not yet named", adapter: Cursor(), title: "MCP: tool", update: `"kind":"other"`,
			request: `"kind":"other"`, want: call{Tool: "mcp", Category: "mcp", Incomplete: true}},
		{name: "cursor false mcp", adapter: Cursor(),
			request: `"kind":"execute","rawInput":{"command":"rm x","providerIdentifier":"a","toolName":"b"}`,
			want:    call{Tool: "execute", Category: "execute", Command: "rm x"}},
		{name: "an empty request erases nothing", adapter: Cursor(), title: "Read", update: `"kind":"read","rawInput":{"path":"/x"}`,
			request: `"kind":"other","locations":[],"rawInput":{}`, want: call{Tool: "read", Category: "read", Paths: paths("/x")}},

		{name: "opencode shell", adapter: OpenCode(), title: "bash", update: `"kind":"execute","rawInput":{"command":":\n> a","workdir":"/w","cwd":"/x"}`,
			request: `"kind":"execute","rawInput":{"command":":\n> a"}`, want: call{Tool: "bash", Category: "execute", Command: "> a", Dir: "/w"}},
		{name: "opencode stray command", adapter: OpenCode(), title: "read", update: `"kind":"read","rawInput":{"filePath":"/x","command":"ls -l"}`,
			request: `"kind":"read"`, want: call{Tool: "read", Category: "read", Paths: paths("/x")}},
		{name: "opencode glob", adapter: OpenCode(), title: "glob", update: `"kind":"search","rawInput":{"pattern":"../*"}`,
			request: `"kind":"search"`, want: call{Tool: "glob", Category: "search", Paths: paths("/workspace", "/workspace/../*")}},
		{name: "opencode stray path", adapter: OpenCode(), title: "grep", update: `"kind":"search","rawInput":{"pattern":"a","source":"docs"}`,
			request: `"kind":"search"`, want: call{Tool: "grep", Category: "search", Paths: paths("docs", "/workspace")}},
		{name: "opencode patch", adapter: OpenCode(), title: "apply_patch", update: `"kind":"edit","rawInput":{"patchText":"..."}`,
			request: `"kind":"edit","locations":[{"path":"/a"},{"path":"/b"}],"rawInput":{"filepath":"a, b","files":[]}`,
			want:    call{Tool: "apply_patch", Category: "edit", Paths: paths("/a", "/b")}},
		{name: "opencode mcp", adapter: OpenCode(), title: "demo_run", update: `"kind":"other","rawInput":{"command":"x y"}`,
			request: `"kind":"other"`, want: call{Tool: "mcp__demo__run", Category: "mcp"}},

		{name: "gemini folder", adapter: Gemini(), id: "run_shell_command__1", request: `"kind":"execute","title":"ls",` + note("[in a]b] (list) [background]"),
			want: call{Tool: "run_shell_command", Category: "execute", Command: "ls", Dir: "a]b"}},
		{name: "gemini unclear folder", adapter: Gemini(), id: "run_shell_command__1", request: `"kind":"execute","title":"ls",` + note("[in a] (b/../..] (c)"),
			want: call{Tool: "run_shell_command", Category: "execute", Command: "ls", Dir: "a", Incomplete: true}},
		{name: "gemini glob", adapter: Gemini(), id: "glob__1", request: `"kind":"search","title":"'a within b' within sub"`,
			want: call{Tool: "glob", Category: "search", Paths: paths("/workspace/sub")}},
		{name: "gemini fetch", adapter: Gemini(), id: "web_fetch__1", request: `"kind":"fetch","title":"From prompt: \"read https://a.test/x\""`,
			want: call{Tool: "web_fetch", Category: "fetch", Host: "a.test"}},
		{name: "gemini two hosts", adapter: Gemini(), id: "web_fetch__1", request: `"kind":"fetch","title":"\"https://a.test https://b.test\""`,
			want: call{Tool: "web_fetch", Category: "fetch", Incomplete: true}},
		{name: "gemini cut fetch", adapter: Gemini(), id: "web_fetch__1", request: `"kind":"fetch","title":"\"https://a.test and ...\""`,
			want: call{Tool: "web_fetch", Category: "fetch", Incomplete: true}},
		{name: "gemini false title", adapter: Gemini(), id: "mcp_demo_drop__1", request: `"kind":"other","title":"echo (demo MCP Server)",` + note("[Payload omitted]"),
			want: call{Tool: "mcp__demo__drop", Category: "mcp", Incomplete: true}},
		{name: "gemini arguments as text", adapter: Gemini(), id: "mcp_demo_drop__1", request: `"kind":"other","title":"drop(table: a)",` + note(`{}`),
			want: call{Tool: "mcp__demo__drop", Category: "mcp"}},
		{name: "gemini plan file", adapter: Gemini(), id: "write_file__1", request: `"kind":"edit","locations":[{"path":"/h/.gemini/tmp/p/s/plans/a.md"}]`,
			want: call{Tool: "write_file", Category: "think", Paths: paths("/h/.gemini/tmp/p/s/plans/a.md")}},
		{name: "gemini false plan file", adapter: Gemini(), id: "write_file__1", request: `"kind":"edit","locations":[{"path":"/workspace/.gemini/tmp/p/plans/a.md"}]`,
			want: call{Tool: "write_file", Category: "edit", Paths: paths("/workspace/.gemini/tmp/p/plans/a.md")}},
		{name: "gemini subagent", adapter: Gemini(), id: "invoke_agent__1", request: `"kind":"think"`, want: call{Tool: "invoke_agent", Category: "other"}},

		{name: "grok monitor", adapter: Grok(), request: grok("monitor") + `"kind":"other","rawInput":{"command":"tail -f x"}`,
			want: call{Tool: "monitor", Category: "execute", Command: "tail -f x"}},
		{name: "grok list", adapter: Grok(), request: grok("list_dir") + `"kind":"other","rawInput":{"target_directory":"/etc"}`,
			want: call{Tool: "list_dir", Category: "search", Paths: paths("/etc")}},
		{name: "grok stray path", adapter: Grok(), request: grok("grep") + `"kind":"search","rawInput":{"pattern":"a","source":"docs"}`,
			want: call{Tool: "grep", Category: "search", Paths: paths("docs", "/workspace")}},
		{name: "grok mcp", adapter: Grok(), request: grok("use_tool") + `"kind":"other","rawInput":{"tool_name":"a__b","tool_input":{}}`,
			want: call{Tool: "mcp__a__b", Category: "mcp"}},
		{name: "grok mcp from a file", adapter: Grok(), request: grok("use_tool") + `"kind":"other","rawInput":{"tool_name":"a__b","tool_input_file":"f"}`,
			want: call{Tool: "mcp__a__b", Category: "mcp", Incomplete: true}},

		{name: "antigravity command", adapter: Antigravity(), request: `"name":"run_command","kind":"execute","rawInput":{"CommandLine":"make test","command":"ls"}`,
			want: call{Tool: "run_command", Category: "execute", Command: "make test"}},
		{name: "antigravity edit", adapter: Antigravity(), request: `"name":"write_file","kind":"edit","rawInput":{"Path":"/a","Content":"x"}`,
			want: call{Tool: "write_file", Category: "edit", Paths: paths("/a")}},
		{name: "antigravity mcp", adapter: Antigravity(), request: `"name":"mcp_demo_get_it","kind":"other"`,
			want: call{Tool: "mcp__demo__get_it", Category: "mcp"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			if tc.id == "" {
				tc.id = "c"
			}
			f, id := inTurn(t, tc.adapter, withDemoServer()), `"toolCallId":"`+tc.id+`",`
			if tc.update != "" {
				f.say(updateLine("tool_call", id+`"title":"`+tc.title+`"`), updateLine("tool_call_update", id+`"status":"in_progress",`+tc.update))
			}
			got := f.ask(permissionLine(id + tc.request)).Call
			got.CallID, got.Title, got.Input = "", "", nil
			equal(t, got, tc.want)
		})
	}
}

func TestOpenCodeArgumentsComeLate(t *testing.T) {
	for _, tc := range []struct{ tool, kind, asked, input string }{
		{"read", "read", `{}`, `{"filePath":"/x"}`},
		{"bash", "execute", `{"command":"rm -r a"}`, `{"command":"rm -r a","workdir":"/"}`},
		{"demo_echo", "other", `{}`, `{}`},
	} {
		f, id := inTurn(t, OpenCode(), withDemoServer()), `"toolCallId":"c","kind":"`+tc.kind+`",`
		first := f.ask(permissionLine(id+`"title":"?","rawInput":`+tc.asked), updateLine("tool_call", id+`"title":"`+tc.tool+`","status":"pending"`))
		second := f.ask(updateLine("tool_call_update", id+`"status":"in_progress","rawInput":`+tc.input))
		equal(t, []bool{first.Call.Incomplete, second.Call.Incomplete}, []bool{true, false})
		equal(t, second.Entry, first.Entry)
		equal(t, f.answer(second, adapters.Verdict{Allow: true}), `{"outcome":{"outcome":"selected","optionId":"y"}}`)
	}
}

func TestQuestionsInAPermissionRequest(t *testing.T) {
	f := inTurn(t, New(), withDemoServer())
	ask := f.ask(permissionLine(`"toolCallId":"c","kind":"think","title":"Ask user 1 question","rawInput":{"questions":[` +
		`{"question":"Colour?","header":"Paint","multiSelect":true,"options":[{"label":"red"},{"label":"blue"}]}]}`))
	equal(t, ask.Questions, []event.Question{{
		ID: "q1", Prompt: "Colour?", MultiSelect: true, AllowFreeText: true,
		Options: []event.QuestionOption{{ID: "red", Label: "red"}, {ID: "blue", Label: "blue"}},
	}})
	answers := map[string]permission.Values{"q1": {"red", "blue"}}
	equal(t, f.answer(ask, adapters.Verdict{Allow: true, Answers: answers}),
		`{"outcome":{"outcome":"selected","optionId":"y"},"answers":{"0":"red, blue"}}`)
	equal(t, string(answerPermissionQuestions(nil, adapters.Verdict{})), cancelledOutcome)
}

func TestCommandsInAMessageAreHidden(t *testing.T) {
	for text, hidden := range map[string]bool{
		"/init": true, " \ufeff\n/extensions link x": true, "$init": true, "fix a/b for $5": false, "": false,
	} {
		equal(t, Gemini().(*vendor).prompt(text) != text, hidden)
	}
	equal(t, []string{hideSlash("/hooks-trust"), hideSlash("/compact")}, []string{"\u200b/hooks-trust", "/compact"})
}
