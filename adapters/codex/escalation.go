package codex

import (
	"encoding/json"
	"maps"
	"strings"

	"github.com/supermux-go/supermux/internal/lazy"
)

// intent is whether a command asks to leave the sandbox. Neither the hook nor
// Codex's approval tells: `rm -f` inside the sandbox is asked about in the very
// same words as a command outside it. Only the model's own call does, and Codex
// shows that on threads that this process started.
type intent int

const (
	unknown intent = iota
	stays
	leaves
)

// scriptCallPrefix begins the id of a call that a script made.
const scriptCallPrefix = "exec-"

type intended struct {
	intent   intent
	script   bool
	finished bool
}

type rawEvent struct {
	ThreadID string `json:"threadId"`
	Item     struct {
		Type      string          `json:"type"`
		Name      string          `json:"name"`
		CallID    string          `json:"call_id"`
		Arguments string          `json:"arguments"`
		Input     string          `json:"input"`
		Output    json.RawMessage `json:"output"`
	} `json:"item"`
}

func (d *decoder) rawItem(e rawEvent) {
	t, it := d.turns[e.ThreadID], e.Item
	switch {
	case t == nil:
	case it.Type == "function_call" && it.Name == "exec_command":
		t.intents[it.CallID] = &intended{intent: argumentsIntent(it.Arguments)}
	case it.Type == "custom_tool_call" && it.Name == "exec":
		t.intents[it.CallID] = &intended{intent: scriptIntent(it.Input), script: true}
	case strings.HasSuffix(it.Type, "_call_output"):
		text := read[string](it.Output) + read[parts](it.Output).text()
		if in := t.intents[it.CallID]; in != nil {
			in.finished = true
			stillRuns := in.script && strings.HasPrefix(text, "Script running")
			d.Yielded = d.Yielded || stillRuns
		}
		if c := d.calls[it.CallID]; c != nil {
			c.replied(text)
		}
		d.reportRejection(e.ThreadID, it.CallID, text)
	}
}

func (t *turn) forgetFinishedIntents() {
	maps.DeleteFunc(t.intents, func(_ string, in *intended) bool { return in.finished })
}

func (d *decoder) intentOf(threadID, callID string) intent {
	t := d.turns[threadID]
	if t == nil {
		return unknown
	}
	if in := t.intents[callID]; in != nil {
		return in.intent
	}
	if d.Yielded || !strings.HasPrefix(callID, scriptCallPrefix) {
		return unknown
	}
	// Nothing says which script made the call, so they must all agree.
	agreed := unknown
	for _, in := range t.intents {
		if !in.script {
			continue
		}
		disagrees := agreed != unknown && in.intent != agreed
		if in.intent == unknown || disagrees {
			return unknown
		}
		agreed = in.intent
	}
	return agreed
}

func argumentsIntent(arguments string) intent {
	// A map, because a struct would match keys in any letter case and Codex does not.
	var fields map[string]json.RawMessage
	if json.Unmarshal([]byte(arguments), &fields) != nil {
		return unknown
	}
	switch string(fields["sandbox_permissions"]) {
	case "", "null", `"use_default"`:
		return stays
	case `"require_escalated"`:
		return leaves
	}
	return unknown
}

// A plain script only calls tools with literal arguments and prints the
// results. It is matched as its shape: its tokens, each followed by a space,
// with a string that is one word written as `"word"` and any other as `"-"`.
const (
	jsName   = `[A-Za-z_]\w* `
	jsString = `"(?:\w+|-)" `
	jsValue  = `(?:` + jsString + `|\d+ |true |false |null |\[ (?:` + jsString + `(?:, )?)*\] )`
	jsObject = `\{ (?:(?:` + jsName + `|"\w+" ): ` + jsValue + `(?:, )?)*\} `
	jsCall   = `(?:await )?tools \. ` + jsName + `\( (?:` + jsObject + `|` + jsString + `)?\) `
	jsCalls  = `(?:` + jsCall + `|await Promise \. (?:all|allSettled) \( \[ (?:` + jsCall + `(?:, )?)*\] \) )`
	jsResult = `(?:` + jsCalls + `|(?:` + jsName + `|\( ` + jsCall + `\) )(?:\. ` + jsName + `)*)`
	jsPrint  = `text \( (?:` + jsResult + `|JSON \. stringify \( ` + jsResult + `\) |` + jsString + `)\) `

	maxScript = 64 << 10
)

var (
	jsPragma    = lazy.Regexp(`\A\s*//[ -~]*\n`)
	jsToken     = lazy.Regexp(`"(?:[^"\\\r\n]|\\.)*"|'(?:[^'\\\r\n]|\\.)*'|\w+|\S`)
	jsWord      = lazy.Regexp(`^.(\w+).$`)
	plainScript = lazy.Regexp(`^(?:(?:(?:(?:const|let) ` + jsName + `= )?` + jsCalls + `|` + jsPrint + `)(?:; )?)*$`)
	escalated   = lazy.Regexp(`[{,] "?sandbox_permissions"? : "require_escalated" `)
)

// scriptIntent is the intent of every command that a script runs. A script can
// compute its arguments, so only a plain one has any.
func scriptIntent(script string) intent {
	if len(script) > maxScript {
		return unknown
	}
	shape := scriptShape(jsPragma().ReplaceAllString(script, ""))
	switch mentions := strings.Count(shape, "sandbox_permissions"); {
	case !plainScript().MatchString(shape):
		return unknown
	case mentions == 0:
		return stays
	case mentions == 1 && strings.Count(shape, "tools . ") == 1 && escalated().MatchString(shape):
		return leaves
	}
	return unknown
}

func scriptShape(script string) string {
	var shape strings.Builder
	for _, token := range jsToken().FindAllString(script, -1) {
		switch quoted := token[0] == '"' || token[0] == '\''; {
		case quoted && len(token) == 1:
			return "unterminated"
		case quoted && jsWord().MatchString(token):
			token = `"` + token[1:len(token)-1] + `"`
		case quoted:
			token = `"-"`
		}
		shape.WriteString(token + " ")
	}
	return shape.String()
}
