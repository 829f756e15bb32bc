package common

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// field is one property of an MCP elicitation's schema.
type field struct {
	choices
	Type        string          `json:"type"`
	Title       string          `json:"title"`
	Description string          `json:"description"`
	Items       choices         `json:"items"`
	Minimum     *float64        `json:"minimum"`
	Maximum     *float64        `json:"maximum"`
	Default     json.RawMessage `json:"default"`
	name        string
	required    bool
}

// choices are the ways in which a schema lists the values that it takes.
type choices struct {
	Enum      []json.RawMessage `json:"enum"`
	EnumNames []string          `json:"enumNames"`
	OneOf     []titled          `json:"oneOf"`
	AnyOf     []titled          `json:"anyOf"`
}

type titled struct {
	Const json.RawMessage `json:"const"`
	Title string          `json:"title"`
}

// Questions turns an MCP elicitation into questions q1, q2..., in the schema's
// order. A form with no fields becomes one question that only confirms. An
// error means that the form cannot be shown, and should be declined.
func Questions(message string, schema json.RawMessage) ([]event.Question, error) {
	fields, err := parseFields(schema)
	if err != nil {
		return nil, err
	}
	if len(fields) == 0 {
		accept := []event.QuestionOption{{ID: "accept", Label: "Accept"}}
		return []event.Question{{ID: QuestionID(0), Prompt: message, Options: accept}}, nil
	}
	questions := make([]event.Question, len(fields))
	for i, f := range fields {
		questions[i] = f.question(QuestionID(i))
	}
	if message != "" {
		questions[0].Prompt = message + "\n" + questions[0].Prompt
	}
	return questions, nil
}

// Content turns the answers to the schema's [Questions] into the object that
// goes with the action "accept", each value in its field's type.
func Content(schema json.RawMessage, answers map[string]permission.Values) json.RawMessage {
	fields, _ := parseFields(schema) // Questions has accepted it
	content := map[string]json.RawMessage{}
	for i, f := range fields {
		if values := answers[QuestionID(i)]; len(values) > 0 {
			content[f.name] = f.encode(values)
		} else if f.Type == "array" && f.required {
			content[f.name] = json.RawMessage("[]")
		}
	}
	return JSON(content)
}

// QuestionID names the question with that index.
func QuestionID(index int) string { return "q" + strconv.Itoa(index+1) }

// JSON encodes a value that is made of plain fields and valid JSON, and so
// cannot fail. The result is one line.
func JSON[T any](value T) json.RawMessage {
	data, err := json.Marshal(value)
	if err != nil {
		return json.RawMessage("null")
	}
	return data
}

func parseFields(schema json.RawMessage) ([]field, error) {
	var form struct {
		Properties json.RawMessage `json:"properties"`
		Required   []string        `json:"required"`
	}
	if len(schema) > 0 {
		if err := json.Unmarshal(schema, &form); err != nil {
			return nil, fmt.Errorf("reading the form: %w", err)
		}
	}
	// A map would lose the order in which the server asks.
	dec := json.NewDecoder(bytes.NewReader(form.Properties))
	if open, _ := dec.Token(); open == nil {
		return nil, nil
	} else if open != json.Delim('{') {
		return nil, errors.New("the form's properties are not an object")
	}
	var fields []field
	for dec.More() {
		key, _ := dec.Token() // the whole has parsed
		var f field
		f.name, _ = key.(string)
		if err := dec.Decode(&f); err != nil {
			return nil, fmt.Errorf("reading the form's field %q: %w", f.name, err)
		}
		f.required = slices.Contains(form.Required, f.name)
		if f.Type == "object" {
			return nil, fmt.Errorf("the form's field %q is an object, which a question cannot hold", f.name)
		}
		fields = append(fields, f)
	}
	return fields, nil
}

func (f field) question(id string) event.Question {
	q := event.Question{
		ID: id, Prompt: cmp.Or(f.Title, f.name), MultiSelect: f.Type == "array",
		Optional: !f.required, Options: []event.QuestionOption{},
	}
	if f.Description != "" {
		q.Prompt += ": " + f.Description
	}
	for _, o := range f.options() {
		value := plain(o.Const)
		q.Options = append(q.Options, event.QuestionOption{ID: value, Label: cmp.Or(o.Title, value)})
	}
	q.AllowFreeText = len(q.Options) == 0
	if q.AllowFreeText && f.numeric() {
		q.Format, q.Minimum, q.Maximum = f.Type, f.Minimum, f.Maximum
	}
	q.Default = f.suggested()
	return q
}

// suggested is the field's default, which is one value or a list of them.
func (f field) suggested() (values permission.Values) {
	var list []json.RawMessage
	if len(f.Default) > 0 && json.Unmarshal(f.Default, &list) != nil {
		return permission.Values{plain(f.Default)}
	}
	for _, value := range list {
		values = append(values, plain(value))
	}
	return values
}

func (f field) numeric() bool { return f.Type == "number" || f.Type == "integer" }

func (f field) options() []titled {
	c := f.choices
	switch f.Type {
	case "boolean":
		return []titled{{json.RawMessage("true"), "Yes"}, {json.RawMessage("false"), "No"}}
	case "array":
		c = f.Items
	}
	options := slices.Concat(c.OneOf, c.AnyOf)
	for i, value := range c.Enum {
		options = append(options, titled{Const: value})
		if i < len(c.EnumNames) {
			options[len(options)-1].Title = c.EnumNames[i]
		}
	}
	return slices.DeleteFunc(options, func(o titled) bool { return o.Const == nil })
}

func (f field) encode(values permission.Values) json.RawMessage {
	if f.Type != "array" {
		return f.encodeOne(values[0])
	}
	list := make([]json.RawMessage, len(values))
	for i, value := range values {
		list[i] = f.encodeOne(value)
	}
	return JSON(list)
}

func (f field) encodeOne(value string) json.RawMessage {
	for _, o := range f.options() {
		if plain(o.Const) == value {
			return o.Const
		}
	}
	if f.numeric() {
		if n, err := strconv.ParseInt(strings.TrimSpace(value), 10, 64); err == nil {
			return JSON(n)
		}
		if n, err := strconv.ParseFloat(strings.TrimSpace(value), 64); err == nil && !math.IsNaN(n) && !math.IsInf(n, 0) {
			return JSON(n)
		}
	}
	return JSON(value)
}

// plain is a JSON value as a person would type it.
func plain(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return text
}
