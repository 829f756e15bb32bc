package test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

func TestOnlyWhatWasApprovedTouchesTheDisk(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	s := r.create(supermux.SessionOptions{})
	turn := r.script(s, "run touch yes", "run touch no", "say done")
	first := r.request(turn)
	equal(r, "the command", first.ToolCall.Command, "touch yes")
	equal(r, "the state", r.info(s).State, event.Waiting)
	r.onDisk()
	r.ok(s.Respond(r.ctx, first.RequestID, allow))
	second := await[event.PermissionRequest](r, turn, 1)
	r.ok(s.Respond(r.ctx, second.RequestID, permission.Answer{Kind: permission.RejectOnce, Message: "not that"}))
	result := r.wait(turn, event.ReasonOK)
	r.onDisk("yes")
	if len(result.Refusals) != 1 || !result.Refusals[0].Person || result.Refusals[0].By != "tester" || !strings.Contains(result.Text, "done") {
		t.Fatalf("the result is %+v", result)
	}
	r.ok(s.Close(r.ctx))
	var states []event.State
	for _, b := range bodies[event.SessionState](r.history(s)) {
		states = append(states, b.State)
	}
	equal(r, "the states", fmt.Sprint(states), "[starting idle running waiting running waiting running idle closed]")
}

func TestResumeKeepsConversationPermissionsAndSeq(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	s := r.create(supermux.SessionOptions{})
	r.wait(r.script(s, "say remember the walrus"), event.ReasonOK)
	r.ok(r.hub.Close(r.ctx))
	r.open()
	s = r.hub.Session(s.ID())
	equal(r, "the state", r.info(s).State, event.Closed)
	equal(r, "applied", must(s.SetPermissions(r.ctx, level(permission.Auto))), permission.Now)
	r.restart()
	s = r.hub.Session(s.ID())
	equal(r, "the latest seq", r.info(s).Seq, uint64(len(r.history(s))))
	result := r.wait(r.script(s, "run touch auto", "recall"), event.ReasonOK)
	if !strings.Contains(result.Text, "walrus") {
		t.Fatalf("it recalls %q", result.Text)
	}
	r.onDisk("auto")
	equal(r, "the turns", len(bodies[event.TurnComplete](r.history(s))), 2)
}

func TestMessagesWhileBusy(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{Config: supermux.Config{Limits: api.Limits{MaxQueue: 2, MaxPrompt: 100}}})
	s := r.create(supermux.SessionOptions{})
	first := r.script(s, "run touch a")
	request := r.request(first)
	keyed := api.Message{Text: "script: say second", Key: "k"}
	second := must(s.SendMessage(r.ctx, keyed))
	third := r.script(s, "say third")
	for _, bad := range []struct {
		message api.Message
		code    api.Code
		words   string
	}{
		{api.Message{Text: "x", IfBusy: api.Reject}, api.ErrSessionBusy, "interrupt"},
		{api.Message{Text: "x", IfBusy: api.Steer}, api.ErrUnsupportedOperation, "steering"},
		{api.Message{Text: "x", IfBusy: "later"}, api.ErrInvalidInput, "queue, reject or steer"},
		{api.Message{Text: "x"}, api.ErrLimitExceeded, "max_queue"},
		{api.Message{Text: strings.Repeat("x", 101)}, api.ErrLimitExceeded, "max_prompt"},
		{api.Message{Text: " \n"}, api.ErrInvalidInput, "empty"},
	} {
		_, err := s.SendMessage(r.ctx, bad.message)
		r.fails(err, bad.code, bad.words)
	}
	r.ok(third.Interrupt(r.ctx))
	r.wait(third, event.ReasonInterrupted)

	r.restart()
	s = r.hub.Session(s.ID())
	equal(r, "the turn of the same key", must(s.SendMessage(r.ctx, keyed)).ID(), second.ID())
	r.ok(s.Respond(r.ctx, request.RequestID, allow))
	equal(r, "the queued turn's text", r.wait(s.Turn(second.ID()), event.ReasonOK).Text, "second")
	r.wait(s.Turn(first.ID()), event.ReasonOK)
	equal(r, "the turns", len(bodies[event.TurnStart](r.history(s))), 3)
	_, err := s.Turn("tnone").Wait(r.ctx)
	r.fails(err, api.ErrInvalidInput, "no turn")
}

func TestInterruptAndCloseCancelRequests(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	s := r.create(supermux.SessionOptions{})
	r.ok(s.Interrupt(r.ctx)) // idle
	for _, stop := range []func() error{func() error { return s.Interrupt(r.ctx) }, func() error { return s.Close(r.ctx) }} {
		turn := r.script(s, "run touch no")
		request := r.request(turn)
		r.ok(stop())
		r.wait(turn, event.ReasonInterrupted)
		equal(r, "the outcome", await[event.RequestResolved](r, turn, 0).Outcome, event.Cancelled)
		r.fails(s.Respond(r.ctx, request.RequestID, allow), api.ErrRequestResolved, "cancelled")
		equal(r, "the pending requests", len(must(r.hub.Requests(r.ctx))), 0)
	}
	r.onDisk()
}

func TestCloseEndsQueuedTurns(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	s := r.create(supermux.SessionOptions{Permissions: level(permission.Auto)})
	open, queued := r.script(s, "wait"), r.script(s, "run touch no")
	r.ok(s.Close(r.ctx))
	r.wait(open, event.ReasonInterrupted)
	r.wait(queued, event.ReasonInterrupted)
	r.onDisk()
}

