package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"
)

// result is what one contender did in one row.
type result struct {
	contender contender
	// figures are from the trials that did not fail.
	figures  map[figure][]float64
	failures []error
}

// value is the median of the trials. For lost items it is the worst trial, so that no loss is hidden.
func (r result) value(f figure) (v float64, ok bool) {
	values := slices.Sorted(slices.Values(r.figures[f]))
	switch n := len(values); {
	case n == 0:
		return 0, false
	case f == lost:
		return values[n-1], true
	default:
		return (values[(n-1)/2] + values[n/2]) / 2, true
	}
}

func (r result) flawless() bool {
	missing, _ := r.value(lost)
	return missing == 0 && len(r.failures) == 0
}

type table struct {
	row     row
	results []result
}

// measure lets the contenders take turns, so that a busy spell falls on all of them.
func measure(ctx context.Context, r row, o options, progress io.Writer) table {
	t := table{row: r}
	for _, c := range o.contenders {
		if slices.Contains(r.contenders, c.name) {
			t.results = append(t.results, result{contender: c, figures: map[figure][]float64{}})
		}
	}
	runs := o.runs
	if r.maxRuns > 0 {
		runs = min(runs, r.maxRuns)
	}
	for run := range runs {
		for i := range t.results {
			if ctx.Err() != nil {
				return t
			}
			res, began := &t.results[(i+run)%len(t.results)], time.Now()
			if run > 0 && slices.Contains(r.once, res.contender.name) {
				continue
			}
			figures, err := runTrial(ctx, r, res.contender, o)
			fmt.Fprintf(progress, "%s %d/%d %s: %.1fs\n", r.name, run+1, runs, res.contender.name, time.Since(began).Seconds())
			if err != nil {
				fmt.Fprintln(progress, "  failed:", err)
				res.failures = append(res.failures, err)
				continue
			}
			for f, values := range figures {
				res.figures[f] = append(res.figures[f], values...)
			}
		}
	}
	return t
}

// ours is the result that the targets are about. It is empty if that contender was left out.
func (t table) ours() result {
	for _, r := range t.results {
		if r.contender.name == t.row.contenders[0] {
			return r
		}
	}
	return result{}
}
