// Package ledger adds up what the sessions of each run have used, for the run's budget.
// It stores nothing: every session enters its share again when a hub loads it.
package ledger

import (
	"sync"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

// Share is one session's part of a run, or the sum of them all.
type Share struct {
	Used event.Usage
	// Budget is the run's, as it was given to the session at GivenAt. The latest one counts.
	Budget  api.Budget
	GivenAt time.Time
}

// Ledger is safe for concurrent use. Its zero value is empty.
type Ledger struct {
	mu   sync.Mutex
	runs map[string]*run
}

type run struct {
	shares map[string]Share
	// budgeted is the share whose budget counts.
	budgeted Share
}

// Enter replaces a session's share.
func (l *Ledger) Enter(name, session string, share Share) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.runs == nil {
		l.runs = map[string]*run{}
	}
	if l.runs[name] == nil {
		l.runs[name] = &run{shares: map[string]Share{}}
	}
	l.runs[name].shares[session] = share
	l.runs[name].consider(share)
}

func (r *run) consider(share Share) {
	if share.GivenAt.After(r.budgeted.GivenAt) {
		r.budgeted = share
	}
}

// Forget takes out the share of a session that has been removed.
func (l *Ledger) Forget(name, session string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.runs[name]
	if r == nil {
		return
	}
	delete(r.shares, session)
	r.budgeted = Share{}
	for _, share := range r.shares {
		r.consider(share)
	}
	if len(r.shares) == 0 {
		delete(l.runs, name)
	}
}

// Total returns a run's budget and what counts against it, or the zero Share if it has none.
func (l *Ledger) Total(name string) Share {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.runs[name]
	if r == nil || r.budgeted.GivenAt.IsZero() {
		return Share{}
	}
	total := Share{Budget: r.budgeted.Budget, GivenAt: r.budgeted.GivenAt}
	for _, share := range r.shares {
		total.Used = total.Used.Add(share.Used)
	}
	return total
}
