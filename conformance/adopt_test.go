package conformance

import (
	"encoding/json"
	"os/exec"
	"strings"

	"github.com/supermux-go/supermux/api"
)

// headless has each plain CLI answer one prompt with no terminal: by a subcommand, or by flags.
var headless = map[string]struct{ subcommand, flags string }{
	"claude": {flags: "-p"}, "gemini": {flags: "--skip-trust -p"}, "grok": {flags: "-p"},
	"codex": {subcommand: "exec"}, "opencode": {subcommand: "run"},
}

// adopt takes a conversation in from the plain CLI, and back out again.
func adopt(r *rig) {
	if r.agent.model != "" {
		r.Skip("the model plays no part")
	}
	name, program := r.agent.name, r.command[0]
	plainly := func(line, prompt string) {
		r.Helper()
		how := headless[name]
		line = strings.Replace(line, program, program+" "+how.subcommand, 1) + " " + how.flags + " " + prompt
		cmd := exec.CommandContext(r.ctx, "sh", "-c", line)
		cmd.Dir, cmd.Env = r.Work, r.env
		if out, err := cmd.CombinedOutput(); err != nil {
			r.Fatalf("%s: %v\n%s", line, err, out)
		}
	}
	succeeds := func(args ...string) string {
		r.Helper()
		code, stdout, stderr := r.supermux(args...)
		if code != 0 {
			r.Fatalf("%q: exit code %d\n%s%s", args, code, stdout, stderr)
		}
		return stdout
	}
	remembers := func(text string) {
		r.Helper()
		requests := r.model.Requests()
		for _, request := range requests {
			if request.Contains(text) && request.Contains("goon") {
				return
			}
		}
		r.Errorf("none of %d calls has both the new prompt and %s", len(requests), text)
	}
	outside, inside := word("outside"), word("inside")
	plainly(program, outside)

	var adopted api.Session
	r.check(json.Unmarshal([]byte(succeeds("adopt", "-a", name, "--last", "--level", "ask", "--json")), &adopted))
	r.Logf("adopted %q as %s", adopted.Title, adopted.NativeID)
	succeeds("send", adopted.ID, inside)
	if last := r.model.Last(); !last.Contains(outside) || !last.Contains(inside) {
		r.Error("the adopted conversation has lost its start")
	}
	plainly(strings.TrimSpace(succeeds("eject", adopted.ID)), "goon")
	remembers(inside)
}
