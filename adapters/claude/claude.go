// Package claude drives Claude Code over its stream-json protocol.
//
// Under a portable spec the gate rules on a PreToolUse callback, which no
// setting or other hook can answer in its place. An ask rule for every tool
// stands behind it, so a call still asks if the callback is ever switched off.
package claude

import (
	"encoding/json"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/permission"
)

const (
	program = "claude"
	signIn  = "run `claude auth login`, or set ANTHROPIC_API_KEY"
)

type adapter struct{}

// New returns the adapter for Claude Code.
func New() adapters.Adapter { return adapter{} }

func (adapter) Describe() api.Agent {
	return api.Agent{
		Family:     permission.FamilyClaude,
		Program:    program,
		Install:    "npm install -g @anthropic-ai/claude-code",
		SignIn:     signIn,
		Retracts:   true,
		LiveTokens: true,
		Verified:   "2.1.358",
		Capabilities: api.Capabilities{
			Asks: true, Veto: true, RefusalMessage: true, GoesOn: true,
			Questions: true, PlanApproval: true, Subagents: true,
			Resume: true, Fork: true, Rewind: true, Steer: true, Compact: true,
			Model: true, LiveModel: true, Effort: true, LiveEffort: true,
			Images: true, Instructions: true, MCP: true, Tokens: true, Cost: true,
			Escapes: []string{
				"The hooks, plugins and MCP servers in the user's own or managed settings start without a request.",
				"The repository's CLAUDE.md, its rules and the Markdown files that they import reach the model without a request.",
			},
		},
	}
}

func (adapter) Open(c adapters.Config, state json.RawMessage) (adapters.Decoder, adapters.Driver) {
	return newDecoder(c, state), driver{c}
}

func portable(s permission.Spec) bool { return s.Kind == permission.FamilyPortable }

// gated reports whether the gate must be shown every call.
func gated(c adapters.Config) bool { return portable(c.Spec) || c.Veto }

// conversationID is the id that the launch asks the CLI to use.
func conversationID(c adapters.Config) string {
	if c.Resume != "" && !c.Fork {
		return c.Resume
	}
	return c.Nonce
}
