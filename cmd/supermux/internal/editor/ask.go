package editor

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/acpwire"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/permission"
)

// ownWords ends the name of the field beside a question's choices that takes free text.
const ownWords = "/other"

// ask puts a request to the editor, until it is resolved there or elsewhere.
func (s *session) ask(e event.Event) {
	ctx, cancel := context.WithCancel(s.ctx)
	var asking sync.WaitGroup
	// Wait here, so that the editor is told of the withdrawal before any later event.
	s.asking[e.RequestID()] = func() { cancel(); asking.Wait() }
	switch b := e.Body.(type) {
	case event.PermissionRequest:
		s.announce(b.ToolCall)
		asking.Go(func() { s.askPermission(ctx, e, b) })
	case event.UserQuestion:
		asking.Go(func() { s.askQuestion(ctx, e, b) })
	}
}

// callEditor waits for the editor's result, and takes the call back if ctx ends first.
func callEditor[Result, Params any](ctx context.Context, s *server, method string, params Params) (result Result, err error) {
	if ctx.Err() != nil {
		return result, ctx.Err()
	}
	id := s.lastID.Add(1)
	err = s.conn.Call(ctx, method, params, &result, jsonrpc2.PickID(jsonrpc2.ID{Num: id}))
	if errors.Is(err, context.Canceled) {
		_ = s.conn.Notify(context.WithoutCancel(ctx), "$/cancel_request", cancelRequest{id}) // the editor may be gone
	}
	return result, err
}

func (s *session) askPermission(ctx context.Context, e event.Event, r event.PermissionRequest) {
	chosen, err := s.decide(ctx, e, r)
	answer := permission.Answer{OptionID: chosen.ID, Confirm: chosen.Confirm}
	if err != nil {
		if s.cancelled.Load() {
			return // the interrupt ends it, and a refusal would only set the agent going
		}
		answer = permission.Answer{Kind: permission.RejectOnce, Message: display.Cut("The editor gave no answer: "+err.Error(), 300)}
	}
	s.respond(ctx, e, answer)
}

// decide asks the editor, and asks again about an option that needs confirming.
func (s *session) decide(ctx context.Context, e event.Event, r event.PermissionRequest) (permission.Option, error) {
	call := card(s.dir, e, r)
	chosen, err := s.choose(ctx, call, r.Options, "")
	if err == nil && chosen.Confirm {
		call.Title = "Are you sure? This lasts: " + call.Title
		again := slices.DeleteFunc(slices.Clone(r.Options), func(o permission.Option) bool {
			return o.ID != chosen.ID && o.Kind != permission.AllowOnce && o.Kind != permission.RejectOnce
		})
		chosen, err = s.choose(ctx, call, again, "confirm:")
	}
	return chosen, err
}

// choose gives the option that the editor selected. The mark goes before the id
// of one that needs confirming, so that repeating the first answer confirms nothing.
func (s *session) choose(ctx context.Context, call acpwire.ToolCall, options []permission.Option, mark string) (permission.Option, error) {
	request := acpwire.PermissionRequest{SessionID: s.ID(), ToolCall: call}
	for _, o := range options {
		offered := acpwire.Option{ID: o.ID, Name: view.Style{}.Option(o), Kind: o.Kind}
		if o.Confirm && mark != "" {
			offered.ID, offered.Name = mark+o.ID, "Confirm: "+offered.Name
		}
		request.Options = append(request.Options, offered)
	}
	response, err := callEditor[acpwire.PermissionResponse](ctx, s.server, "session/request_permission", request)
	i := slices.IndexFunc(request.Options, func(o acpwire.Option) bool { return o.ID == response.Outcome.OptionID })
	switch {
	case err != nil:
		return permission.Option{}, err
	case response.Outcome.Outcome != "selected":
		return permission.Option{}, errors.New("it cancelled the request")
	case i < 0:
		return permission.Option{}, errors.New("it chose an option that was not offered")
	}
	return options[i], nil
}

func (s *session) respond(ctx context.Context, request event.Event, answer permission.Answer) {
	if ctx.Err() != nil {
		return
	}
	err := s.Respond(ctx, request.RequestID(), answer)
	if err != nil && ctx.Err() == nil && !errors.Is(err, api.ErrRequestResolved) {
		s.leave(request, "That answer was not taken ("+err.Error()+")")
	}
}

// leave says that a request waits for another client, and how to answer it.
func (s *session) leave(request event.Event, why string) {
	s.send(note(display.OneLine(why) + ". Answer it in a terminal or the web inbox.\n" + view.Style{}.Inbox(request)))
}

func (s *session) askQuestion(ctx context.Context, e event.Event, q event.UserQuestion) {
	if !s.server.forms.Load() {
		s.leave(e, "This editor cannot show the agent's question")
		return
	}
	response, err := callEditor[elicitationResponse](ctx, s.server, "elicitation/create", formOf(e, q))
	switch {
	case ctx.Err() != nil, s.cancelled.Load():
	case err != nil:
		s.leave(e, fmt.Sprintf("The editor did not show the agent's question (%v)", err))
	case response.Action != "accept":
		s.respond(ctx, e, permission.Answer{Decline: true})
	default:
		s.respond(ctx, e, permission.Answer{Answers: answersOf(q, response.Content)})
	}
}

func formOf(e event.Event, question event.UserQuestion) elicitation {
	form := elicitation{SessionID: e.SessionID, Mode: "form"}
	form.Schema.Type, form.Schema.Properties = "object", map[string]field{}
	var prompts []string
	for _, q := range question.Questions {
		f := field{Type: cmp.Or(q.Format, "string"), Title: display.Visible(q.Prompt)}
		prompts = append(prompts, f.Title)
		for _, o := range q.Options {
			f.Type = "string"
			f.OneOf = append(f.OneOf, choice{o.ID, display.OneLine(o.Label), display.OneLine(o.Description)})
		}
		if q.MultiSelect && f.OneOf != nil {
			f.Type, f.Items.AnyOf, f.OneOf = "array", f.OneOf, nil
		}
		form.Schema.Properties[q.ID] = f
		if q.AllowFreeText && len(q.Options) > 0 {
			form.Schema.Properties[q.ID+ownWords] = field{Type: "string", Title: "Or, in your own words"}
		} else if !q.Optional {
			form.Schema.Required = append(form.Schema.Required, q.ID)
		}
	}
	form.Message = strings.Join(prompts, "\n")
	return form
}

func answersOf(question event.UserQuestion, content map[string]json.RawMessage) map[string]permission.Values {
	answers := map[string]permission.Values{}
	for _, q := range question.Questions {
		values, written := valuesOf(content[q.ID]), valuesOf(content[q.ID+ownWords])
		if q.MultiSelect || len(written) == 0 {
			written = append(values, written...)
		}
		if len(written) > 0 {
			answers[q.ID] = written
		}
	}
	return answers
}

// valuesOf takes a number as its text.
func valuesOf(value json.RawMessage) (values permission.Values) {
	if len(value) > 0 && json.Unmarshal(value, &values) != nil {
		return permission.Values{string(value)}
	}
	return slices.DeleteFunc(values, func(v string) bool { return v == "" })
}
