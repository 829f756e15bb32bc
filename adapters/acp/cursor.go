package acp

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/adapters/internal/settings"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/permission"
)

// Cursor returns the adapter for Cursor's CLI. It is written from Cursor's
// documentation, and is not verified on the real CLI.
func Cursor() adapters.Adapter {
	return &vendor{
		title: "Cursor",
		plain: vendors.Plain{Login: []string{"login"}},
		agent: api.Agent{
			Program:  "cursor-agent",
			Install:  "follow https://cursor.com/docs/cli/installation",
			SignIn:   "run `cursor-agent login`, or set CURSOR_API_KEY",
			Retracts: true,
			Capabilities: api.Capabilities{
				GoesOn: true, Questions: true, PlanApproval: true, Resume: true, Model: true, LiveModel: true,
				Images: true, Instructions: true, MCP: true,
				Escapes: []string{
					"Cursor cannot be made to ask about everything: reads run unasked, and so do edits at any level but read-only.",
					"Whatever ~/.cursor/cli-config.json allows runs unasked.",
				},
			},
		},
		own: cursorOwn,
		launch: func(c adapters.Config, p *adapters.Plan) error {
			p.Command = append(p.Command, "acp")
			return refuseUntrusted(c, "Cursor would let it approve calls or run commands", ".cursor/cli.json", ".cursor/hooks.json")
		},
		mode:     onlyModes("Cursor", "agent", "plan", "ask"),
		describe: describeCursor,
		observe:  observeCursor,
		exchanges: map[string]exchange{
			"cursor/ask_question": {askCursorQuestions, answerCursorQuestions},
			"cursor/create_plan":  {askCursorPlan, answerCursorPlan},
		},
		promptInstructions: true,
		readOnlyMode:       "ask",
	}
}

var cursorOwn = ownership{
	needs: cursorNeeds,
	files: vendors.Files{
		Instructions: []string{".cursorrules", ".cursor/"},
		Credentials:  []string{"~/.cursor/auth.json", "~/.config/cursor/auth.json"},
		Plans:        []string{"~/.cursor/plans/**/*.md"},
	},
	working: func(l vendors.Launch) []vendors.WorkingFiles {
		return settings.Skills(l.Home(".cursor/skills"), l.Home(".cursor/skills-cursor"))
	},
}

// describeCursor names an MCP call. Cursor opens each with the same title, and
// gives the server and the tool in a later update, around the tool's own arguments.
func describeCursor(_ *decoder, r *record, call *permission.Call) {
	for _, input := range []json.RawMessage{r.askedInput, r.input} {
		server, name := stringMember(input, "providerIdentifier"), stringMember(input, "toolName")
		// A model could put those two names among the arguments of another kind of call.
		if server != "" && name != "" && r.hasNoKind() {
			asMCP(call, mcpTool(server, name))
			call.Input = member(input, "args")
			return
		}
	}
	if strings.HasPrefix(r.firstTitle, "MCP: ") && r.hasNoKind() {
		asUnnamedMCP(call)
	}
}

type cursorOutcome struct {
	Outcome string          `json:"outcome"`
	Reason  string          `json:"reason,omitempty"`
	Answers []cursorAnswer  `json:"answers,omitempty"`
	Todos   json.RawMessage `json:"todos,omitempty"`
}

type cursorAnswer struct {
	Question string   `json:"questionId"`
	Selected []string `json:"selectedOptionIds"`
}

func (o cursorOutcome) result() json.RawMessage {
	return rpc.Marshal(struct {
		Outcome cursorOutcome `json:"outcome"`
	}{o})
}

type cursorQuestion struct {
	ID       string                 `json:"id"`
	Prompt   string                 `json:"prompt"`
	Options  []event.QuestionOption `json:"options"`
	Multiple bool                   `json:"allowMultiple"`
}

func askCursorQuestions(params json.RawMessage) (adapters.Ask, error) {
	var questions []event.Question
	for i, q := range parse[[]cursorQuestion](member(params, "questions")) {
		questions = append(questions, event.Question{ID: common.QuestionID(i), Prompt: q.Prompt, MultiSelect: q.Multiple, Options: q.Options})
	}
	return questionsAsk(questions)
}

func answerCursorQuestions(params json.RawMessage, v adapters.Verdict) json.RawMessage {
	switch {
	case v.Cancelled:
		return []byte(cancelledOutcome)
	case !v.Allow:
		return cursorOutcome{Outcome: "skipped", Reason: v.Message}.result()
	}
	o := cursorOutcome{Outcome: "answered"}
	for i, q := range parse[[]cursorQuestion](member(params, "questions")) {
		o.Answers = append(o.Answers, cursorAnswer{q.ID, v.Answers[common.QuestionID(i)]})
	}
	return o.result()
}

func askCursorPlan(params json.RawMessage) (adapters.Ask, error) {
	return planAsk(params, "create_plan", stringMember(params, "plan"))
}

func answerCursorPlan(_ json.RawMessage, v adapters.Verdict) json.RawMessage {
	switch {
	case v.Cancelled:
		return []byte(cancelledOutcome)
	case v.Allow:
		return cursorOutcome{Outcome: "accepted"}.result()
	}
	return cursorOutcome{Outcome: "rejected", Reason: v.Message}.result()
}

// observeCursor takes the methods that Cursor calls notifications, though they
// may carry an id.
func observeCursor(d *decoder, f *frame) bool {
	var reply cursorOutcome
	switch f.Method {
	case "cursor/update_todos":
		params := f.params()
		reply = cursorOutcome{Outcome: "accepted", Todos: member(params, "todos")}
		if d.Prompted {
			d.mergeTodos(parse[[]todo](reply.Todos), string(member(params, "merge")) == "true")
		}
	case "cursor/task":
		reply.Outcome = "completed"
	case "cursor/generate_image":
		reply = cursorOutcome{Outcome: "rejected", Reason: "supermux does not show generated images"}
	default:
		return false
	}
	if f.hasID() {
		d.reply(resultLine(f.ID, reply.result()))
	}
	return true
}

func (d *decoder) mergeTodos(todos []todo, merge bool) {
	if !merge {
		d.Todos = nil
	}
	for _, t := range todos {
		if i := slices.IndexFunc(d.Todos, func(old todo) bool { return t.ID != "" && old.ID == t.ID }); i >= 0 {
			d.Todos[i] = todo{t.ID, cmp.Or(t.Content, d.Todos[i].Content), t.Status}
		} else {
			d.Todos = append(d.Todos, t)
		}
	}
	d.emit("", planOf(d.Todos))
}
