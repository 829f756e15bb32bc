package acp

import (
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/replay"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

func fails(t *testing.T, err error, code api.Code, words string) {
	t.Helper()
	if !errors.Is(err, code) || !strings.Contains(err.Error(), words) {
		t.Errorf("got %v, want %s with %q", err, code, words)
	}
}

func TestSchemaCheckCatchesABadFrame(t *testing.T) {
	if checkSchema(methodNew, []byte(`{"cwd":"/w","mcpServers":[{"name":"a","command":"b","args":null}]}`)) == nil {
		t.Error("a server without args passed")
	}
}

func TestOptionsAreChosenByKind(t *testing.T) {
	const lasting = `[{"optionId":"r","kind":"reject_always"},{"optionId":"a1","kind":"allow_always"},{"optionId":"a2","kind":"allow_always"}]`
	selected := func(id string) string { return `{"outcome":{"outcome":"selected","optionId":"` + id + `"}}` }
	for _, tc := range []struct {
		options string
		verdict adapters.Verdict
		want    string
	}{
		{usualOptions, adapters.Verdict{Allow: true}, selected("y")},
		{usualOptions, adapters.Verdict{Message: "no"}, selected("n")},
		{usualOptions, adapters.Verdict{Cancelled: true}, cancelledOutcome},
		{lasting, adapters.Verdict{Allow: true}, selected("a1")},
		{lasting, adapters.Verdict{}, cancelledOutcome},
		{`[{"optionId":"x","kind":"novel"}]`, adapters.Verdict{Allow: true}, cancelledOutcome},
	} {
		f := inTurn(t, New(), testConfig)
		equal(t, f.answer(f.ask(requestLine(methodPermission, `{"toolCall":{"toolCallId":"c"},"options":`+tc.options+`}`)), tc.verdict), tc.want)
	}
}

func TestRefusalMessage(t *testing.T) {
	announced := newFake(t, New(), testConfig)
	announced.results[methodInitialize] = `{"protocolVersion":1,"_meta":{"refusalMessage":true}}`
	announced.mustShake()
	for _, f := range []*fake{announced, inTurn(t, Grok(), testConfig)} {
		equal(t, f.answer(f.ask(permissionLine(`"toolCallId":"c"`)), adapters.Verdict{Message: `use "make"`}),
			`{"outcome":{"outcome":"selected","optionId":"n"},"_meta":{"followup_message":"use \"make\""}}`)
	}
}

func TestQuestionsAndPlans(t *testing.T) {
	const (
		form   = `{"sessionId":"s","mode":"form","message":"Pick","requestedSchema":{"type":"object","properties":{"n":{"type":"integer"}},"required":["n"]}}`
		grok   = `{"questions":[{"question":"Which?","options":[{"label":"A"},{"label":"B"}],"multiSelect":true}]}`
		cursor = `{"toolCallId":"c","questions":[{"id":"db","prompt":"Which?","options":[{"id":"pg","label":"Postgres"}]}]}`
	)
	reply := func(values ...string) adapters.Verdict {
		return adapters.Verdict{Allow: true, Answers: map[string]permission.Values{"q1": values}}
	}
	for _, tc := range []struct {
		adapter        adapters.Adapter
		method, params string
		verdict        adapters.Verdict
		want           string
	}{
		{New(), methodElicit, form, reply("3"), `{"action":"accept","content":{"n":3}}`},
		{Antigravity(), methodElicit, form, adapters.Verdict{}, `{"action":"decline"}`},
		{New(), methodElicit, form, adapters.Verdict{Cancelled: true}, `{"action":"cancel"}`},
		{Grok(), "_x.ai/ask_user_question", grok, reply("B", "mine"),
			`{"outcome":"accepted","answers":{"Which?":["B","Other"]},"annotations":{"Which?":{"notes":"mine"}}}`},
		{Grok(), "_x.ai/exit_plan_mode", `{"planContent":"p"}`, adapters.Verdict{Message: "more"}, `{"outcome":"cancelled","feedback":"more"}`},
		{Cursor(), "cursor/ask_question", cursor, reply("pg"),
			`{"outcome":{"outcome":"answered","answers":[{"questionId":"db","selectedOptionIds":["pg"]}]}}`},
		{Cursor(), "cursor/ask_question", cursor, adapters.Verdict{}, `{"outcome":{"outcome":"skipped"}}`},
		{Cursor(), "cursor/create_plan", `{"plan":"p"}`, adapters.Verdict{Allow: true}, `{"outcome":{"outcome":"accepted"}}`},
		{Cursor(), "cursor/create_plan", `{"plan":"p"}`, adapters.Verdict{Message: "no"}, `{"outcome":{"outcome":"rejected","reason":"no"}}`},
	} {
		f := inTurn(t, tc.adapter, testConfig)
		ask := f.ask(requestLine(tc.method, tc.params))
		if len(ask.Questions) != 1 && (!ask.Call.LeavesPlan || ask.Call.Plan != "p") {
			t.Errorf("%s asked %+v", tc.method, ask)
		}
		equal(t, f.answer(ask, tc.verdict), tc.want)
	}
}

func TestCursorTodos(t *testing.T) {
	f := inTurn(t, Cursor(), testConfig)
	f.say(`{"method":"cursor/update_todos","params":{"todos":[{"id":"1","content":"a"},{"id":"2","content":"b"}]}}`)
	out := f.say(requestLine("cursor/update_todos", `{"merge":true,"todos":[{"id":"2","status":"completed"}]}`))
	equal(t, replay.Only[event.Plan](out)[0].Steps, []event.PlanStep{{Text: "a", Status: "pending"}, {Text: "b", Status: "completed"}})
	equal(t, len(replay.Only[adapters.Reply](out)), 1)
}

func TestKeeperCanRefuseEveryRequest(t *testing.T) {
	c := testConfig
	c.Command = []string{"agent"}
	for a, count := range map[adapters.Adapter]int{New(): 3, Grok(): 5, Cursor(): 5} {
		plan, err := a.Plan(c)
		if err != nil || len(plan.Requests) != count {
			t.Fatalf("%d patterns, %v", len(plan.Requests), err)
		}
		for _, p := range plan.Requests {
			line := []byte(strings.NewReplacer("{{id}}", "7", "{{params.options.kind=reject_once.optionId}}", `"reject"`).Replace(p.Refusal))
			if err := checkSchema(p.Match["method"], member(line, "result")); err != nil || !json.Valid(line) || !regexp.MustCompile("cancel|reject").Match(line) {
				t.Errorf("%s: %v", line, err)
			}
		}
	}
}

const withOptions = `{"sessionId":"s","configOptions":[` +
	`{"id":"mode","category":"mode","currentValue":"default","options":[{"value":"default"},{"value":"plan"}]},` +
	`{"id":"llm","category":"model","currentValue":"one","options":[{"group":"g","options":[{"value":"one"},{"value":"two"}]}]},` +
	`{"id":"thought_level","currentValue":"low","options":[{"value":"low"},{"value":"high"}]}]}`

func TestResumeSetsEverythingAgain(t *testing.T) {
	c := withDemoServer()
	c.Resume, c.Model, c.Effort, c.Instructions, c.Spec.NativeMode = "s", "two", "high", "Be brief.", "plan"
	c.MCPServers[0].Env = map[string]string{"K": "v"}
	f := newFake(t, Antigravity(), c)
	f.results[methodInitialize] = `{"protocolVersion":1,"agentCapabilities":{"promptCapabilities":{"image":true},"sessionCapabilities":{"resume":{}}}}`
	f.results[methodResume], f.results[methodSetOption] = withOptions, `{}`
	f.mustShake()
	equal(t, f.paramsOf(methodResume), `{"sessionId":"s","cwd":"/workspace","mcpServers":[{"name":"demo","command":"demo-mcp","args":[],`+
		`"env":[{"name":"K","value":"v"}]}],"_meta":{"antigravity":{"systemPrompt":{"append":"Be brief."}}}}`)
	var set []string
	for _, m := range f.sent[2:] {
		set = append(set, stringMember(m.Params, "configId")+"="+stringMember(m.Params, "value"))
	}
	equal(t, set, []string{"mode=plan", "llm=two", "thought_level=high"})
	equal(t, f.outputs, []adapters.Output{adapters.Conversation{ID: "s"}})

	f.begin(adapters.Prompt{ID: "p", Images: []api.Image{{MediaType: "image/png", Data: []byte("x")}}})
	equal(t, f.paramsOf(methodPrompt), `{"sessionId":"s","prompt":[{"type":"image","mimeType":"image/png","data":"eA=="}]}`)
}

func TestChange(t *testing.T) {
	f := newFake(t, New(), testConfig)
	f.results[methodNew] = `{"sessionId":"s","modes":{"currentModeId":"default","availableModes":[{"id":"default"},{"id":"plan"}]}}`
	f.mustShake()
	change := func(from, to permission.Form) error {
		c, err := f.driver.(adapters.Changer).Change(adapters.Settings{Spec: from.Spec()}, adapters.Settings{Spec: to.Spec()})
		if err != nil || !c.Now || c.Task == nil {
			return err
		}
		return c.Task(t.Context(), f)
	}
	plan := permission.ACP{NativeMode: "plan"}
	equal(t, change(permission.ACP{}, permission.ACP{Policy: permission.PolicyAutoApprove}), nil)
	equal(t, f.calls(), "initialize session/new")
	f.before[methodSetMode] = []string{updateLine("current_mode_update", `"currentModeId":"plan"`)}
	equal(t, change(permission.ACP{}, plan), nil)
	equal(t, f.paramsOf(methodSetMode), `{"sessionId":"s","modeId":"plan"}`)
	fails(t, change(plan, permission.ACP{NativeMode: "nope"}), api.ErrInvalidInput, `"default" "plan"`)
	equal(t, change(plan, permission.Portable{Level: permission.Ask}), nil)
	equal(t, f.paramsOf(methodSetMode), `{"sessionId":"s","modeId":"default"}`)
	equal(t, len(replay.Only[adapters.SpecChanged](f.outputs)), 0)
}

func TestHandshakeFailures(t *testing.T) {
	for _, tc := range []struct {
		adapter                       adapters.Adapter
		resume, model, method, result string
		code                          api.Code
		words                         string
	}{
		{Gemini(), "", "", methodNew, `!{"code":-32000,"message":"Authentication required"}`, api.ErrAgentFailed, "GEMINI_API_KEY"},
		{New(), "", "", methodInitialize, `{"protocolVersion":2}`, api.ErrAgentFailed, "version 2"},
		{New(), "", "", methodNew, `{}`, api.ErrAgentFailed, "sessionId"},
		{New(), "s", "", methodInitialize, `{"protocolVersion":1}`, api.ErrUnsupportedOperation, "cannot resume"},
		{New(), "s", "", methodLoad, `!{"code":-32603,"message":"Internal error","data":"no such session"}`, api.ErrAgentFailed, "no such session"},
		{New(), "s", "", methodLoad, `{"sessionId":"other"}`, api.ErrAgentFailed, "another conversation"},
		{New(), "", "big", "", "", api.ErrUnsupportedOperation, "no choice of model"},
		{Grok(), "", "", "_x.ai/hooks/list", `{"result":{"hooks":[{"name":"plugin/supermux-ask-0123abcd/hooks","disabled":true}]}}`, api.ErrAgentFailed, "hook"},
	} {
		c := testConfig
		c.Resume, c.Model = tc.resume, tc.model
		f := newFake(t, tc.adapter, c)
		f.results[tc.method], f.results["_x.ai/plugins/action"] = tc.result, `{}`
		fails(t, f.shake(), tc.code, tc.words)
	}
	_, err := inTurn(t, New(), testConfig).driver.Prompt(adapters.Prompt{Images: []api.Image{{}}})
	fails(t, err, api.ErrUnsupportedOperation, "images")
}

func TestGeminiLoadsOnlyAfterItsFirstMinute(t *testing.T) {
	schemas()
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		time.Sleep(10 * time.Second)
		ids := replay.Only[adapters.Conversation](inTurn(t, Gemini(), testConfig).outputs)
		c := testConfig
		c.Resume = ids[len(ids)-1].ID
		for range 2 { // the second load has nothing to wait for
			f := newFake(t, Gemini(), c)
			f.before["_supermux/ping"] = []string{chunkLine("history")}
			f.mustShake()
			equal(t, time.Since(start).Truncate(time.Second), time.Minute)
			equal(t, stringMember([]byte(f.paramsOf(methodLoad)), "sessionId"), "s")
			equal(t, f.calls(), "initialize session/load _supermux/ping _supermux/ping session/set_mode")
			equal(t, f.outputs, []adapters.Output{adapters.Conversation{ID: c.Resume}})
		}
	})
}

func TestOpenCodeTakesASlashForText(t *testing.T) {
	equal(t, hideSlash(" /tmp/a is broken"), "\u200b /tmp/a is broken")
	equal(t, hideSlash("/compact"), "/compact")
}

func TestGrokGetsItsInstructionsAgainAfterAChangeOfModel(t *testing.T) {
	c := testConfig
	c.Instructions = "Be brief."
	f := newFake(t, Grok(), c)
	f.results[methodNew], f.results[methodSetOption] = withOptions, `{}`
	f.results["_x.ai/plugins/action"], f.results["_x.ai/hooks/list"] = `{}`, `{"hooks":[{"name":"plugin/supermux-ask-0123abcd/hooks"}]}`
	f.mustShake()
	told := func() bool {
		f.begin(adapters.Prompt{ID: "p", Text: "go"})
		f.end(`{"stopReason":"end_turn"}`)
		return strings.Contains(f.paramsOf(methodPrompt), c.Instructions)
	}
	before := told()
	change, _ := f.driver.(adapters.Changer).Change(adapters.Settings{}, adapters.Settings{Model: "two"})
	equal(t, change.Task(t.Context(), f), nil)
	equal(t, []bool{before, told(), told()}, []bool{false, true, false})
}
