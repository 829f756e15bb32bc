package core

import (
	"cmp"
	"slices"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/wire"
)

func busy(id string) error {
	return api.Errorf(api.ErrSessionBusy, "session %s is in a turn; wait for it, or interrupt it", id)
}

func (s *session) send(c wire.Caller, request wire.SendRequest) (reply wire.SendReply, err error) {
	settings, err := s.hub.currentSettings()
	if err != nil {
		return reply, err
	}
	_, about, err := settings.agent(s.options.Agent)
	if err = cmp.Or(err, authorizeEnv(c, request.Environment), settings.authorizeDir(c, s.options.Dir)); err != nil {
		return reply, err
	}
	if err := checkMessage(request.Message, about, settings.Limits.MaxPrompt); err != nil {
		return reply, err
	}
	m := projection.Message{TurnID: wire.NewID("t"), Message: request.Message}
	m.Key = cmp.Or(m.Key, c.Key)
	var before uint64
	deliver := s.whenReady(request.Environment, func() (bool, error) {
		before = max(s.outbox.stored.StreamSeq, 1) // the first event is never a turn's
		return false, s.deliver(m, settings.Limits)
	})
	err = s.do(func() (bool, error) {
		if reply.TurnID = s.view.TurnOf(m.Key); reply.TurnID == "" {
			return deliver()
		}
		if reply.TurnID == m.TurnID {
			reply.After = before
		}
		return true, nil
	})
	return reply, err
}

func (s *session) deliver(m projection.Message, limits api.Limits) error {
	v := s.view
	steerer, canSteer := s.launch.driver.(adapters.Steerer)
	switch {
	case m.IfBusy == api.Reject && (v.Turn != nil || len(v.Queue) > 0):
		return busy(s.id)
	case m.IfBusy == api.Steer && canSteer && v.Turn != nil && v.Turn.Ending == nil:
		frames, err := steerer.Steer(s.prompt(m.Message))
		if err == nil {
			m.Images = nil // the frames have them
			err = s.tryCommit(projection.Note{Steered: &m}, frames...)
		}
		return err
	case len(v.Queue) >= limits.MaxQueue || len(v.Queue) > 0 && queueSize(append(slices.Clip(v.Queue), m)) > 4*limits.MaxPrompt:
		return api.Errorf(api.ErrLimitExceeded, "the queue of session %s is full, with %d messages; wait for a turn to end, or raise limits.max_queue", s.id, len(v.Queue))
	}
	return s.tryCommit(projection.Note{Queued: &m})
}

func queueSize(queue []projection.Message) (size int64) {
	for _, m := range queue {
		size += int64(len(m.Text))
		for _, image := range m.Images {
			size += int64(len(image.Data))
		}
	}
	return size
}

// interruptTurn returns once the turn has ended.
func (s *session) interruptTurn(_ wire.Caller, request wire.InterruptRequest) (none, error) {
	end := projection.TurnEnd{TurnID: request.TurnID, Reason: event.ReasonInterrupted}
	return none{}, s.do(func() (bool, error) {
		v := s.view
		if end.TurnID == "" && v.Turn != nil {
			end.TurnID = v.Turn.ID
		} else if end.TurnID == "" && len(v.Queue) > 0 {
			end.TurnID = v.Queue[0].TurnID // it waits only for its agent to start
		}
		queued := slices.ContainsFunc(v.Queue, func(m projection.Message) bool { return m.TurnID == end.TurnID })
		switch {
		case !s.live():
			return !queued || s.stranded != nil, s.stranded
		case queued:
			s.commit(projection.Note{Dropped: &end})
			return false, nil
		case v.Turn != nil && v.Turn.ID == end.TurnID:
			if v.Turn.Ending == nil {
				s.interrupt(projection.Note{Interrupt: &end})
			}
			return false, nil
		}
		// Between turns, subagents may still be at work.
		if _, quiet := v.Checkpoint(); end.TurnID == "" && v.Ready && !quiet {
			s.interrupt(projection.Note{Interrupt: &end})
		}
		return true, nil
	})
}
