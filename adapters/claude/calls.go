package claude

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// openCall is a use of a tool that has no result yet.
type openCall struct {
	permission.Call
	subagent string
	// denied is set when the CLI reports a refusal, and hubRefused when the hub made it.
	denied, hubRefused bool
}

// started reports a call that the model's message holds. A permission request alone starts no call,
// because the agents of a workflow make requests whose calls and results the CLI never shows.
func (d *decoder) started(use block, subagent string) {
	if d.calls[use.ID] == nil {
		d.track(use.ID, use.Name, use.Input, "", subagent)
	}
	d.emit(subagent, event.ToolCall{ToolCall: d.calls[use.ID].Call, Phase: event.PhaseStarted})
}

// track describes a call from its latest arguments. Only the callback knows cwd,
// which moves with each cd that a command makes.
func (d *decoder) track(id, tool string, raw json.RawMessage, cwd, subagent string) permission.Call {
	open := d.calls[id]
	if open == nil {
		open = &openCall{subagent: subagent}
		d.calls[id] = open
	} else if open.Tool != tool {
		// A request about something else that names the call, such as a sandbox's.
		return d.describe(id, tool, raw, cwd)
	}
	open.Call = d.describe(id, tool, raw, cmp.Or(cwd, open.Dir))
	return open.Call
}

func (d *decoder) toolResults(f *frame) {
	details := cmp.Or(f.ToolResult, &toolDetails{})
	for _, b := range f.Message.Content {
		call := d.calls[b.ToolUseID]
		if b.Type != "tool_result" || call == nil {
			continue
		}
		delete(d.calls, b.ToolUseID)
		done := event.ToolCall{ToolCall: call.Call, Phase: event.PhaseCompleted, Output: string(b.Content)}
		if b.IsError {
			done.Phase = event.PhaseFailed
			d.reportRefusal(call, f.ResultMeta, done.Output)
		} else {
			d.reportDiff(call, details)
			d.reportTodos(call, details)
			if call.Tool == "ScheduleWakeup" && d.turn.open {
				d.scheduled(details)
			}
		}
		if call.Tool == "Bash" {
			done.ExitCode = exitCode(b, details)
		}
		d.emit(call.subagent, done)
	}
}

func (d *decoder) reportRefusal(call *openCall, meta []resultMeta, reason string) {
	rejected := slices.ContainsFunc(meta, func(m resultMeta) bool {
		return m.ID == call.CallID && m.Permission.Decision == "reject"
	})
	if (rejected || call.denied) && !call.hubRefused {
		reason = strings.TrimSuffix(strings.TrimPrefix(reason, "<tool_use_error>"), "</tool_use_error>")
		// What follows is advice to the model.
		reason, _, _ = strings.Cut(reason, " IMPORTANT:")
		d.put(adapters.Refused{Call: call.Call, Reason: reason, SubagentID: call.subagent})
	}
}

func exitCode(result block, details *toolDetails) *int {
	var code int
	if result.IsError {
		if _, err := fmt.Sscanf(string(result.Content), "Exit code %d", &code); err != nil {
			return nil
		}
	} else if details.Interrupted || details.BackgroundTask != "" || details.Interpretation != "" {
		return nil
	}
	return &code
}

func (d *decoder) reportDiff(call *openCall, details *toolDetails) {
	if call.Category != permission.Edit || len(call.Paths) == 0 {
		return
	}
	path, diff := call.Paths[0], call.Diff
	if len(details.Patch) > 0 {
		var b strings.Builder
		fmt.Fprintf(&b, "--- %s\n+++ %s\n", path, path)
		for _, h := range details.Patch {
			fmt.Fprintf(&b, "@@ -%d,%d +%d,%d @@\n%s\n", h.OldStart, h.OldLines, h.NewStart, h.NewLines, strings.Join(h.Lines, "\n"))
		}
		diff = b.String()
	} else if details.Type == "update" {
		return // the file already held this
	}
	if diff != "" {
		d.emit(call.subagent, event.FileDiff{CallID: call.CallID, Path: path, Diff: diff})
	}
}

type todo struct {
	ID      string `json:"id,omitempty"`
	Content string `json:"content"`
	Status  string `json:"status"`
}

// reportTodos follows both of the CLI's to-do tools: one writes the whole list,
// and the other changes an item at a time.
func (d *decoder) reportTodos(call *openCall, details *toolDetails) {
	var list []todo
	switch call.Tool {
	case "TodoWrite":
		_ = json.Unmarshal(parseInput(call.Input)["todos"], &list) // the CLI has checked the shape
	case "TaskCreate":
		d.Todos = append(d.Todos, todo{details.Task.ID, parseInput(call.Input).text("subject"), "pending"})
		list = d.Todos
	case "TaskUpdate":
		in := parseInput(call.Input)
		for i, t := range d.Todos {
			if t.ID == in.text("taskId") {
				d.Todos[i] = todo{t.ID, cmp.Or(in.text("subject"), t.Content), cmp.Or(in.text("status"), t.Status)}
			}
		}
		d.Todos = slices.DeleteFunc(d.Todos, func(t todo) bool { return t.Status == "deleted" })
		list = d.Todos
	default:
		return
	}
	steps := make([]event.PlanStep, len(list))
	for i, t := range list {
		steps[i] = event.PlanStep{Text: t.Content, Status: t.Status}
	}
	d.emit(call.subagent, event.Plan{Steps: steps})
}
