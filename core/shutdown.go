package core

import (
	"context"
	"sync"
	"time"

	"github.com/supermux-go/supermux/bus"
)

// closeGrace is how long a close goes on after its context has ended.
const closeGrace = 2 * time.Second

// Close ends the hub. Unless it detaches, it first closes every session, for as
// long as ctx lasts. A later call only waits for the first.
func (h *Hub) Close(ctx context.Context, detach bool) error {
	err := h.windDown(ctx, detach)
	h.release()
	return err
}

// Done is closed when the hub has ended and its folder is free.
func (h *Hub) Done() <-chan struct{} { return h.done }

func (h *Hub) windDown(ctx context.Context, detach bool) error {
	h.closing.Store(true)
	if h.life.Err() != nil || detach {
		return nil
	}
	h.stopped.Store(true)
	defer h.pruneGrants()
	var sessions sync.WaitGroup
	for _, s := range h.allSessions() {
		if s.active() {
			sessions.Go(func() { _ = s.close() }) // one that cannot be closed stays for the next hub
		}
	}
	closed := make(chan struct{})
	go func() {
		sessions.Wait()
		close(closed)
	}()
	select {
	case <-closed:
		h.writer.AwaitReaders(ctx)
		return nil
	case <-ctx.Done():
	}
	// Each keeper must still be told. It then stops its agent with no hub.
	select {
	case <-closed:
		return nil
	case <-time.After(closeGrace):
		return context.Cause(ctx)
	}
}

// release lets go of all that Open took, however far it came.
func (h *Hub) release() {
	h.close.Do(func() {
		h.mu.Lock()
		h.end() // under the lock, so that no session starts a goroutine past the wait
		h.mu.Unlock()
		h.workers.Wait()
		if h.writer != nil {
			h.writer.Close()
		}
		for _, conn := range []*bus.Conn{h.shared, h.local} {
			if conn != nil {
				conn.Drain()
			}
		}
		if h.server != nil {
			h.server.Close()
		}
		if h.folder != nil {
			h.folder.Unlock()
		}
		close(h.done)
	})
}

// spawn runs f on a goroutine that Close waits for, unless it is too late.
func (h *Hub) spawn(f func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.life.Err() == nil {
		h.workers.Go(f)
	}
}

// WatchIdle ends the hub once it has had no open session, and no client from
// another process, for that long. Zero is never.
func (h *Hub) WatchIdle(limit time.Duration) {
	if limit <= 0 {
		return
	}
	h.spawn(func() {
		ticker := time.NewTicker(max(limit/20, time.Millisecond))
		defer ticker.Stop()
		var seen uint64
		for busyAt := time.Now(); time.Since(busyAt) < limit; {
			select {
			case <-h.life.Done():
				return
			case <-ticker.C:
			}
			clients, ever := h.server.Clients()
			if clients > 0 || ever != seen || h.liveCount() > 0 {
				busyAt, seen = time.Now(), ever
			}
		}
		// Detaching, since a session that came in this very instant must live on.
		h.closing.Store(true)
		go h.release()
	})
}
