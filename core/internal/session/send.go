package session

import (
	"cmp"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/policy"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/permission"
)

func busy(id string) error {
	return api.Errorf(api.ErrSessionBusy, "session %s is in a turn; wait for it, or interrupt it", id)
}

// Send queues a message or steers the open turn with it, and starts the agent if there is none.
func (s *Session) Send(c wire.Caller, request wire.SendRequest) (reply wire.SendReply, err error) {
	settings := s.host.Config.Current()
	_, about, err := settings.Agent(s.Describe().Agent)
	if err := cmp.Or(err, policy.AuthorizeEnv(c, request.Environment), settings.AuthorizeDir(c, s.Options.Dir)); err != nil {
		return reply, err
	}
	if string(request.Schema) == "null" {
		request.Schema = nil
	}
	if err := cmp.Or(policy.CheckMessage(request.Message, about, settings.Limits.MaxPrompt), policy.CheckExpects(request.Message)); err != nil {
		return reply, err
	}
	if err := settings.CheckBudgets(api.Budgets{Turn: request.Budget}, about); err != nil {
		return reply, err
	}
	m := projection.Message{TurnID: wire.NewID("t"), Message: request.Message}
	m.Key = cmp.Or(m.Key, c.Key)
	var before uint64
	deliver := s.agent.whenReady(request.Environment, func() (bool, error) {
		before = max(s.journal.outbox.Stored().StreamSeq, 1) // the first event is never a turn's
		return false, s.turns.deliver(m, settings.Limits)
	})
	err = s.callers.do(func() (bool, error) {
		reply.TurnID = s.view.TurnOf(m.Key)
		if reply.TurnID == "" {
			if err := s.agent.policy().AuthorizeChecks(c, m.Checks); err != nil {
				return true, err
			}
			return deliver()
		}
		if reply.TurnID == m.TurnID {
			reply.After = before
		}
		return true, nil
	})
	return reply, err
}

func (t *turns) deliver(m projection.Message, limits api.Limits) error {
	v, process, id := t.view, t.journal.process, t.agent.options().ID
	steerer, canSteer := process.Driver.(adapters.Steerer)
	agentAtWork := v.Turn != nil && v.Turn.Ending == nil && v.Turn.Held == nil
	tooLarge := len(v.Queue) > 0 && sizeOf(v.Queue...)+sizeOf(m) > 4*limits.MaxPrompt
	if err := t.agent.policy().CheckManagedLaunch(process.Config, v.Spec); err != nil {
		return err
	}
	switch {
	case m.IfBusy == api.Reject && v.HasWork():
		return busy(id)
	case m.IfBusy == api.Steer && canSteer && agentAtWork:
		prompt := t.promptOf(m.Message)
		frames, err := t.steer(steerer, prompt)
		if err != nil {
			return err
		}
		m.Images = nil // the frames have them
		return process.TryCommit(projection.Note{Steered: &m, PromptID: t.rewindable(prompt)}, frames...)
	case len(v.Queue) >= limits.MaxQueue || tooLarge:
		return api.Errorf(api.ErrLimitExceeded,
			"the queue of session %s is full, with %d messages; wait for a turn to end, or raise limits.max_queue", id, len(v.Queue))
	}
	return process.TryCommit(projection.Note{Queued: &m})
}

func sizeOf(messages ...projection.Message) (size int64) {
	for _, m := range messages {
		size += int64(len(m.Text))
		for _, image := range m.Images {
			size += int64(len(image.Data))
		}
	}
	return size
}

// Interrupt stops the turn that is named, or else the current one, and returns once it has ended.
func (s *Session) Interrupt(turnID string) error {
	end := projection.TurnEnd{TurnID: turnID, Reason: event.ReasonInterrupted}
	s.wakeKeeper()
	return s.callers.brake(func() (bool, error) {
		v, j := s.view, s.journal
		followsNamedTurn := v.Turn != nil && v.Turn.Follows != "" && v.Work.Has(end.TurnID)
		if followsNamedTurn || (end.TurnID == "" && v.Turn != nil) {
			end.TurnID = v.Turn.ID
		} else if end.TurnID == "" && len(v.Queue) > 0 {
			end.TurnID = v.Queue[0].TurnID // it waits only for its agent, or for its steps
		}
		queued := v.Queued(end.TurnID) != nil
		open := v.Turn != nil && v.Turn.ID == end.TurnID
		exiting := j.process != nil && v.Exited
		switch {
		case s.agent.stranded != nil:
			return true, s.agent.stranded
		case open:
			if !v.Interrupted() && !exiting {
				s.turns.interrupt(projection.Note{Interrupt: &end})
			}
			return false, nil
		case !j.live():
			return !queued, nil
		case v.Work.Awaited && v.Work.Has(end.TurnID):
			s.turns.interrupt(projection.Note{Interrupt: &end})
			return false, nil
		case queued:
			j.process.Commit(projection.Note{Dropped: &end})
			return false, nil
		}
		// Between turns, subagents may still be at work.
		if _, quiet := v.DecoderState(); end.TurnID == "" && v.Ready && !quiet {
			s.turns.interrupt(projection.Note{Interrupt: &end})
		}
		return true, nil
	})
}

// Answer gives a person's answer to a request, and returns once that request is no
// longer open. The table of requests then says whose answer ended it.
func (s *Session) Answer(c wire.Caller, requestID string, given permission.Answer) error {
	return s.callers.do(func() (bool, error) {
		ask := s.view.Request(requestID)
		if ask == nil {
			return true, nil
		}
		return false, s.agent.decider.Answer(ask, c, given)
	})
}
