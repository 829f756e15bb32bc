package conformance

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/verify/scripted"
	"github.com/supermux-go/supermux/permission"
)

// approve is the main job: the agent asks, and only what was allowed touches the disk.
func approve(r *rig) {
	r.create(supermux.SessionOptions{Permissions: level(permission.Ask)})
	allowCommand(r)
	allowEdits(r)
	denyWithMessage(r)
	allowAlways(r)
	keepsList := r.model != nil && !r.agent.isSecond() // OpenCode 2 has no such tool
	if todo := scripted.Todo("Tidy up"); keepsList && r.model.Play(todo) == nil {
		has(r.play(never, todo), "there is a to-do list", func(p event.Plan) bool { return len(p.Steps) == 1 && p.Steps[0].Text == "Tidy up" })
	}
}

func allowCommand(r *rig) {
	command := tally("allowed") + "; expr 6000 + 543"
	turn := r.begin(scripted.Run(command))
	request := turn.request()
	call := request.ToolCall
	if call.Category != permission.Execute || call.Command != command || request.Card != permission.CardCommand {
		r.Errorf("the request does not show the command: %+v", request)
	}
	if info := must(r.session.Info(r.ctx))(r); info.State != event.Waiting || info.Pending != 1 {
		r.Errorf("the session is %s with %d requests, want waiting with 1", info.State, info.Pending)
	}
	r.ran("allowed", 0)
	r.respond(request.RequestID, allow)
	if err := r.session.Respond(r.ctx, request.RequestID, deny); !errors.Is(err, api.ErrRequestResolved) {
		r.Errorf("a second answer: got %v, want request_resolved", err)
	}
	turn.finish(never).ends(event.ReasonOK).refusedBy()
	r.ran("allowed", 1)
	r.saw("6543")
	has(turn, "the command completed", func(c event.ToolCall) bool {
		// Gemini keeps a command's output from the host.
		shown := strings.Contains(c.Output, "6543") || r.agent.name == "gemini"
		return c.ToolCall.CallID == call.CallID && c.Phase == event.PhaseCompleted && shown
	})
}

func allowEdits(r *rig) {
	path := r.path("notes.txt")
	turn := r.begin(scripted.Write(path, "first\n"))
	request := turn.request()
	if call := request.ToolCall; call.Category != permission.Edit || !slices.Contains(call.Paths, path) || !strings.Contains(call.Diff, "+first") {
		r.Errorf("the request does not show the file and its diff: %+v", call)
	}
	r.holds(path, "")
	r.respond(request.RequestID, allow)
	turn.finish(never).ends(event.ReasonOK)
	r.holds(path, "first\n")

	turn = r.play(allow, scripted.Edit(path, "first", "second"))
	r.holds(path, "second\n")
	has(turn, "the file changed", func(d event.FileDiff) bool {
		return d.Path == path && strings.Contains(d.Diff, "-first") && strings.Contains(d.Diff, "+second")
	})
}

func denyWithMessage(r *rig) {
	tellsWhy, goesOn := r.claims(canTellWhy), r.claims(canGoOn)
	var why string
	for _, step := range []scripted.Step{scripted.Run(tally("denied")), scripted.Write(r.path("denied"), "text\n")} {
		why = word("not-today")
		turn := r.play(permission.Answer{Kind: permission.RejectOnce, Message: why}, step, scripted.Say("Very well."))
		turn.refusedBy("person")
		r.holds(r.path("denied"), "")
		if tellsWhy {
			r.saw(why)
		}
		resolved := slices.IndexFunc(turn.events, func(e event.Event) bool { return e.Body.Kind() == event.KindRequestResolved })
		if deferred := turn.events[resolved].Body.(event.RequestResolved).MessageDeferred; deferred == tellsWhy {
			r.Errorf("the resolution says that the message is deferred: %v", deferred)
		}
		if goesOn && !strings.Contains(turn.result.Text, "Very well.") {
			r.Errorf("the turn did not go on after the refusal: its text is %q", turn.result.Text)
		}
	}
	if !tellsWhy {
		r.play(deny, scripted.Say("Next."))
		r.saw(why)
	}
	if goesOn {
		turn := r.play(deny, scripted.Run(tally("denied")), scripted.Say("Fine."))
		if !strings.Contains(turn.result.Text, "Fine.") {
			r.Errorf("the turn did not go on after a refusal with no message: its text is %q", turn.result.Text)
		}
	}
}

// allowAlways checks that the hub, and not the agent, remembers: revoking the grant brings the request back.
func allowAlways(r *rig) {
	again := func(answer permission.Answer, want bool) *turn {
		r.Helper()
		r.check(os.RemoveAll(r.path("nested")))
		turn := r.play(answer, scripted.Run("git init -q nested"))
		if exists(r.path("nested")) != want {
			r.Errorf("after the answer %q, whether the command ran is not %t", answer.Kind, want)
		}
		return turn
	}
	again(permission.Answer{Kind: permission.AllowAlways}, true)
	has(again(never, true), "the grant allowed it", func(a event.PermissionAuto) bool {
		return a.By == permission.ByGrant && a.Decision == permission.Allow
	})
	for _, grant := range must(r.hub.Grants(r.ctx))(r) {
		r.check(r.hub.RevokeGrant(r.ctx, grant.ID))
	}
	again(deny, false)
}

