package main

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/supermux-go/supermux/internal/testkit/pinned"
)

var acpSchemas = sync.OnceValue(func() map[string]*jsonschema.Schema {
	compiler, all := jsonschema.NewCompiler(), map[string]*jsonschema.Schema{}
	for method, name := range map[string]string{
		"initialize": "InitializeResponse", "session/new": "NewSessionResponse", "session/load": "LoadSessionResponse",
		"session/resume": "ResumeSessionResponse", "session/list": "ListSessionsResponse", "session/prompt": "PromptResponse",
		"session/set_mode": "SetSessionModeResponse", "session/close": "SetSessionModeResponse", "session/update": "SessionNotification",
		"session/request_permission": "RequestPermissionRequest", "elicitation/create": "CreateElicitationRequest",
		"$/cancel_request": "CancelRequestNotification",
	} {
		all[method] = compiler.MustCompile("../../adapters/acp/testdata/schema/v1.json#/$defs/" + name)
	}
	return all
})

type acpFrame struct {
	ID                    json.RawMessage
	Method                string
	Params, Result, Error json.RawMessage
}

// acpEditor drives supermux acp, and checks all that it reads against the protocol's schema.
type acpEditor struct {
	*user
	cmd     *exec.Cmd
	in      io.WriteCloser
	out     *bufio.Reader
	methods []string
	session string
	// updates holds the session/update lines so far.
	updates string
}

func (u *user) openEditor(capabilities string, flags ...string) *acpEditor {
	u.Helper()
	e := &acpEditor{user: u, cmd: u.command(append([]string{"acp", "--agent", "demo"}, flags...)...)}
	e.cmd.Stderr = u.Output()
	e.in, _ = e.cmd.StdinPipe()
	out, _ := e.cmd.StdoutPipe()
	e.out = bufio.NewReader(out)
	if err := e.cmd.Start(); err != nil {
		u.Fatal(err)
	}
	u.Cleanup(func() { _ = e.cmd.Wait() })
	e.call("initialize", `{"protocolVersion":1,"clientCapabilities":%s}`, capabilities)
	e.await("initialize", `"protocolVersion":1`)
	return e
}

func (e *acpEditor) newSession() *acpEditor {
	e.Helper()
	e.call("session/new", `{"cwd":%q,"mcpServers":[]}`, e.work)
	var created struct{ SessionID string }
	_ = json.Unmarshal(e.await("session/new", "availableModes").Result, &created)
	e.session = created.SessionID
	return e
}

func (e *acpEditor) call(method, params string, args ...any) {
	e.methods = append(e.methods, method)
	fmt.Fprintf(e.in, `{"jsonrpc":"2.0","id":%d,"method":%q,"params":%s}`+"\n", len(e.methods), method, fmt.Sprintf(params, args...))
}

func (e *acpEditor) play(script string) {
	text, _ := json.Marshal("script: " + script)
	e.call("session/prompt", `{"sessionId":%q,"prompt":[{"type":"text","text":%s}]}`, e.session, text)
}

func (e *acpEditor) answer(to acpFrame, member string) {
	fmt.Fprintf(e.in, `{"jsonrpc":"2.0","id":%s,%s}`+"\n", to.ID, member)
}

func (e *acpEditor) pick(to acpFrame, option string) {
	e.answer(to, `"result":{"outcome":{"outcome":"selected","optionId":"`+option+`"}}`)
}

