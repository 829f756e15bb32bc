// Package antigravity drives Google's Antigravity CLI over stream-json. It is
// written from the documented frames, and not verified on the real CLI.
//
// In this form the CLI cannot ask: its mode, fixed at launch, decides each call.
package antigravity

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/permission"
)

const (
	program  = "agy"
	signIn   = "run `agy` once in a terminal and sign in; see Google's terms first"
	noUpdate = "AGY_CLI_DISABLE_AUTO_UPDATE"
)

var modeFlags = map[string][]string{
	"acceptEdits": {"--mode", "accept-edits"},
	"plan":        {"--mode", "plan"},
	"bypass":      {"--dangerously-skip-permissions"},
}

type adapter struct{}

// New returns the adapter for Antigravity over stream-json.
func New() adapters.Adapter { return adapter{} }

func (adapter) Describe() api.Agent {
	return api.Agent{
		Family:     permission.FamilyAntigravity,
		Program:    program,
		Install:    "install the Antigravity CLI from https://antigravity.google",
		SignIn:     signIn,
		LiveTokens: true,
		Capabilities: api.Capabilities{
			Resume: true, Model: true, LiveModel: true, Effort: true, LiveEffort: true, Tokens: true,
			Escapes: []string{
				"It cannot ask, so the gate sees no call: its own mode, rules and hooks decide, the repository's included.",
				"Its plan mode guides the model and is not a read-only boundary.",
			},
		},
	}
}

func (adapter) Plan(c adapters.Config) (adapters.Plan, error) {
	if c.Spec.Kind == permission.FamilyPortable || c.Veto {
		return adapters.Plan{}, api.Errorf(api.ErrUnsupportedOperation,
			"Antigravity cannot ask over stream-json, which portable levels, deny rules and hooks need; use the agent antigravity-acp")
	}
	if c.Sandbox != "" {
		return adapters.Plan{}, api.Errorf(api.ErrInvalidInput, "supermux cannot choose Antigravity's sandbox; remove the agent's sandbox, and add --sandbox to its command")
	}
	command := c.Command
	if len(command) == 0 {
		command = []string{program}
	}
	command = slices.Concat(command, []string{"--input-format", "stream-json", "--output-format", "stream-json"}, modeFlags[c.Spec.Mode])
	for _, option := range [][2]string{{"conversation", c.Resume}, {"model", c.Model}, {"effort", c.Effort}} {
		name, value := option[0], option[1]
		if strings.HasPrefix(value, "-") {
			return adapters.Plan{}, notAName(name, value)
		}
		if value != "" {
			command = append(command, "--"+name, value)
		}
	}
	env := c.Env
	if common.Getenv(env, noUpdate) == "" {
		// Otherwise a relaunch in mid-session could meet another version.
		env = common.SetEnv(env, noUpdate, "true")
	}
	return adapters.Plan{Command: command, Env: env}, nil
}

func notAName(what, value string) error {
	return api.Errorf(api.ErrInvalidInput, "the %s %q looks like a flag; give its name", what, value)
}

func (adapter) Open(c adapters.Config, state json.RawMessage) (adapters.Decoder, adapters.Driver) {
	return newDecoder(c, state), driver{resume: c.Resume}
}

type driver struct{ resume string }

// Handshake waits for the init frame, which comes before any input.
func (d driver) Handshake() adapters.Task {
	return func(ctx context.Context, conn adapters.Conn) error {
		for {
			line, err := conn.Receive(ctx)
			if err != nil {
				return err
			}
			switch f := parse(line); {
			case f.Event == "result":
				failure := api.ErrorFrom(f.Result.failure(time.Now()))
				failure.Message = "Antigravity did not start: " + failure.Message
				return failure
			case f.Event != "init":
			case d.resume != "" && f.ConversationID != d.resume:
				return api.Errorf(api.ErrAgentFailed,
					"Antigravity no longer has the conversation %s, and would have begun another; create a new session", d.resume)
			case f.ConversationID == "":
				return api.Errorf(api.ErrAgentFailed, "Antigravity named no conversation, so the session could not be resumed; update the CLI")
			default:
				return nil
			}
		}
	}
}

func (driver) Prompt(p adapters.Prompt) ([]adapters.Frame, error) {
	// The CLI exits on an empty prompt.
	if strings.TrimSpace(p.Text) == "" {
		return nil, api.Errorf(api.ErrInvalidInput, "the message is empty; give it text")
	}
	line := `{"event":"user","message":{"role":"user","content":[{"type":"text","text":` + string(common.JSON(p.Text)) + `}]}}`
	return []adapters.Frame{{Line: []byte(line)}}, nil
}

// Answer has nothing to say, as the decoder never asks.
func (driver) Answer(ask adapters.Ask, _ adapters.Verdict) []adapters.Frame {
	return []adapters.Frame{{To: ask.Entry}}
}

// Interrupt leaves it to the hub's SIGINT: a control message would end the CLI.
func (driver) Interrupt(string) []adapters.Frame { return nil }

// Change needs a new process, since every setting is a launch flag.
func (driver) Change(_, to adapters.Settings) (adapters.Change, error) {
	if strings.HasPrefix(to.Model, "-") {
		return adapters.Change{}, notAName("model", to.Model)
	}
	if strings.HasPrefix(to.Effort, "-") {
		return adapters.Change{}, notAName("effort", to.Effort)
	}
	return adapters.Change{Relaunch: true}, nil
}
