package session

import (
	"context"
	"errors"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/projection"
)

// Rewind makes the running agent forget a turn and all that came after it. It is
// for use within [Session.BetweenTurns], and does nothing if that is forgotten already.
func (s *Session) Rewind(turnID string) error {
	op := &rewind{turns: s.turns, turnID: turnID}
	return s.callers.do(op.attempt)
}

// rewindable returns a prompt's id if the agent could later be told to forget it, and otherwise "".
func (t *turns) rewindable(p adapters.Prompt) string {
	if _, canRewind := t.journal.process.Driver.(adapters.Rewinder); canRewind {
		return p.ID
	}
	return ""
}

type rewind struct {
	turns  *turns
	turnID string
	// failure is the agent's.
	failure error
}

func (r *rewind) attempt() (done bool, err error) {
	t := r.turns
	prompts, found := t.view.Prompts.From(r.turnID)
	switch {
	case r.failure != nil:
		return true, r.failure
	case !found:
		return true, api.Errorf(api.ErrUnsupportedOperation,
			"turn %s is too old to rewind, or began with no prompt; leave out --conversation", r.turnID)
	case len(prompts) == 0:
		return true, nil
	case t.changing:
		return false, nil
	case !t.agent.ready():
		return true, api.Errorf(api.ErrAgentFailed, "the agent ended before its conversation was rewound; try again")
	}
	rewinder, canRewind := t.journal.process.Driver.(adapters.Rewinder)
	if !canRewind {
		return true, api.Errorf(api.ErrUnsupportedOperation, "this agent cannot rewind; leave out --conversation")
	}
	t.changing = true
	t.journal.process.RunTask(rewinder.Rewind(prompts), t.agent.policy().Limits.Handshake, r.told)
	return false, nil
}

func (r *rewind) told(err error) {
	j := r.turns.journal
	r.turns.changing = false
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		r.failure = api.Errorf(api.ErrAgentFailed, "the agent did not confirm the rewind; leave out --conversation")
	case err != nil:
		r.failure = api.AsError(err, api.ErrAgentFailed)
	case j.live():
		j.process.Commit(projection.Note{Rewound: r.turnID})
	}
}