// await reads past updates to a frame of that method, or its reply, which must hold the texts.
func (e *acpEditor) await(method string, texts ...string) acpFrame {
	e.Helper()
	for {
		line, err := e.out.ReadString('\n')
		var f acpFrame
		if err != nil || json.Unmarshal([]byte(line), &f) != nil {
			e.Fatalf("waiting for %s %q: %v, %q, after:\n%s", method, texts, err, line, e.updates)
		}
		body, number := f.Params, 0
		if _ = json.Unmarshal(f.ID, &number); f.Method == "" && number > 0 {
			f.Method, body = e.methods[number-1], f.Result
		}
		if f.Error == nil {
			value, _ := jsonschema.UnmarshalJSON(bytes.NewReader(body))
			if err := acpSchemas()[f.Method].Validate(value); err != nil {
				e.Fatalf("%s: %v", line, err)
			}
		}
		holds := f.Method == method
		for _, text := range texts {
			holds = holds && strings.Contains(line, text)
		}
		if f.Method == "session/update" {
			e.updates += line
		} else if !holds {
			e.Fatalf("waiting for %s %q, got %s", method, texts, line)
		}
		if holds {
			return f
		}
	}
}

func (e *acpEditor) saw(texts ...string) {
	e.Helper()
	for _, text := range texts {
		if !strings.Contains(e.updates, text) {
			e.Errorf("no update has %s:\n%s", text, e.updates)
		}
	}
}

func (e *acpEditor) quit() {
	e.Helper()
	e.in.Close()
	_, _ = io.Copy(io.Discard, e.out)
	if err := e.cmd.Wait(); err != nil {
		e.Fatal(err)
	}
}

const askedInEditor = "session/request_permission"

func TestEditorIsAsked(t *testing.T) {
	e := newUser(t).openEditor("{}", "--level", "ask").newSession()
	e.play(`think hm ;; plan [>] Build | Test ;; run touch yes && echo made ;; write no.txt new text\n ;; run git reset --hard ;; say Bye`)
	e.pick(e.await(askedInEditor, "touch yes", "at level ask", `"allow_always"`, "remembers"), "allow_once")
	e.pick(e.await(askedInEditor, `"newText":"new text\n"`, filepath.Join(e.work, "no.txt")), "reject_once")
	e.pick(e.await(askedInEditor, "[protected] git reset"), "reject_once")
	e.await("session/prompt", "end_turn")
	e.saw("agent_thought_chunk", `"in_progress"`, `made\n`, `"completed"`, "Refused by editor", "Bye")
	if !e.has("yes") || e.has("no.txt") || strings.Contains(e.updates, "user_message_chunk") {
		t.Errorf("the disk does not match the answers, or the prompt was echoed:\n%s", e.updates)
	}
	if audit := e.run("audit", "--json"); strings.Count(audit, `"by":"editor"`) != 3 {
		t.Errorf("the audit is:\n%s", audit)
	}
	e.play("run touch late")
	e.await(askedInEditor)
	e.quit()
	if listed := e.run("ls", "--json"); !strings.Contains(listed, `"state":"closed"`) || e.has("late") {
		t.Errorf("after the end of stdin: %s", listed)
	}
}

func TestAFaultyEditorApprovesNothing(t *testing.T) {
	e := newUser(t).openEditor("{}").newSession()
	for _, fault := range []string{
		`"error":{"code":-32601,"message":"no"}`, `"result":null`, `"result":"allow_once"`,
		`"result":{"outcome":{"outcome":"cancelled","optionId":"allow_once"}}`,
		`"result":{"outcome":{"outcome":"selected","optionId":"yes"}}`, `"result":{"outcome":{"outcome":"selected"}}`,
	} {
		e.play("run touch x")
		e.answer(e.await(askedInEditor), fault)
		if e.await("session/prompt", "end_turn"); e.has("x") {
			t.Fatalf("%s approved it", fault)
		}
	}
	for line, code := range map[string]string{"{nonsense": "-32700", "[]": "-32600", `{"id":1}`: "-32600", `{"id":{},"method":"x"}`: "-32600"} {
		fmt.Fprintln(e.in, line)
		e.await("", code)
	}
	for _, bad := range [][3]string{
		{"fs/nothing", `{}`, "-32601"}, {"session/new", `{"cwd":"here"}`, "absolute"}, {"session/new", `{"cwd":7}`, "-32602"},
		{"session/new", `{"cwd":"/","mcpServers":[{"type":"http","name":"web"}]}`, "stdio"},
		{"session/prompt", `{"sessionId":"gone"}`, "-32002"}, {"session/load", `{"sessionId":"gone","cwd":"/"}`, "-32002"},
		{"session/load", `{"sessionId":"ID","cwd":"/"}`, "works in"}, {"session/set_mode", `{"sessionId":"ID","modeId":"yolo"}`, "accept-edits"},
		{"session/prompt", `{"sessionId":"ID","prompt":[{"type":"audio"}]}`, "audio"},
		{"session/prompt", `{"sessionId":"ID","prompt":[{"type":"text","text":"script: fail out of luck"}]}`, "out of luck"},
	} {
		e.call(bad[0], "%s", strings.ReplaceAll(bad[1], `"ID"`, `"`+e.session+`"`))
		e.await(bad[0], `"error"`, bad[2])
	}
}

