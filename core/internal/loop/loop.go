// Package loop gives a session to one goroutine at a time, and gives every
// goroutine of the hub an owner.
//
// A session works in rounds. In each it takes its mail and then does all that can
// be done without waiting. Code that runs in a round needs no lock, and code that
// runs anywhere else reaches the session by [Loop.Post].
package loop

import (
	"sync"
	"time"
)

// Session is what a loop drives. Its methods are called by one goroutine at a time.
type Session interface {
	// Round does all that can be done now.
	Round(now time.Time)
	// CanSleep reports whether nothing is left to wait for, so that the goroutine can end.
	CanSleep() bool
	// Detach lets go of the agent, because the hub is ending.
	Detach()
}

// Loop runs the rounds of one session. It has a goroutine only while the session
// has an agent or work to do.
type Loop struct {
	*Workers
	session Session
	signal  chan struct{}

	// inRound is held for a round. It guards the session and the next three fields.
	inRound sync.Mutex
	// due is when the session must next have a round, and armed when the timer will give it one.
	due, armed time.Time
	timer      *time.Timer

	mu    sync.Mutex // guards the rest
	awake bool
	mail  []func()
}

// New returns a loop that is asleep.
func New(workers *Workers, session Session) *Loop {
	return &Loop{Workers: workers, session: session, signal: make(chan struct{}, 1)}
}

// Post has f run at the start of the next round. It never blocks.
func (l *Loop) Post(f func()) {
	l.mu.Lock()
	if f != nil {
		l.mail = append(l.mail, f)
	}
	wasAsleep := !l.awake
	l.awake = true
	select {
	case l.signal <- struct{}{}:
	default:
	}
	l.mu.Unlock()
	if wasAsleep {
		l.Go(l.run)
	}
}

// Wake asks for a round.
func (l *Loop) Wake() { l.Post(nil) }

// Awake reports whether the loop has its goroutine.
func (l *Loop) Awake() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.awake
}

// RunHere runs a round on the caller's goroutine, with first before it and last
// after it. The journal's reader uses it, because handing a request to another
// goroutine would cost more than deciding it. It reports false, having run
// nothing, once the hub is ending.
func (l *Loop) RunHere(first, last func()) bool {
	l.inRound.Lock()
	defer l.inRound.Unlock()
	if l.Life.Err() != nil {
		return false
	}
	first()
	l.round()
	last()
	return true
}

// AwaitRound returns once the round that is under way, if any, has ended.
func (l *Loop) AwaitRound() {
	l.inRound.Lock()
	defer l.inRound.Unlock()
}

// WakeAt asks for a round no later than t. It is called in a round, and lasts only
// until the next one, which must ask again if it still needs to.
func (l *Loop) WakeAt(t time.Time) {
	if l.due.IsZero() || t.Before(l.due) {
		l.due = t
	}
}

// Reached reports whether the time t has come. If it has not, it asks for a round then.
func (l *Loop) Reached(t, now time.Time) bool {
	if now.Before(t) {
		l.WakeAt(t)
		return false
	}
	return true
}

func (l *Loop) run() {
	for awake := true; awake; {
		select {
		case <-l.signal:
		case <-l.Life.Done():
		}
		awake = l.serve()
	}
}

// serve runs no round once the hub is ending. The hooks and tasks that the ending
// cuts short have not failed, and the next hub will run them again.
func (l *Loop) serve() (awake bool) {
	l.inRound.Lock()
	defer l.inRound.Unlock()
	if l.Life.Err() != nil {
		l.disarm()
		l.session.Detach()
		return false
	}
	l.round()
	if !l.due.IsZero() || !l.session.CanSleep() {
		return true
	}
	l.disarm()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.awake = len(l.signal) > 0 // a round was asked for since this one began
	return l.awake
}

func (l *Loop) round() {
	l.mu.Lock()
	mail := l.mail
	l.mail = nil
	l.mu.Unlock()
	l.due = time.Time{}
	for _, f := range mail {
		f()
	}
	l.session.Round(time.Now())
	l.arm()
}

// arm leaves a timer that is set for sooner, as a needless round costs less than moving it.
func (l *Loop) arm() {
	soonEnough := !l.armed.IsZero() && !l.due.Before(l.armed)
	if l.due.IsZero() || soonEnough {
		return
	}
	l.armed = l.due
	if l.timer == nil {
		l.timer = time.AfterFunc(time.Hour, func() { l.Post(func() { l.armed = time.Time{} }) })
	}
	l.timer.Reset(time.Until(l.due))
}

func (l *Loop) disarm() {
	if l.timer != nil {
		l.timer.Stop()
		l.armed = time.Time{}
	}
}
