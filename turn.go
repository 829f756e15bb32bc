package supermux

import (
	"cmp"
	"context"
	"iter"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/wire"
)

// Turn is a handle on one message and all that the agent does about it.
//
// An agent can end its turn and go on in the background, with subagents or with turns that it begins
// by itself. [Turn.WaitAll] and [Turn.AllEvents] cover that work too, and are what a program wants
// if it needs the job done. [Turn.Wait] and [Turn.Events] stop when the agent can take another message.
type Turn struct {
	session *Session
	id      string
	// after is a stream sequence before the first event of a turn that was just
	// sent, and 0 for one that is looked up.
	after uint64
}

// Result is how a turn ended.
type Result struct {
	SessionID string `json:"sessionId"`
	TurnID    string `json:"turnId"`
	// Agent is the one that ended the turn.
	Agent string `json:"agent"`
	// Text is the last message that the agent has not abandoned.
	Text string `json:"text"`
	event.TurnComplete
}

// Err is nil if the turn ended well, even if some of its calls were refused. Otherwise it is an
// [*api.Error], which errors.Is matches with its code, such as [api.ErrAgentFailed] or
// [api.ErrBudget], and with its cause, such as [event.CauseUsageLimit].
func (r Result) Err() error {
	switch {
	case r.Reason == event.ReasonOK:
		return nil
	case r.Error != nil:
		return api.ErrorFrom(*r.Error)
	case r.Reason == event.ReasonInterrupted:
		return api.Errorf(api.ErrInterrupted, "the turn was interrupted")
	}
	return api.Errorf(api.ErrAgentFailed, "the turn ended with the reason %q", r.Reason)
}

// Turn returns a handle on an earlier, open or queued turn.
func (s *Session) Turn(id string) *Turn { return &Turn{session: s, id: id} }

// ID returns the turn's id.
func (t *Turn) ID() string { return t.id }

// Events yields the turn's events from its start, however late it is called,
// and ends after [event.TurnComplete]. An error is the last thing yielded.
func (t *Turn) Events(ctx context.Context) iter.Seq2[event.Event, error] { return t.events(ctx, false) }

// AllEvents is like [Turn.Events], but if the turn's work continues, it goes on through the
// subagents and follow-up turns that the message caused, and ends after [event.WorkComplete].
func (t *Turn) AllEvents(ctx context.Context) iter.Seq2[event.Event, error] {
	return t.events(ctx, true)
}

func (t *Turn) events(ctx context.Context, all bool) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		if err := t.read(ctx, all, nil, func(e event.Event) bool { return yield(e, nil) }); err != nil {
			yield(event.Event{}, err)
		}
	}
}

// read may leave out the events whose kinds are not among the needed ones, if those are given.
func (t *Turn) read(ctx context.Context, all bool, needed []string, yield func(event.Event) bool) error {
	owner, err := t.session.findOwner(ctx)
	if err != nil {
		return err
	}
	place, err := t.locate(ctx, owner)
	if err != nil {
		return err
	}
	var unknown error
	work := workFilter{turn: t.id, all: all}
	query := bus.Query{Stream: bus.Events, Hub: owner, Session: t.session.id, After: place.after, Follow: true}
	if lookedUp := t.after == 0; lookedUp && place.begunBy == noBound && needed != nil {
		query.Leaves, query.Skim = needed, true
	}
	err = t.session.read(ctx, query, func(e event.Event) bool {
		if work.takes(e) {
			place.begunBy = noBound
			return yield(e) && !work.over
		}
		if e.Seq >= place.begunBy {
			unknown = api.Errorf(api.ErrInvalidInput, "session %s has no turn %.80q in its stored events", t.session.id, t.id)
		}
		return unknown == nil
	})
	return cmp.Or(unknown, err)
}

// Wait returns the turn's result. A turn that failed has a result too, whose
// Reason says so; the error is about the waiting. Ending ctx stops only the
// waiting, and Wait answers no requests.
//
// If the result has Continues set, the agent is still at work and Text is only its word so far.
func (t *Turn) Wait(ctx context.Context) (Result, error) { return t.wait(ctx, false) }

// WaitAll is like [Turn.Wait], but also waits for the subagents and follow-up turns that the message
// caused, which the session's budget bounds. A command that the agent left running, such as a dev
// server, does not hold it. The result has the last message of all, and all the refusals and usage.
func (t *Turn) WaitAll(ctx context.Context) (Result, error) { return t.wait(ctx, true) }

// resultKinds are all that wait, [workFilter] and [answer] look at.
var resultKinds = []string{
	string(event.KindTurnStart), string(event.KindTurnComplete), string(event.KindWorkComplete), string(event.KindSubagent),
	string(event.KindAssistantDelta), string(event.KindAssistantMessage), string(event.KindMessageAbandoned),
}

func (t *Turn) wait(ctx context.Context, all bool) (Result, error) {
	result := Result{SessionID: t.session.id, TurnID: t.id}
	var said answer
	lacksChanges := false
	err := t.read(ctx, all, resultKinds, func(e event.Event) bool {
		result.Agent = e.Agent
		switch b := e.Body.(type) {
		case event.TurnComplete:
			result.TurnComplete = b
		case event.WorkComplete:
			lacksChanges = result.Changes != nil && b.Changes == nil
			result.TurnComplete = b.Outcome()
		default:
			if e.SubagentID == "" {
				said.take(b)
			}
		}
		return true
	})
	result.Text = said.last()
	if lacksChanges {
		result.Changes = t.changes(ctx)
	}
	return result, err
}

// Interrupt ends this turn, whether it is open or still queued, and no other message's.
// If the turn is over but its work continues, it ends that work.
func (t *Turn) Interrupt(ctx context.Context) error {
	if err := wire.CheckID("turn id", t.id); err != nil {
		return err
	}
	_, err := askSession(ctx, t.session, wire.Interrupt, wire.InterruptRequest{TurnID: t.id})
	return err
}
