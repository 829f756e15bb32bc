package server

import (
	"cmp"
	"errors"
	"iter"
	"net/http"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

// widening is how much further back each try for a session's last events starts.
const widening = 8

func listEvents(c *call) error {
	filter, err := c.filter()
	limit, limitErr := c.limit()
	if err = cmp.Or(err, limitErr); err != nil {
		return err
	}
	history := func(f supermux.Filter) iter.Seq2[event.Event, error] { return c.hub.History(c.ctx, f) }
	if limit == 0 || filter.SessionID == "" || filter.Cursor != "" {
		return writeList(c.w, history(filter), limit)
	}
	session, err := c.hub.Session(filter.SessionID).Info(c.ctx)
	if err != nil {
		return err
	}
	events, err := lastEvents(history, filter, session.Seq, limit)
	if err != nil {
		return err
	}
	return c.w.writeJSON(http.StatusOK, events)
}

// lastEvents looks near a session's latest seq first, so that the cost does not
// grow with its history. It gives that up once it would save little.
func lastEvents(history func(supermux.Filter) iter.Seq2[event.Event, error], f supermux.Filter, latest uint64, limit int) ([]event.Event, error) {
	for span := uint64(limit); f.After+2*span < latest; span *= widening {
		near := f
		near.After = latest - span
		events, err := last(history(near), limit)
		if errors.Is(err, api.ErrCursorExpired) {
			break
		} else if err != nil || len(events) == limit {
			return events, err
		}
	}
	return last(history(f), limit)
}

func listAudit(c *call) error {
	limit, err := c.limit()
	if err != nil {
		return err
	}
	return writeList(c.w, c.hub.Audit(c.ctx, c.query.Get("session")), limit)
}

// last gives the last so many items. With no error it is never nil.
func last[Item any](items iter.Seq2[Item, error], limit int) ([]Item, error) {
	kept := []Item{}
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		kept = append(kept[max(0, len(kept)+1-limit):], item)
	}
	return kept, nil
}
