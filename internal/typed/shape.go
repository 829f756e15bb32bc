package typed

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// node is a schema or a part of one, as far as its shape matters here.
type node map[string]json.RawMessage

func nodeOf(text json.RawMessage) (n node) {
	_ = json.Unmarshal(text, &n) // true, false and an absent schema have no keywords
	return n
}

func (n node) text(keyword string) (s string) {
	_ = json.Unmarshal(n[keyword], &s) // anything but a string is no text
	return s
}

// The keywords whose schemas apply to the same value as the one that holds them,
// and those whose schemas apply to a part of that value or to none.
var (
	sameValue  = []string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas", "dependencies"}
	otherValue = []string{
		"properties", "patternProperties", "additionalProperties", "propertyNames", "unevaluatedProperties",
		"items", "prefixItems", "additionalItems", "contains", "unevaluatedItems", "$defs", "definitions",
	}
	byName = []string{"properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"}
)

// children returns the schemas under those keywords.
func (n node) children(keywords []string) (found []node) {
	for _, keyword := range keywords {
		text, present := n[keyword]
		if !present {
			continue
		}
		list := []json.RawMessage{text}
		if slices.Contains(byName, keyword) {
			list = slices.Collect(maps.Values(nodeOf(text)))
		} else if text[0] == '[' {
			list = nil
			_ = json.Unmarshal(text, &list) // it is part of valid JSON
		}
		for _, item := range list {
			found = append(found, nodeOf(item))
		}
	}
	return found
}

// maxDepth bounds how deeply schemas are nested, and maxExpansion how many apply to one value.
const (
	maxDepth     = 64
	maxExpansion = 256
)

// walk returns every schema in a document, or false if they are nested too deeply.
func walk(root node) (all []node, shallow bool) {
	level := []node{root}
	for depth := 0; len(level) > 0 && depth < maxDepth; depth++ {
		all = append(all, level...)
		var next []node
		for _, n := range level {
			next = append(next, n.children(slices.Concat(sameValue, otherValue))...)
		}
		level = next
	}
	return all, len(level) == 0
}

// checkReferences refuses references that the validator would follow for ever,
// which would take the hub down with it.
func checkReferences(text json.RawMessage) error {
	root := nodeOf(text)
	all, shallow := walk(root)
	if !shallow {
		return fmt.Errorf("the schema is nested over %d deep; flatten it with $defs", maxDepth)
	}
	targets := map[string]node{"#": root}
	for _, keyword := range []string{"$defs", "definitions"} {
		for name, definition := range nodeOf(root[keyword]) {
			targets["#/"+keyword+"/"+name] = nodeOf(definition)
		}
	}
	for i, n := range all {
		_, known := targets[n.text("$ref")]
		plainName := !strings.ContainsAny(n.text("$ref"), "%~")
		ownBase := i > 0 && n["$id"] != nil
		if unknown := n["$ref"] != nil && (!known || !plainName); unknown || ownBase || n["$dynamicRef"] != nil {
			return errors.New(`the schema has a reference that is not "#" or "#/$defs/NAME"; put what it needs under its own $defs`)
		}
		if expansion(n, targets) > maxExpansion {
			return errors.New("the schema's references go round in a circle, or multiply; refer back only from a property or an item")
		}
	}
	return nil
}

// expansion counts the references that are followed for one value, up to just past the limit.
func expansion(start node, targets map[string]node) (followed int) {
	for queue := []node{start}; len(queue) > 0 && followed <= maxExpansion; queue = queue[1:] {
		queue = append(queue, queue[0].children(sameValue)...)
		if target, refers := targets[queue[0].text("$ref")]; refers {
			queue = append(queue, target)
			followed++
		}
	}
	return followed
}

// IsObject reports whether a schema describes only objects, as the input of a tool must.
func IsObject(schema json.RawMessage) bool { return nodeOf(schema).text("type") == "object" }

// strictKeywords are those that the providers' strict mode is known to take.
var strictKeywords = []string{
	"type", "properties", "required", "additionalProperties", "items", "enum", "anyOf", "description", "title", "$defs", "$ref",
}

// IsStrict reports whether a provider's strict mode takes a schema. That mode
// fails the whole request unless each object requires all its properties and allows no others.
func IsStrict(schema json.RawMessage) bool {
	all, _ := walk(nodeOf(schema))
	return IsObject(schema) && !slices.ContainsFunc(all, func(n node) bool { return !n.isStrict() })
}

func (n node) isStrict() bool {
	if n == nil {
		return true // the false of additionalProperties
	}
	for keyword := range n {
		if !slices.Contains(strictKeywords, keyword) {
			return false
		}
	}
	if !strings.Contains(string(n["type"]), "object") {
		return n["type"] != nil || n["anyOf"] != nil || n["$ref"] != nil
	}
	var required []string
	_ = json.Unmarshal(n["required"], &required) // Compile has checked its type
	names := slices.Sorted(maps.Keys(nodeOf(n["properties"])))
	slices.Sort(required)
	return string(n["additionalProperties"]) == "false" && slices.Equal(names, required)
}
