package core

import (
	"context"
	"time"

	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/internal/wire"
)

// closeGrace is how long a close goes on after its context has ended. It is also
// how long a hook or a host tool has to return once its own context has ended.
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

// stop replies once the sessions are closed. The release that follows lets that
// reply out first, and whoever waits on [Hub.Done] or in [Hub.Close] waits for it.
func (h *Hub) stop(in bus.Incoming[wire.StopRequest]) (none, error) {
	err := h.windDown(h.host.Workers.Life, in.Request.Detach)
	go h.release()
	return none{}, err
}

func (h *Hub) windDown(ctx context.Context, detach bool) error {
	h.sessions.closing.Store(true)
	if h.host.Workers.Life.Err() != nil || detach {
		return nil
	}
	h.sessions.stopped.Store(true)
	defer h.sessions.pruneGrants()
	var work []func()
	for _, s := range h.sessions.all() {
		if s.NeedsClosing() {
			work = append(work, func() { _ = s.Close() }) // one that cannot be closed stays for the next hub
		}
	}
	closed := h.host.Workers.All(work)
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

// releaseAll lets go of all that Open took, however far it came.
func (h *Hub) releaseAll() {
	ctx, cancel := context.WithTimeout(context.Background(), closeGrace)
	defer cancel()
	abandoned := h.host.Workers.Stop(ctx)
	if abandoned > 0 {
		h.host.Log.Warn("hooks or host tools went on after their context had ended, and were left running", "count", abandoned)
	}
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
	if h.host.Folder != nil {
		h.host.Folder.Unlock()
	}
	close(h.done)
}

// WatchIdle ends the hub once it has had no open session, and no client from
// another process, for that long. Zero is never.
func (h *Hub) WatchIdle(limit time.Duration) {
	if limit <= 0 {
		return
	}
	h.host.Workers.Go(func() {
		ticker := time.NewTicker(max(limit/20, time.Millisecond))
		defer ticker.Stop()
		var seen uint64
		for busyAt := time.Now(); time.Since(busyAt) < limit; {
			select {
			case <-h.host.Workers.Life.Done():
				return
			case <-ticker.C:
			}
			clients, ever := h.server.Clients()
			if clients > 0 || ever != seen || h.host.Launcher.Count() > 0 {
				busyAt, seen = time.Now(), ever
			}
		}
		// It detaches, since a session that came in this very instant must live on.
		// The release waits for this goroutine, and so needs another.
		h.sessions.closing.Store(true)
		go h.release()
	})
}
