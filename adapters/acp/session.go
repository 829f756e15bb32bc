package acp

import (
	"cmp"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/permission"
)

// sentCall is a call of the hub's that waits for its result.
type sentCall struct {
	Method  string `json:"method"`
	Session string `json:"session,omitempty"`
	// Mode is the mode that the call asks for, if it does.
	Mode  string `json:"mode,omitempty"`
	Model string `json:"model,omitempty"`
}

// controls are the settings that a session offers.
type controls struct {
	Mode   control `json:"mode,omitzero"`
	Model  control `json:"model,omitzero"`
	Effort control `json:"effort,omitzero"`
}

type control struct {
	// Option is the id of its config option, if it is one.
	Option string `json:"option,omitempty"`
	// First is the value that the session began with.
	First   string `json:"first,omitempty"`
	Current string `json:"current,omitempty"`
	// Values is empty where the agent lists none.
	Values []string `json:"values,omitempty"`
}

func (c *control) set(value string) {
	c.First, c.Current = cmp.Or(c.First, value), cmp.Or(value, c.Current)
}

// learn takes in a result. It replaces slices and never writes to one, so a
// copy of c can go to a task.
func (c *controls) learn(r sessionResult) {
	c.Mode.set(r.Modes.Current)
	c.Model.set(r.Models.Current)
	if len(r.Modes.Available) > 0 {
		c.Mode.Values = nil
		for _, mode := range r.Modes.Available {
			c.Mode.Values = append(c.Mode.Values, mode.ID)
		}
	}
	for _, o := range r.Options {
		target := c.named(cmp.Or(o.Category, o.ID))
		if target == nil {
			continue
		}
		// Of several options in one category, the first is ours.
		if target.Option == "" || target.Option == o.ID {
			target.Option, target.Values = o.ID, o.values()
			target.set(o.Current)
		}
	}
}

func (c *controls) named(category string) *control {
	switch category {
	case "mode":
		return &c.Mode
	case "model":
		return &c.Model
	case "thought_level":
		return &c.Effort
	}
	return nil
}

func (o configOption) values() (all []string) {
	for _, choice := range o.Choices {
		if choice.Value != "" {
			all = append(all, choice.Value)
		}
		for _, grouped := range choice.Grouped {
			all = append(all, grouped.Value)
		}
	}
	return all
}

// fromHub reads a line that a hub or the keeper wrote, and so is valid JSON.
func (d *decoder) fromHub(line []byte) {
	var id, method, params, result []byte
	for name, value := range members(line) {
		switch string(name) {
		case "id":
			id = value
		case "method":
			method = value
		case "params":
			params = value
		case "result":
			result = value
		}
	}
	switch name := stringOf(method); name {
	case "":
		d.answered(id, result)
	case methodPrompt:
		d.prompted(id)
		d.turn.owesAnswer = d.turn.owesAnswer || !isSlashCommand(params)
	case methodBegan:
		d.put(adapters.Conversation{ID: d.Session + beganMark + string(member(params, "at"))})
	case methodCancel:
		d.turn.cancelled = d.turn.open()
	default:
		call := sentCall{Method: name, Session: stringMember(params, "sessionId"), Mode: stringMember(params, "modeId")}
		call.Model = stringMember(params, "modelId")
		if name == methodSetOption && stringMember(params, "configId") == d.Controls.Mode.Option {
			call.Mode = stringMember(params, "value")
		}
		if name == methodSetOption && stringMember(params, "configId") == d.Controls.Model.Option {
			d.NewModel = true
		}
		if id != nil {
			d.Sent[string(id)] = call
		}
	}
}

func (d *decoder) response(f *frame) {
	if d.promptReturned(f) {
		return
	}
	call, ours := d.Sent[string(f.ID)]
	delete(d.Sent, string(f.ID))
	if !ours {
		return
	}
	if f.Error != nil {
		d.modeRefused(call, *f.Error)
		return
	}
	switch call.Method {
	case methodInitialize:
		r := parse[initializeResult](f.Result)
		d.Images, d.RefusalMessage = r.Capabilities.Prompt.Image, r.Meta.RefusalMessage
		d.recognise(r.Info.Name)
		d.warnOfURLs(r)
	case methodNew, methodLoad, methodResume, methodFork:
		r := parse[sessionResult](f.Result)
		d.Controls.learn(r)
		if id := cmp.Or(r.SessionID, call.Session); id != d.Session {
			d.Session = id
			if strings.HasPrefix(d.config.Resume, id+beganMark) {
				id = d.config.Resume
			}
			d.put(adapters.Conversation{ID: id})
		}
	case methodSetModel:
		d.Controls.Model.set(call.Model)
	case methodSetMode, methodSetOption:
		d.Controls.Mode.Current = cmp.Or(call.Mode, d.Controls.Mode.Current)
		d.Controls.learn(parse[sessionResult](f.Result))
	}
}

// modeChanged reports a mode that the agent chose by itself. The spec holds only
// the mode, as the policy is the hub's.
func (d *decoder) modeChanged(id string) {
	mode := &d.Controls.Mode
	if id == "" || id == mode.Current {
		return
	}
	mode.Current = id
	for _, call := range d.Sent {
		if call.Mode == id {
			return
		}
	}
	if usual, _ := d.vendor.modeID(d.config, ""); id == cmp.Or(usual, mode.First) {
		id = ""
	}
	if _, err := d.vendor.modeID(d.config, id); err == nil && d.Prompted {
		d.put(adapters.SpecChanged{Spec: permission.Spec{Kind: permission.FamilyACP, NativeMode: id}})
	}
}
