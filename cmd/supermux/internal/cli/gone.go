package cli

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

// storeLag is longer than an event takes from its hub to the store.
const storeLag = 300 * time.Millisecond

// history is a session's past, as a follower that shows it expects it. The store may lack any part.
type history struct {
	info api.Session
	// next is the seq that the first event should have, and 0 once that has come.
	next uint64
	// stored is the latest seq in the store, or the one that the follower starts after.
	stored uint64
	// waiting are the pending requests whose events have not been seen.
	waiting []event.Event
}

// historyAfter finds out how much of the session's past is there to show.
func (s target) historyAfter(ctx context.Context, after uint64) (*history, error) {
	h := &history{info: s.info, next: after + 1, stored: after}
	for giveUp := time.Now().Add(storeLag); ; time.Sleep(storeLag / 10) {
		for e, err := range s.hub.History(ctx, supermux.Filter{SessionID: s.ID(), Last: 1}) {
			if err != nil {
				return nil, err
			}
			h.stored = max(e.Seq, after)
		}
		if h.stored >= s.info.Seq || time.Now().After(giveUp) {
			return h, nil
		}
	}
}

// showPast has the follower show the history whole, and say what is missing from it.
func (f *follower) showPast(h *history) {
	f.history, f.seq, f.past, f.log.Whole = h, h.next-1, min(h.stored, h.info.Seq), true
}

// takePast is called with each event.
func (f *follower) takePast(e event.Event) {
	h := f.history
	if h == nil {
		return
	}
	if h.next > 0 && e.Seq > h.next {
		f.noteMissing(h.next, e.Seq-1)
	}
	h.next = 0
	h.waiting = slices.DeleteFunc(h.waiting, func(request event.Event) bool { return request.RequestID() == e.RequestID() })
}

// endPast makes up for the missing events, once the others have been shown.
func (f *follower) endPast() {
	h := f.history
	if h == nil || f.seq < f.past {
		return
	}
	f.history = nil
	if h.stored < h.info.Seq {
		f.noteMissing(h.stored+1, h.info.Seq)
	}
	if f.chat != nil && h.stored <= h.info.Seq {
		f.chat.busy.Store(h.info.TurnID != "")
		f.chat.closed = !h.info.State.Open()
	}
	for _, request := range h.waiting {
		if request.Seq <= h.info.Seq { // a later one is on its way
			f.track(request)
		}
	}
}

func (f *follower) noteMissing(from, to uint64) {
	f.log.EndLine()
	message := fmt.Sprintf("events %d to %d of session %s are not in the store; they are past retention, unless `supermux hub status` names a fault",
		from, to, f.session.ID())
	printWarning(f.app.screen.stderr(), f.app.json, api.Problem{Code: api.EventsLost, SessionID: f.session.ID(), Message: message})
}
