package scripted

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

// Request is one model call, as the CLI sent it.
type Request struct {
	// tools names those on offer, for a CLI whose versions differ in them.
	tools []string
	// Key is what the call has in the headers that carry an API key.
	Key    string
	Model  string
	Effort string
	// Subagent marks a call by a subagent that the script started.
	Subagent bool
	// Text is every string in the call, one to a line: instructions, history, tools and their results.
	Text string

	// task is the text in which a subagent would find its marker, and its parent would not.
	task string
	// sideAnswer is set for a call outside the agent's loop, which takes no step.
	sideAnswer string
	stream     bool
	// scriptedTools says that Codex offers its tools through JavaScript.
	scriptedTools bool
}

// Contains reports whether the text is anywhere in the call.
func (r Request) Contains(text string) bool { return strings.Contains(r.Text, text) }

// lastMatch returns the first group of the pattern's last match in the call, or "".
func (r Request) lastMatch(pattern string) string {
	matches := regexp.MustCompile(pattern).FindAllStringSubmatch(r.Text, -1)
	if len(matches) == 0 {
		return ""
	}
	return matches[len(matches)-1][1]
}

func allStrings(body []byte) string {
	var all strings.Builder
	decoder := json.NewDecoder(bytes.NewReader(body))
	for {
		token, err := decoder.Token()
		if err != nil {
			return all.String()
		}
		if text, ok := token.(string); ok {
			all.WriteString(text)
			all.WriteByte('\n')
		}
	}
}

// fill returns the JSON template with each $ replaced by the next value, as a JSON string.
func fill(template string, values ...string) string {
	var out strings.Builder
	for _, value := range values {
		before, after, _ := strings.Cut(template, "$")
		quoted, _ := json.Marshal(value) // a string always encodes
		out.WriteString(before)
		out.Write(quoted)
		template = after
	}
	return out.String() + template
}

// questionsJSON is the input of a question tool. more gives the fields that only one CLI has.
func questionsJSON(questions []Question, more func(index int, q Question) string) string {
	var list []string
	for i, q := range questions {
		var options []string
		for _, label := range q.Options {
			options = append(options, fill(`{"label":$,"description":"An option"}`, label))
		}
		list = append(list, fill(`{"question":$,`, q.Text)+more(i, q)+`,"options":[`+strings.Join(options, ",")+`]}`)
	}
	return `{"questions":[` + strings.Join(list, ",") + `]}`
}

// words cuts a text into the pieces that are streamed.
func words(text string) []string { return strings.SplitAfter(text, " ") }

func sendJSON(w http.ResponseWriter, status int, body string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	fmt.Fprint(w, body)
}

// sendError writes one body that suits all four APIs.
func sendError(w http.ResponseWriter, status int) {
	kind := "api_error"
	if status == http.StatusUnauthorized {
		kind = "authentication_error"
	}
	sendJSON(w, status, fmt.Sprintf(`{"type":"error","error":{"type":%q,"message":"scripted error %d"}}`, kind, status))
}

// sendEvent writes a server-sent event whose data is an object with that type and the given fields.
func sendEvent(w http.ResponseWriter, kind, fields string) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "event: %s\ndata: {%s,\"type\":%[1]q}\n\n", kind, fields)
}

func sendData(w http.ResponseWriter, data string) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\n", data)
}
