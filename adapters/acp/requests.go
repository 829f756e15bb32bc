package acp

import (
	"cmp"
	"encoding/json"
	"errors"
	"slices"
	"strconv"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// openAsk is a request that waits for the hub.
type openAsk struct {
	adapters.Ask
	id     string
	record *record
}

// exchange is a request, other than for permission, that a person answers.
type exchange struct {
	// ask fills in the questions or the call.
	ask func(params json.RawMessage) (adapters.Ask, error)
	// answer returns the result. For a cancelled verdict it does without params.
	answer func(params json.RawMessage, v adapters.Verdict) json.RawMessage
}

// exchangeData is the Data of an exchange's ask. That of a permission request
// is the bare id.
type exchangeData struct {
	ID     json.RawMessage `json:"id"`
	Method string          `json:"method"`
	Params json.RawMessage `json:"params"`
}

func (d *decoder) request(f *frame) {
	if f.ID[0] == '{' || f.ID[0] == '[' {
		d.warnOnce("bad_request", "%s sent a request whose id is neither a string nor a number", d.vendor.title)
		return
	}
	if f.Method == methodPermission && !holdsQuestions(&f.Params.ToolCall) {
		d.askPermission(f)
	} else if x, known := d.vendor.exchange(f.Method); known {
		d.askPerson(f, x)
	} else {
		d.refuseMethod(f)
		d.warn("unknown_request", "%s called %q, which supermux does not offer", d.vendor.title, clip(f.Method))
	}
}

func (d *decoder) reply(line []byte) {
	d.put(adapters.Reply{Frames: []adapters.Frame{{To: d.seq, Line: line}}})
}

func (d *decoder) refuseMethod(f *frame) {
	d.reply(rpc.Failure(f.ID, rpc.CodeMethodNotFound, "Method not found"))
}

// refuseBatch fails the requests in a JSON-RPC batch, so that none waits unseen.
func (d *decoder) refuseBatch(line []byte) {
	var failures []json.RawMessage
	for _, item := range parse[[]json.RawMessage](line) {
		m, ok := rpc.Parse(item)
		if ok {
			d.warnOnce("unreadable_batch", "%s sent several messages in one line; supermux refuses such requests, and passes over the rest", d.vendor.title)
		}
		if m.IsRequest() {
			failures = append(failures, rpc.Failure(m.ID, rpc.CodeInvalidRequest, "Send one message in each line"))
		}
	}
	if failures != nil {
		d.reply(rpc.Marshal(failures))
	}
}

func (d *decoder) askPermission(f *frame) {
	u := &f.Params.ToolCall
	r := d.calls.get(cmp.Or(u.CallID, "request-"+strconv.FormatUint(d.seq, 10)), d.subagent(f.Params.SessionID))
	r.merge(u, true)
	ask := adapters.Ask{Call: d.describe(r), Data: f.ID, Options: make([]permission.Option, 0, len(f.Params.Options))}
	for _, o := range f.Params.Options {
		if o.Kind.Allows() || o.Kind == permission.RejectOnce || o.Kind == permission.RejectAlways {
			ask.Options = append(ask.Options, permission.Option{ID: o.ID, Kind: o.Kind, Label: o.Name})
		}
	}
	if !slices.ContainsFunc(ask.Options, func(o permission.Option) bool { return o.Kind.Allows() }) {
		d.warnOnce("no_allow_option", "%s asked with no option that allows, so it gets a refusal whatever the answer", d.vendor.title)
	}
	fullyReported := r.reported && !ask.Call.Incomplete
	if fullyReported || d.vendor.silentAsks {
		d.show(r, ask.Call)
	}
	d.raise(f, ask, r)
}

func (d *decoder) askPerson(f *frame, x exchange) {
	params := f.params()
	ask, err := x.ask(params)
	if err != nil {
		d.reply(resultLine(f.ID, x.answer(params, adapters.Verdict{})))
		d.warn("unsupported_question", "%s asked something that cannot be shown, so it was declined: %v", d.vendor.title, err)
		return
	}
	ask.Data = rpc.Marshal(exchangeData{f.ID, f.Method, params})
	d.raise(f, ask, d.calls.byID[stringMember(params, "toolCallId")])
}

// raise opens an ask. Its call's record may be nil.
func (d *decoder) raise(f *frame, ask adapters.Ask, r *record) {
	ask.Entry, ask.Background = d.seq, !d.turn.open()
	open := &openAsk{ask, string(f.ID), r}
	if r != nil {
		open.SubagentID = r.subagent
		r.waiting = append(r.waiting, open)
	}
	d.asks[open.id], d.message = open, message{}
	d.put(open.Ask)
}

// completeAsks asks again for requests whose arguments have now come.
func (d *decoder) completeAsks(r *record, call permission.Call) {
	for _, open := range r.waiting {
		if open.Call.Incomplete && !call.Incomplete {
			open.Call = call
			d.put(open.Ask)
		}
	}
}

func (d *decoder) closeAsk(id []byte) *openAsk {
	open := d.asks[string(id)]
	if open != nil {
		delete(d.asks, open.id)
		if r := open.record; r != nil {
			r.waiting = slices.DeleteFunc(r.waiting, func(a *openAsk) bool { return a == open })
		}
	}
	return open
}

// answered reads the hub's or the keeper's answer to a request.
func (d *decoder) answered(id, result []byte) {
	open := d.closeAsk(id)
	if open == nil {
		return
	}
	chosen := stringMember(member(result, "outcome"), "optionId")
	allowed := slices.ContainsFunc(open.Options, func(o permission.Option) bool { return o.ID == chosen && o.Kind.Allows() })
	if !allowed && d.turn.open() {
		d.turn.refused = true
		answersQuestions := member(result, "answers") != nil
		d.turn.cutShort = d.turn.cutShort || (d.vendor.stopsAtRefusal && !answersQuestions)
	}
	if open.record != nil && len(open.Options) > 0 {
		open.record.refused = !allowed
	}
	switch r := open.record; {
	case r == nil || d.calls.byID[r.id] != r:
	case d.vendor.silentAsks:
		if !allowed {
			d.finish(r, r.shown, &update{Status: "failed"})
		}
	case r.reported:
	case d.turn.open():
		d.calls.retire(r)
	default:
		d.calls.forget(r)
	}
}

// withdraw ends a request that the agent has cancelled. The protocol still
// wants a response to it.
func (d *decoder) withdraw(id []byte) {
	if open := d.closeAsk(id); open != nil {
		d.put(adapters.Withdraw{Entry: open.Entry})
		d.put(adapters.Reply{Frames: []adapters.Frame{
			{To: d.seq},
			{To: open.Entry, Line: rpc.Failure(id, codeRequestCancelled, "Request cancelled")},
		}})
	}
}

var elicitation = exchange{
	ask: func(params json.RawMessage) (adapters.Ask, error) {
		if mode := stringMember(params, "mode"); mode != "" && mode != "form" {
			return adapters.Ask{}, errors.New("it is not a form")
		}
		questions, err := common.Questions(stringMember(params, "message"), member(params, "requestedSchema"))
		return adapters.Ask{Questions: questions}, err
	},
	answer: func(params json.RawMessage, v adapters.Verdict) json.RawMessage {
		switch {
		case v.Cancelled:
			return []byte(`{"action":"cancel"}`)
		case !v.Allow:
			return []byte(`{"action":"decline"}`)
		}
		return rpc.Marshal(struct {
			Action  string          `json:"action"`
			Content json.RawMessage `json:"content"`
		}{"accept", common.Content(member(params, "requestedSchema"), v.Answers)})
	},
}

func questionsAsk(questions []event.Question) (adapters.Ask, error) {
	if len(questions) == 0 {
		return adapters.Ask{}, errors.New("it has no questions")
	}
	return adapters.Ask{Questions: questions}, nil
}

func planAsk(params json.RawMessage, tool, plan string) (adapters.Ask, error) {
	return adapters.Ask{Call: permission.Call{
		CallID: cmp.Or(stringMember(params, "toolCallId"), tool), Tool: tool, Category: permission.Other,
		Title: "Leave plan mode", LeavesPlan: true, Plan: plan,
	}}, nil
}
