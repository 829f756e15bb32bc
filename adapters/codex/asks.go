package codex

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/event"
)

// openAsk is an ask that nothing has answered or withdrawn.
type openAsk struct {
	via, requestID, callID string
}

func (d *decoder) request(m rpc.Message) {
	t := ticket{Via: m.Method, ID: m.ID, origin: read[origin](m.Params)}
	var err error
	switch m.Method {
	case methodCommandApproval:
		err = handle(d.commandApproval, t, m.Params)
	case methodPatchApproval:
		err = handle(d.patchApproval, t, m.Params)
	case methodPermissions:
		err = handle(d.permissionsApproval, t, m.Params)
	case methodUserInput:
		err = handle(d.userInput, t, m.Params)
	case methodElicitation:
		err = handle(d.elicitation, t, m.Params)
	default:
		d.send(rpc.Failure(m.ID, rpc.CodeMethodNotFound, "supermux does not know "+m.Method))
		d.warn("unknown_request", "Codex made the request "+m.Method+", which supermux does not know. It got an error.")
	}
	if err != nil {
		d.send(rpc.Failure(m.ID, rpc.CodeInvalidParams, err.Error()))
		d.warn("unreadable_request", "Codex's request "+m.Method+" could not be read, so it was refused: "+err.Error())
	}
}

func handle[P any](handler func(ticket, P), t ticket, params json.RawMessage) error {
	var p P
	if err := json.Unmarshal(params, &p); err != nil {
		return err
	}
	handler(t, p)
	return nil
}

func (d *decoder) ask(a adapters.Ask, t ticket) {
	a.Entry, a.SubagentID, a.Data = d.seq, d.subagent(t.ThreadID), rpc.Marshal(t)
	a.Background = a.SubagentID != "" || !d.open || t.Via == viaMessage
	d.asks[d.seq] = openAsk{via: t.Via, requestID: string(t.ID), callID: a.Call.CallID}
	d.out = append(d.out, a)
}

func (d *decoder) isAsking(callID string) bool {
	for _, a := range d.asks {
		if a.callID == callID {
			return true
		}
	}
	return false
}

// answered notes the line that answers an ask, from the hub or from the keeper.
func (d *decoder) answered(e adapters.Entry) {
	a, ok := d.asks[e.To]
	if !ok {
		return
	}
	delete(d.asks, e.To)
	switch c := d.calls[a.callID]; {
	case c == nil:
	case a.via != viaHook:
		c.refused = !accepts(e.Line)
	case string(e.Line) != hookPass:
		d.closeCall(c, event.ToolCall{Phase: event.PhaseFailed, Output: string(e.Line)})
	}
}

func accepts(line []byte) bool {
	result := read[struct {
		Result struct {
			Decision    json.RawMessage `json:"decision"`
			Action      string          `json:"action"`
			Permissions grant           `json:"permissions"`
		} `json:"result"`
	}](line).Result
	return strings.Contains(string(result.Decision), `"accept`) || result.Action == "accept" || result.Permissions != grant{}
}

func (d *decoder) withdraw(entry uint64) {
	a, ok := d.asks[entry]
	if !ok {
		return
	}
	delete(d.asks, entry)
	d.out = append(d.out, adapters.Withdraw{Entry: entry})
	if c := d.calls[a.callID]; c != nil {
		c.refused = true
	}
}

func (d *decoder) withdrawIf(match func(openAsk) bool) {
	for _, entry := range slices.Sorted(maps.Keys(d.asks)) {
		if match(d.asks[entry]) {
			d.withdraw(entry)
		}
	}
}

func (d *decoder) resolved(params json.RawMessage) {
	id := read[struct {
		ID json.RawMessage `json:"requestId"`
	}](params).ID
	d.withdrawIf(func(a openAsk) bool { return id != nil && a.requestID == string(id) })
}
