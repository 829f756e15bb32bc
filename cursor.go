package supermux

import (
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/wire"
)

// discoverEvery is how soon a follower notices a hub that is new to the cluster.
// It loses nothing meanwhile, as it reads that hub from the start.
const discoverEvery = 2 * time.Second

// cursor is how far each hub's stream has been read.
type cursor map[string]uint64

func cursorPart(hub string, streamSeq uint64) string {
	return hub + "." + strconv.FormatUint(streamSeq, 10)
}

func (c cursor) String() string {
	parts := make([]string, 0, len(c))
	for hub, streamSeq := range c {
		parts = append(parts, cursorPart(hub, streamSeq))
	}
	slices.Sort(parts)
	return strings.Join(parts, "~")
}

func parseCursor(text string) (cursor, error) {
	c := cursor{}
	if text == "" {
		return c, nil
	}
	for part := range strings.SplitSeq(text, "~") {
		hub, number, _ := strings.Cut(part, ".")
		streamSeq, err := strconv.ParseUint(number, 10, 63)
		if err != nil || wire.CheckID("hub", hub) != nil {
			return nil, api.Errorf(api.ErrInvalidInput, "%.80q is not a cursor; use one from an event, unchanged", text)
		}
		c[hub] = streamSeq
	}
	return c, nil
}

// Cursor returns the present end of all events. To keep a view current with
// nothing missed, take a cursor, list what is there, then follow from the cursor.
func (h *Hub) Cursor(ctx context.Context) (string, error) {
	hubs, err := h.hubIDs(ctx)
	ends := cursor{}
	for _, hub := range hubs {
		if err == nil {
			ends[hub], err = h.shared.End(ctx, hub)
		}
	}
	return ends.String(), err
}

// readAll reads every hub's events after a cursor.
func (h *Hub) readAll(ctx context.Context, q bus.Query, at cursor, yield func(event.Event) bool) error {
	ctx, cancel := h.whileAuthorized(ctx)
	defer cancel(nil)
	hubs, err := h.hubIDs(ctx)
	if err != nil {
		return err
	}
	for hub := range at {
		if h.clustered && !h.shared.Connected() && !slices.Contains(hubs, hub) {
			hubs = append(hubs, hub) // the list has only this machine's
		} else if !slices.Contains(hubs, hub) {
			return api.Errorf(api.ErrCursorExpired, "the cursor is from hub %s, which is not on this bus; read again without a cursor", hub)
		}
	}
	start, more := maps.Clone(at), true
	queryFor := func(hub string) bus.Query {
		q := q
		q.Hub = hub
		q.After, q.Exact = start[hub]
		return q
	}
	deliver := func(hub string, e event.Event, streamSeq uint64) bool {
		at[hub] = streamSeq
		e.Cursor = at.String()
		more = yield(e)
		return more
	}
	if h.clustered && q.Follow {
		return h.merge(ctx, hubs, queryFor, deliver)
	}
	for _, hub := range hubs {
		err := h.readHub(ctx, queryFor(hub), func(e event.Event, streamSeq uint64) bool { return deliver(hub, e, streamSeq) })
		if err != nil || !more {
			return err
		}
	}
	return nil
}

// merge follows the hubs of a cluster side by side, and any that join it.
func (h *Hub) merge(ctx context.Context, hubs []string, queryFor func(string) bus.Query, deliver func(string, event.Event, uint64) bool) error {
	type arrival struct {
		hub       string
		event     event.Event
		streamSeq uint64
	}
	var readers sync.WaitGroup
	defer readers.Wait()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	arrivals, followed := make(chan arrival), map[string]bool{}
	follow := func(hubs []string) {
		for _, hub := range hubs {
			if followed[hub] {
				continue
			}
			followed[hub] = true
			readers.Go(func() {
				cancel(h.readHub(ctx, queryFor(hub), func(e event.Event, streamSeq uint64) bool {
					select {
					case arrivals <- arrival{hub, e, streamSeq}:
						return true
					case <-ctx.Done():
						return false
					}
				}))
			})
		}
	}
	follow(hubs)
	readers.Go(func() {
		for tick := time.Tick(discoverEvery); ctx.Err() == nil; {
			select {
			case <-tick:
				hubs, _ := h.hubIDs(ctx) // the next tick tries again
				follow(hubs)
			case <-ctx.Done():
			}
		}
	})
	for {
		select {
		case a := <-arrivals:
			if !deliver(a.hub, a.event, a.streamSeq) {
				return nil
			}
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
