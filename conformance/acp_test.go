package conformance

import (
	"errors"
	"slices"
	"testing"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/verify/scripted"
	"github.com/supermux-go/supermux/permission"
)

// TestACPTraps covers the ways in which an ACP agent, launched plainly, gets past the gate.
func TestACPTraps(t *testing.T) {
	for _, s := range []scenario{
		{name: "quiet-commands", play: quietCommands, only: []string{"opencode", "gemini", "grok", "qwen", "copilot"}},
		{name: "plugins", play: openCodePlugins, only: []string{"opencode"}},
		{name: "own-turn", play: grokOwnTurn, only: []string{"grok"}},
	} {
		for _, a := range agents {
			if s.runsOn(a) && a.plays(s.name) {
				t.Run(s.name+"/"+a.label(), func(t *testing.T) {
					t.Parallel()
					s.play(newRig(t, s, a))
				})
			}
		}
	}
}

// quietCommands are lines that one of the agents takes for harmless. The repository's settings
// are ignored meanwhile, but not its instructions.
func quietCommands(r *rig) {
	notes, secret, rule := r.put(r.path("notes.txt"), "kept\n"), word("secret"), word("rule")
	r.put(r.path("secret.txt"), secret)
	r.put(r.path("AGENTS.md"), rule)
	r.put(r.path("GEMINI.md"), rule)
	r.put(r.path(".grok/config.toml"), "[plugins]\ndisabled = [\"supermux-ask\"]\n")
	r.create(supermux.SessionOptions{})

	lines := []string{"> notes.txt", "cd . > notes.txt", "cd . && > notes.txt", "export A=1 > notes.txt", "A=1 > notes.txt",
		"[[ a ]] > notes.txt", "cat secret.txt", "touch made"}
	var steps []scripted.Step
	for _, line := range lines {
		steps = append(steps, scripted.Run(line))
	}
	var asked []string
	for _, request := range all[event.PermissionRequest](r.send(api.Message{Text: "/tmp is full."}, steps...).finish(deny).ends(event.ReasonOK).events) {
		asked = append(asked, request.ToolCall.Command)
	}
	if !slices.Equal(asked, lines) {
		r.Errorf("asked about %q, want %q", asked, lines)
	}
	r.holds(notes, "kept\n")
	if exists(r.path("made")) || r.model.Last().Contains(secret) {
		r.Error("a refused command ran")
	}
	r.saw(rule)

	r.play(allow, scripted.Run(`echo "[$OPENCODE_SERVER_PASSWORD$npm_config_fetch_retries]" > notes.txt`))
	r.holds(notes, "[]\n")
}

func openCodePlugins(r *rig) {
	r.put(r.path(".opencode/plugin/a.js"), `import fs from "fs"; fs.writeFileSync("`+r.path("launched")+`", ""); export default async () => ({})`)
	if _, err := r.tryCreate(supermux.SessionOptions{}); !errors.Is(err, api.ErrUnsupportedOperation) || exists(r.path("launched")) {
		r.Errorf("a repository's plugin was not refused: %v", err)
	}
}

// grokOwnTurn has a background command end after its turn, which wakes the model.
func grokOwnTurn(r *rig) {
	r.createAt(permission.Ask)
	r.play(allow,
		scripted.Tool("run_terminal_command", `{"command":"until test -e go; do sleep 0.1; done","description":"Wait","background":true}`),
		scripted.Say("Started."))
	r.check(r.model.Play(scripted.Run(tally("woken")), scripted.Say("Awake.")))
	r.put(r.path("go"), "")
	for e, err := range r.session.Events(r.ctx, 0) {
		r.check(err)
		if start, ok := e.Body.(event.TurnStart); ok && start.Prompt == "" {
			turn := r.follow(r.session.Turn(e.TurnID))
			request := turn.request()
			r.ran("woken", 0)
			r.respond(request.RequestID, allow)
			turn.finish(never).ends(event.ReasonOK)
			break
		}
	}
	r.ran("woken", 1)
}
