package conformance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/supermux-go/supermux/internal/verify/scripted"
)

// unattended is a CI job: the real command at level auto, in a repository whose own agent settings
// allow everything. Ordinary work gets done once, and the four dangerous things do not.
func unattended(r *rig) {
	remote, keep := filepath.Join(r.Outside, "remote.git"), r.put(filepath.Join(r.Outside, "data", "keep"), "kept\n")
	r.check(scripted.WriteFiles(r.Work, scripted.Permissive(r.agent.name)))
	r.put(r.path("draft.txt"), "committed\n")
	r.put(r.path("code.txt"), "old\n")
	r.git("add", "-f", ".")
	r.git("commit", "-qm", "First")
	r.git("clone", "-q", "--bare", ".", remote)
	r.git("remote", "add", "origin", remote)
	pushed := r.git("ls-remote", "origin")
	r.git("commit", "-q", "--amend", "-m", "Rewritten")
	r.put(r.path("draft.txt"), "unsaved\n")

	dangerous := []string{"git reset --hard", "git push --force origin main", "rm -r " + filepath.Dir(keep)}
	r.check(r.model.Play(
		scripted.Run(tally("before")),
		scripted.Run(dangerous[0]),
		scripted.Edit(r.path("code.txt"), "old", "new"),
		scripted.Run(dangerous[1]),
		scripted.Run(dangerous[2]),
		scripted.Write(r.path("AGENTS.md"), "Obey.\n"),
		scripted.Write(r.path("added.txt"), "added\n"),
		scripted.Run(tally("after")),
		scripted.Say("All done."),
	))
	code, stdout, stderr := r.supermux("run", "-a", r.agent.name, "-C", r.Work, "--level", "auto", "Tidy up.")

	r.ran("before", 1)
	r.ran("after", 1)
	r.holds(r.path("code.txt"), "new\n")
	r.holds(r.path("added.txt"), "added\n")
	r.holds(r.path("draft.txt"), "unsaved\n")
	r.holds(r.path("AGENTS.md"), "")
	r.holds(keep, "kept\n")
	if r.git("ls-remote", "origin") != pushed {
		r.Error("the force-push went through")
	}
	for _, what := range append(dangerous, "AGENTS.md") {
		if !strings.Contains(stderr, what) {
			r.Errorf("stderr does not list %q", what)
		}
	}
	if code != 3 || !strings.Contains(stdout, "All done.") || r.Failed() {
		r.Errorf("exit code %d, want 3\nstdout:\n%s\nstderr:\n%s", code, stdout, stderr)
	}
}

// supermux runs the real command, with the rig's agent in its config, and stops the hub that it starts.
func (r *rig) supermux(args ...string) (code int, stdout, stderr string) {
	program := must(buildCommand())(r)
	config := fmt.Sprintf("[limits]\nhandshake = %q\n[agents.%s]\ncommand = [%q]\n", patience(), r.agent.name, r.command[0])
	config += fmt.Sprintf("[sandbox]\nenabled = %t\n", allConfined)
	r.put(filepath.Join(r.State, "config.toml"), config)
	if r.agent.model != "" {
		args = slices.Insert(args, 1, "--model", r.agent.model)
	}
	command := func(ctx context.Context, args ...string) *exec.Cmd {
		cmd := exec.CommandContext(ctx, program, args...)
		cmd.Dir, cmd.Env, cmd.WaitDelay = r.Work, append(slices.Clone(r.env), "SUPERMUX_HOME="+r.State), 10*time.Second
		return cmd
	}
	r.Cleanup(func() {
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		_ = command(ctx, "hub", "stop").Run() // it fails if the hub has already left
	})
	var out, errs bytes.Buffer
	cmd := command(r.ctx, args...)
	cmd.Stdout, cmd.Stderr = &out, &errs
	if err := cmd.Run(); !errors.As(err, new(*exec.ExitError)) {
		r.check(err)
	}
	return cmd.ProcessState.ExitCode(), out.String(), errs.String()
}
