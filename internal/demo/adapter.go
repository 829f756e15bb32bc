// Package demo is the built-in scripted agent: an ACP agent on stdio with no
// model behind it. It is the running program itself, entered from an init hook,
// so a program that imports this package needs no line in main.
package demo

import (
	"os"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/acp"
	"github.com/supermux-go/supermux/api"
)

// Adapter returns the adapter that starts the demo agent.
func Adapter() adapters.Adapter { return adapter{acp.New()} }

type adapter struct{ adapters.Adapter }

func (a adapter) Describe() api.Agent {
	agent := a.Adapter.Describe()
	agent.Program, _ = os.Executable()
	agent.Install, agent.SignIn = "", ""
	agent.Verified, agent.Scripted = "built in", true
	agent.LiveTokens, agent.LiveCost = true, true
	agent.Capabilities = api.Capabilities{
		Asks: true, Veto: true, RefusalMessage: true, GoesOn: true, Questions: true, PlanApproval: true,
		Resume: true, Images: true, MCP: true, Tokens: true, Cost: true,
	}
	return agent
}

func (a adapter) Plan(c adapters.Config) (adapters.Plan, error) {
	if len(c.Command) > 0 {
		return adapters.Plan{}, api.Errorf(api.ErrInvalidInput,
			`the demo agent is built in and takes no command; for a program of your own use family = "acp"`)
	}
	self, err := os.Executable()
	if err != nil {
		return adapters.Plan{}, api.Errorf(api.ErrAgentNotInstalled, "the demo agent is this program, which cannot be found: %v", err)
	}
	c.Command = []string{self, marker}
	return a.Adapter.Plan(c)
}
