package codex

import (
	"encoding/json"
	"slices"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/event"
)

// background follows the work that outlives a turn: subagents, and the turns that Codex
// begins by itself for as long as the conversation has an active goal.
type background struct {
	// awaited holds from a turn that ended with Continues until WorkEnded.
	awaited bool
	// pursuing says that another turn is on its way, for the goal.
	pursuing bool
	// failure is that of a subagent which failed when no turn was open to hear of it.
	failure *event.Error
}

// goalUpdated reads a goal's status, which Codex repeats after each model call.
func (d *decoder) goalUpdated(params json.RawMessage) {
	p := read[struct {
		origin
		Goal struct {
			Status string `json:"status"`
		} `json:"goal"`
	}](params)
	if p.ThreadID != d.Thread {
		return
	}
	status := p.Goal.Status
	// A goal that was cleared has no status.
	givenUp := d.GoalActive && !slices.Contains([]string{"active", "complete", ""}, status)
	d.GoalActive = status == "active"
	if d.GoalActive {
		d.goalFailure = nil
		return
	}
	var failure *event.Error
	if givenUp {
		failure = &event.Error{
			Code:    "goal_unmet",
			Message: "Codex stopped before it had met its goal, which is now " + status + "; send a message to go on",
		}
	}
	if d.open {
		d.goalFailure = failure
	} else if d.background.pursuing {
		d.background.pursuing, d.background.failure = false, failure
		d.endWorkIfDone()
	}
}

// leaveWork notes what goes on after the turn that is ending, and reports whether that turn is the cause.
func (d *decoder) leaveWork(reason event.Reason) bool {
	goesOn := reason == event.ReasonOK && !d.Stopping
	d.background.pursuing = goesOn && d.GoalActive
	continues := d.background.pursuing || (goesOn && slices.ContainsFunc(d.subagents, d.isAtWork))
	d.background.awaited = d.background.awaited || continues
	return continues
}

// isAtWork reports whether the subagent is running, or is about to.
func (d *decoder) isAtWork(threadID string) bool {
	_, announced := d.Spawned[threadID]
	return announced || d.turns[threadID] != nil
}

func (d *decoder) subagentEnded(e turnEvent) {
	if d.background.awaited && !d.open && e.Turn.Status == "failed" {
		d.background.failure = d.failure(e.Turn.Error)
		d.background.failure.Message = "a subagent failed: " + d.background.failure.Message
	}
	d.endWorkIfDone()
}

func (d *decoder) endWorkIfDone() {
	if d.background.pursuing || len(d.Spawned) > 0 {
		return
	}
	for threadID := range d.turns {
		if threadID != d.Thread {
			return
		}
	}
	d.endWork()
}

func (d *decoder) endWork() {
	if !d.background.awaited {
		return
	}
	d.out = append(d.out, adapters.WorkEnded{Error: d.background.failure})
	d.background = background{}
	if !d.open {
		d.Usage = event.Usage{}
	}
}