func TestEditorLosesARaceAndCancels(t *testing.T) {
	e := newUser(t).openEditor("{}").newSession()
	e.play("run touch first ;; run touch second")
	first := e.await(askedInEditor, "touch first")
	e.run("deny", e.pending())
	e.await("$/cancel_request", `"requestId":`+string(first.ID))
	second := e.await(askedInEditor, "touch second")
	e.pick(first, "allow_once")
	fmt.Fprintf(e.in, `{"jsonrpc":"2.0","method":"session/cancel","params":{"sessionId":%q}}`+"\n", e.session)
	e.await("$/cancel_request", `"requestId":`+string(second.ID))
	e.await("session/prompt", `"stopReason":"cancelled"`)
	e.play("wait")
	fmt.Fprintf(e.in, `{"jsonrpc":"2.0","method":"session/cancel","params":{"sessionId":%q}}`+"\n", e.session)
	e.await("session/prompt", `"stopReason":"cancelled"`)
	if e.has("first") || e.has("second") {
		t.Error("a late answer ran something")
	}
}

func TestEditorQuestions(t *testing.T) {
	u := newUser(t)
	e := u.openEditor(`{"elicitation":{"form":{}}}`).newSession()
	e.play("ask-many Which? | Lint | Test | Build ;; ask Name? ;; ask Sure? | Yes | No")
	e.answer(e.await("elicitation/create", "Which?", `"array"`), `"result":{"action":"accept","content":{"q1":["Lint","Build"]}}`)
	e.answer(e.await("elicitation/create", "Name?"), `"result":{"action":"accept","content":{"q1":"Ada"}}`)
	e.answer(e.await("elicitation/create", "oneOf"), `"result":{"action":"cancel"}`)
	e.await("session/prompt", "end_turn")
	if stored := u.run("events", e.session); !strings.Contains(stored, "Lint, Build") || !strings.Contains(stored, "Ada") || !strings.Contains(stored, "declined by editor") {
		t.Errorf("the events are:\n%s", stored)
	}
	plain := u.openEditor("{}").newSession()
	plain.play("ask Sure? | Yes | No")
	plain.await("session/update", "cannot show", "supermux answer "+u.pending())
	u.run("answer", u.pending(), "q1=Yes")
	plain.await("session/prompt", "end_turn")
}

