package core

import (
	"errors"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/wire"
)

// interruptPatience is how long an agent has to end an interrupted turn.
const interruptPatience = 10 * time.Second

var relaunch = projection.Note{Ending: &projection.Ending{State: event.Starting}}

// advance does whatever the session's state calls for. It goes by that state
// alone, so a hub that has just replayed carries on as the dead one would have.
func (s *session) advance(now time.Time) {
	l, v := s.launch, s.view
	switch {
	case l == nil:
		s.saveOffline()
		s.restart()
		return
	case v.Exited:
		s.finish()
		return
	case !l.caughtUp:
		l.caughtUp = true
		s.relist()
	}
	for _, frames := range v.Owed {
		s.commit(projection.Note{}, frames...)
	}
	if v.Turn != nil {
		s.watchTurn(now)
	}
	if !s.steady() {
		return
	}
	s.reviewAsks(now)
	s.answerToolLines()
	s.sweep()
	switch {
	case !s.steady():
	case v.Ending != nil:
		if !l.stopping {
			l.stopping = true
			l.link.Stop()
		}
	case !v.Ready:
		if !l.shaking {
			s.commit(relaunch) // a hub died in the handshake, which cannot be taken up again
		}
	case v.Turn == nil && len(v.Queue) > 0 && !s.changing:
		if s.checkpointBetweenTurns(now) {
			s.startTurn(v.Queue[0], now)
		}
	default:
		s.checkpointAtRest(now)
		s.saveLatest(now)
	}
}

// wantsAgent reports whether a session with no agent should get one unasked.
func (s *session) wantsAgent() bool {
	return s.view.State == event.Starting || len(s.view.Queue) > 0
}

func (s *session) restart() {
	if !s.wantsAgent() || s.removed || s.stranded != nil || !s.outbox.empty() {
		return
	}
	if err := s.start(wire.Environment{}); err != nil && !errors.Is(err, api.ErrHubUnavailable) {
		s.failure = err
		if err := s.noteOffline(projection.Note{Ending: &projection.Ending{State: event.Failed, Error: errorEvent(err)}}); err != nil {
			s.hub.options.Log.Warn("cannot save a session", "session", s.id, "error", err)
		}
	}
}

func (s *session) startTurn(m projection.Message, now time.Time) {
	v, l := s.view, s.launch
	if spent := v.Spent(now); spent != nil {
		s.commit(projection.Note{Dropped: &projection.TurnEnd{TurnID: m.TurnID, Reason: event.ReasonBudget, Error: spent}})
		return
	}
	// A deny rule that is new to the config needs the agent's hook.
	if v.Stale || !l.config.Veto && !alwaysAsks(v.Spec) && s.policy().needsVeto(v.Spec) {
		s.commit(relaunch)
		return
	}
	frames, err := l.driver.Prompt(s.prompt(m.Message))
	if err == nil {
		err = s.tryCommit(projection.Note{Started: m.TurnID}, frames...)
	}
	if err != nil {
		s.commit(projection.Note{Dropped: &projection.TurnEnd{TurnID: m.TurnID, Reason: event.ReasonError, Error: errorEvent(err)}})
	}
}

func (s *session) prompt(m api.Message) adapters.Prompt {
	return adapters.Prompt{ID: uuid.NewString(), Text: m.Text, Images: m.Images, Settings: s.settingsNow()}
}

// watchTurn holds a turn to its budget, and an interrupted one to its end.
func (s *session) watchTurn(now time.Time) {
	v := s.view
	switch {
	case v.Ending != nil:
	case v.Turn.Ending != nil:
		if s.reached(v.Turn.EndingAt.Add(interruptPatience), now) {
			s.commit(relaunch)
		}
	default:
		if spent := v.Spent(now); spent != nil {
			s.interrupt(projection.Note{Interrupt: &projection.TurnEnd{Reason: event.ReasonBudget, Error: spent}})
		} else if left, timed := v.TimeLeft(now); timed {
			s.reached(now.Add(left), now)
		}
	}
}

// interrupt commits a note with the driver's frames. An agent that has none is
// signalled, and is then spent.
func (s *session) interrupt(n projection.Note) {
	frames := s.launch.driver.Interrupt(uuid.NewString())
	signal := len(frames) == 0 && s.view.Turn != nil
	if signal && n.Ending == nil {
		n.Ending = relaunch.Ending
	}
	s.commit(n, frames...)
	if signal {
		s.launch.link.Signal(syscall.SIGINT)
	}
}

// sweep ends the commands that an interrupted turn left running.
func (s *session) sweep() {
	l := s.launch
	if since := s.view.Sweep; !since.IsZero() && !since.Equal(l.swept) {
		l.swept = since
		var spare []string
		if d, ok := l.driver.(adapters.Sparer); ok {
			spare = d.Helpers()
		}
		for _, server := range l.config.MCPServers {
			spare = append(spare, strings.Join(server.Command, " "))
		}
		l.link.KillCommands(since, spare)
	}
}
