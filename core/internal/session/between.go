package session

import (
	"slices"

	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/core/internal/steps"
)

// Scene returns what a step would be told now, for work that is done beside the session.
func (s *Session) Scene() (scene steps.Scene, err error) {
	err = s.callers.do(func() (bool, error) {
		scene = s.agent.scene(projection.Subject{})
		return true, nil
	})
	return scene, err
}

// BetweenTurns runs work on the caller's goroutine while no turn can start. It
// refuses if a turn is open or queued. The remark that work returns, if any, goes
// to the agent with its next prompt.
func (s *Session) BetweenTurns(work func(steps.Scene) (remark string, err error)) error {
	var scene steps.Scene
	err := s.callers.do(func() (bool, error) {
		switch {
		case s.turns.paused:
			return false, nil
		case s.agent.stranded != nil:
			return true, s.agent.stranded
		case s.view.HasWork() || s.view.Work.Awaited:
			return true, busy(s.Options.ID)
		}
		s.turns.paused, scene = true, s.agent.scene(projection.Subject{})
		return true, nil
	})
	if err != nil {
		return err
	}
	defer s.loop.Post(func() { s.turns.paused = false })
	remark, err := work(scene)
	if err != nil || remark == "" {
		return err
	}
	return s.Remark(remark)
}

// Remark has text go to the agent with its next prompt.
func (s *Session) Remark(text string) error {
	noted := false
	return s.callers.do(func() (bool, error) {
		exiting := s.journal.process != nil && s.view.Exited
		// A keeper that died may have lost the note, which is then made again.
		lost := s.view.Exited && !slices.Contains(s.view.Remarks, text)
		noted = noted && !lost
		switch {
		case noted:
			return true, nil
		case s.agent.stranded != nil:
			return true, s.agent.stranded
		case exiting:
			return false, nil
		}
		noted = s.journal.live()
		return !noted, s.agent.note(projection.Note{Remark: text})
	})
}
