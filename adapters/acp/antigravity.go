package acp

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/permission"
)

// Antigravity returns the adapter for `agy acp`, which unlike Antigravity's
// stream-json form can ask. It is written from public descriptions of version
// 1.5.4, and is not verified on the real CLI.
func Antigravity() adapters.Adapter {
	return &vendor{
		title: "Antigravity",
		agent: api.Agent{
			Program:  "agy",
			Install:  "install the Antigravity CLI, 1.5.4 or later, from https://antigravity.google",
			SignIn:   "run `agy` once and sign in",
			Retracts: true,
			Capabilities: api.Capabilities{
				Questions: true, Resume: true, Model: true, LiveModel: true, Effort: true, LiveEffort: true,
				Images: true, Instructions: true, MCP: true, Tokens: true,
				Escapes: []string{
					"Reads in the workspace run unasked, and edits there may.",
					"The toolPermission setting in Antigravity's own settings can switch its asking off.",
				},
			},
		},
		launch: func(c adapters.Config, p *adapters.Plan) error {
			p.Command = append(p.Command, "acp")
			// Its loopback server is reported to run commands for callers with no secret.
			p.Env = common.SetEnv(p.Env, "ANTIGRAVITY_SERVER_CSRF_TOKEN", rand.Text())
			return refuseUntrusted(c, "Antigravity would let it approve calls or run commands", ".agents/hooks.json")
		},
		sessionMeta: func(c adapters.Config) json.RawMessage {
			if c.Instructions == "" {
				return nil
			}
			return []byte(`{"antigravity":{"systemPrompt":{"append":` + string(rpc.Marshal(c.Instructions)) + `}}}`)
		},
		mode:       onlyModes("Antigravity", "default", "plan"),
		describe:   describeAntigravity,
		exactKinds: true,
		steers:     true,
	}
}

func describeAntigravity(d *decoder, r *record, call *permission.Call) {
	// This tool has the kind "execute", and names the server and its tool among its arguments.
	if cmp.Or(r.name, r.firstTitle) == "call_mcp_tool" {
		describeMCPCall(r, call)
	} else if joined, isMCP := strings.CutPrefix(r.name, "mcp_"); isMCP && call.Category != permission.MCP {
		tool, known := d.sessionMCPTool(joined, "_")
		if !known {
			server, name, _ := strings.Cut(joined, "_")
			tool = mcpTool(server, name)
		}
		asMCP(call, tool)
	} else if r.name == "run_command" {
		call.Command = stringMember(call.Input, "CommandLine")
		if call.Command == "" {
			call.Command = stringMember(r.input, "CommandLine")
		}
		call.Category, call.Incomplete = permission.Execute, call.Command == ""
	}
}

func describeMCPCall(r *record, call *permission.Call) {
	for _, input := range []json.RawMessage{r.arguments(), r.input} {
		server, tool := stringMember(input, "ServerName"), stringMember(input, "ToolName")
		if server != "" && tool != "" {
			asMCP(call, mcpTool(server, tool))
			call.Input = member(input, "Arguments")
			return
		}
	}
	asUnnamedMCP(call)
}
