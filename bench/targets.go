package main

import "fmt"

// target bounds one of supermux's figures. It is a minimum for the rate, and a maximum for the others.
type target struct {
	text   string
	figure figure
	bound  float64
	// against, if set, makes the bound a multiple of another value.
	against baseline
}

// baseline finds a value to compare with. Its name is empty if there is none.
type baseline func(t table, f figure) (name string, value float64)

// unbounded is for a figure that is only reported.
const unbounded = -1

var (
	noneLost     = target{text: "none lost", figure: lost}
	anyPeer      = bestPeer(func(result) bool { return true })
	losslessPeer = bestPeer(result.flawless)
)

func peerNamed(peer string) baseline {
	return bestPeer(func(r result) bool { return r.contender.peer == peer })
}

func bestPeer(counts func(result) bool) baseline {
	return func(t table, f figure) (name string, best float64) {
		for _, r := range t.results {
			if v, ok := r.value(f); ok && r.contender.peer != "" && counts(r) && (name == "" || f.reaches(v, best)) {
				name, best = r.contender.name, v
			}
		}
		return name, best
	}
}

func own(other figure) baseline {
	return func(t table, _ figure) (string, float64) {
		v, _ := t.ours().value(other)
		return string(other), v
	}
}

func (f figure) reaches(value, bound float64) bool {
	if f == rate {
		return value >= bound
	}
	return value <= bound
}

const (
	met       = "yes"
	missed    = "**no**"
	notJudged = "not judged"
)

// judge compares a figure with its target. If supermux failed or lost anything in a row, all of that row's
// targets count as missed.
func (g target) judge(t table) (measured, verdict string) {
	ours := t.ours()
	value, ok := ours.value(g.figure)
	if len(ours.failures) > 0 {
		return "failed", missed
	}
	if !ok {
		return "not run", notJudged
	}
	measured = fmt.Sprintf("%s: %s", g.figure, number(value))
	if g.against != nil {
		name, other := g.against(t, g.figure)
		if name == "" || other == 0 {
			return measured + "; nothing to compare with", notJudged
		}
		value /= other
		measured += fmt.Sprintf("; %.2f × %s (%s)", value, number(other), name)
	}
	switch {
	case g.bound == unbounded:
		return measured, ""
	case ours.flawless() && g.figure.reaches(value, g.bound):
		return measured, met
	}
	return measured, missed
}
