package server

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/permission"
)

const playForker = "play-forker"

func TestMain(m *testing.M) {
	if slices.Contains(os.Args, playForker) {
		forker()
		return
	}
	m.Run()
}

// forker stands in for OpenCode, as the demo agent has no model and cannot fork.
// It answers each prompt with its conversation and its model.
func forker() {
	conversation, model := "first", "small"
	for in := json.NewDecoder(os.Stdin); ; {
		var call struct {
			ID     json.RawMessage
			Method string
			Params struct{ SessionID, ModelID string }
		}
		if in.Decode(&call) != nil {
			return
		}
		result := "{}"
		switch call.Method {
		case "initialize":
			result = `{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}`
		case "session/fork":
			conversation = "copy-of-" + call.Params.SessionID
			fallthrough
		case "session/new":
			result = fmt.Sprintf(`{"sessionId":%q,"models":{"currentModelId":%q}}`, conversation, model)
		case "session/set_model":
			model = call.Params.ModelID
		case "session/prompt":
			fmt.Printf(`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":%q,"update":`+
				`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":%q}}}}`+"\n", conversation, conversation+" on "+model)
			result = `{"stopReason":"end_turn"}`
		}
		if call.ID != nil {
			fmt.Printf(`{"jsonrpc":"2.0","id":%s,"result":%s}`+"\n", call.ID, result)
		}
	}
}

func TestChangingTheModelAndForking(t *testing.T) {
	var o supermux.Options
	o.Agents = map[string]supermux.Agent{"forker": {Extends: "opencode", Command: []string{must(os.Executable()), playForker}}}
	r := newRig(t, setup{hub: o})
	says := func(id string) string { return r.wait(id, r.script(id, "")).Text }
	r.create("s", `,"agent":"forker"`)
	equal(t, "the reply", says("s"), "first on small")

	r.do(r.admin, "PUT /v1/sessions/s/model", `{}`).fails(400, api.ErrInvalidInput, "model")
	r.do(r.admin, "PUT /v1/sessions/s/model", `{"model":"large"}`).is(200, `"applied":"now"`)
	r.do(r.admin, "GET /v1/sessions/s", "").is(200, `"model":"large"`)
	equal(t, "the reply", says("s"), "first on large")

	r.do(r.admin, "POST /v1/sessions/s/fork", `{"id":"twin"}`).is(200, `"id":"twin"`, `"state":"idle"`, `"owner":"ada"`)
	equal(t, "the fork's reply", says("twin"), "copy-of-first on large")
	equal(t, "the reply", says("s"), "first on large")
	r.do(r.admin, "POST /v1/sessions/s/fork", `{"id":"twin"}`).fails(409, api.ErrSessionExists)
	unnamed := as[api.Session](r.do(r.admin, "POST /v1/sessions/twin/fork", "").is(200))
	equal(t, "the second fork's reply", says(unnamed.ID), "copy-of-copy-of-first on large")
	r.do(r.admin, "POST /v1/sessions/s/fork", `{"id":"hers","owner":"bea"}`).is(200, `"owner":"bea"`)
	r.do(r.admin, "POST /v1/sessions/hers/fork", "").is(200, `"owner":"ada"`)
}

func TestAForkCannotGetRoundLocalOnly(t *testing.T) {
	var o supermux.Options
	o.Approvals.LocalOnly = true
	o.Agents = map[string]supermux.Agent{"forker": {Extends: "opencode", Command: []string{must(os.Executable()), playForker}}}
	r := newRig(t, setup{hub: o})
	r.create("s", `,"agent":"forker"`)
	r.do(r.admin, "POST /v1/sessions/s/fork", "").is(200)
	must(r.hub.Session("s").SetPermissions(t.Context(), permission.Portable{Level: permission.Bypass}))
	r.do(r.admin, "POST /v1/sessions/s/fork", "").fails(403, api.ErrForbidden, "local only")
}
