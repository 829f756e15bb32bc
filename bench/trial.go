package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"
)

// trial is one run of one row by one contender.
type trial struct {
	*scratch
	contender contender
	sizes     sizes
	runs      int
	figures   map[figure][]float64
	// running is the host that has yet to be stopped.
	running host
}

func (t *trial) record(f figure, value float64) { t.figures[f] = append(t.figures[f], value) }

func (t *trial) start(ctx context.Context, answers bool) (host, error) {
	h, err := t.contender.start(ctx, t.scratch, answers)
	if err == nil {
		t.running = h
	}
	return h, err
}

// stop ends the host, and kills any process that is left.
func (t *trial) stop(ctx context.Context) (err error) {
	if t.running != nil {
		err, t.running = t.running.stop(ctx), nil
	}
	return errors.Join(err, endAll())
}

// fromNothing starts the contender, plays one turn and stops it again. It records
// what that cost in all processes but this one.
func (t *trial) fromNothing(ctx context.Context, answers bool, script string) (transcript, error) {
	before := collectedCost()
	h, err := t.start(ctx, answers)
	if err != nil {
		return transcript{}, err
	}
	s, err := h.open(ctx)
	if err != nil {
		return transcript{}, err
	}
	seen, err := s.play(ctx, script)
	err = errors.Join(err, t.stop(ctx))
	if t.contender.name != ourEmbedded { // its hub is in this process
		spent := collectedCost().minus(before).minus(t.stopping)
		t.record(allCPU, millis(spent.cpu))
		t.record(allFaults, float64(spent.faults))
		t.record(allSwitches, float64(spent.switches))
	}
	return seen, err
}

// runTrial gives the figures of a trial that went well.
func runTrial(ctx context.Context, r row, c contender, o options) (map[figure][]float64, error) {
	s, err := newScratch(o.programs)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, o.limit, fmt.Errorf("not done within %s; see -limit", o.limit))
	defer cancel()
	// Killing the processes is what unblocks any read that waits for one of them.
	killed := make(chan struct{})
	spare := context.AfterFunc(ctx, func() {
		defer close(killed)
		signalAll(syscall.SIGKILL)
	})
	t := &trial{scratch: s, contender: c, sizes: o.sizes, runs: o.runs, figures: map[figure][]float64{}}
	err = errors.Join(r.measure(ctx, t), t.stop(ctx))
	if err != nil {
		err = s.explain(cmp.Or(context.Cause(ctx), err))
	}
	if !spare() {
		<-killed
	}
	return t.figures, errors.Join(err, s.remove())
}

func millis(d time.Duration) float64 { return float64(d) / float64(time.Millisecond) }
func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
