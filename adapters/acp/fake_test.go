package acp

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/replay"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/permission"
)

var testConfig = adapters.Config{
	Dir: "/workspace", FilesDir: "/files", Nonce: "0123abcd-0000", Spec: permission.ACP{Policy: permission.PolicyAsk}.Spec(),
}

// schemaOf names the definition for a method's params, or for our result to it.
var schemaOf = map[string]string{
	methodInitialize: "InitializeRequest", methodNew: "NewSessionRequest", methodLoad: "LoadSessionRequest",
	methodResume: "ResumeSessionRequest", methodFork: "LoadSessionRequest", methodPrompt: "PromptRequest",
	methodCancel: "CancelNotification", methodSetMode: "SetSessionModeRequest", methodSetOption: "SetSessionConfigOptionRequest",
	methodPermission: "RequestPermissionResponse", methodElicit: "CreateElicitationResponse",
}

var schemas = sync.OnceValue(func() map[string]*jsonschema.Schema {
	compiler, all := jsonschema.NewCompiler(), map[string]*jsonschema.Schema{}
	for method, name := range schemaOf {
		all[method] = compiler.MustCompile("testdata/schema/v1.json#/$defs/" + name)
	}
	return all
})

func checkSchema(method string, body []byte) error {
	schema := schemas()[method]
	if schema == nil {
		if strings.HasPrefix(method, "session/") && method != methodSetModel {
			return fmt.Errorf("%s is not in the schema", method)
		}
		return nil
	}
	value, err := jsonschema.UnmarshalJSON(bytes.NewReader(body))
	if err != nil {
		return err
	}
	return schema.Validate(value)
}

// fake stands in for both the hub and the agent around one launch, and checks
// every frame of ours against the protocol's schema.
type fake struct {
	t       *testing.T
	decoder adapters.Decoder
	driver  adapters.Driver
	// results holds the agent's result for each method, or after "!" its error.
	results map[string]string
	// before holds lines that the agent writes ahead of its next result for a method.
	before map[string][]string

	seq     uint64
	unread  [][]byte
	asked   map[uint64]string
	prompt  string
	sent    []rpc.Message
	outputs []adapters.Output
}

func newFake(t *testing.T, a adapters.Adapter, c adapters.Config) *fake {
	f := &fake{t: t, asked: map[uint64]string{}, before: map[string][]string{}, results: map[string]string{
		methodInitialize: `{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}`,
		methodNew:        `{"sessionId":"s"}`,
		methodLoad:       `null`,
		methodSetMode:    `{}`,
	}}
	f.decoder, f.driver = a.Open(c, nil)
	return f
}

// inTurn returns a fake that has shaken hands and been prompted.
func inTurn(t *testing.T, a adapters.Adapter, c adapters.Config) *fake {
	f := newFake(t, a, c)
	f.results["_x.ai/plugins/action"] = `{}`
	f.results["_x.ai/hooks/list"] = `{"result":{"hooks":[{"name":"plugin/supermux-ask-0123abcd/hooks"}]}}`
	f.mustShake()
	f.begin(adapters.Prompt{ID: "p1", Text: "go"})
	return f
}

func (f *fake) shake() error { return f.driver.Handshake()(f.t.Context(), f) }

func (f *fake) mustShake() {
	f.t.Helper()
	if err := f.shake(); err != nil {
		f.t.Fatal(err)
	}
}

func (f *fake) decode(from adapters.Source, line []byte, to uint64) []adapters.Output {
	f.seq++
	out := f.decoder.Decode(adapters.Entry{Seq: f.seq, From: from, Line: line, To: to}, nil)
	f.outputs = append(f.outputs, out...)
	return out
}

func (f *fake) say(lines ...string) (out []adapters.Output) {
	for _, line := range lines {
		out = append(out, f.decode(adapters.FromAgent, []byte(line), 0)...)
		m, _ := rpc.Parse([]byte(line))
		f.asked[f.seq] = m.Method
	}
	return out
}

