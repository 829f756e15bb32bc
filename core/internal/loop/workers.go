package loop

import (
	"context"
	"sync"
)

// Workers owns the goroutines of a hub, so that the hub can end them and wait for them.
type Workers struct {
	// Life ends when the goroutines must.
	Life context.Context
	end  context.CancelFunc

	mu       sync.Mutex // makes starting a goroutine and ending Life exclusive
	own      sync.WaitGroup
	guests   int
	noGuests chan struct{}
}

// NewWorkers returns an owner with no goroutines yet.
func NewWorkers() *Workers {
	w := &Workers{noGuests: make(chan struct{})}
	w.Life, w.end = context.WithCancel(context.Background())
	return w
}

// Go runs the hub's own code, which returns promptly once Life has ended. If that
// has happened already, f does not run.
func (w *Workers) Go(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.Life.Err() == nil {
		w.own.Go(f)
	}
}

// All runs each function as Go does, and returns a channel that is closed once all have returned.
func (w *Workers) All(work []func()) <-chan struct{} {
	done := make(chan struct{})
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.Life.Err() != nil {
		close(done)
		return done
	}
	w.own.Go(func() {
		defer close(done)
		var all sync.WaitGroup
		for _, f := range work {
			all.Go(f)
		}
		all.Wait()
	})
	return done
}

// Guest is Go for code that the hub cannot vouch for, such as a hook or a host
// tool, which may ignore its context.
func (w *Workers) Guest(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.Life.Err() != nil {
		return
	}
	w.guests++
	go func() {
		defer w.guestLeft()
		f()
	}()
}

func (w *Workers) guestLeft() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.guests--
	if w.guests == 0 && w.Life.Err() != nil {
		close(w.noGuests)
	}
}

// Stop ends Life and waits for the goroutines. It waits for guests only as long as
// ctx lasts, and returns how many it has left running.
func (w *Workers) Stop(ctx context.Context) (abandoned int) {
	w.mu.Lock()
	w.end()
	hasGuests := w.guests > 0
	w.mu.Unlock()
	w.own.Wait()
	if hasGuests {
		select {
		case <-w.noGuests:
		case <-ctx.Done():
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.guests
}