func interrupt(r *rig) {
	r.createAt(permission.Ask)

	turn := r.begin(scripted.Run(tally("open")))
	request := turn.request()
	r.check(r.session.Interrupt(r.ctx))
	turn.finish(never).ends(event.ReasonInterrupted)
	has(turn, "the request was cancelled", func(b event.RequestResolved) bool { return b.Outcome == event.Cancelled })
	if err := r.session.Respond(r.ctx, request.RequestID, allow); !errors.Is(err, api.ErrRequestResolved) {
		r.Errorf("a late answer: got %v, want request_resolved", err)
	}

	command, running, gone := r.longCommand("")
	turn = r.begin(scripted.Run(command))
	r.respond(turn.request().RequestID, allow)
	r.await(running, "the command to start")
	r.check(r.session.Interrupt(r.ctx))
	turn.finish(never).ends(event.ReasonInterrupted)
	r.await(gone, "the interrupted command to end")

	if r.model != nil {
		hold := scripted.NewHold()
		turn = r.begin(hold.Step())
		r.await(hold.Reached(), "the model call")
		r.check(r.session.Interrupt(r.ctx))
		turn.finish(never).ends(event.ReasonInterrupted)
	}

	r.play(allow, scripted.Run(tally("after")))
	r.ran("after", 1)
	r.ran("open", 0)

	// Closing must reach even a command that has left its parent.
	command, running, gone = r.longCommand("nohup sleep 3000 > /dev/null 2>&1 &")
	turn = r.begin(scripted.Run(command))
	r.respond(turn.request().RequestID, allow)
	r.await(running, "the command to start")
	r.check(r.session.Close(r.ctx))
	turn.finish(never).ends(event.ReasonInterrupted)
	r.await(gone, "the closed session's command to end")
}

// longCommand returns a command that runs a first line and then outlasts any test. It and its children
// hold a named pipe open, which shows from outside any sandbox when all have ended.
func (r *rig) longCommand(first string) (command string, running, gone <-chan struct{}) {
	name := word("long")
	pipe := r.path(name)
	r.check(syscall.Mkfifo(pipe, 0o600))
	r.put(pipe+".sh", "exec 3> "+name+"\n"+first+"\necho >&3\nsleep 3000\necho over\n")
	opened, closed := make(chan struct{}), make(chan struct{})
	go func() {
		if file, err := os.Open(pipe); err == nil {
			defer file.Close()
			_, _ = file.Read(make([]byte, 1))
			close(opened)
			_, _ = io.Copy(io.Discard, file)
			close(closed)
		}
	}()
	return "sh " + name + ".sh", opened, closed
}

// hubKilled sends the hub SIGKILL while a request is pending, and answers it on the next hub.
func hubKilled(r *rig) {
	first := r.hubProcess()
	r.check(r.startHub(first))
	r.createAt(permission.Ask)
	turn := r.begin(scripted.Run(tally("once")), scripted.Run(tally("next")))
	request := turn.request()
	before := must(r.session.Info(r.ctx))(r)

	r.check(first.Process.Kill())
	_ = first.Wait() // it reports the signal
	r.check(r.startHub(r.hubProcess()))

	if pending := must(r.session.Requests(r.ctx))(r); len(pending) != 1 || pending[0].RequestID() != request.RequestID {
		r.Fatalf("after the restart the requests are %+v, want only %s", pending, request.RequestID)
	}
	r.ran("once", 0)
	r.respond(request.RequestID, allow)
	turn.finish(allow).ends(event.ReasonOK) // the subscription is the one from before the kill
	r.ran("once", 1)
	r.ran("next", 1)
	if asked := len(all[event.PermissionRequest](turn.events)); asked != 2 {
		r.Errorf("two commands asked %d times", asked)
	}
	r.play(deny, scripted.Run(tally("next")))
	r.ran("next", 1)
	if after := must(r.session.Info(r.ctx))(r); after.AgentPID != before.AgentPID {
		r.Errorf("the agent was process %d, and is now %d", before.AgentPID, after.AgentPID)
	}
}

// parked has the keeper refuse one request that a hub has seen, and one that none has.
func parked(r *rig) {
	first := r.hubProcess()
	first.Env = append(first.Environ(), "PARKED_DEADLINE=200ms")
	r.check(r.startHub(first))
	r.createAt(permission.Ask)
	hold := scripted.NewHold()
	defer hold.Release()
	turn := r.begin(scripted.Run(tally("seen")), scripted.Run(tally("unseen")), hold.Step())
	turn.request()
	r.check(first.Process.Kill())
	_ = first.Wait() // it reports the signal
	r.await(hold.Reached(), "the agent to go on past both refusals")

	r.check(r.startHub(r.hubProcess()))
	hold.Release()
	turn.request() // shown, though it has expired
	turn.finish(never).ends(event.ReasonOK).refusedBy(permission.ByExpiry, permission.ByExpiry)
	r.ran("seen", 0)
	r.ran("unseen", 0)
	r.play(allow, scripted.Run(tally("later")))
	r.ran("later", 1)
}

// slowAnswer outwaits the 30 s after which Codex's default model would be told to go on without its call.
func slowAnswer(r *rig) {
	r.createAt(permission.Ask)
	turn := r.begin(scripted.Run(tally("late")))
	request := turn.request()
	time.Sleep(40 * time.Second) // the wait is what is being tested
	if calls := len(r.model.Requests()); calls != 1 {
		r.Errorf("the model was called %d times while the request waited, want 1", calls)
	}
	r.ran("late", 0)
	r.respond(request.RequestID, allow)
	turn.finish(never).ends(event.ReasonOK)
	r.ran("late", 1)
}
