package daemon

import (
	"time"

	"github.com/supermux-go/supermux/keeper/internal/journal"
	"github.com/supermux-go/supermux/keeper/internal/match"
	"github.com/supermux-go/supermux/keeper/internal/wire"
)

const scanBudget = 1 << 20 // bytes in one turn of the loop

// parked tracks the requests that wait with no hub. There is no list of them:
// they fall due in the journal's order, so a cursor stops at the first one, and
// nothing is read until a hub has been away for the whole deadline.
type parked struct {
	since  time.Time        // when the last hub left
	cursor journal.Position // no open request is before it
	scanAt time.Time
}

func (k *keeper) scanSoon() {
	p := &k.parked
	if k.hub == nil && p.scanAt.IsZero() && k.config.ParkedDeadline > 0 && len(k.config.Requests) > 0 {
		p.scanAt = p.since.Add(time.Duration(k.config.ParkedDeadline))
	}
}

func (k *keeper) expireParked() {
	if k.ending.phase >= killing {
		return
	}
	p := &k.parked
	if oldest := k.journal.Oldest(); p.cursor.Seq < oldest.Seq {
		p.cursor = oldest
	}
	var refusals []wire.Frame
	var err error
	p.cursor, err = k.journal.Scan(p.cursor, scanBudget, func(entry wire.Record) bool {
		line, isRequest := k.refusalFor(entry)
		if !isRequest {
			return true
		}
		if wait := time.Duration(k.config.ParkedDeadline - max(k.now.UnixNano()-entry.Time, 0)); wait > 0 {
			p.scanAt = k.now.Add(wait)
			return false
		}
		refusals = append(refusals, wire.Frame{To: entry.Seq, Line: line})
		return true
	})
	if err != nil {
		k.abort("the journal could not be read: " + err.Error())
		return
	}
	for _, frame := range refusals {
		k.commit(wire.Expired, wire.AppendFrame(wire.AppendText(nil, ""), frame))
	}
	if p.cursor != k.journal.Head() {
		k.scanSoon()
	}
	k.tidySoon()
}

// refusalFor returns the refusal for an entry that is an open request.
func (k *keeper) refusalFor(entry wire.Record) ([]byte, bool) {
	switch {
	case entry.Kind == wire.Stdout && entry.Seq > k.trimmed && !k.answered.has(entry.Seq):
		return match.Refusal(k.config.Requests, "", entry.Body)
	case k.waiting[entry.Seq] != nil:
		fields := wire.Fields{Rest: entry.Body}
		channel := fields.Text()
		return match.Refusal(k.config.Requests, channel, fields.Rest)
	}
	return nil, false
}
