package decide

import (
	"slices"

	"github.com/google/uuid"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/core/internal/steps"
	"github.com/supermux-go/supermux/event"
)

// settle commits a verdict, with the reply that tells the ask's source. If a step
// wants to run before an allowed call, the reply waits for that.
func (d *Decider) settle(a *projection.Ask, settled projection.Settled, message string) {
	settled.Entry = a.Entry
	letsCallRun := settled.Allow && !a.IsQuestion()
	settled.Hold = letsCallRun && d.Steps.Has(projection.BeforeCall) && d.Steps.Wants(d.sceneOf(a, settled.Discards))
	if settled.Hold {
		d.Process.Commit(projection.Note{Settled: &settled})
		return
	}
	settled.Discards = false
	verdict := adapters.Verdict{
		Allow: settled.Allow, Answers: settled.Answer.Answers, Message: message, Cancelled: settled.Outcome == event.Cancelled,
	}
	note := projection.Note{Settled: &settled}
	if settled.Deferred {
		note.Remark = refusalRemark(a.Call, message)
	}
	d.Process.Commit(note, d.reply(a, verdict)...)
}

func (d *Decider) sceneOf(a *projection.Ask, discards bool) steps.Scene {
	subject := projection.Subject{Point: projection.BeforeCall, Entry: a.Entry}
	if d.View.Turn != nil {
		subject.TurnID = d.View.Turn.ID
	}
	scene := d.Scene(subject)
	scene.Call, scene.Discards = a.Call, discards
	return scene
}

// runSteps lets a held call go once its steps have run, or refuses it if one of them failed.
func (d *Decider) runSteps(a *projection.Ask) {
	for _, result := range a.Steps {
		if failure := result.Error; failure != nil {
			refusal := projection.Settled{Outcome: event.Answered, By: result.Name, Reason: failure.Message}
			d.settle(a, refusal, "Refused: "+failure.Message)
			return
		}
	}
	note := func(n projection.Note) { d.Process.Commit(n) }
	if d.Steps.Advance(d.sceneOf(a, a.Held.Discards), false, note) {
		verdict := adapters.Verdict{Allow: true, Message: a.Held.Answer.Message}
		d.Process.Commit(projection.Note{Released: a.Entry}, d.reply(a, verdict)...)
	}
}

// reply words a verdict for the ask's source.
func (d *Decider) reply(a *projection.Ask, v adapters.Verdict) []adapters.Frame {
	switch {
	case a.Source == projection.Agent:
		return d.replyToAgent(a, v)
	case !v.Allow:
		return []adapters.Frame{{To: a.Entry, Line: a.Source.Refuse(a.Line, "The call was refused. "+v.Message)}}
	case a.RunByHub():
		return nil // the job's result is the reply
	}
	return []adapters.Frame{{To: a.Entry, Line: a.Source.Allow(a.Line)}}
}

func (d *Decider) replyToAgent(a *projection.Ask, v adapters.Verdict) []adapters.Frame {
	v.ID = uuid.NewString()
	frames := d.Process.Driver.Answer(a.Ask, v)
	// Without this, a driver that had nothing to say would be asked for ever.
	if !slices.ContainsFunc(frames, func(f adapters.Frame) bool { return f.To == a.Entry }) {
		frames = append(frames, adapters.Frame{To: a.Entry})
	}
	return frames
}
