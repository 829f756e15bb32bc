package codex

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/testkit/pinned"
	"github.com/supermux-go/supermux/permission"
)

// schemas are the ones that the pinned Codex generates.
type schemas struct {
	dir      string
	compiled map[string]*jsonschema.Schema
}

func generateSchemas(t *testing.T) *schemas {
	home := t.TempDir()
	s := &schemas{dir: filepath.Join(home, "schema"), compiled: map[string]*jsonschema.Schema{}}
	cmd := exec.CommandContext(t.Context(), pinned.Require(t, pinned.Codex), "app-server", "generate-json-schema", "--experimental", "--out", s.dir)
	cmd.Dir, cmd.Env = home, []string{"HOME=" + home}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	return s
}

// forbidUnknownFields tightens a schema, since Codex ignores a field that is misspelt.
func forbidUnknownFields(node any) {
	switch node := node.(type) {
	case map[string]any:
		if node["properties"] != nil && (node["oneOf"] != nil || node["anyOf"] != nil) {
			return // its fields are spread over its variants
		}
		if node["type"] == "object" && node["properties"] != nil && node["additionalProperties"] == nil {
			node["additionalProperties"] = false
		}
		for _, child := range node {
			forbidUnknownFields(child)
		}
	case []any:
		for _, child := range node {
			forbidUnknownFields(child)
		}
	}
}

func (s *schemas) validate(t *testing.T, name string, data []byte) error {
	t.Helper()
	parse := func(data []byte, err error) any {
		value, parseErr := jsonschema.UnmarshalJSON(bytes.NewReader(data))
		if err != nil || parseErr != nil {
			t.Fatal(err, parseErr)
		}
		return value
	}
	if s.compiled[name] == nil {
		doc := parse(os.ReadFile(filepath.Join(s.dir, name+".json")))
		forbidUnknownFields(doc)
		compiler := jsonschema.NewCompiler()
		if err := compiler.AddResource(name, doc); err != nil {
			t.Fatal(err)
		}
		s.compiled[name] = compiler.MustCompile(name)
	}
	return s.compiled[name].Validate(parse(data, nil))
}

func (s *schemas) check(t *testing.T, name string, data []byte) {
	t.Helper()
	if err := s.validate(t, name, data); err != nil {
		t.Errorf("%s is no %s: %.600v", data, name, err)
	}
}

func TestFramesFitCodexsSchema(t *testing.T) {
	schemas := generateSchemas(t)
	if schemas.validate(t, "ClientRequest", []byte(`{"id":1,"method":"thread/start","params":{"sandboxMode":"read-only"}}`)) == nil {
		t.Fatal("the schema takes a misspelt field")
	}
	t.Run("calls", func(t *testing.T) {
		for _, m := range append(handshakeCalls(t), turnCalls(t)...) {
			switch {
			case m.IsRequest():
				schemas.check(t, "ClientRequest", rpc.Marshal(m))
			case m.Method != "":
				m.Params = nil
				schemas.check(t, "ClientNotification", rpc.Marshal(m))
			}
		}
	})
	for method, c := range map[string]struct{ schema, params string }{
		methodCommandApproval: {"CommandExecutionRequestApprovalResponse", removal},
		methodPatchApproval:   {"FileChangeRequestApprovalResponse", `"itemId":"c"`},
		methodPermissions:     {"PermissionsRequestApprovalResponse", `"itemId":"c","permissions":{"fileSystem":{"write":["/w"]}}`},
		methodUserInput:       {"ToolRequestUserInputResponse", `"questions":[{"id":"a","question":"Which?"}]`},
		methodElicitation:     {"McpServerElicitationRequestResponse", `"requestedSchema":{"properties":{"a":{"type":"string"}}}`},
	} {
		t.Run(c.schema, func(t *testing.T) {
			s := running(t, native)
			for _, v := range []adapters.Verdict{{Allow: true, Answers: map[string]permission.Values{"q1": {"x"}}}, {}, {Cancelled: true}} {
				s.answer(one[adapters.Ask](t, s.request(method, c.params)), v)
				schemas.check(t, c.schema, s.last().Result)
			}
			schemas.check(t, c.schema, keepersRefusal(t, method))
		})
	}
}

func keepersRefusal(t *testing.T, method string) json.RawMessage {
	for _, pattern := range requestPatterns() {
		if m, ok := rpc.Parse([]byte(strings.ReplaceAll(pattern.Refusal, "{{id}}", "0"))); ok && pattern.Match["method"] == method {
			return m.Result
		}
	}
	t.Fatalf("the keeper cannot refuse %s", method)
	return nil
}

func handshakeCalls(t *testing.T) (calls []rpc.Message) {
	c := portable
	c.Model, c.Instructions = "m", "be brief"
	c.MCPServers = []api.MCPServer{{Name: hostTools, Command: []string{"x", "y"}, Env: map[string]string{"A": "b"}}}
	resume := c
	resume.Resume = "T"
	fork := resume
	fork.Fork = true
	for _, c := range []adapters.Config{c, resume, fork} {
		server := healthyServer(c)
		if err := server.shake(t, c); err != nil {
			t.Fatal(err)
		}
		for _, line := range server.sent {
			m, _ := rpc.Parse(line)
			calls = append(calls, m)
		}
	}
	return calls
}

func turnCalls(t *testing.T) []rpc.Message {
	s := running(t, native)
	s.answer(one[adapters.Ask](t, s.request(methodCommandApproval, removal)), adapters.Verdict{Message: "no"})
	s.steer("s")
	s.agent(`{"id":"steer:s","result":{"turn":{"id":"U"}}}`)
	s.turnCompleted("T", "U", "completed")
	s.send(s.driver.Interrupt("i")...)
	s.turnStarted("T", "V")
	for _, sandbox := range []string{readOnly, fullAccess, workspaceWrite} {
		s.must(s.driver.Prompt(adapters.Prompt{
			ID: "p", Text: "look", Images: []api.Image{{MediaType: "image/png", Data: []byte("x")}},
			Settings: adapters.Settings{Spec: permission.Spec{Kind: permission.FamilyCodex, ApprovalPolicy: untrusted, Sandbox: sandbox}, Model: "m", Effort: "high"},
		}))
	}
	return s.sent
}
