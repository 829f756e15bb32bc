package codex

import (
	"context"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/slash"
)

// maxPrompt is the most characters that Codex takes in one message.
const maxPrompt = 1 << 20

var (
	_ adapters.Steerer = (*driver)(nil)
	_ adapters.Changer = (*driver)(nil)
	_ adapters.Sparer  = (*driver)(nil)
)

type driver struct {
	config adapters.Config
	// seen is only read.
	seen *decoder
}

func (d *driver) Handshake() adapters.Task {
	c := d.config
	return func(ctx context.Context, conn adapters.Conn) error {
		return handshake{config: c, client: rpc.NewClient(conn)}.run(ctx)
	}
}

func (d *driver) Prompt(p adapters.Prompt) ([]adapters.Frame, error) {
	if err := d.checkPrompt(p); err != nil {
		return nil, err
	}
	if slash.IsCompact(p.Text) {
		type params struct {
			ThreadID string `json:"threadId"`
		}
		return []adapters.Frame{{Line: rpc.Request(p.ID, methodCompact, params{d.seen.Thread})}}, nil
	}
	wanted := policyFor(d.config, p.Settings.Spec)
	params := turnParams{
		ThreadID: d.seen.Thread, Input: promptInput(p), MessageID: p.ID,
		ApprovalPolicy: wanted.Approval, Model: p.Settings.Model, Effort: p.Settings.Effort, OutputSchema: p.Schema,
	}
	// A turn's sandbox replaces the thread's whole, so one that is right is left alone.
	if wanted.Sandbox != d.seen.Policy.Sandbox {
		params.SandboxPolicy = d.seen.Write.policy(wanted.Sandbox)
	}
	return []adapters.Frame{{Line: rpc.Request(p.ID, methodTurn, params)}}, nil
}

func (d *driver) Steer(p adapters.Prompt) ([]adapters.Frame, error) {
	if err := d.checkPrompt(p); err != nil {
		return nil, err
	}
	return []adapters.Frame{{Line: steerLine(p.ID, d.seen.Thread, promptInput(p))}}, nil
}

// steerLine uses turn/start, which joins a running turn, and unlike turn/steer
// begins another if that one has just ended.
func steerLine(id, threadID string, inputs []input) []byte {
	id = idSteer + id
	return rpc.Request(id, methodTurn, turnParams{ThreadID: threadID, Input: inputs, MessageID: id})
}

func (d *driver) checkPrompt(p adapters.Prompt) error {
	if d.seen.Thread == "" {
		return api.Errorf(api.ErrAgentFailed, "Codex has not opened a conversation")
	}
	if n := utf8.RuneCountInString(p.Text); n > maxPrompt {
		return api.Errorf(api.ErrLimitExceeded, "the message has %d characters and Codex takes %d; put the text in a file and name that", n, maxPrompt)
	}
	return nil
}

// Interrupt stops the turns whose ids are known. The decoder stops any that it
// learns of later, and then ends their commands.
func (d *driver) Interrupt(id string) []adapters.Frame {
	var frames []adapters.Frame
	for _, threadID := range slices.Sorted(maps.Keys(d.seen.turns)) {
		frames = append(frames, adapters.Frame{Line: interruptLine(idStop+id+":"+threadID, threadID, d.seen.turns[threadID].id)})
	}
	if d.seen.turns[d.seen.Thread] == nil {
		frames = append(frames, adapters.Frame{Line: cleanLine(idStop+id, d.seen.Thread)})
	}
	return frames
}

// Helpers names the process that runs the model's scripts. Codex starts it in
// mid-turn, and if it is killed with that turn's commands the next script fails.
func (d *driver) Helpers() []string { return []string{"codex-code-mode-host"} }

// Change leaves everything to the next prompt: Codex applies nothing in mid-turn.
func (d *driver) Change(_, _ adapters.Settings) (adapters.Change, error) {
	return adapters.Change{}, nil
}
