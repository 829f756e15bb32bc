package acp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// record is all that the agent has said about one call.
type record struct {
	id, subagent string
	order        int

	name, kind, title string
	// firstTitle is the tool's name, for agents that give it nowhere else.
	firstTitle string
	// input comes from updates, and askedInput from the latest request.
	input, askedInput json.RawMessage
	// askedLast tells which of the two is the newer.
	askedLast bool
	locations []string
	diffs     []event.FileDiff
	// written is the new text of the latest diff.
	written string
	// note is the first text that came with the call before it ran.
	note string

	// reported is set once the agent has sent an update about the call, which a request is not.
	// Running is set once an update has given a status other than "pending".
	reported, running bool
	// refused says that the hub turned its latest request down, and allowed that it let the call past a hook.
	refused, allowed bool
	// shown is the call as the latest event described it. Its id is empty until the first event.
	shown permission.Call
	// streamed is the command's output so far.
	streamed string
	// waiting holds its open requests.
	waiting []*openAsk
}

func (r *record) merge(u *update, asking bool) {
	r.name = cmp.Or(u.Name, u.Meta.Tool.Name, u.Meta.ToolName, r.name)
	r.firstTitle, r.title = cmp.Or(r.firstTitle, u.Title), cmp.Or(u.Title, r.title)
	// "other" never replaces a kind that says more.
	if u.Kind == "other" {
		r.kind = cmp.Or(r.kind, u.Kind)
	} else {
		r.kind = cmp.Or(u.Kind, r.kind)
	}
	if hasMembers(u.RawInput) {
		r.askedLast = asking
		if asking {
			r.askedInput = u.RawInput
		} else {
			r.input = u.RawInput
		}
	}
	for _, l := range u.Locations {
		r.locations = addPath(r.locations, l.Path)
	}
	var diffs []event.FileDiff
	for _, c := range u.Content {
		if c.Type == "diff" {
			before, after := c.texts()
			r.written = after
			diffs = append(diffs, event.FileDiff{CallID: r.id, Path: c.Path, Diff: common.Diff(c.Path, before, after)})
		}
	}
	if diffs != nil {
		r.diffs = diffs
	}
	if r.note == "" && !u.finished() {
		r.note = u.text()
	}
}

// texts returns a diff's two sides. For a new file, Cursor leaves most of a unified diff's header in them.
func (c content) texts() (before, after string) {
	if strings.TrimSpace(c.OldText) == "-- /dev/null" && strings.HasPrefix(c.NewText, "++ ") {
		_, after, _ = strings.Cut(c.NewText, "\n")
		return "", after
	}
	return c.OldText, c.NewText
}

// arguments returns the newest that the agent gave.
func (r *record) arguments() json.RawMessage {
	if r.askedLast {
		return r.askedInput
	}
	return r.input
}

func (u *update) finished() bool { return u.Status == "completed" || u.Status == "failed" }

func (u *update) text() string {
	var parts []string
	for _, c := range u.Content {
		if c.Inner.Text != "" {
			parts = append(parts, c.Inner.Text)
		}
	}
	return strings.Join(parts, "\n")
}

// callTable holds the calls that have not ended.
type callTable struct {
	byID  map[string]*record
	count int
	// answered is a ring buffer of the calls that the agent asked about but never reported.
	// It may never say that they ended, so the oldest are forgotten to bound the table.
	answered []*record
	next     int
}

const rememberedAnswers = 256

func (t *callTable) get(id, subagent string) *record {
	r := t.byID[id]
	if r == nil {
		if t.byID == nil {
			t.byID = map[string]*record{}
		}
		t.count++
		r = &record{id: id, subagent: subagent, order: t.count}
		t.byID[id] = r
	}
	return r
}

func (t *callTable) forget(r *record) {
	if t.byID[r.id] == r {
		delete(t.byID, r.id)
	}
	*r = record{id: r.id} // the ring may still hold it
}

func (t *callTable) retire(r *record) {
	if len(t.answered) < rememberedAnswers {
		t.answered = append(t.answered, r)
		return
	}
	if old := t.answered[t.next]; !old.reported && len(old.waiting) == 0 {
		t.forget(old)
	}
	t.answered[t.next], t.next = r, (t.next+1)%rememberedAnswers
}

