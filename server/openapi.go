package server

import (
	"cmp"
	"encoding/json"
	"net/http"
	"reflect"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/internal/transcript"
	"github.com/supermux-go/supermux/permission"
)

const schemaPrefix = "#/components/schemas/"

func (s *Server) getDocument(c *call) error {
	body, err := s.document()
	if err != nil {
		return err
	}
	return c.w.writeJSON(http.StatusOK, json.RawMessage(body))
}

// document describes the routes. Huma only writes it, and serves nothing: its
// error format is a global, which would change for the whole embedding program.
func document(routes []route) ([]byte, error) {
	schemas := newSchemas()
	doc := &huma.OpenAPI{
		OpenAPI: "3.1.0",
		Info: &huma.Info{
			Title: "supermux", Version: "1",
			Description: "Coding agents behind one permission gate. A request may hold only the fields named here; a reply may gain fields and kinds of event.",
		},
		Components: &huma.Components{
			Schemas:         schemas,
			SecuritySchemes: map[string]*huma.SecurityScheme{"token": {Type: "http", Scheme: "bearer"}},
		},
	}
	for _, rt := range routes {
		doc.AddOperation(operation(rt, schemas))
	}
	for _, schema := range schemas.Map() {
		if len(schema.Properties) > 0 {
			schema.AdditionalProperties = nil // so that a generated client survives a new field
		}
	}
	return json.Marshal(doc)
}

func operation(rt route, schemas huma.Registry) *huma.Operation {
	content := func(media string, t reflect.Type) map[string]*huma.MediaType {
		return map[string]*huma.MediaType{cmp.Or(media, "application/json"): {Schema: schemas.Schema(t, true, "")}}
	}
	op := &huma.Operation{OperationID: rt.name, Summary: rt.summary, Responses: map[string]*huma.Response{
		"default": {Description: "An error.", Content: content("", reflect.TypeFor[api.Error]())},
	}}
	op.Method, op.Path, _ = strings.Cut(rt.pattern, " ")
	if rt.role != public {
		op.Security = []map[string][]string{{"token": {string(rt.role)}}}
	}
	for segment := range strings.SplitSeq(op.Path, "/") {
		if name := strings.Trim(segment, "{}"); name != segment {
			op.Parameters = append(op.Parameters, &huma.Param{Name: name, In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}})
		}
	}
	for _, p := range rt.parameters {
		op.Parameters = append(op.Parameters, &huma.Param{Name: p.name, In: p.in, Description: p.about, Schema: &huma.Schema{Type: p.kind}})
	}
	if body := rt.handler.body; body != reflect.TypeFor[none]() {
		op.RequestBody = &huma.RequestBody{Required: true, Content: content("", body)}
	}
	if rt.handler.reply == reflect.TypeFor[none]() {
		op.Responses["204"] = &huma.Response{Description: "Done."}
	} else {
		op.Responses["200"] = &huma.Response{Description: "Done.", Content: content(rt.handler.media, rt.handler.reply)}
	}
	return op
}

// newSchemas knows the types whose JSON is not what their fields suggest.
func newSchemas() huma.Registry {
	schemas := huma.NewMapRegistry(schemaPrefix, schemaName)
	schemas.RegisterTypeAlias(reflect.TypeFor[event.Event](), reflect.TypeFor[envelope]())
	schemas.RegisterTypeAlias(reflect.TypeFor[permission.Values](), reflect.TypeFor[values]())
	schemas.RegisterTypeAlias(reflect.TypeFor[api.Duration](), reflect.TypeFor[string]())
	return schemas
}

func schemaName(t reflect.Type, hint string) string {
	switch t {
	case reflect.TypeFor[envelope]():
		return "Event"
	case reflect.TypeFor[event.Error](), reflect.TypeFor[*event.Error]():
		return "AgentError"
	case reflect.TypeFor[transcript.Edit](), reflect.TypeFor[*transcript.Edit]():
		return "TranscriptEdit"
	case reflect.TypeFor[transcript.Verdict](), reflect.TypeFor[*transcript.Verdict]():
		return "TranscriptVerdict"
	case reflect.TypeFor[auditEntry]():
		return "AuditEntry"
	case reflect.TypeFor[display.Decision]():
		return "AuditWords"
	case reflect.TypeFor[supermux.Result]():
		return "TurnResult"
	}
	return huma.DefaultSchemaNamer(t, hint)
}

// envelope is the JSON of an [event.Event].
type envelope struct {
	Type       string    `json:"type" enum:"session.event"`
	SessionID  string    `json:"sessionId"`
	Agent      string    `json:"agent"`
	Seq        uint64    `json:"seq"`
	Time       time.Time `json:"ts"`
	TurnID     string    `json:"turnId,omitempty"`
	SubagentID string    `json:"subagentId,omitempty"`
	Cursor     string    `json:"cursor,omitempty"`
	Body       anyBody   `json:"event"`
	// Edit is added by [sentEvent].
	Edit *transcript.Edit `json:"transcript,omitempty"`
}

type anyBody struct{}

// Schema is one of the bodies, told apart by kind.
func (anyBody) Schema(schemas huma.Registry) *huma.Schema {
	union := &huma.Schema{Discriminator: &huma.Discriminator{PropertyName: "kind", Mapping: map[string]string{}}}
	for _, body := range event.Bodies() {
		t, kind := reflect.TypeOf(body), string(body.Kind())
		schema := huma.SchemaFromType(schemas, t)
		schema.Properties["kind"] = &huma.Schema{Type: huma.TypeString, Enum: []any{kind}}
		schema.Required = append([]string{"kind"}, schema.Required...)
		name := t.Name() + "Event"
		schemas.Map()[name] = schema
		union.OneOf = append(union.OneOf, &huma.Schema{Ref: schemaPrefix + name})
		union.Discriminator.Mapping[kind] = schemaPrefix + name
	}
	return union
}

type values struct{}

// Schema is that of [permission.Values].
func (values) Schema(huma.Registry) *huma.Schema {
	text := &huma.Schema{Type: huma.TypeString}
	return &huma.Schema{OneOf: []*huma.Schema{text, {Type: huma.TypeArray, Items: text}}}
}
