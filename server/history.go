package server

import (
	"cmp"
	"iter"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
)

func listEvents(c *call) error {
	filter, err := c.filter()
	limit, limitErr := c.limit()
	withEdits, editsErr := c.flag("transcript", false)
	before, beforeErr := c.before()
	if err := cmp.Or(err, limitErr, editsErr, beforeErr); err != nil {
		return err
	}
	var stored iter.Seq2[event.Event, error]
	if before > 0 {
		stored = eventsBefore(c, filter, before, limit)
	} else {
		filter.Last = limit
		stored = c.hub.History(c.ctx, filter)
	}
	events := func(yield func(sentEvent, error) bool) {
		for e, err := range stored {
			if !yield(sentEvent{e, withEdits}, err) {
				return
			}
		}
	}
	if limit == 0 {
		return writeList(c.w, events)
	}
	page, err := latest(events, limit, func(e sentEvent) time.Time { return e.Time })
	if err != nil {
		return err
	}
	return c.w.writeJSON(http.StatusOK, page)
}

func (c *call) before() (uint64, error) {
	if !c.query.Has("before") {
		return 0, nil
	}
	seq, err := strconv.ParseUint(c.query.Get("before"), 10, 63)
	if err != nil || seq == 0 || c.query.Get("session") == "" {
		return 0, invalid("before is %.40q; give an event's seq, and name its session", c.query.Get("before"))
	}
	return seq, nil
}

// eventsBefore reads a session's events up to a seq. Seqs have no gaps, so with a limit it
// can start just where the page does, unless retention has taken that event.
func eventsBefore(c *call, f supermux.Filter, before uint64, limit int) iter.Seq2[event.Event, error] {
	return func(yield func(event.Event, error) bool) {
		if limit > 0 && len(f.Kinds) == 0 && before > f.After+uint64(limit) {
			page := f
			page.After = before - 1 - uint64(limit)
			if checkStart(c, page) == nil {
				f = page
			}
		}
		for e, err := range c.hub.History(c.ctx, f) {
			if e.Seq >= before || !yield(e, err) {
				return
			}
		}
	}
}

// auditEntry is an entry with the words that the page shows, and that a search looks through.
type auditEntry struct {
	api.AuditEntry
	Shown display.Decision `json:"shown"`
}

func listAudit(c *call) error {
	limit, err := c.limit()
	if err != nil {
		return err
	}
	filter := supermux.AuditFilter{SessionID: c.query.Get("session"), Last: limit, Text: c.query.Get("q"), Before: c.query.Get("before")}
	entries := func(yield func(auditEntry, error) bool) {
		for entry, err := range c.hub.Audit(c.ctx, filter) {
			if !yield(auditEntry{entry, display.DecisionOf(entry)}, err) {
				return
			}
		}
	}
	if limit == 0 {
		return writeList(c.w, entries)
	}
	page, err := latest(entries, limit, func(e auditEntry) time.Time { return e.Time })
	if err != nil {
		return err
	}
	if len(page) > 0 {
		page[0].Cursor = pageCursor(page, filter.Before)
	}
	return c.w.writeJSON(http.StatusOK, page)
}

// pageCursor says for each hub where the page begins. A hub with no entry in it stays where it was.
func pageCursor(page []auditEntry, before string) string {
	parts := strings.FieldsFunc(before, func(r rune) bool { return r == '~' })
	for _, entry := range slices.Backward(page) {
		parts = append(parts, entry.Cursor)
	}
	byHub := map[string]string{}
	for _, part := range parts {
		hub, _, _ := strings.Cut(part, ".")
		byHub[hub] = part
	}
	return strings.Join(slices.Sorted(maps.Values(byHub)), "~")
}

// latest gives the last items of a list. Each hub of a cluster has applied the limit to
// its own part, so the whole may still be too long. The order is kept.
func latest[Item any](items iter.Seq2[Item, error], limit int, timeOf func(Item) time.Time) ([]Item, error) {
	var all []Item
	var places []int
	for item, err := range items {
		if err != nil {
			return nil, err
		}
		all, places = append(all, item), append(places, len(all))
	}
	slices.SortStableFunc(places, func(a, b int) int { return timeOf(all[a]).Compare(timeOf(all[b])) })
	places = places[max(0, len(places)-limit):]
	slices.Sort(places)
	kept := make([]Item, len(places))
	for i, place := range places {
		kept[i] = all[place]
	}
	return kept, nil
}