func TestBudgetsHoldAcrossRestarts(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	for _, budget := range []api.Budget{{Tokens: 20}, {CostUSD: 0.015}} {
		s := r.create(supermux.SessionOptions{Budget: budget, Permissions: level(permission.Auto)})
		equal(r, "the tokens", r.wait(r.script(s, "usage 10 5 0.01"), event.ReasonOK).Usage.Tokens(), 15)
		r.ok(r.hub.Close(r.ctx))
		r.open()
		s = r.hub.Session(s.ID())
		r.wait(r.script(s, "usage 10 5 0.01"), event.ReasonBudget)
		r.wait(r.script(s, "run touch no"), event.ReasonBudget)
	}
	timed := r.create(supermux.SessionOptions{Budget: api.Budget{Time: api.Duration(50 * time.Millisecond)}})
	r.wait(r.script(timed, "wait"), event.ReasonBudget)
	r.onDisk()
}

func TestAnAgentThatDiesFailsItsTurnAndResumes(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	s := r.create(supermux.SessionOptions{})
	first := r.script(s, "run true", "exit 7")
	request, queued := r.request(first), r.script(s, "recall")
	r.ok(s.Respond(r.ctx, request.RequestID, allow))
	if failure := r.wait(first, event.ReasonError).Error; failure.Code != "agent_failed" || !strings.Contains(failure.Message, "exit status 7") {
		t.Fatalf("the error is %+v", failure)
	}
	if text := r.wait(queued, event.ReasonOK).Text; !strings.Contains(text, "exit 7") {
		t.Fatalf("the queued turn recalls %q", text)
	}
	r.history(s)
}

func TestRemoveForgetsEventsButNotDecisions(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	before := must(r.hub.Cursor(r.ctx))
	s := r.create(supermux.SessionOptions{ID: "one", Permissions: level(permission.Auto)})
	r.wait(r.script(s, "run true"), event.ReasonOK)
	followed := make(chan error)
	go func() {
		var last error
		for _, last = range s.Events(r.ctx, 0) {
		}
		followed <- last
	}()
	r.ok(s.Remove(r.ctx))
	r.fails(<-followed, api.ErrSessionNotFound, "one")

	again := r.create(supermux.SessionOptions{ID: "one"})
	equal(r, "the events of a new session with that id", len(r.history(again)), 2)
	count := 0
	for _, err := range r.hub.History(r.ctx, supermux.Filter{Cursor: before}) {
		r.ok(err) // a removal expires no cursor
		count++
	}
	equal(r, "the events after the cursor", count, 2)
	var audit []string
	for entry, err := range r.hub.Audit(r.ctx, supermux.AuditFilter{SessionID: "one"}) {
		r.ok(err)
		audit = append(audit, fmt.Sprint(entry.What, " ", entry.Decision, " ", entry.By))
	}
	if !slices.Equal(audit, []string{"true allow level"}) {
		t.Fatalf("the audit is %q", audit)
	}
}

func TestAChosenEnvironmentIsNeverReplaced(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	env := append(slices.Clone(r.options.Env), "NAME=chosen")
	s := r.create(supermux.SessionOptions{Env: env, Permissions: level(permission.Bypass)})
	r.ok(r.hub.Close(r.ctx))
	r.open()
	s = r.hub.Session(s.ID())
	_, err := s.Send(r.ctx, "hello")
	r.fails(err, api.ErrInvalidInput, "Session.Resume")
	r.ok(s.Resume(r.ctx, supermux.ResumeOptions{Env: env}))
	r.wait(r.script(s, "run touch $NAME"), event.ReasonOK)
	r.onDisk("chosen")
}

func TestASessionAnswersOnlyItsOwnRequests(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	asking, other := r.create(supermux.SessionOptions{}), r.create(supermux.SessionOptions{})
	request := r.request(r.script(asking, "run touch no"))
	r.fails(other.Respond(r.ctx, request.RequestID, allow), api.ErrRequestNotFound, asking.ID())
	r.ok(asking.Close(r.ctx))
	equal(r, "what cancelled it", bodies[event.RequestResolved](r.history(asking))[0].By, "close")
	r.onDisk()
}

func TestLastGivesTheEndOfWhatIsSelected(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{Config: withLoad(supermux.Config{})})
	for _, id := range []string{"early", "late"} {
		s, _ := r.loadSession(supermux.SessionOptions{ID: id, Permissions: level(permission.Auto)})
		r.wait(must(s.Send(r.ctx, "ask 9 ;; tools 80")), event.ReasonOK)
		r.ok(s.Close(r.ctx))
	}
	read := func(f supermux.Filter) (cursors []string) {
		for e, err := range r.hub.History(r.ctx, f) {
			r.ok(err)
			cursors = append(cursors, e.Cursor)
		}
		return cursors
	}
	middle := read(supermux.Filter{})[120]
	for _, f := range []supermux.Filter{
		{}, {SessionID: "early"}, {SessionID: "late", After: 90}, {Cursor: middle},
		{Kinds: []event.Kind{event.KindPermissionAuto}}, {SessionID: "early", Kinds: []event.Kind{event.KindTurnStart}},
	} {
		all := read(f)
		for _, f.Last = range []int{1, 2, 12, 100, math.MaxInt} {
			if got, want := read(f), all[max(0, len(all)-f.Last):]; !slices.Equal(got, want) {
				t.Errorf("%+v gives %v, want %v", f, got, want)
			}
		}
	}
	var commands []string
	for entry, err := range r.hub.Audit(r.ctx, supermux.AuditFilter{SessionID: "early", Last: 2}) {
		r.ok(err)
		commands = append(commands, entry.What)
	}
	equal(r, "the last decisions", strings.Join(commands, ", "), "make step-7, make step-8")
}
