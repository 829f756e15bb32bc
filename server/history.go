package server

import (
	"cmp"
	"iter"
	"net/http"
	"slices"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
)

func listEvents(c *call) error {
	filter, err := c.filter()
	limit, limitErr := c.limit()
	withEdits, editsErr := c.flag("transcript", false)
	if err := cmp.Or(err, limitErr, editsErr); err != nil {
		return err
	}
	filter.Last = limit
	events := func(yield func(sentEvent, error) bool) {
		for e, err := range c.hub.History(c.ctx, filter) {
			if !yield(sentEvent{e, withEdits}, err) {
				return
			}
		}
	}
	return writeLatest(c.w, events, limit, func(e sentEvent) time.Time { return e.Time })
}

func listAudit(c *call) error {
	limit, err := c.limit()
	if err != nil {
		return err
	}
	entries := c.hub.Audit(c.ctx, supermux.AuditFilter{SessionID: c.query.Get("session"), Last: limit})
	return writeLatest(c.w, entries, limit, func(e api.AuditEntry) time.Time { return e.Time })
}

// writeLatest writes a list, or only its latest items if there is a limit. Each hub of a cluster
// has applied the limit to its own part, so the whole may still be too long. The order is kept.
func writeLatest[Item any](w *response, items iter.Seq2[Item, error], limit int, timeOf func(Item) time.Time) error {
	if limit == 0 {
		return writeList(w, items)
	}
	var all []Item
	var places []int
	for item, err := range items {
		if err != nil {
			return err
		}
		all, places = append(all, item), append(places, len(all))
	}
	slices.SortStableFunc(places, func(a, b int) int { return timeOf(all[a]).Compare(timeOf(all[b])) })
	places = places[max(0, len(places)-limit):]
	slices.Sort(places)
	latest := make([]Item, len(places))
	for i, place := range places {
		latest[i] = all[place]
	}
	return w.writeJSON(http.StatusOK, latest)
}
