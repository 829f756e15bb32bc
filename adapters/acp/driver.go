package acp

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/permission"
)

// driver reads what its decoder knows, and never changes it.
type driver struct{ d *decoder }

type steeringDriver struct{ driver }

type promptBlock struct {
	Type     string  `json:"type"`
	Text     *string `json:"text,omitempty"`
	MimeType string  `json:"mimeType,omitempty"`
	Data     []byte  `json:"data,omitempty"`
}

type promptParams struct {
	SessionID string        `json:"sessionId"`
	Prompt    []promptBlock `json:"prompt"`
	Meta      promptMeta    `json:"_meta,omitzero"`
}

func textBlock(text string) promptBlock { return promptBlock{Type: "text", Text: &text} }

func (dr driver) Handshake() adapters.Task { return dr.task((*task).handshake) }

func (dr driver) task(run func(*task) error) adapters.Task {
	seed := task{vendor: dr.d.vendor, config: dr.d.config, session: dr.d.Session, controls: dr.d.Controls}
	return func(ctx context.Context, conn adapters.Conn) error {
		t := seed
		t.ctx, t.conn = ctx, &watchedConn{Conn: conn, vendor: t.vendor}
		t.client = rpc.NewClient(t.conn)
		return t.explain(run(&t))
	}
}

func (dr driver) Prompt(p adapters.Prompt) ([]adapters.Frame, error) {
	d := dr.d
	if len(p.Images) > 0 && !d.Images {
		return nil, api.Errorf(api.ErrUnsupportedOperation, "%s does not take images; send the message without them", d.vendor.title)
	}
	var blocks []promptBlock
	if text := dr.instructions(); text != "" {
		blocks = append(blocks, textBlock("<instructions>\n"+text+"\n</instructions>\n"))
	}
	if d.vendor.prompt != nil {
		p.Text = d.vendor.prompt(p.Text)
	}
	if p.Text != "" || len(p.Images) == 0 {
		blocks = append(blocks, textBlock(p.Text))
	}
	for _, image := range p.Images {
		blocks = append(blocks, promptBlock{Type: "image", MimeType: image.MediaType, Data: image.Data})
	}
	line := rpc.Request(p.ID, methodPrompt, promptParams{d.Session, blocks, promptMeta{p.Schema}})
	return append(dr.matchLevel(p), adapters.Frame{Line: line}), nil
}

// instructions returns those that must go with the next prompt.
func (dr driver) instructions() string {
	switch d := dr.d; {
	case d.vendor.promptInstructions && !d.Prompted && d.config.Resume == "":
		return d.config.Instructions
	case d.vendor.lostInstructions != nil && d.NewModel:
		return d.vendor.lostInstructions(d.config)
	}
	return ""
}

func (dr steeringDriver) Steer(p adapters.Prompt) ([]adapters.Frame, error) {
	p.ID = steerPrefix + p.ID
	return dr.Prompt(p)
}

func (dr driver) Interrupt(string) []adapters.Frame {
	return []adapters.Frame{{Line: rpc.Notification(methodCancel, sessionParams{dr.d.Session})}}
}

func (dr driver) Answer(ask adapters.Ask, v adapters.Verdict) []adapters.Frame {
	if string(ask.Data) == hookData {
		return []adapters.Frame{{To: ask.Entry, Line: hookAnswer(v)}}
	}
	if len(ask.Data) == 0 || ask.Data[0] != '{' {
		return []adapters.Frame{{To: ask.Entry, Line: resultLine(ask.Data, dr.outcome(ask.Options, v))}}
	}
	data := parse[exchangeData](ask.Data)
	x, known := dr.d.vendor.exchange(data.Method)
	if !known {
		return []adapters.Frame{{To: ask.Entry, Line: rpc.Failure(data.ID, rpc.CodeMethodNotFound, "Method not found")}}
	}
	return []adapters.Frame{{To: ask.Entry, Line: resultLine(data.ID, x.answer(data.Params, v))}}
}

// Explains is true of a vendor's own requests too, whose replies have room for a reason.
func (dr driver) Explains(ask adapters.Ask) bool {
	_, ownRequest := dr.d.vendor.exchange(parse[exchangeData](ask.Data).Method)
	return ownRequest || dr.takesMessage()
}

func (dr driver) takesMessage() bool {
	return dr.d.RefusalMessage || dr.d.vendor.agent.Capabilities.RefusalMessage
}

// outcome never picks an option that lasts if there is another: the agent would
// remember it, and hide later calls from the gate.
func (dr driver) outcome(options []permission.Option, v adapters.Verdict) json.RawMessage {
	kinds := []permission.OptionKind{permission.RejectOnce}
	switch {
	case v.Cancelled:
		kinds = nil
	case v.Allow:
		kinds = []permission.OptionKind{permission.AllowOnce, permission.AllowAlways}
	}
	for _, kind := range kinds {
		i := slices.IndexFunc(options, func(o permission.Option) bool { return o.Kind == kind })
		if i < 0 {
			continue
		}
		explains := !v.Allow && dr.takesMessage()
		return selected(rpc.Marshal(options[i].ID), explains, cmp.Or(v.Message, "The user refused this call."))
	}
	return []byte(cancelledOutcome)
}

// selected takes the option's id as JSON. Without the message Grok would end the turn.
func selected(optionID []byte, withMessage bool, message string) json.RawMessage {
	result := slices.Concat([]byte(`{"outcome":{"outcome":"selected","optionId":`), optionID, []byte("}"))
	if withMessage {
		result = slices.Concat(result, []byte(`,"_meta":{"followup_message":`), rpc.Marshal(message), []byte("}"))
	}
	return append(result, '}')
}

// Change takes effect at once. The hub applies a new policy itself, and an ACP agent
// accepts a new mode, model or effort in the middle of a session.
func (dr driver) Change(from, to adapters.Settings) (adapters.Change, error) {
	if _, err := dr.d.vendor.modeID(dr.d.config, to.Spec.NativeMode); err != nil {
		return adapters.Change{}, err
	}
	if from.Spec.NativeMode == to.Spec.NativeMode && from.Model == to.Model && from.Effort == to.Effort {
		return adapters.Change{Now: true}, nil
	}
	return adapters.Change{Now: true, Task: dr.task(func(t *task) error { return t.change(from, to) })}, nil
}
