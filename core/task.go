package core

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/keeper"
)

const (
	// resumeAllowance is for loading a conversation, which may have to wait a minute.
	resumeAllowance = 90 * time.Second
	// maxTaskBacklog bounds the lines that a task has not read.
	maxTaskBacklog = 1 << 16
)

// task is a driver's exchange with its agent: the [adapters.Conn] that it holds.
type task struct {
	link    *keeper.Link
	arrived chan struct{}

	mu    sync.Mutex
	lines [][]byte
}

func (t *task) deliver(line []byte) {
	t.mu.Lock()
	t.lines = append(t.lines[max(0, len(t.lines)-maxTaskBacklog):], line)
	t.mu.Unlock()
	select {
	case t.arrived <- struct{}{}:
	default:
	}
}

func (t *task) Send(line []byte) error { return t.link.Commit(nil, keeper.Frame{Line: line}) }

func (t *task) NewID() string { return uuid.NewString() }

// Receive gives the lines that came before ctx ended, as an agent's last one
// often says why it left.
func (t *task) Receive(ctx context.Context) ([]byte, error) {
	for {
		ended := ctx.Err()
		t.mu.Lock()
		if len(t.lines) > 0 {
			line := t.lines[0]
			t.lines = t.lines[1:]
			t.mu.Unlock()
			return line, nil
		}
		t.mu.Unlock()
		if ended != nil {
			return nil, ended
		}
		select {
		case <-t.arrived:
		case <-ctx.Done():
		}
	}
}

// runTask runs a task on its own goroutine, then done in the session's step.
func (s *session) runTask(run adapters.Task, limit time.Duration, done func(error)) {
	l := s.launch
	t := &task{link: l.link, arrived: make(chan struct{}, 1)}
	l.tasks = append(l.tasks, t)
	go func() {
		ctx, cancel := context.WithTimeout(l.life, limit)
		defer cancel()
		var err error
		if run != nil {
			err = run(ctx, t)
		}
		if err != nil && ctx.Err() != nil {
			if _, explained := errors.AsType[*api.Error](err); !explained || errors.Is(ctx.Err(), context.DeadlineExceeded) {
				err = ctx.Err()
			}
		}
		s.post(func() {
			l.tasks = slices.DeleteFunc(l.tasks, func(other *task) bool { return other == t })
			done(err)
		})
	}()
}

func (s *session) shakeHands(b *blueprint) {
	limit := s.hub.settings.Load().Limits.Handshake + b.plan.SlowStart
	if b.Config.Resume != "" {
		limit += resumeAllowance
	}
	l := s.launch
	l.shaking = true
	s.runTask(l.driver.Handshake(), limit, func(err error) {
		l.shaking = false
		if errors.Is(err, context.DeadlineExceeded) {
			err = api.Errorf(api.ErrAgentFailed, "%s did not shake hands within %s; check that its command speaks the right protocol, or raise limits.handshake", s.options.Agent, limit)
		}
		switch {
		case !s.live() || s.view.Ending != nil: // its exit says what happened
		case err == nil:
			s.commit(projection.Note{Ready: true})
		default:
			s.commit(projection.Note{Ending: &projection.Ending{State: event.Failed, Error: errorEvent(err)}})
		}
	})
}

func errorEvent(err error) *event.Error {
	failure := api.AsError(err, api.ErrAgentFailed)
	return &event.Error{Code: string(failure.Code), Message: failure.Message}
}
