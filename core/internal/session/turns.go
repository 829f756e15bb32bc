package session

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/ledger"
	"github.com/supermux-go/supermux/core/internal/loop"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/typed"
	"github.com/supermux-go/supermux/permission"
)

// interruptPatience is how long an agent has to end an interrupted turn.
const interruptPatience = 10 * time.Second

// turns takes each message from the queue to the end of its turn.
type turns struct {
	loop    *loop.Loop
	view    *projection.Projection
	journal *journal
	agent   *agent

	// No turn starts while changing is set, as the agent is being told of new
	// settings, or while paused is, as a caller has the workspace to itself.
	changing, paused bool
	// entered is what the ledger last heard of the session.
	entered ledger.Share
	// announced is what the hub was last told.
	announced currentTurn
	// familySpent is set for a session that shares a budget with its parent or its children.
	familySpent func(projection.Allowances) *event.Error
}

// spent says which budget has nothing left, if one has.
func (t *turns) spent(all projection.Allowances) *event.Error {
	spent := all.Spent()
	if spent == nil && t.familySpent != nil {
		return t.familySpent(all)
	}
	return spent
}

// idleTooLong reports whether the config wants the session closed by now. Work in the background is not idleness.
func (t *turns) idleTooLong(now time.Time) bool {
	limit := t.agent.host.Config.Current().Limits.IdleClose
	if limit == 0 || !t.view.NothingOpen() || t.view.HasWork() || t.changing || t.paused || !t.journal.outbox.Empty() {
		return false
	}
	if !t.loop.Reached(t.journal.file.LastBusy().Add(limit), now) {
		return false
	}
	_, quiet := t.view.DecoderState()
	return quiet
}

func (t *turns) canStart() bool {
	return t.view.Turn == nil && len(t.view.Queue) > 0 && !t.changing && !t.paused
}

// start sends the first queued message, once the steps before its turn have run.
func (t *turns) start(now time.Time) {
	v, process := t.view, t.journal.process
	if !t.journal.file.SaveBetweenTurns(process.Keeper, t.agent.policy().Limits.MaxJournal, now) {
		return
	}
	m := v.Queue[0]
	drop := func(reason event.Reason, failure *event.Error) {
		process.Commit(projection.Note{Dropped: &projection.TurnEnd{TurnID: m.TurnID, Reason: reason, Error: failure}})
	}
	if spent := t.spent(slices.DeleteFunc(t.allowances(now), isTurns)); spent != nil {
		drop(event.ReasonBudget, spent)
		return
	}
	if t.needsNewProcess() {
		process.Commit(projection.Relaunch())
		return
	}
	scene := t.agent.scene(projection.Subject{Point: projection.BeforeTurn, TurnID: m.TurnID})
	scene.Message = m.Message
	if !t.agent.steps.Advance(scene, false, t.note) {
		return
	}
	scene.Point, scene.Results = projection.AfterTurn, nil
	err := t.prompt(m.Message, projection.Note{Started: m.TurnID, Hold: t.agent.steps.Wants(scene) || t.relief().offered()})
	if err != nil {
		drop(event.ReasonError, projection.ErrorEvent(err))
	}
}

// needsNewProcess reports whether the agent was started with settings that no longer do.
func (t *turns) needsNewProcess() bool {
	spec := t.view.Spec
	showsEveryCall := t.journal.process.Config.Veto || spec.Kind == permission.FamilyACP
	gainedDenyRule := !showsEveryCall && t.agent.policy().NeedsVeto(spec)
	otherSchema := !bytes.Equal(t.journal.process.Config.Schema, t.schema(adapters.SchemaPerLaunch))
	return t.view.Stale || gainedDenyRule || otherSchema
}

// schema returns the next prompt's schema, if the agent takes it in that way.
func (t *turns) schema(use adapters.SchemaUse) json.RawMessage {
	return adapters.SchemaFor(t.agent.adapter, use, t.view.NextSchema())
}

