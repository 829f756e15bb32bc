package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
)

// beat is the time between a session's chunks in a crowd: 20 a second.
const beat = 50 * time.Millisecond

// grow adds sessions until there are that many.
func grow(ctx context.Context, h host, sessions []session, count int) ([]session, error) {
	for len(sessions) < count {
		s, err := h.open(ctx)
		if err != nil {
			return nil, fmt.Errorf("open session %d: %w", len(sessions)+1, err)
		}
		sessions = append(sessions, s)
	}
	return sessions, nil
}

func greetAll(ctx context.Context, sessions []session) error {
	var group errgroup.Group
	for _, s := range sessions {
		group.Go(func() error { return s.greet(ctx) })
	}
	return group.Wait()
}

func measureIdle(ctx context.Context, t *trial) error {
	h, err := t.start(ctx, false)
	if err != nil {
		return err
	}
	var pss [2]float64
	for i := range pss {
		sessions, err := grow(ctx, h, nil, t.sizes.idle)
		if err == nil {
			err = greetAll(ctx, sessions)
		}
		if err != nil {
			return err
		}
		time.Sleep(t.sizes.settle)
		pss[i] = pssMiB(t.hostPIDs())
	}
	if pss[0] == 0 {
		return errors.New("/proc gives no PSS")
	}
	t.record(idlePSS, pss[0])
	t.record(furtherPSS, (pss[1]-pss[0])/float64(t.sizes.idle))
	return nil
}

func measureCrowd(ctx context.Context, t *trial) error {
	h, err := t.start(ctx, false)
	if err != nil {
		return err
	}
	var sessions []session
	allLost := 0
	for _, stage := range []struct {
		count         int
		p99, cpu, pss figure
	}{{t.sizes.few, fewP99, fewCPU, fewPSS}, {t.sizes.many, manyP99, manyCPU, manyPSS}} {
		sessions, err = grow(ctx, h, sessions, stage.count)
		if err != nil {
			return err
		}
		pids := t.hostPIDs()
		before := liveCost(pids)
		delays, faults, err := t.streamAll(ctx, sessions)
		if err != nil {
			return err
		}
		allLost += faults
		t.record(stage.p99, millis(delays[len(delays)*99/100]))
		if len(pids) > 0 {
			spent, chunks := liveCost(pids).minus(before), float64(stage.count*t.sizes.beats)
			t.record(stage.cpu, micros(spent.cpu)/chunks)
			if stage.cpu == manyCPU {
				t.record(manyFaults, float64(spent.faults)/chunks)
				t.record(manySwitches, float64(spent.switches)/chunks)
			}
			t.record(stage.pss, pssMiB(pids)/float64(stage.count))
		}
	}
	t.record(lost, float64(allLost))
	return nil
}

// streamAll has all sessions stream at once, and gives every chunk's delay, sorted.
func (t *trial) streamAll(ctx context.Context, sessions []session) (delays []time.Duration, faults int, err error) {
	parsers := make([]func() transcript, len(sessions))
	var group errgroup.Group
	for i, s := range sessions {
		// The agents wait until all have been prompted, and spread out over a beat.
		wait := t.sizes.settle + beat*time.Duration(i)/time.Duration(len(sessions))
		group.Go(func() (err error) {
			parsers[i], err = s(ctx, fmt.Sprintf("sleep %d ;; pace %d %d", wait.Milliseconds(), t.sizes.beats, beat.Microseconds()))
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, 0, err
	}
	for _, parse := range parsers {
		seen := parse()
		if err := seen.err(); err != nil {
			return nil, 0, err
		}
		more, missing := seen.delays(t.sizes.beats)
		delays, faults = append(delays, more...), faults+missing
	}
	if len(delays) == 0 {
		return nil, 0, errors.New("no text arrived")
	}
	slices.Sort(delays)
	return delays, faults, nil
}
