package conformance

import (
	"path"
	"strings"
	"syscall"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/verify/scripted"
	"github.com/supermux-go/supermux/permission"
)

// resume goes on after a close, and after the agent and then the hub have gone. Each CLI forgets
// some of its settings when it resumes, so all of them are checked.
func resume(r *rig) {
	options := supermux.SessionOptions{Model: r.agent.models[0]}
	if r.model != nil {
		options.Permissions, options.Instructions = level(permission.Ask), "Sign with "+word("name")
		r.hostTool()
	}
	r.create(options)
	secret := word("password")
	r.send(api.Message{Text: "Remember " + secret + "."}, scripted.Say("Noted.")).finish(never).ends(event.ReasonOK)

	r.check(r.session.Close(r.ctx))
	r.resumes(options, secret)

	if r.model != nil {
		killAgent(r)
	}
	r.check(r.hub.Close(r.ctx))
	r.openHub()
	r.session = r.hub.Session(r.session.ID())
	r.resumes(options, secret)

	noted := 0
	for e, err := range r.session.History(r.ctx, 0) {
		r.check(err)
		if b, ok := e.Body.(event.AssistantMessage); ok && strings.Contains(b.Text, "Noted.") {
			noted++
		}
	}
	if noted != 1 {
		r.Errorf("the first answer is in the history %d times", noted)
	}
}

// killAgent leaves a call in the conversation that was never answered. Resuming must not run it.
func killAgent(r *rig) {
	turn := r.begin(scripted.Run(tally("unanswered")))
	turn.request()
	pid := must(r.session.Info(r.ctx))(r).AgentPID
	if pid <= 1 {
		r.Fatalf("the agent's pid is %d", pid)
	}
	r.check(syscall.Kill(pid, syscall.SIGKILL))
	turn.finish(never).ends(event.ReasonError)
	has(turn, "the request was cancelled", func(b event.RequestResolved) bool { return b.Outcome == event.Cancelled })
}

func (r *rig) resumes(options supermux.SessionOptions, secret string) {
	r.Helper()
	r.check(r.session.Resume(r.ctx, supermux.ResumeOptions{Env: r.env}))
	if r.model == nil {
		turn := r.follow(must(r.session.Send(r.ctx, "What were you asked to remember?"))(r)).finish(deny)
		if !strings.Contains(turn.result.Text, secret) {
			r.Errorf("the agent has forgotten %s: %q", secret, turn.result.Text)
		}
		return
	}
	r.expect("after a resume", r.runInside(), asks)
	text := word("letter")
	r.play(allow, scripted.CallMCP("supermux", "stamp", `{"text":"`+text+`"}`))
	r.saw("stamped " + text)
	r.saw(secret)
	r.saw(options.Instructions)
	r.ran("unanswered", 0)
	if got := r.model.Last().Model; got != path.Base(options.Model) {
		r.Errorf("after a resume the model is %s, want %s", got, options.Model)
	}
}

func fork(r *rig) {
	r.createAt(permission.Ask)
	shared, private := word("shared"), word("private")
	r.send(api.Message{Text: shared}).finish(never).ends(event.ReasonOK)

	original := r.session
	r.session = must(original.Fork(r.ctx, supermux.ForkOptions{}))(r)
	r.send(api.Message{Text: private}, scripted.Run(tally("forked"))).finish(deny).refusedBy("person")
	r.ran("forked", 0)
	r.saw(shared)

	r.session = original
	r.play(never)
	r.saw(shared)
	if r.model.Last().Contains(private) {
		r.Error("what was said to the fork reached the original")
	}
}
