// Package typed holds an agent's answer to a JSON Schema. It checks the schema,
// asks for an answer that fits it, and finds that answer in a message.
package typed

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/supermux-go/supermux/internal/lazy"
)

// MaxSchema is the most bytes that a schema may have.
const MaxSchema = 100 << 10

// Schema is a JSON Schema that answers can be checked against.
type Schema struct{ resolved *jsonschema.Resolved }

// For returns the schema of the JSON form of T.
func For[T any]() (json.RawMessage, error) {
	schema, err := jsonschema.For[T](&jsonschema.ForOptions{TypeSchemas: map[reflect.Type]*jsonschema.Schema{
		// Both would otherwise be described as lists of numbers.
		reflect.TypeFor[json.RawMessage](): {},
		reflect.TypeFor[[]byte]():          {Type: "string", ContentEncoding: "base64"},
	}})
	if err != nil {
		return nil, err
	}
	return json.Marshal(schema)
}

// Compile checks a schema of draft 2020-12 or draft 7. It never fetches a reference.
func Compile(text json.RawMessage) (*Schema, error) {
	if len(text) > MaxSchema {
		return nil, fmt.Errorf("the schema is over %d KiB; shorten it", MaxSchema>>10)
	}
	var schema jsonschema.Schema
	err := json.Unmarshal(text, &schema)
	if err == nil && !bytes.HasPrefix(bytes.TrimSpace(text), []byte("{")) {
		err = errors.New("it is not an object")
	}
	if err != nil {
		return nil, fmt.Errorf(`the schema is not a JSON Schema (%w); write one like {"type":"object"}`, err)
	}
	if err := settleDraft(&schema); err != nil {
		return nil, err
	}
	if err := checkReferences(text); err != nil {
		return nil, err
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, fmt.Errorf("the schema cannot be used: %w", err)
	}
	return &Schema{resolved}, nil
}

// settleDraft gives $schema the one spelling that the validator knows for its draft.
func settleDraft(schema *jsonschema.Schema) error {
	switch {
	case schema.Schema == "" || strings.Contains(schema.Schema, "/2020-12/"):
		schema.Schema = ""
	case strings.Contains(schema.Schema, "/draft-07/"):
		schema.Schema = "http://json-schema.org/draft-07/schema#"
	default:
		return fmt.Errorf("the schema's $schema is %.80q; use draft 2020-12 or draft 7, or leave it out", schema.Schema)
	}
	return nil
}

// Request is what to add to a prompt for an agent that cannot be given the schema itself.
func Request(schema json.RawMessage) string {
	return "<answer-format>\nWhen you have finished, make your last message one JSON value that fits this JSON Schema, " +
		"with no other text:\n" + string(schema) + "\n</answer-format>"
}

// Find returns the value in a message that fits the schema. Models often wrap it
// in a code block or a sentence, so those are looked into as well.
func (s *Schema) Find(message string) (json.RawMessage, error) {
	for _, candidate := range candidates(message) {
		var value any // whatever JSON the model wrote
		if json.Unmarshal([]byte(candidate), &value) != nil {
			continue
		}
		// Only the likeliest counts. An earlier draft that happens to fit is not the answer.
		if err := s.resolved.Validate(value); err != nil {
			return nil, err
		}
		return json.Marshal(json.RawMessage(candidate))
	}
	return nil, errors.New("the message holds no JSON value")
}

var codeBlock = lazy.Regexp("(?s)```[A-Za-z0-9]*[ \t]*\r?\n(.*?)\n[ \t]*```")

// candidates are the parts of a message that may be its answer, the likeliest first.
func candidates(message string) []string {
	found := []string{message}
	for _, block := range slices.Backward(codeBlock().FindAllStringSubmatch(message, -1)) {
		found = append(found, block[1])
	}
	var bracketed []string
	for _, brackets := range []string{"{}", "[]"} {
		first, last := strings.IndexByte(message, brackets[0]), strings.LastIndexByte(message, brackets[1])
		if first >= 0 && last > first {
			bracketed = append(bracketed, message[first:last+1])
		}
	}
	// The shorter may be a part of the longer.
	slices.SortFunc(bracketed, func(a, b string) int { return len(b) - len(a) })
	return append(found, bracketed...)
}
