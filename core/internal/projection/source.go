package projection

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/internal/hosttools"
	"github.com/supermux-go/supermux/internal/mcpconfig"
	"github.com/supermux-go/supermux/keeper"
	"github.com/supermux-go/supermux/permission"
)

// Source is where an ask comes from. It holds all that differs between sources,
// so deciding, expiry and recovery treat every ask alike. To add one, declare it
// and list it in [SideSources]. Its functions must be pure, as a decoder is.
type Source struct {
	// Channel is the keeper's side channel on which its lines arrive.
	Channel string
	// Parking tells the keeper how to refuse one of its lines while no hub runs.
	Parking keeper.Pattern
	// Read returns the ask that a line makes under the spec in force. The projection
	// fills in Entry and the call's id. Set Background for an ask that outlives
	// its turn. A line that asks nothing becomes a [Job].
	Read func(line []byte, spec permission.Spec) (ask adapters.Ask, asks bool)
	// Refuse returns the reply that refuses a line.
	Refuse func(line []byte, message string) []byte
	// Allow returns the reply that allows a line. If it is nil the hub itself
	// carries out an allowed line, as a [Job], and the result is the reply.
	Allow func(line []byte) []byte
	// Repeats reports whether a call is a second asking of one that the agent was
	// allowed a moment ago. It may be nil.
	Repeats func(earlier, call permission.Call) bool
}

// Agent is the source of the asks that the decoder finds. The driver answers them.
var Agent = &Source{
	Repeats: func(earlier, call permission.Call) bool { return call.CallID != "" && earlier.CallID == call.CallID },
}

// SideSources are the sources other than [Agent].
var SideSources = []*Source{HostTool, Sandbox}

func sourceOn(channel string) *Source {
	for _, source := range SideSources {
		if source.Channel == channel {
			return source
		}
	}
	return Agent
}

// HostServer is the MCP server under whose name agents see the host tools.
const HostServer = mcpconfig.HostTools

const hostToolPrefix = "mcp__" + HostServer + "__"

// HostTool is the bridge to the host tools. Its calls pass the gate even if the
// agent never asked about them, because the agent's commands can reach the bridge too.
var HostTool = &Source{
	Channel: "tools",
	Parking: keeper.Pattern{
		Match: map[string]string{"id": "", "method": ""}, ID: "id",
		Refusal: `{"jsonrpc":"2.0","id":{{id}},"error":{"code":-32000,"message":"The host is not running."}}`,
	},
	Read:    readToolCall,
	Refuse:  hosttools.Refusal,
	Repeats: sameToolCall,
}

func readToolCall(line []byte, spec permission.Spec) (adapters.Ask, bool) {
	name, arguments, isCall := hosttools.ParseCall(line)
	agentDoesTheAsking := spec.Kind != permission.FamilyPortable && spec.Kind != permission.FamilyACP
	call := permission.Call{Tool: hostToolPrefix + name, Category: permission.MCP, Title: name, Input: arguments}
	return adapters.Ask{Call: call, VetoOnly: agentDoesTheAsking}, isCall
}

// HostToolOf returns the name of the host tool that a call is for, if it is for one.
func HostToolOf(call permission.Call) (name string, found bool) {
	return strings.CutPrefix(call.Tool, hostToolPrefix)
}

func isHostTool(call permission.Call) bool { return strings.HasPrefix(call.Tool, hostToolPrefix) }

// sameToolCall reports whether the call at the bridge is the one that the agent
// asked about, as far as it showed the arguments.
func sameToolCall(asked, made permission.Call) bool {
	if asked.Tool != made.Tool {
		return false
	}
	if asked.Incomplete {
		return true
	}
	var text string
	if json.Unmarshal(asked.Input, &text) == nil {
		return allValuesIn(made.Input, text)
	}
	var shown, given map[string]any
	_ = json.Unmarshal(asked.Input, &shown) // if none were shown, none may be given
	_ = json.Unmarshal(made.Input, &given)
	return len(shown)+len(given) == 0 || reflect.DeepEqual(shown, given)
}

// allValuesIn is for an agent that shows a call's arguments only as text. It reports
// whether that text has every name and value in the arguments.
func allValuesIn(arguments json.RawMessage, text string) bool {
	tokens := json.NewDecoder(bytes.NewReader(arguments))
	tokens.UseNumber()
	for {
		token, err := tokens.Token()
		if err != nil {
			return true
		}
		_, isBracket := token.(json.Delim)
		if !isBracket && token != nil && !strings.Contains(text, fmt.Sprint(token)) {
			return false
		}
	}
}

// takeLine takes a line from a side source.
func (p *Projection) takeLine(source *Source, e keeper.Entry) {
	ask, asks := source.Read(e.Line, p.InForce)
	if !asks {
		p.addJob(e.Seq, &Job{Source: source, Line: e.Line})
		return
	}
	ask.Entry, ask.Call.CallID = e.Seq, p.out.id("c", e.Seq, 0)
	p.takeAsk(source, ask, e.Line)
}
