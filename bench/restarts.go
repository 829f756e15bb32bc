package main

import (
	"context"
	"fmt"
	"maps"
	"syscall"
	"time"
)

// fillTurn is the most tool calls in one turn of filling the store.
const fillTurn = 20_000

// startHub is for the rows that only [ourClient] can do.
func (t *trial) startHub(ctx context.Context) (*sdkHost, error) {
	h, err := t.start(ctx, false)
	if err != nil {
		return nil, err
	}
	return h.(*sdkHost), nil
}

// agentPIDs gives the agent of each session.
func (h *sdkHost) agentPIDs(ctx context.Context) (map[string]int, error) {
	sessions, err := h.hub.Sessions(ctx)
	pids := map[string]int{}
	for _, s := range sessions {
		pids[s.ID] = s.AgentPID
	}
	return pids, err
}

func measureReattach(ctx context.Context, t *trial) error {
	h, err := t.startHub(ctx)
	if err != nil {
		return err
	}
	sessions, err := grow(ctx, h, nil, t.sizes.reattached)
	if err == nil {
		err = greetAll(ctx, sessions)
	}
	if err != nil {
		return err
	}
	before, err := h.agentPIDs(ctx)
	if err != nil {
		return err
	}
	began, err := h.restart(ctx, syscall.SIGKILL)
	if err != nil {
		return err
	}
	if _, err := h.agentPIDs(ctx); err != nil {
		return err
	}
	t.record(listed, millis(time.Since(began)))
	sessions = nil
	for id := range before {
		sessions = append(sessions, h.drive(h.hub.Session(id)))
	}
	if err := greetAll(ctx, sessions); err != nil {
		return err
	}
	t.record(answered, millis(time.Since(began)))
	after, err := h.agentPIDs(ctx)
	if err == nil && !maps.Equal(before, after) {
		err = fmt.Errorf("the agents were %v, and now are %v", before, after)
	}
	return err
}

// restart gives the time at which the new hub was started.
func (h *sdkHost) restart(ctx context.Context, signal syscall.Signal) (time.Time, error) {
	if err := h.signal(ctx, signal); err != nil {
		return time.Time{}, err
	}
	return time.Now(), h.connect(ctx)
}

// measureStore fills the store once, as that is slow, and makes all its runs on it.
func measureStore(ctx context.Context, t *trial) error {
	h, err := t.startHub(ctx)
	if err != nil {
		return err
	}
	id, stored, err := h.fill(ctx, t.sizes.stored)
	if err != nil {
		return err
	}
	for range t.runs {
		for _, end := range []struct {
			signal syscall.Signal
			figure figure
		}{{syscall.SIGTERM, afterStop}, {syscall.SIGKILL, afterKill}} {
			began, err := h.restart(ctx, end.signal)
			if err != nil {
				return err
			}
			s, err := h.create(ctx)
			if err == nil {
				err = h.drive(s).greet(ctx)
			}
			if err != nil {
				return err
			}
			t.record(end.figure, millis(time.Since(began)))
			if err := s.Close(ctx); err != nil {
				return err
			}
		}
	}
	faults, err := h.missing(ctx, id, stored)
	t.record(lost, float64(faults))
	return err
}

// fill leaves a closed session with at least that many events.
func (h *sdkHost) fill(ctx context.Context, events int) (id string, stored uint64, err error) {
	s, err := h.create(ctx)
	if err != nil {
		return "", 0, err
	}
	for stored < uint64(events) {
		if _, err := h.drive(s).play(ctx, fmt.Sprintf("tools %d", min(fillTurn, uint64(events)-stored))); err != nil {
			return "", 0, err
		}
		info, err := s.Info(ctx)
		if err != nil {
			return "", 0, err
		}
		stored = info.Seq
	}
	return s.ID(), stored, s.Close(ctx)
}

// missing counts those of a session's first events that cannot be read back in order.
func (h *sdkHost) missing(ctx context.Context, id string, stored uint64) (uint64, error) {
	var found, last uint64
	for e, err := range h.hub.Session(id).History(ctx, 0) {
		if err != nil {
			return 0, err
		}
		if e.Seq > last && e.Seq <= stored {
			found, last = found+1, e.Seq
		}
	}
	return stored - found, nil
}
