package bus

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/supermux-go/supermux/api"
)

const (
	// failingAfter is how long attempts may fail, and stalledAfter how long one may
	// go unanswered, before clients are told. Both outlast a reconnection.
	failingAfter = time.Second
	stalledAfter = 3 * time.Second
	// lossIsNews is how long clients are told of lost events. Their places stay marked.
	lossIsNews = time.Hour
)

var errNotConnected = errors.New("NATS at bus.url cannot be reached")

// health is what a writer knows to be wrong with the store.
type health struct {
	mu sync.Mutex
	// efforts are the writes under way.
	efforts map[*effort]bool
}

// effort is one write, through all its attempts.
type effort struct {
	began time.Time
	cause error
}

func (h *health) begin() *effort {
	h.mu.Lock()
	defer h.mu.Unlock()
	e := &effort{began: time.Now()}
	h.efforts[e] = true
	return e
}

func (h *health) fail(e *effort, cause error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	e.cause = cause
}

func (h *health) end(e *effort) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.efforts, e)
}

// failure says why nothing is being stored, or is nil.
func (h *health) failure() (cause error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for e := range h.efforts {
		took := time.Since(e.began)
		if e.cause != nil && took > failingAfter {
			return e.cause
		} else if took > stalledAfter {
			cause = context.DeadlineExceeded
		}
	}
	return cause
}

// losses holds the news of events that are gone for good. Of a burst, the first is kept.
type losses struct {
	mu      sync.Mutex
	log     *slog.Logger
	message string
	at      time.Time
}

func (l *losses) note(format string, args ...any) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.at) < mendAgainAfter {
		return
	}
	l.message, l.at = fmt.Sprintf(format, args...), time.Now()
	if l.log != nil {
		l.log.Warn(l.message)
	}
}

// logTo also passes on what the server's start has found.
func (l *losses) logTo(log *slog.Logger) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.log = log
	if l.message != "" {
		log.Warn(l.message)
	}
}

func (l *losses) recent() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if time.Since(l.at) > lossIsNews {
		return ""
	}
	return l.message
}

// Failure says why events cannot be stored at present, or is nil.
func (w *Writer) Failure() error {
	cause := w.health.failure()
	cure := "free the disk, or make the state folder's bus/ writable"
	if w.conn.side == onCluster {
		cure = "start or mend NATS"
		if !w.conn.Connected() {
			cause = errNotConnected
		}
	}
	if cause == nil {
		return nil
	} else if errors.Is(cause, context.DeadlineExceeded) {
		cause = errors.New("JetStream does not answer")
	}
	return fmt.Errorf("events cannot be stored or followed: %w. They wait in the journals, and agents and answers go on; %s", cause, cure)
}

// Problems lists what is wrong with the store, and the cluster's silent hubs.
func (w *Writer) Problems() (problems []api.Problem) {
	if err := w.Failure(); err != nil {
		problems = append(problems, api.Problem{Code: api.EventsNotStored, Message: err.Error()})
	} else {
		problems = w.conn.SilentHubs() // with the cluster down, every hub would seem silent
	}
	if loss := w.server.losses.recent(); loss != "" {
		problems = append(problems, api.Problem{Code: api.EventsLost, Message: loss})
	}
	return problems
}

// Last is [Conn.Last] on the writer's own streams, but gives up once the store is known to be failing.
func (w *Writer) Last(ctx context.Context, s Stream, session, leaf string) (Stored, error) {
	if err := w.Failure(); err != nil && !w.conn.Connected() {
		return Stored{}, err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer cancel(nil)
	watcher.Go(func() {
		for tick := time.Tick(failingAfter); ctx.Err() == nil; {
			select {
			case <-ctx.Done():
			case <-tick:
				if err := w.Failure(); err != nil {
					cancel(err)
				}
			}
		}
	})
	return w.conn.Last(ctx, s, w.hub, session, leaf)
}
