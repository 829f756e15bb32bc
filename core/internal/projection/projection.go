// Package projection turns a session's journal into its events and its state.
//
// It uses no clock, gate or I/O. Given the same starting facts, entries and
// secrets, it gives the same events at the same positions, which is what lets a
// new hub replay the work of a dead one. There is one exception: when the end of
// a journal is lost, [Projection.Adopt] takes the state from the stored events.
package projection

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/blackout"
	"github.com/supermux-go/supermux/keeper"
	"github.com/supermux-go/supermux/permission"
)

// HookChannel is the keeper's side channel for the agent's own hook.
const HookChannel = "hook"

// Projection is the state of one session. Other packages read its fields and
// never write them. [Projection.Apply] changes it for each entry, and
// [Projection.Begin] for each launch. [Projection.Adopt] and
// [Projection.NeverStarted] make up for a journal that is damaged or missing.
type Projection struct {
	Facts
	// Waiting is all that waits for a reply from the hub.
	Waiting
	// Sweep is when the last turn began, if it was interrupted. The commands that
	// have started since then are to be killed.
	Sweep time.Time
	// LastTurnEnd is the entry that ended the latest turn.
	LastTurnEnd uint64
	// Entry is the last one applied, and Exited says that it ended the launch.
	Entry  uint64
	Exited bool
	// Revision changes with whatever the gate depends on.
	Revision uint64
	Silence  Silence

	// handover waits for the agent to exit.
	handover *Relieved
	decoder  adapters.Decoder
	out      *emitter
	text     streams
	stderr   []string
	// outputs and owners are buffers that each entry reuses.
	outputs []adapters.Output
	owners  []*Source
}

// New returns a session's projection, with no launch.
func New(session, agent string, budget api.Budget, facts Facts) *Projection {
	facts.Budgets.Session = facts.Budgets.Session.Or(budget)
	return &Projection{Facts: facts.Snapshot(), out: &emitter{session: session, agent: cmp.Or(facts.Agent, agent)}}
}

// Begin readies it for a launch's entries after the given one. The decoder is
// nil for notes that are made while there is no agent.
func (p *Projection) Begin(launch, after uint64, decoder adapters.Decoder, filter *blackout.Filter) {
	out := &emitter{session: p.out.session, agent: p.out.agent, launch: launch, filter: filter}
	*p = Projection{
		Facts: p.Facts, Waiting: Waiting{out: out}, Entry: after, Revision: p.Revision + 1,
		decoder: decoder, out: out, text: streams{out: out},
	}
	p.setTurn(p.Turn)
}

// Filter is what blacks out the session's secrets.
func (p *Projection) Filter() *blackout.Filter { return p.out.filter }

// SetFilter replaces the filter, for text that is already streaming too.
func (p *Projection) SetFilter(filter *blackout.Filter) {
	p.out.filter = filter
	p.text.useFilter()
}

// Apply takes the next entry and returns its events, which are valid until the next call.
func (p *Projection) Apply(e keeper.Entry) []Produced {
	if p.Exited {
		return nil
	}
	p.Entry = e.Seq
	p.out.begin(e.Seq, e.Time)
	switch e.Kind {
	case keeper.Stdout:
		p.Silence.heard(e.Time)
		p.decode(adapters.Entry{Seq: e.Seq, From: adapters.FromAgent, Line: e.Line, Time: e.Time})
	case keeper.Stderr:
		p.keepStderr(e.Line)
	case keeper.Commit, keeper.Expired:
		p.applyReplies(e)
	case keeper.Side:
		if source := sourceOn(e.Channel); source != Agent {
			p.takeLine(source, e)
		} else {
			p.decode(adapters.Entry{Seq: e.Seq, From: adapters.FromHook, Line: e.Line})
		}
	case keeper.SideGone:
		source := p.sourceOf(e.Ref)
		p.forget(e.Ref)
		if source == Agent {
			p.decode(adapters.Entry{Seq: e.Seq, From: adapters.HookGone, To: e.Ref})
		}
	case keeper.Exit:
		p.exit(e)
	}
	p.deriveState()
	return p.out.produced
}

// applyReplies takes an entry that sends lines: the hub's, with its note, or a
// refusal that the keeper made while no hub ran.
func (p *Projection) applyReplies(e keeper.Entry) {
	// A note can end the ask that a frame answers, so the frames' sources are looked up first.
	p.owners = p.owners[:0]
	for _, frame := range e.Frames {
		p.owners = append(p.owners, p.sourceOf(frame.To))
		if e.Kind == keeper.Expired {
			p.expireParked(frame.To)
		}
	}
	var n Note
	if len(e.Note) > 0 && json.Unmarshal(e.Note, &n) == nil {
		p.applyNote(&n)
	}
	for i, frame := range e.Frames {
		p.Silence.heard(e.Time) // its silence counts from when it was given something to do
		p.forget(frame.To)
		if p.owners[i] == Agent {
			p.decode(adapters.Entry{Seq: e.Seq, From: adapters.FromHub, Line: frame.Line, To: frame.To})
		}
	}
}

