package launch

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/keeper"
)

// maxTaskBacklog bounds the lines that a task has not read.
const maxTaskBacklog = 1 << 16

// task is a driver's exchange with its agent: the [adapters.Conn] that it holds.
type task struct {
	link    Link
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

// RunTask runs a driver's task on a goroutine of its own, and then done in a round.
func (p *Process) RunTask(run adapters.Task, limit time.Duration, done func(error)) {
	t := &task{link: p.Keeper, arrived: make(chan struct{}, 1)}
	p.tasks = append(p.tasks, t)
	p.loop.Guest(func() {
		ctx, cancel := context.WithTimeout(p.Life, limit)
		defer cancel()
		var err error
		if run != nil {
			err = run(ctx, t)
		}
		// An agent that left may have said why. Otherwise the context is the cause.
		_, explained := errors.AsType[*api.Error](err)
		timedOut := errors.Is(ctx.Err(), context.DeadlineExceeded)
		cutShort := ctx.Err() != nil && (timedOut || !explained)
		if err != nil && cutShort {
			err = ctx.Err()
		}
		p.loop.Post(func() {
			p.tasks = slices.DeleteFunc(p.tasks, func(other *task) bool { return other == t })
			done(err)
		})
	})
}