// prompt commits a note with the frames that send a message, and the remarks that waited for one.
func (t *turns) prompt(m api.Message, n projection.Note) error {
	t.agent.rereadOwn()
	var err error
	m.Text, err = t.agent.own.Prompt(m.Text, !t.view.Prompted)
	if err != nil {
		return err
	}
	// Agents know a slash command only at the very start, so remarks wait for the prompt after it.
	n.Remarked = (len(t.view.Remarks) > 0 || t.view.Unbriefed) && !strings.HasPrefix(m.Text, "/")
	if n.Remarked {
		before := t.view.Remarks
		if t.view.Unbriefed {
			before = slices.Concat([]string{t.relief().briefing()}, before)
		}
		m.Text = strings.TrimLeft(strings.Join(before, "\n\n")+"\n\n", "\n") + m.Text
	}
	if schema := t.schema(adapters.SchemaInText); schema != nil {
		m.Text += "\n\n" + typed.Request(schema)
	}
	t.price(m, &n)
	process, prompt := t.journal.process, t.promptOf(m)
	prompt.Schema = t.schema(adapters.SchemaPerPrompt)
	n.PromptID = t.rewindable(prompt)
	frames, err := process.Driver.Prompt(prompt)
	if err != nil {
		return err
	}
	return process.TryCommit(n, frames...)
}

func (t *turns) promptOf(m api.Message) adapters.Prompt {
	return adapters.Prompt{ID: uuid.NewString(), Text: m.Text, Images: m.Images, Settings: t.agent.settings()}
}

// note journals a fact about a turn. If that fails, a later round comes to the same note.
func (t *turns) note(n projection.Note) {
	if err := t.agent.note(n); err != nil {
		t.agent.host.Log.Warn("cannot save a session", "session", t.agent.options().ID, "error", err)
		t.loop.WakeAt(time.Now().Add(saveRetry))
	}
}

// watch holds the open turn to its budget, and an interrupted one to its end.
func (t *turns) watch(now time.Time) {
	v := t.view
	switch {
	case v.Ending != nil, v.Turn == nil && !v.Work.Awaited:
	case v.Interrupted():
		if v.Held() == nil && t.loop.Reached(v.Turn.EndingAt.Add(interruptPatience), now) {
			t.journal.process.Commit(projection.Relaunch())
		}
	default:
		// Each may commit a note, after which the view is out of date.
		for _, watch := range []func(time.Time){t.watchBudget, t.relief().watchRetries, t.watchSilence} {
			if t.journal.caughtUp() {
				watch(now)
			}
		}
	}
}

// interrupt commits a note that stops the open turn, or the work that goes on between turns.
func (t *turns) interrupt(n projection.Note) {
	if t.view.Held() != nil && !t.view.Work.Awaited {
		t.note(n) // the agent has stopped already
		return
	}
	t.journal.process.Interrupt(n, t.view.Turn != nil && t.view.Held() == nil)
}

// advanceWithoutAgent finishes a turn whose agent exited before its steps had run.
func (t *turns) advanceWithoutAgent(now time.Time) {
	if t.view.Held() == nil {
		return
	}
	t.watch(now)
	if !t.view.Turn.WantsAgent() {
		t.finish()
	}
}

// finish runs the steps after a held turn. It then gives the turn back to the
// agent if a step asked for that, and otherwise completes it.
func (t *turns) finish() {
	turn := t.view.Turn
	if turn.WantsAgent() {
		t.goOn(turn.Held.Continue)
		return
	}
	if t.relief().advance(time.Now()) {
		return
	}
	cannotGoOn := turn.Held.Continue != ""
	scene := t.agent.scene(projection.Subject{Point: projection.AfterTurn, TurnID: turn.ID, Continued: turn.Continued})
	if t.agent.steps.WaitsForWork(scene) {
		return
	}
	if !t.agent.steps.Advance(scene, turn.Ending != nil || cannotGoOn, t.note) {
		return
	}
	var end projection.TurnEnd
	if cannotGoOn && turn.Ending == nil {
		gone := &event.Error{Code: string(api.ErrAgentFailed), Message: "the agent ended before the turn was done"}
		end = projection.TurnEnd{Reason: event.ReasonError, Error: cmp.Or(turn.Held.Exit.Error, gone)}
	}
	t.note(projection.Note{Finished: &end})
}

// goOn sends a step's prompt as part of the same turn.
func (t *turns) goOn(text string) {
	if t.changing {
		return
	}
	if err := t.prompt(api.Message{Text: text}, projection.Note{Continued: true}); err != nil {
		t.note(projection.Note{Interrupt: &projection.TurnEnd{Reason: event.ReasonError, Error: projection.ErrorEvent(err)}})
	}
}
