package supermux

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"math"
	"slices"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/internal/wire"
)

// widening is how many times further back each look for the latest decisions goes.
const widening = 8

// AuditFilter selects decisions. The zero AuditFilter is all of them.
type AuditFilter struct {
	// SessionID may be that of a removed session.
	SessionID string
	// Last is as in [Filter].
	Last int
	// Text keeps the decisions that show this text, in either case: in the call,
	// the session's id, who decided, the reason, the answer or a rule.
	Text string
	// Before is an entry's cursor, and keeps the entries that are older. On a
	// cluster it may be one cursor for each hub, with "~" between them.
	Before string
}

// Audit yields the stored decisions that the filter selects, hub by hub and
// oldest first.
func (h *Hub) Audit(ctx context.Context, f AuditFilter) iter.Seq2[api.AuditEntry, error] {
	return func(yield func(api.AuditEntry, error) bool) {
		hubs, err := h.hubIDs(ctx)
		before, cursorErr := parseCursor(f.Before)
		err = cmp.Or(err, cursorErr, h.checkToken(ctx), wire.CheckID("session id", cmp.Or(f.SessionID, "all")))
		more := true
		take := func(entry api.AuditEntry) bool {
			more = yield(entry, nil)
			return more
		}
		for i := 0; err == nil && more && i < len(hubs); i++ {
			reader := auditReader{shared: h.shared, hub: hubs[i], session: f.SessionID, search: display.NewSearch(f.Text)}
			end := cmp.Or(before[hubs[i]], math.MaxUint64) - 1
			if f.Last > 0 {
				err = reader.readLatest(ctx, f.Last, end, take)
			} else {
				err = reader.read(ctx, 0, end, take)
			}
		}
		if err != nil {
			yield(api.AuditEntry{}, err)
		}
	}
}

// auditReader finds entries in one hub's audit.
type auditReader struct {
	shared       sharedSide
	hub, session string
	search       display.Search
}

// read yields the matches whose stream sequence is past after, and at most end.
func (r auditReader) read(ctx context.Context, after, end uint64, yield func(api.AuditEntry) bool) error {
	for stored, err := range r.shared.Read(ctx, bus.Query{Stream: bus.Audit, Hub: r.hub, Session: r.session, After: after}) {
		if err != nil || stored.StreamSeq > end {
			return err
		}
		if !r.search.MayMatch(stored.Data) {
			continue
		}
		var entry api.AuditEntry
		if err := json.Unmarshal(stored.Data, &entry); err != nil {
			return err
		}
		entry.Cursor = cursorPart(r.hub, stored.StreamSeq)
		if r.search.Matches(entry) && !yield(entry) {
			break
		}
	}
	return nil
}

// readLatest yields the last few matches up to end. It works back from there in
// growing steps, so the cost depends on how far back they lie, and no entry is read twice.
func (r auditReader) readLatest(ctx context.Context, most int, end uint64, yield func(api.AuditEntry) bool) error {
	last, err := r.shared.Last(ctx, bus.Audit, r.hub, r.session, "")
	end = min(end, last.StreamSeq)
	var found []api.AuditEntry
	for span := uint64(most); err == nil && end > 0 && len(found) < most; span *= widening {
		var part []api.AuditEntry
		after := end - min(span, end)
		err = r.read(ctx, after, end, func(entry api.AuditEntry) bool {
			part = append(part[max(0, len(part)+1-most):], entry)
			return true
		})
		found, end = slices.Concat(part, found), after
	}
	for _, entry := range found[max(0, len(found)-most):] {
		if err != nil || !yield(entry) {
			break
		}
	}
	return err
}
