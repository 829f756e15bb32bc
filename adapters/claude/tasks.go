package claude

import (
	"maps"
	"slices"
	"strconv"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/event"
)

// task is a subagent, or a command that the CLI keeps track of.
type task struct {
	callID, title        string
	subagent, background bool
}

// background follows the work that outlives a turn: subagents, the turns in which the
// model hears from them, and a wake-up that the model has scheduled.
type background struct {
	// awaited holds from a turn that ended with Continues until WorkEnded.
	awaited bool
	// idle is the CLI's own word that it has no turn to run, and none on its way.
	idle bool
	// wakeUp says that the model has asked to be woken later.
	wakeUp bool
}

func (d *decoder) taskStarted(f *frame) {
	// A workflow is always in the background, and stands for the agents that it runs.
	workflow := f.TaskType == "local_workflow"
	t := task{
		callID: f.ToolUseID, title: f.Description,
		subagent: workflow || f.TaskType == "local_agent", background: workflow || f.Backgrounded,
	}
	d.tasks[f.TaskID] = t
	if d.turn.open {
		d.turn.tasks = append(d.turn.tasks, f.TaskID)
	}
	d.reportTask(f.TaskID, t, event.PhaseStarted)
}

func (d *decoder) taskUpdated(f *frame) {
	if t, ok := d.tasks[f.TaskID]; ok && f.Patch.Backgrounded {
		t.background = true
		d.tasks[f.TaskID] = t
	}
	if status := f.Patch.Status; status == "completed" || status == "failed" || status == "killed" {
		d.taskEnded(f.TaskID, status)
	}
}

func (d *decoder) taskEnded(id, status string) {
	t, ok := d.tasks[id]
	if !ok {
		return
	}
	delete(d.tasks, id)
	d.forgetCalls(id)
	phase := event.PhaseFailed
	if status == "completed" {
		phase = event.PhaseCompleted
	}
	d.reportTask(id, t, phase)
	// The model is told of a task that ended by itself, perhaps only in a further turn.
	reported := status == "completed" || status == "failed"
	if !reported {
		d.endWorkIfDone()
	} else if t.background && slices.Contains(d.turn.tasks, id) {
		d.turn.mayFollowUp = true
	}
}

func (d *decoder) reportTask(id string, t task, phase event.Phase) {
	if t.subagent {
		d.emit(id, event.Subagent{SubagentID: id, Phase: phase, CallID: t.callID, Title: t.title})
	}
}

// forgetCalls drops the calls that an agent left without a result.
func (d *decoder) forgetCalls(subagent string) {
	idle := !d.turn.open && len(d.tasks) == 0
	maps.DeleteFunc(d.calls, func(_ string, c *openCall) bool { return idle || c.subagent == subagent })
}

// scheduled reads the result of ScheduleWakeup, which has no time if the model called it off.
func (d *decoder) scheduled(details *toolDetails) {
	d.background.wakeUp = details.ScheduledFor > 0
	d.turn.mayFollowUp = d.turn.mayFollowUp || d.background.wakeUp
}

// leavesWork reports whether the turn that is ending began work that is not over.
func (d *decoder) leavesWork() bool {
	runningSubagent := slices.ContainsFunc(d.turn.tasks, func(id string) bool { return d.tasks[id].subagent })
	return d.ReportsState && (runningSubagent || d.turn.mayFollowUp)
}

// warnOfCommands names the commands that the turn leaves running. Nothing waits for them, as a
// test run cannot be told from a server, so the model's answer does not cover their results.
func (d *decoder) warnOfCommands() {
	for _, id := range d.turn.tasks {
		if t := d.tasks[id]; t.background && !t.subagent {
			d.warn("command_left_running", "the turn ended while "+strconv.Quote(t.title)+" still runs; nothing waits for it")
		}
	}
}

func (d *decoder) stateChanged(state string) {
	d.ReportsState, d.background.idle = true, state == "idle"
	d.endWorkIfDone()
}

func (d *decoder) endWorkIfDone() {
	if !d.background.idle || d.background.wakeUp {
		return
	}
	for _, t := range d.tasks {
		if t.subagent {
			return
		}
	}
	d.endWork()
}

// interrupted reads the hub's interrupt, which kills the subagents too.
func (d *decoder) interrupted() {
	d.background.wakeUp = false
	if !d.turn.open {
		d.endWork()
	}
}

func (d *decoder) endWork() {
	if !d.background.awaited {
		return
	}
	d.background.awaited = false
	d.put(adapters.WorkEnded{})
	if !d.turn.open {
		d.Counted, d.turn.meter = d.Counted.Add(d.turn.meter.reported), meter{}
	}
}
