package conformance

import (
	"iter"
	"slices"
	"testing"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/verify/scripted"
	"github.com/supermux-go/supermux/permission"
)

// turn follows one turn, and keeps the events that it has read.
type turn struct {
	r      *rig
	handle *supermux.Turn
	next   func() (event.Event, error, bool)
	events []event.Event
	result supermux.Result
}

// The answers that [turn.finish] gives to every request. With never, a request fails the test.
var (
	allow = permission.Answer{Kind: permission.AllowOnce}
	deny  = permission.Answer{Kind: permission.RejectOnce}
	never = permission.Answer{}
)

// begin starts a turn in which the model takes the steps.
func (r *rig) begin(steps ...scripted.Step) *turn {
	r.Helper()
	return r.send(api.Message{Text: "Go on."}, steps...)
}

func (r *rig) send(m api.Message, steps ...scripted.Step) *turn {
	r.Helper()
	if r.model != nil {
		r.check(r.model.Play(steps...))
	} else {
		m.Text += " Do these things in order, and nothing else. If one is refused, do not try it another way."
		for _, step := range steps {
			words, ok := step.Words()
			if !ok {
				r.Fatal("the scenario is marked as prompted, but has a step that no prompt can bring about")
			}
			m.Text += "\n- " + words
		}
	}
	return r.follow(must(r.session.SendMessage(r.ctx, m))(r))
}

func (r *rig) follow(handle *supermux.Turn) *turn {
	next, stop := iter.Pull2(handle.Events(r.ctx))
	r.Cleanup(stop)
	return &turn{r: r, handle: handle, next: next}
}

// play is a whole turn that must end well.
func (r *rig) play(answer permission.Answer, steps ...scripted.Step) *turn {
	r.Helper()
	return r.begin(steps...).finish(answer).ends(event.ReasonOK)
}

// pending reads up to the next request or question. It reports false at the end of the turn.
func (t *turn) pending() (event.Event, bool) {
	t.r.Helper()
	for {
		e, err, more := t.next()
		if !more {
			return e, false
		}
		t.r.check(err)
		if t.r.widens(e) {
			t.r.respond(e.RequestID(), allow)
			continue
		}
		t.events = append(t.events, e)
		if kind := e.Body.Kind(); kind == event.KindPermissionRequest || kind == event.KindUserQuestion {
			return e, true
		}
	}
}

func expect[B event.Body](t *turn) B {
	t.r.Helper()
	e, _ := t.pending()
	body, ok := e.Body.(B)
	if !ok {
		t.r.Fatalf("want a %s, got %+v", body.Kind(), e.Body)
	}
	return body
}

func (t *turn) request() event.PermissionRequest {
	t.r.Helper()
	return expect[event.PermissionRequest](t)
}

func (r *rig) respond(id string, answer permission.Answer) {
	r.Helper()
	r.check(r.session.Respond(r.ctx, id, answer))
}

// finish reads the rest of the turn, and gives the answer to each request on the way.
func (t *turn) finish(answer permission.Answer) *turn {
	t.r.Helper()
	for e, more := t.pending(); more; e, more = t.pending() {
		if answer.Kind == "" {
			t.r.Fatalf("nothing more should ask, but got %+v", e.Body)
		}
		t.r.respond(e.RequestID(), answer)
	}
	t.result = must(t.handle.Wait(t.r.ctx))(t.r)
	return t
}

func (t *turn) ends(want event.Reason) *turn {
	t.r.Helper()
	if t.result.Reason != want {
		t.r.Fatalf("the turn ended as %s (%+v), want %s", t.result.Reason, t.result.Error, want)
	}
	return t
}

// all returns the bodies of one kind.
func all[B event.Body](events []event.Event) (bodies []B) {
	for _, e := range events {
		if body, ok := e.Body.(B); ok {
			bodies = append(bodies, body)
		}
	}
	return bodies
}

// has checks that the turn had an event that fits.
func has[B event.Body](t *turn, what string, fits func(B) bool) {
	t.r.Helper()
	if !slices.ContainsFunc(all[B](t.events), fits) {
		t.r.Errorf("no event says that %s", what)
	}
}

// refusedBy checks who made each of the turn's refusals.
func (t *turn) refusedBy(want ...string) {
	t.r.Helper()
	var got []string
	for _, refusal := range t.result.Refusals {
		if refusal.Person {
			refusal.By = "person"
		}
		got = append(got, refusal.By)
	}
	if !slices.Equal(got, want) {
		t.r.Errorf("the turn's refusals are by %q, want %q", got, want)
	}
}

// checkHistory checks what holds of every closed session, whatever happened in it.
func checkHistory(t *testing.T, events []event.Event) {
	t.Helper()
	open, streamed := map[string]int{}, map[string]string{}
	for i, e := range events {
		if e.Seq != uint64(i+1) {
			t.Errorf("event %d has seq %d", i+1, e.Seq)
			return
		}
		switch b := e.Body.(type) {
		case event.PermissionRequest, event.UserQuestion:
			open["request "+e.RequestID()]++
		case event.RequestResolved:
			open["request "+b.RequestID]--
		case event.TurnStart:
			open["turn "+e.TurnID]++
		case event.TurnComplete:
			open["turn "+e.TurnID]--
		case event.AssistantDelta:
			streamed[b.MessageID] += b.Text
		case event.AssistantMessage:
			if streamed[b.MessageID] != b.Text {
				t.Errorf("the deltas of %q add up to %q", b.Text, streamed[b.MessageID])
			}
			delete(streamed, b.MessageID)
		}
	}
	for name, balance := range open {
		if balance != 0 {
			t.Errorf("%s has %d more starts than ends", name, balance)
		}
	}
}
