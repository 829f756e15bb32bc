package main

import (
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	chunkSize = 64
	oneChunk  = "stream 1 64"
	// pause comes after the chunk in which the agent reports the time, so that the burst cannot make a
	// contender drop that chunk.
	pause = 100 * time.Millisecond
)

func measureStream(ctx context.Context, t *trial) error {
	return t.burst(ctx, fmt.Sprintf("stream %d %d", t.sizes.chunks, chunkSize), func(chunks, _ []piece) (int, int) {
		return auditStream(chunks, t.sizes.chunks)
	})
}

func measureTools(ctx context.Context, t *trial) error {
	return t.burst(ctx, fmt.Sprintf("tools %d", t.sizes.tools), func(_, tools []piece) (int, int) {
		return auditTools(tools, t.sizes.tools)
	})
}

// burst times a step from the moment that the agent begins it, which leaves
// start-up out in the same way for a command, a server and a library. The clock
// stops at the last item, since acpx waits a while before it ends a turn.
func (t *trial) burst(ctx context.Context, step string, check func(chunks, tools []piece) (good, faults int)) error {
	began := time.Now()
	seen, err := t.fromNothing(ctx, false, fmt.Sprintf("pace 1 0 ;; sleep %d ;; %s", pause.Milliseconds(), step))
	if err != nil {
		return err
	}
	chunks := seen.chunks()
	if len(chunks) == 0 {
		return errors.New("no text arrived")
	}
	sent, ok := sentAt(chunks[0].Text)
	if !ok {
		return errors.New("the first chunk was lost")
	}
	good, faults := check(chunks[1:], seen.Tools)
	last := chunks[len(chunks)-1]
	if len(seen.Tools) > 0 {
		last = seen.Tools[len(seen.Tools)-1]
	}
	took := time.Duration(last.At-sent) - pause
	t.record(rate, float64(good)/took.Seconds())
	t.record(elapsed, millis(took))
	t.record(withStart, millis(time.Unix(0, seen.Ended).Sub(began)-pause))
	t.record(lost, float64(faults))
	return nil
}

func measureAsks(answers bool) func(context.Context, *trial) error {
	return func(ctx context.Context, t *trial) error {
		seen, err := t.fromNothing(ctx, answers, fmt.Sprintf("ask %d", t.sizes.asks))
		if err != nil {
			return err
		}
		summary, err := seen.summary(t.sizes.asks)
		t.record(tripP50, micros(summary.P50))
		t.record(tripP99, micros(summary.P99))
		return err
	}
}

func measureCold(ctx context.Context, t *trial) error {
	for _, f := range []figure{newHome, usedHome} {
		began := time.Now()
		seen, err := t.fromNothing(ctx, false, oneChunk)
		if err == nil {
			err = checkOneChunk(seen)
		}
		if err != nil {
			return err
		}
		t.record(f, millis(time.Unix(0, seen.Ended).Sub(began)))
	}
	return nil
}

func checkOneChunk(seen transcript) error {
	if _, faults := auditStream(seen.chunks(), 1); faults > 0 {
		return fmt.Errorf("a turn of one chunk gave %.200q", texts(seen.Text))
	}
	return nil
}

// greet plays a turn of one chunk.
func (s session) greet(ctx context.Context) error {
	seen, err := s.play(ctx, oneChunk)
	if err != nil {
		return err
	}
	return checkOneChunk(seen)
}