func (p *Projection) applyNote(n *Note) {
	if n.Began {
		p.Ready, p.Stale, p.Ending, p.Error, p.InForce = false, false, nil, nil, p.Spec
		if held := p.Held(); held != nil {
			held.Exit = nil
		}
		p.setState(event.Starting)
	}
	p.Ready = p.Ready || n.Ready
	if n.Warning != nil {
		p.out.emit(*n.Warning, "")
	}
	p.applyTurnNote(n)
	if n.Opened != nil {
		p.open(*n.Opened)
	}
	if n.Settled != nil {
		p.settle(*n.Settled)
	}
	if n.Released != 0 {
		p.release(n.Released)
	}
	p.applyStepNote(n)
	if n.Changed != nil {
		p.change(*n.Changed)
	}
	if n.Budgets != nil {
		p.Budgets.change(*n.Budgets, p.out.now)
	}
	if n.Pricing != nil {
		p.Meter.Pricing = *n.Pricing
	}
	if n.CostUnknown != "" {
		p.Meter.warn(p.out, n.CostUnknown)
	}
	p.Silence.Told = max(p.Silence.Told, n.SilentFor)
	if n.Relieved != nil {
		relief{p}.apply(*n.Relieved)
	}
	if n.Interrupt != nil {
		p.interrupt(*n.Interrupt, n.Ending)
	}
	if n.Ending != nil {
		p.end(*n.Ending)
	}
}

func (p *Projection) decode(e adapters.Entry) {
	if p.decoder == nil {
		return
	}
	for _, output := range p.decodeSafely(e) {
		switch o := output.(type) {
		case adapters.Emit:
			if count, isUsage := o.Body.(event.Usage); isUsage {
				p.reportUsage(count, o.SubagentID, o.Model)
			} else {
				p.report(o.Body, o.SubagentID)
			}
		case adapters.Ask:
			p.takeAsk(Agent, o, nil)
		case adapters.Withdraw:
			p.forget(o.Entry)
		case adapters.Reply:
			if len(o.Frames) > 0 && o.Frames[0].To != 0 {
				p.Owed = append(p.Owed, o.Frames)
			}
		case adapters.TurnBegan:
			p.agentBeganTurn()
		case adapters.TurnEnded:
			background{p}.turnEnded(o)
		case adapters.WorkEnded:
			background{p}.ended(reasonOf(o.Error), o.Error)
		case adapters.Refused:
			refused := &Ask{Ask: adapters.Ask{Call: o.Call, SubagentID: o.SubagentID}, Source: Agent}
			p.decided(refused, Settled{Outcome: event.Answered, By: permission.ByAgent, Reason: o.Reason})
		case adapters.Conversation:
			p.Conversation = o.ID
		case adapters.SpecChanged:
			p.agentChangedSpec(o.Spec)
		}
	}
	clear(p.outputs)
}

// decodeSafely turns a decoder's panic into a warning. Otherwise one bad line
// would crash every hub that replays it.
func (p *Projection) decodeSafely(e adapters.Entry) (outputs []adapters.Output) {
	defer func() {
		bug := recover()
		if bug != nil {
			warning := event.Warning{Code: "bad_frame", Message: fmt.Sprint("a line could not be decoded: ", bug)}
			outputs = []adapters.Output{adapters.Emit{Body: warning}}
		}
	}()
	p.outputs = p.decoder.Decode(e, p.outputs[:0])
	return p.outputs
}

// NothingOpen reports whether the agent is ready, with no turn or its work open and
// nothing waiting for the hub. The decoder may still know of background work.
func (p *Projection) NothingOpen() bool {
	return p.Ready && p.Turn == nil && !p.Work.Awaited && len(p.Asks)+len(p.Owed)+len(p.Jobs) == 0
}

// DecoderState returns the decoder's state. Quiet says that this is a quiet
// point: that state and the Facts are all that a replay from here needs.
func (p *Projection) DecoderState() (state json.RawMessage, quiet bool) {
	if p.decoder == nil {
		return nil, false
	}
	state, quiet = p.decoder.Checkpoint()
	return state, quiet && p.NothingOpen() && p.text.empty()
}
