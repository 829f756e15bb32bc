package projection

import (
	"encoding/json"
	"reflect"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/internal/hosttools"
	"github.com/supermux-go/supermux/keeper"
	"github.com/supermux-go/supermux/permission"
)

// HostServer is the MCP server under whose name agents see the host tools.
const HostServer = "supermux"

const hostToolPrefix = "mcp__" + HostServer + "__"

// ToolLine is an MCP message that the host tools have yet to answer.
type ToolLine struct {
	Line []byte
	// AllowedAt is the entry that let a call run, or 0 for any other message. Only
	// the hub that wrote that entry may run it, since an earlier one may have.
	AllowedAt uint64
}

// takeToolLine has a call pass the gate even if the agent never asked about it,
// as any of the agent's commands can reach the bridge too.
func (p *Projection) takeToolLine(e keeper.Entry) {
	name, arguments, isCall := hosttools.ParseCall(e.Line)
	if !isCall {
		p.ToolLines[e.Seq] = &ToolLine{Line: e.Line}
		return
	}
	// These specs leave the asking to the agent.
	native := p.InForce.Kind != permission.FamilyPortable && p.InForce.Kind != permission.FamilyACP
	p.takeAsk(adapters.Ask{Entry: e.Seq, VetoOnly: native, Call: permission.Call{
		CallID: p.id("c", e.Seq, 0), Tool: hostToolPrefix + name, Category: permission.MCP, Title: name, Input: arguments,
	}}, e.Line)
}

func (p *Projection) dropToolLine(entry uint64) bool {
	_, found := p.ToolLines[entry]
	delete(p.ToolLines, entry)
	return found
}

// sameToolCall reports whether the call at the bridge is the one that the agent
// asked about, as far as it showed the arguments.
func sameToolCall(asked, made permission.Call) bool {
	if asked.Tool != made.Tool {
		return false
	}
	var shown, given map[string]any
	if asked.Incomplete {
		return true
	}
	_ = json.Unmarshal(asked.Input, &shown) // none shown must mean none given
	_ = json.Unmarshal(made.Input, &given)
	return len(shown)+len(given) == 0 || reflect.DeepEqual(shown, given)
}
