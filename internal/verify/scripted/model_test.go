package scripted

import (
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
)

// post makes a call of the agent's loop, or with no tools a side call, in which the user says text.
func post(t *testing.T, m *Model, text string, tools bool) (status int, body string) {
	path, request := "/v1/chat/completions", `{"stream":true,"tools":[{},{}],"messages":[{"role":"user","content":$}]}`
	switch m.agent {
	case "claude":
		path, request = "/v1/messages", `{"stream":true,"tools":[{"name":"Read"}],"messages":[{"role":"user","content":$}]}`
	case "codex":
		path, request = "/v1/responses", `{"input":$}`
	case "gemini":
		path, request = "/v1beta/models/m:streamGenerateContent", `{"tools":[{"functionDeclarations":[{}]}],"contents":[$]}`
	}
	if !tools {
		request = strings.Replace(request, `"tools"`, `"none"`, 1)
	}
	response, err := http.Post(m.url+path, "application/json", strings.NewReader(fill(request, text)))
	if err != nil {
		t.Error(err)
		return 0, ""
	}
	defer response.Body.Close()
	all, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(all)
}

func start(t *testing.T, agent string, steps ...Step) *Model {
	m, err := Start(agent)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { m.Close() })
	if err := m.Play(steps...); err != nil {
		t.Fatal(err)
	}
	return m
}

func TestAwkwardTextStaysValidJSON(t *testing.T) {
	const text = "a \"$HOME\" \\ %s\n世界"
	for _, agent := range Agents() {
		m := start(t, agent, Think(text), Run(text), Write(text, text), Edit(text, text, text), CallMCP("s", "t", "{}"), Say(text))
		for range 7 { // more calls than any CLI needs for those
			_, body := post(t, m, text, true)
			for line := range strings.Lines(body) {
				if data, ok := strings.CutPrefix(line, "data: "); ok && data != "[DONE]\n" && !json.Valid([]byte(data)) {
					t.Errorf("%s was sent %s", agent, data)
				}
			}
		}
		if !m.Saw(text) {
			t.Errorf("%s: the prompt was not recorded", agent)
		}
	}
}

func TestFailuresHoldsAndSideCalls(t *testing.T) {
	hold := NewHold()
	m := start(t, "grok", Fail(500), hold.Step(), Say("late"), Outage(401))
	expect := func(tools bool, wantStatus int, want string) {
		t.Helper()
		if status, body := post(t, m, "hi", tools); status != wantStatus || !strings.Contains(body, want) {
			t.Errorf("got %d %s, want %d with %q", status, body, wantStatus, want)
		}
	}
	expect(false, 200, "title")
	expect(true, 500, "scripted error")
	go func() {
		<-hold.Reached()
		hold.Release()
	}()
	expect(true, 200, "late")
	expect(true, 401, "")
	expect(true, 401, "")
	if err := m.Play(); err != nil {
		t.Fatal(err)
	}
	expect(true, 200, "done")
	if got := len(m.Requests()); got != 5 {
		t.Errorf("%d calls were recorded, want 5", got)
	}
}

func TestAStepWithNoToolIsRefused(t *testing.T) {
	err := start(t, "opencode").Play(Subagent(Ask()))
	if err == nil || !strings.Contains(err.Error(), "cannot ask a question") {
		t.Errorf("got %v", err)
	}
}

func TestTheEnvironmentInheritsNothing(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "inherited")
	for _, agent := range Agents() {
		home := t.TempDir()
		env, err := start(t, agent).Env(home)
		if all := strings.Join(env, "\n"); err != nil || strings.Contains(all, "inherited") || !strings.Contains(all, "\nHOME="+home+"\n") {
			t.Errorf("%s gets %v, %v", agent, env, err)
		}
	}
}
