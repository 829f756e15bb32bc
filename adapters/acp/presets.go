package acp

import (
	"strings"

	"github.com/supermux-go/supermux/adapters"
)

// presets are the commands that start other well-known agents in ACP mode. They come from the
// ACP registry and from acpx's list of agents, and have not been run.
var presets = map[string]string{
	"auggie":         "auggie --acp",
	"cagent":         "cagent acp",
	"code-assistant": "code-assistant acp",
	"devin":          "devin acp",
	"droid":          "droid exec --output-format acp",
	"fast-agent":     "fast-agent-mcp acp",
	"goose":          "goose acp",
	"iflow":          "iflow --experimental-acp",
	"junie":          "junie --acp=true",
	"kilo":           "kilo acp",
	"kimi":           "kimi acp",
	"kiro":           "kiro-cli-chat acp",
	"mcode":          "mcode acp",
	"octomind":       "octomind acp developer:general",
	"openclaw":       "openclaw acp",
	"pi":             "pi-acp",
	"pool":           "pool acp",
	"qoder":          "qodercli --acp",
	"stakpak":        "stakpak acp",
	"trae":           "traecli acp serve",
	"vibe":           "vibe-acp",
	"zeroclaw":       "zeroclaw acp",
}

// Presets returns the constructors, by name, of agents that are only [New] with a default
// command. None is verified. As with New, [adapters.Config.Command] is the whole command line.
func Presets() map[string]func() adapters.Adapter {
	all := make(map[string]func() adapters.Adapter, len(presets))
	for name, line := range presets {
		all[name] = func() adapters.Adapter {
			v, words := generic(), strings.Fields(line)
			v.agent.Program, v.agent.Preset, v.defaultArgs = words[0], true, words[1:]
			v.plain.List = nil // the program alone would start the agent's own interface
			return v
		}
	}
	return all
}
