// Package requests keeps a hub's pending requests, and checks answers against
// them. It is machinery for the SDK, not an API for programs.
package requests

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"github.com/supermux-go/supermux/event"
)

// remembered is how many resolutions are kept at hand. The audit has the rest.
const remembered = 1024

// Resolution is how a request ended.
type Resolution struct {
	event.RequestResolved
	// Key is that of the operation that answered, so that its retry can succeed.
	Key string
}

// Table is the requests of all sessions. Each session changes only its own, so
// the table's lock has no part in which answer wins. The zero Table is empty.
type Table struct {
	mu       sync.Mutex
	pending  map[string]event.Event
	resolved map[string]Resolution
	order    [remembered]string
	next     int
}

// Open lists a request, given as its event.
func (t *Table) Open(request event.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.pending == nil {
		t.pending = map[string]event.Event{}
	}
	t.pending[request.RequestID()] = request
}

// Resolve takes a request off the list.
func (t *Table) Resolve(r Resolution) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.resolved == nil {
		t.resolved = map[string]Resolution{}
	}
	delete(t.pending, r.RequestID)
	delete(t.resolved, t.order[t.next])
	t.resolved[r.RequestID], t.order[t.next] = r, r.RequestID
	t.next = (t.next + 1) % remembered
}

// Pending returns the request's event, if it is open.
func (t *Table) Pending(id string) (event.Event, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	request, ok := t.pending[id]
	return request, ok
}

// Resolved returns how the request ended, if it did so lately.
func (t *Table) Resolved(id string) (Resolution, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	r, ok := t.resolved[id]
	return r, ok
}

// List returns the open requests, the oldest first.
func (t *Table) List() []event.Event {
	t.mu.Lock()
	defer t.mu.Unlock()
	list := slices.AppendSeq([]event.Event{}, maps.Values(t.pending))
	slices.SortFunc(list, func(a, b event.Event) int { return cmp.Or(a.Time.Compare(b.Time), cmp.Compare(a.Seq, b.Seq)) })
	return list
}
