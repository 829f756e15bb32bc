package session

import (
	"slices"
	"time"

	"github.com/supermux-go/supermux/core/internal/launch"
	"github.com/supermux-go/supermux/core/internal/loop"
)

// storePatience is how long a reply waits for its operation's events to be stored.
// They are safe in the journal, so a bus that is down fails nothing.
const storePatience = 2 * time.Second

// lookAtStoreEvery is how often a session that waits for the store asks whether that is failing.
const lookAtStoreEvery = 500 * time.Millisecond

// attempt is an operation's work. It is tried in every round in which the session
// has caught up, until it is done or fails. It must judge by the session's state,
// and never assume that its last commit took effect.
type attempt func() (done bool, err error)

// callers are the operations that wait on a session.
type callers struct {
	loop    *loop.Loop
	journal *journal
	queue   []*operation
	// gone is the error that all get once the session has been removed.
	gone error
}

type operation struct {
	attempt attempt
	reply   chan error
	// Once it is done, it waits for the events up to seq to be stored.
	doneAt time.Time
	err    error
	seq    *uint64
}

// do performs an operation and waits for it. It is called from outside the rounds.
func (c *callers) do(work attempt) error {
	op := &operation{attempt: work, reply: make(chan error, 1)}
	c.loop.Post(func() { c.queue = append(c.queue, op) })
	select {
	case err := <-op.reply:
		return err
	case <-c.loop.Life.Done():
		c.loop.AwaitRound() // the attempt may be writing to its caller's variables
		return launch.ErrLeaving
	}
}

// brake is do for work that stops an agent. Once the keeper has the order, a store
// that is down must not hold up the caller.
func (c *callers) brake(work attempt) error {
	return c.do(func() (bool, error) {
		done, err := work()
		return done || c.journal.stalled() != nil, err
	})
}

func (c *callers) waiting() bool { return len(c.queue) > 0 }

func (c *callers) try(now time.Time) {
	for _, op := range c.queue {
		if !op.doneAt.IsZero() || !c.journal.caughtUp() {
			continue
		}
		done := false
		if c.gone != nil {
			op.err = c.gone
		} else {
			done, op.err = op.attempt()
		}
		if done || op.err != nil {
			op.doneAt = now
		}
	}
}

// release replies to each caller that can now read back what it did.
func (c *callers) release(now time.Time) {
	box := c.journal.outbox
	c.queue = slices.DeleteFunc(c.queue, func(op *operation) bool {
		if op.doneAt.IsZero() {
			return false
		}
		if op.seq == nil && c.journal.caughtUp() {
			op.seq = new(box.Seq())
		}
		stored := op.seq != nil && box.Stored().Seq >= *op.seq
		worthWaiting := !stored && (op.seq == nil || c.journal.host.Streams.Failure() == nil)
		if worthWaiting && !c.loop.Reached(op.doneAt.Add(storePatience), now) {
			return false
		}
		op.reply <- op.err
		return true
	})
}