func (d *decoder) callUpdate(subagent string, u *update) {
	if u.CallID == "" {
		return
	}
	// A late update about a call that has ended must not open it again.
	updatesUnknownCall := d.calls.byID[u.CallID] == nil && u.Type == "tool_call_update"
	couldBeNewCall := d.turn.open() && u.Kind+u.Title != ""
	if updatesUnknownCall && !couldBeNewCall {
		return
	}
	r := d.calls.get(u.CallID, subagent)
	if !r.reported {
		r.reported, r.firstTitle = true, ""
	}
	if u.Status != "" && u.Status != "pending" {
		r.running = true
	}
	r.merge(u, false)
	call := d.describe(r)
	if u.finished() {
		d.finish(r, call, u)
		return
	}
	if !call.Incomplete || u.Status == "in_progress" {
		d.show(r, call)
	}
	d.completeAsks(r, call)
	if call.Category == permission.Execute && u.Type == "tool_call_update" && u.Status == "in_progress" {
		d.stream(r, u.text())
	}
}

// show reports a call that is new, or whose description has changed.
func (d *decoder) show(r *record, call permission.Call) {
	phase := event.PhaseStarted
	if was := r.shown; was.CallID != "" {
		if was.Category == call.Category && was.Command == call.Command && was.Host == call.Host &&
			was.Incomplete == call.Incomplete && slices.Equal(was.Paths, call.Paths) {
			return
		}
		phase = event.PhaseUpdated
	}
	r.shown, d.message = call, message{}
	d.emit(r.subagent, event.ToolCall{ToolCall: call, Phase: phase})
}

// stream reports what is new in output, as each update repeats all of it.
func (d *decoder) stream(r *record, output string) {
	if more, grew := strings.CutPrefix(output, r.streamed); grew && more != "" {
		r.streamed = output
		d.emit(r.subagent, event.CommandOutput{CallID: r.id, Text: more})
	}
}

func (d *decoder) finish(r *record, call permission.Call, u *update) {
	end := event.ToolCall{ToolCall: call, Phase: event.PhaseFailed, Output: u.text()}
	if end.Output == "" {
		end.Output = cmp.Or(stringOf(u.RawOutput), stringMember(u.RawOutput, "output"), stringMember(u.RawOutput, "stdout"))
	}
	if call.Category == permission.Execute {
		end.ExitCode = exitCode(u.RawOutput)
	}
	if r.streamed != "" {
		d.stream(r, end.Output)
	}
	// Cursor reports a refused call as completed, with no result. One that has a result did run, refused or not.
	skipped := r.refused && len(u.Content) == 0 && len(u.RawOutput) == 0
	if u.Status == "completed" && !skipped {
		end.Phase = event.PhaseCompleted
		d.reportEffects(r, call)
	} else if sign := d.vendor.ownRefusal; sign != nil && sign().MatchString(clip(end.Output)) {
		d.put(adapters.Refused{Call: call, Reason: clip(end.Output), SubagentID: r.subagent})
	}
	d.message = message{}
	d.emit(r.subagent, end)
	// The plugin's notice can overtake the end of an earlier call, which would then pass for a recovery.
	if d.turn.waiting != nil {
		d.emit("", *d.turn.waiting)
	}
	for _, a := range r.waiting {
		if len(a.Questions) > 0 { // it timed out
			delete(d.asks, a.id)
			d.put(adapters.Withdraw{Entry: a.Entry})
		}
	}
	d.calls.forget(r)
}

func (d *decoder) reportEffects(r *record, call permission.Call) {
	if call.Category == permission.Think {
		// Grok sends a plan update too, and its arguments may hold only the changes.
		if todos := member(call.Input, "todos"); todos != nil && call.Tool == "todowrite" {
			d.emit(r.subagent, planOf(parse[[]todo](todos)))
		}
		return
	}
	for _, diff := range r.diffs {
		if diff.Diff != "" {
			d.emit(r.subagent, diff)
		}
	}
}

func exitCode(rawOutput []byte) *int {
	for _, value := range [][]byte{
		member(rawOutput, "exit_code"), member(rawOutput, "exitCode"), member(member(rawOutput, "metadata"), "exit"),
	} {
		if code, err := strconv.Atoi(string(bytes.TrimSpace(value))); err == nil {
			return &code
		}
	}
	return nil
}

// abandonCalls ends the calls that the turn left open.
func (d *decoder) abandonCalls() {
	open := slices.SortedFunc(maps.Values(d.calls.byID), func(a, b *record) int { return a.order - b.order })
	for _, r := range open {
		if r.shown.CallID != "" {
			d.emit(r.subagent, event.ToolCall{ToolCall: r.shown, Phase: event.PhaseFailed})
		}
	}
	d.calls = callTable{}
}