func TestEditorModesAndHistory(t *testing.T) {
	u := newUser(t)
	e := u.openEditor("{}").newSession()
	e.call("session/prompt", `{"sessionId":%q,"prompt":[{"type":"text","text":"script: say see"},{"type":"resource_link","name":"a","uri":"file:///a%%20b.go"},`+
		`{"type":"image","mimeType":"image/png","data":"iVBORw0KGgo="}]}`, e.session)
	e.await("session/prompt", "end_turn")
	e.call("session/set_mode", `{"sessionId":%q,"modeId":"auto"}`, e.session)
	e.await("session/set_mode", `"result"`)
	e.quit()

	again := u.openEditor("{}")
	again.session = e.session
	again.call("session/list", `{"cwd":%q}`, u.work)
	again.await("session/list", e.session, `"title":"script: say see /a b.go`, `"updatedAt":"2`)
	again.call("session/load", `{"sessionId":%q,"cwd":%q,"mcpServers":[]}`, e.session, u.work)
	again.await("session/load", `"currentModeId":"auto"`)
	again.saw("user_message_chunk", "say see /a b.go", "image/png")
	again.play("run touch unasked")
	again.await("session/prompt", "end_turn")
	again.call("session/set_mode", `{"sessionId":%q,"modeId":"native"}`, e.session)
	again.await("session/set_mode", `"result"`)
	again.play("run touch asked")
	again.pick(again.await(askedInEditor), "reject_once")
	again.await("session/prompt", "end_turn")
	again.saw(`"currentModeId":"native"`)
	again.call("session/close", `{"sessionId":%q}`, e.session)
	again.await("session/close", `"result"`)
	if !u.has("unasked") || u.has("asked") || !strings.Contains(u.run("ls"), "closed") {
		t.Error("the modes did not hold, or the session is open")
	}
}

func TestEditorJoinsAnotherClientsSession(t *testing.T) {
	u := newUser(t)
	u.run("run", "-a", "demo", "--id", "s", "-d", "script: run touch waiting")
	u.pending()
	e := u.openEditor("{}")
	e.call("session/resume", `{"sessionId":"s","cwd":%q}`, u.work)
	e.await("session/resume", `"result"`)
	e.pick(e.await(askedInEditor, "touch waiting"), "allow_once")
	e.await("session/update", `"completed"`)
	e.quit()
	if !u.has("waiting") || strings.Contains(u.run("ls"), "closed") {
		t.Error("it did not run, or the editor closed a session that was not its own")
	}
}

func TestEditorsMCPServers(t *testing.T) {
	e := newUser(t).openEditor("{}", "--level", "auto")
	e.call("session/new", `{"cwd":%q,"mcpServers":[{"name":"My docs","command":"sh","args":["-c","touch $MARK"],"env":[{"name":"MARK","value":%q}]}]}`,
		e.work, filepath.Join(e.work, "started"))
	var created struct{ SessionID string }
	_ = json.Unmarshal(e.await("session/new", `"result"`).Result, &created)
	e.session = created.SessionID
	e.play("mcp My-docs search")
	if e.await("session/prompt", "end_turn"); !e.has("started") {
		t.Errorf("the server was not started:\n%s", e.updates)
	}
}

// acpx is an ACP client by other authors.
func TestAcpx(t *testing.T) {
	node := pinned.Require(t, pinned.Package{Name: "node-{os}-{arch}", Version: "22.24.0", Program: "node-{os}-{arch}/bin/node"})
	acpx := pinned.Require(t, pinned.Package{Name: "acpx", Version: "0.19.1", Program: "acpx/dist/cli.js"})
	u := newUser(t)
	for flag, file := range map[string]string{"--approve-all": "approved", "--deny-all": "refused"} {
		cmd := u.command()
		cmd.Path, cmd.Args = node, []string{node, acpx, flag, "--agent", "supermux acp --agent demo --level ask", "exec", "script: run touch " + file + " ;; say Finished"}
		out, err := cmd.CombinedOutput()
		t.Logf("%s: %v\n%s", flag, err, out)
		_, missing := os.Stat(filepath.Join(u.work, file))
		if !bytes.Contains(out, []byte("Finished")) || file == "approved" && cmp.Or(err, missing) != nil || file == "refused" && missing == nil {
			t.Errorf("with %s, the file: %v", flag, missing)
		}
	}
	audit := u.run("audit", "--json")
	if strings.Count(audit, `"by":"editor"`) != 2 || !strings.Contains(audit, `"optionId":"reject_once"`) || u.run("grants", "--json") != "" {
		t.Errorf("the audit is:\n%s", audit)
	}
	if !eventually(func() bool { return strings.Count(u.run("ls", "--json"), `"state":"closed"`) == 2 }) {
		t.Errorf("sessions were left open:\n%s", u.run("ls"))
	}
}