func (f *fake) write(frames ...adapters.Frame) (out []adapters.Output) {
	for _, frame := range frames {
		m, ok := rpc.Parse(frame.Line)
		method, body := m.Method, m.Params
		if frame.To != 0 {
			method, body = f.asked[frame.To], m.Result
		}
		if err := checkSchema(method, body); err != nil || !ok {
			f.t.Errorf("we sent %s: %v", frame.Line, err)
		}
		f.sent = append(f.sent, m)
		out = append(out, f.decode(adapters.FromHub, frame.Line, frame.To)...)
	}
	return out
}

func (f *fake) last() rpc.Message { return f.sent[len(f.sent)-1] }

func (f *fake) Send(line []byte) error {
	f.write(adapters.Frame{Line: line})
	m := f.last()
	if !m.IsRequest() {
		return nil
	}
	result, known := f.results[m.Method]
	if !known {
		result = `!{"code":-32601,"message":"Method not found"}`
	}
	body := `"result":` + result
	if failure, failed := strings.CutPrefix(result, "!"); failed {
		body = `"error":` + failure
	}
	for _, line := range append(f.before[m.Method], `{"jsonrpc":"2.0","id":`+string(m.ID)+`,`+body+`}`) {
		f.say(line)
		f.unread = append(f.unread, []byte(line))
	}
	delete(f.before, m.Method)
	return nil
}

func (f *fake) Receive(context.Context) ([]byte, error) {
	if len(f.unread) == 0 {
		return nil, io.EOF
	}
	line := f.unread[0]
	f.unread = f.unread[1:]
	return line, nil
}

func (f *fake) NewID() string { return fmt.Sprint("call-", f.seq) }

func (f *fake) begin(p adapters.Prompt) {
	f.t.Helper()
	frames, err := f.driver.Prompt(p)
	if err != nil {
		f.t.Fatal(err)
	}
	f.prompt = p.ID
	f.write(frames...)
}

func (f *fake) end(result string) []adapters.Output {
	return f.say(`{"jsonrpc":"2.0","id":"` + f.prompt + `","result":` + result + `}`)
}

// ask has the agent write the lines, and returns the last ask that they raise.
func (f *fake) ask(lines ...string) adapters.Ask {
	f.t.Helper()
	asks := replay.Only[adapters.Ask](f.say(lines...))
	if len(asks) == 0 {
		f.t.Fatalf("nothing asked in %s", lines)
	}
	return asks[len(asks)-1]
}

// answer returns the result that the agent gets.
func (f *fake) answer(ask adapters.Ask, v adapters.Verdict) string {
	f.write(f.driver.Answer(ask, v)...)
	return string(f.last().Result)
}

// calls lists the methods that were called, and paramsOf gives the last one's.
func (f *fake) calls() string {
	var methods []string
	for _, m := range f.sent {
		methods = append(methods, m.Method)
	}
	return strings.Join(methods, " ")
}

func (f *fake) paramsOf(method string) (params string) {
	for _, m := range f.sent {
		if m.Method == method {
			params = string(m.Params)
		}
	}
	return params
}

const usualOptions = `[{"optionId":"a","name":"Always","kind":"allow_always"},{"optionId":"y","name":"Yes","kind":"allow_once"},` +
	`{"optionId":"never","name":"Never","kind":"reject_always"},{"optionId":"n","name":"No","kind":"reject_once"}]`

func requestLine(method, params string) string {
	return `{"jsonrpc":"2.0","id":0,"method":"` + method + `","params":` + params + `}`
}

func permissionLine(call string) string {
	return requestLine(methodPermission, `{"sessionId":"s","toolCall":{`+call+`},"options":`+usualOptions+`}`)
}

func updateLine(kind, fields string) string {
	return `{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"` + kind + `",` + fields + `}}}`
}

func chunkLine(text string) string {
	return updateLine("agent_message_chunk", `"content":{"type":"text","text":"`+text+`"}`)
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		g, _ := json.Marshal(got)
		w, _ := json.Marshal(want)
		t.Errorf("\n got %s\nwant %s", g, w)
	}
}
