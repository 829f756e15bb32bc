package gate

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/supermux-go/supermux/internal/lazy"
	"github.com/supermux-go/supermux/permission"
)

var (
	// destinationWords are the words in an argument's name that say where data goes.
	destinationWords = set(`to cc bcc recipient recipients email emails address phone channel channels room chat url urls uri endpoint
		webhook host hostname domain destination dest target repo repository owner org bucket queue topic`)
	address   = lazy.Regexp(`^([a-zA-Z][a-zA-Z0-9+.-]*://\S+|[^\s@]+@[^\s@]+\.\w+)$`)
	camelStep = lazy.Regexp(`(\p{Ll}|\d)(\p{Lu})`)
)

// Describe returns the plain sentence that leads an MCP card, and the dotted
// names of the arguments that say where data goes. The sentence quotes no
// argument, so it holds no secret and nothing that a model wrote.
func Describe(call permission.Call) (sentence string, destinations []string) {
	walkArguments(call.Input, func(name, text string) {
		key := name[strings.LastIndexByte(name, '.')+1:]
		if name != "" && !slices.Contains(destinations, name) && len(destinations) < 32 &&
			(slices.ContainsFunc(nameWords(key), func(word string) bool { return destinationWords[word] }) || address().MatchString(text)) {
			destinations = append(destinations, name)
		}
	})
	server, name, ok := strings.Cut(strings.TrimPrefix(call.Tool, "mcp__"), "__")
	if !ok || !strings.HasPrefix(call.Tool, "mcp__") {
		return fmt.Sprintf("The agent wants to use the tool %q.", cmp.Or(strings.Join(nameWords(call.Tool), " "), "unnamed")), destinations
	}
	return fmt.Sprintf("The agent wants to use %q on the %s server.", strings.Join(nameWords(name), " "), strings.Join(nameWords(server), " ")), destinations
}

// nameWords splits create_issue, create-issue and createIssue alike.
func nameWords(name string) []string {
	name = strings.ToLower(camelStep().ReplaceAllString(name, "$1 $2"))
	return strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

// walkArguments visits each string and number in a tool's arguments, in order,
// with its dotted name. The items of a list share the list's name.
func walkArguments(input json.RawMessage, visit func(name, text string)) {
	const maxDepth = 32
	dec := json.NewDecoder(bytes.NewReader(input))
	dec.UseNumber()
	var walk func(name string, depth int) bool
	walk = func(name string, depth int) bool {
		token, err := dec.Token()
		switch value := token.(type) {
		case string:
			visit(name, value)
		case json.Number:
			visit(name, value.String())
		case json.Delim:
			for dec.More() {
				child := name
				if value == '{' {
					token, _ := dec.Token()
					key, _ := token.(string)
					child = strings.TrimPrefix(name+"."+key, ".")
				}
				if depth == maxDepth || !walk(child, depth+1) {
					return false
				}
			}
			_, err = dec.Token()
		}
		return err == nil
	}
	walk("", 0)
}

// canonicalJSON writes arguments with sorted keys and no spaces. It returns "" for what is not JSON.
func canonicalJSON(input []byte) string {
	if len(bytes.TrimSpace(input)) == 0 {
		return "{}"
	}
	var value any // The shape is the tool's own.
	dec := json.NewDecoder(bytes.NewReader(input))
	dec.UseNumber()
	if dec.Decode(&value) != nil {
		return ""
	}
	if _, err := dec.Token(); err != io.EOF {
		return ""
	}
	if value == nil {
		return "{}"
	}
	var out strings.Builder
	enc := json.NewEncoder(&out)
	enc.SetEscapeHTML(false)
	if enc.Encode(value) != nil {
		return ""
	}
	return strings.TrimSpace(out.String())
}
