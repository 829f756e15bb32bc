package bus

import (
	"context"
	"errors"
	"slices"
	"sync"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/supermux-go/supermux/api"
)

// fanFrom is how many followers of one hub's sessions a connection has before they
// share a consumer. The server matches every event against every consumer, so a
// consumer each would cost the square of their number.
const fanFrom = 32

// fan reads all of a hub's new events once, for the followers of its sessions.
// It never waits for one: a follower that falls behind is dropped, catches up
// through a consumer of its own, and joins again.
type fan struct {
	mu        sync.Mutex
	followers int
	// members is by session. It is nil, as stop is, while the fan does not run.
	members map[string][]*member
	stop    context.CancelFunc
	// lone has the followers that read by themselves. Cancelling one makes it join the fan, once that starts.
	lone map[*reader]context.CancelFunc
}

// member is a follower's place in a fan, whose lock guards it.
type member struct {
	waiting []delivery
	size    int
	// arrived is signalled when there are deliveries, and closed when the member is dropped.
	arrived chan struct{}
}

type delivery struct {
	msg       jetstream.Msg
	streamSeq uint64
}

func (c *Conn) fanOf(hub string) *fan {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.fans[hub] == nil {
		c.fans[hub] = &fan{lone: map[*reader]context.CancelFunc{}}
	}
	return c.fans[hub]
}

// followSession reads through the hub's fan while that runs, and else alone.
func (r *reader) followSession(ctx context.Context) error {
	f := r.conn.fanOf(r.Hub)
	f.count(1)
	defer f.count(-1)
	if r.Exact {
		r.anchor(ctx)
	}
	for {
		failed, err := r.readUntilChange(ctx, f)
		if r.stopped || errors.Is(err, api.ErrCursorExpired) {
			return err
		}
		if failed {
			if err := r.conn.pause(ctx); err != nil {
				return err
			}
		}
	}
}

// readUntilChange reads until the follower must join the fan, or is out of it.
func (r *reader) readUntilChange(ctx context.Context, f *fan) (failed bool, err error) {
	untilFanned, fanned := context.WithCancel(ctx)
	defer fanned()
	m := f.join(ctx, r, fanned)
	defer f.leave(r, m)
	if m == nil {
		err = r.readAlone(untilFanned)
	} else {
		err = r.readAsMember(ctx, f, m)
	}
	return err != nil && (untilFanned.Err() == nil || ctx.Err() != nil), err
}

// anchor learns the session's seq at the reader's cursor, if the session has no event after it. With a
// seq the reader can tell that it has missed nothing, even after other sessions' events have pushed
// the cursor out of retention. Without one it would fail at its next change of consumer.
func (r *reader) anchor(ctx context.Context) {
	last, err := r.conn.Last(ctx, r.Stream, r.Hub, r.Session, "")
	if err == nil && last.StreamSeq <= r.After && r.checkRetained(ctx) == nil {
		r.seq = last.Seq
	}
}

func (r *reader) readAsMember(ctx context.Context, f *fan, m *member) error {
	// Whatever the fan passed before the join is stored by now.
	r.Follow, r.end = false, 0
	err := r.readAlone(ctx)
	r.Follow = true
	for joined := true; joined && err == nil && !r.stopped; {
		select {
		case _, joined = <-m.arrived:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		for _, d := range f.collect(m) {
			if d.streamSeq > r.After && err == nil && !r.stopped {
				_, err = r.take(ctx, d.msg, d.streamSeq)
			}
		}
	}
	return err
}

func (f *fan) count(change int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.followers += change
	if f.followers < fanFrom/2 {
		f.end()
	}
}

// join makes the follower a member. If the fan does not run it returns nil, and calls fanned when the fan starts.
func (f *fan) join(ctx context.Context, r *reader, fanned context.CancelFunc) *member {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.stop == nil && f.followers >= fanFrom {
		f.mu.Unlock()
		end, err := r.conn.End(ctx, r.Hub)
		f.mu.Lock()
		if f.stop == nil && f.followers >= fanFrom && err == nil {
			f.start(r.conn, Query{Stream: Events, Hub: r.Hub, After: end, Exact: true, Follow: true})
		}
	}
	if f.stop == nil {
		f.lone[r] = fanned
		return nil
	}
	m := &member{arrived: make(chan struct{}, 1)}
	f.members[r.Session] = append(f.members[r.Session], m)
	return m
}

// start and end are called with the lock held.
func (f *fan) start(c *Conn, q Query) {
	ctx, stop := context.WithCancel(context.Background())
	f.members, f.stop = map[string][]*member{}, stop
	for _, fanned := range f.lone {
		fanned()
	}
	whileRunning := func(do func()) {
		f.mu.Lock()
		defer f.mu.Unlock()
		if ctx.Err() == nil {
			do()
		}
	}
	r := reader{conn: c, Query: q, pass: func(d delivery) { whileRunning(func() { f.pass(d) }) }}
	go func() {
		_ = r.readAlone(ctx) // the members then read alone, and each gets the error for itself
		whileRunning(f.end)
	}()
}

func (f *fan) end() {
	if f.stop == nil {
		return
	}
	f.stop()
	for _, members := range f.members {
		for _, m := range members {
			close(m.arrived)
		}
	}
	f.members, f.stop = nil, nil
}

func (f *fan) pass(d delivery) {
	session, _ := sessionAndLeaf(d.msg.Subject())
	f.dropIf(session, func(m *member) bool {
		if len(m.waiting) >= readAheadMessages || m.size >= readAhead {
			return true
		}
		m.waiting, m.size = append(m.waiting, d), m.size+len(d.msg.Data())
		select {
		case m.arrived <- struct{}{}:
		default:
		}
		return false
	})
}

func (f *fan) dropIf(session string, drop func(*member) bool) {
	left := slices.DeleteFunc(f.members[session], func(m *member) bool {
		if !drop(m) {
			return false
		}
		close(m.arrived)
		return true
	})
	if len(left) == 0 {
		delete(f.members, session)
	} else {
		f.members[session] = left
	}
}

func (f *fan) leave(r *reader, m *member) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.lone, r)
	f.dropIf(r.Session, func(other *member) bool { return other == m })
}

func (f *fan) collect(m *member) (waiting []delivery) {
	f.mu.Lock()
	defer f.mu.Unlock()
	waiting, m.waiting, m.size = m.waiting, nil, 0
	return waiting
}
