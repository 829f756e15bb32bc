package server

import (
	"bytes"
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/testkit/golden"
)

var update = flag.Bool("update", false, "rewrite the golden file")

// Clients are generated from the document, so a change to it must be meant.
func TestGoldenOpenAPI(t *testing.T) {
	var got bytes.Buffer
	if err := json.Indent(&got, append(must(must(New(nil, Options{})).document()), '\n'), "", "  "); err != nil {
		t.Fatal(err)
	}
	golden.Check(t, "testdata/openapi.json", got.String(), *update, golden.JSON)
}

func TestEveryKindAndRouteIsDescribed(t *testing.T) {
	s := must(New(nil, Options{}))
	for _, body := range event.Bodies() {
		contains(t, string(must(s.document())), `"`+string(body.Kind())+`":"`+schemaPrefix)
	}
	for _, rt := range s.routes() {
		contains(t, string(must(os.ReadFile("../docs/server.md"))), "`"+rt.pattern+"`")
	}
}

func TestRepliesMatchTheDocument(t *testing.T) {
	r := newRig(t, setup{})
	compiler := jsonschema.NewCompiler()
	parse := func(line string) any {
		return must(jsonschema.UnmarshalJSON(strings.NewReader(r.do(r.admin, line, "").is(200).body)))
	}
	r.ok(compiler.AddResource("openapi.json", parse("GET /openapi.json")))
	r.create("s", `,"budget":{"time":"1h"},"checkpoints":true`)
	turn, request := r.ask("s", "think hm ;; plan a | b ;; write f text ;; usage 1 2 0.1")
	r.answer(r.admin, request, `{"kind":"allow_always"}`).is(200)
	r.wait("s", turn)
	failed, request := r.ask("s", "ask Which? | A | B ;; fail on purpose")
	r.answer(r.admin, request, `{"answers":{"q1":"A"}}`).is(200)
	r.wait("s", failed)
	r.do(r.admin, "PUT /v1/sessions/s/permissions", `{"kind":"portable","level":"ask"}`).is(200)
	r.ask("s", "run touch x")
	for _, rt := range r.server.routes() {
		if path, reads := strings.CutPrefix(rt.pattern, "GET "); reads && rt.handler.media == "" {
			pointer := strings.NewReplacer("/", "~1", "{", "%7B", "}", "%7D").Replace(path)
			schema := must(compiler.Compile("openapi.json#/paths/" + pointer + "/get/responses/200/content/application~1json/schema"))
			if err := schema.Validate(parse(strings.NewReplacer("{id}", "s", "{turn}", failed).Replace(rt.pattern))); err != nil {
				t.Errorf("%s: %v", rt.pattern, err)
			}
		}
	}
}
