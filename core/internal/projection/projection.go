// Package projection turns a session's journal into its events and its state.
// It is pure: the same entries give the same events at the same positions, with
// no clock, gate or I/O, which is what lets a new hub replay a dead one's work.
package projection

import (
	"crypto/sha256"
	"encoding/base32"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/blackout"
	"github.com/supermux-go/supermux/keeper"
	"github.com/supermux-go/supermux/permission"
)

// The keeper's side channels.
const (
	HookChannel  = "hook"
	ToolsChannel = "tools"
)

// Facts is all that must be known of a session at a quiet point. Its JSON is a
// stored format.
type Facts struct {
	State event.State `json:"state"`
	// Spec is the latest, and InForce the one that the gate applies: they differ
	// until a next-turn change has had its turn.
	Spec      permission.Spec `json:"spec"`
	InForce   permission.Spec `json:"inForce"`
	Model     string          `json:"model,omitempty"`
	Effort    string          `json:"effort,omitempty"`
	Workspace string          `json:"workspace"`
	// Conversation is the agent's id, which can be resumed once it is Prompted.
	Conversation string `json:"conversation,omitempty"`
	Prompted     bool   `json:"prompted,omitempty"`
	Ready        bool   `json:"ready,omitempty"`
	// Stale says that the next turn needs a new process.
	Stale  bool      `json:"stale,omitempty"`
	Ending *Ending   `json:"ending,omitempty"`
	Queue  []Message `json:"queue,omitempty"`
	Sent   []SentKey `json:"sent,omitempty"`
	// Changes are the latest that callers asked for, so that a retry repeats none.
	Changes []ChangeKey `json:"changes,omitempty"`
	// Usage and Busy are those of the finished turns.
	Usage event.Usage   `json:"usage,omitzero"`
	Busy  time.Duration `json:"busy,omitempty"`
	// Error is the latest, until the agent makes progress again.
	Error            *event.Error `json:"error,omitempty"`
	WarnedUnattended bool         `json:"warnedUnattended,omitempty"`
}

// Snapshot returns a copy that later entries leave as it is.
func (f Facts) Snapshot() Facts {
	f.Queue, f.Sent, f.Changes = slices.Clone(f.Queue), slices.Clone(f.Sent), slices.Clone(f.Changes)
	return f
}

// Produced is an event, not yet numbered, with what goes along with it.
type Produced struct {
	Position bus.Position
	Event    event.Event
	// Audit is set for a decision, all but the fields that it shares with Event.
	Audit *api.AuditEntry
	// Key and Grants come with the resolution of a request.
	Key    string
	Grants []permission.Grant
}

// Projection is one session. Only [Projection.Apply] changes it.
type Projection struct {
	Facts
	Turn *Turn
	// Asks are those that the agent still waits on, in the order that they came.
	Asks []*Ask
	// Owed are replies that need no decision, and have not been sent.
	Owed [][]adapters.Frame
	// ToolLines are lines from the bridge that are for the host tools to answer.
	ToolLines map[uint64]*ToolLine
	// Sweep is when the last turn began, if it was cut short.
	Sweep time.Time
	// LastTurnEnd is the entry that ended the latest turn.
	LastTurnEnd uint64
	// Entry is the last one applied, and Exited says that it ended the launch.
	Entry  uint64
	Exited bool
	// Revision changes with whatever the gate depends on.
	Revision uint64

	session, agent string
	budget         api.Budget
	launch         uint64
	decoder        adapters.Decoder
	filter         *blackout.Filter
	now            time.Time
	index          uint64
	out            []Produced
	outputs        []adapters.Output
	text           textState
	allowed        []permission.Call
	stderr         []string
}

// New returns a session's projection, with no launch.
func New(session, agent string, budget api.Budget, facts Facts) *Projection {
	return &Projection{Facts: facts.Snapshot(), session: session, agent: agent, budget: budget}
}

// Begin readies it for a launch's entries after the given one. The decoder is
// nil for notes that are made while there is no agent.
func (p *Projection) Begin(launch, after uint64, decoder adapters.Decoder, filter *blackout.Filter) {
	*p = Projection{
		Facts: p.Facts, Revision: p.Revision + 1, session: p.session, agent: p.agent, budget: p.budget,
		launch: launch, Entry: after, decoder: decoder, filter: filter, ToolLines: map[uint64]*ToolLine{},
	}
}

// Apply takes the next entry. The result is valid until the next call.
func (p *Projection) Apply(e keeper.Entry) []Produced {
	clear(p.out)
	p.out = p.out[:0]
	if p.Exited {
		return nil
	}
	p.Entry, p.now, p.index = e.Seq, e.Time, 0
	switch e.Kind {
	case keeper.Stdout:
		p.decode(adapters.Entry{Seq: e.Seq, From: adapters.FromAgent, Line: e.Line})
	case keeper.Stderr:
		p.keepStderr(e.Line)
	case keeper.Commit:
		p.applyNote(e.Note)
		p.applyFrames(e)
	case keeper.Expired:
		for _, frame := range e.Frames {
			p.expireParked(frame.To)
		}
		p.applyFrames(e)
	case keeper.Side:
		if e.Channel == ToolsChannel {
			p.takeToolLine(e)
		} else {
			p.decode(adapters.Entry{Seq: e.Seq, From: adapters.FromHook, Line: e.Line})
		}
	case keeper.SideGone:
		p.forget(e.Ref)
		if !p.dropToolLine(e.Ref) {
			p.decode(adapters.Entry{Seq: e.Seq, From: adapters.HookGone, To: e.Ref})
		}
	case keeper.Exit:
		p.exit(e)
	}
	p.settleState()
	return p.out
}

func (p *Projection) applyFrames(e keeper.Entry) {
	for _, frame := range e.Frames {
		p.forget(frame.To)
		if !p.dropToolLine(frame.To) {
			p.decode(adapters.Entry{Seq: e.Seq, From: adapters.FromHub, Line: frame.Line, To: frame.To})
		}
	}
}

func (p *Projection) applyNote(data []byte) {
	var n Note
	if len(data) == 0 || json.Unmarshal(data, &n) != nil {
		return
	}
	if n.Began {
		p.Ready, p.Stale, p.Ending, p.Error, p.InForce = false, false, nil, nil, p.Spec
		p.setState(event.Starting)
	}
	p.Ready = p.Ready || n.Ready
	if n.Warning != nil {
		p.emit(p.redact(*n.Warning), "")
	}
	p.applyTurnNote(n)
	if n.Opened != nil {
		p.open(*n.Opened)
	}
	if n.Settled != nil {
		p.settle(*n.Settled)
	}
	if n.Changed != nil {
		p.change(*n.Changed)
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
			p.report(o.Body, o.SubagentID)
		case adapters.Ask:
			p.takeAsk(o, nil)
		case adapters.Withdraw:
			p.forget(o.Entry)
		case adapters.Reply:
			if len(o.Frames) > 0 && o.Frames[0].To != 0 {
				p.Owed = append(p.Owed, o.Frames)
			}
		case adapters.TurnBegan:
			if p.Turn == nil && p.Ready {
				p.startTurn(Message{TurnID: p.id("t", p.Entry, 0)})
			}
		case adapters.TurnEnded:
			p.endTurn(o.Reason, o.Error)
		case adapters.Refused:
			p.decided(&Ask{Ask: adapters.Ask{Call: o.Call, SubagentID: o.SubagentID}}, Settled{Outcome: event.Answered, By: permission.ByAgent, Reason: o.Reason})
		case adapters.Conversation:
			p.Conversation = o.ID
		case adapters.SpecChanged:
			p.agentChangedSpec(o.Spec)
		}
	}
	clear(p.outputs)
}

// decodeSafely keeps a decoder's bug from ending every hub that replays the line.
func (p *Projection) decodeSafely(e adapters.Entry) (outputs []adapters.Output) {
	defer func() {
		if bug := recover(); bug != nil {
			outputs = []adapters.Output{adapters.Emit{Body: event.Warning{Code: "bad_frame", Message: fmt.Sprint("a line could not be decoded: ", bug)}}}
		}
	}()
	p.outputs = p.decoder.Decode(e, p.outputs[:0])
	return p.outputs
}

// emit adds an event, whose body must be blacked out already.
func (p *Projection) emit(body event.Body, subagent string) *Produced {
	e := event.Event{SessionID: p.session, Agent: p.agent, Time: p.now.UTC(), SubagentID: subagent, Body: body}
	if p.Turn != nil {
		e.TurnID = p.Turn.ID
	}
	p.out = append(p.out, Produced{Position: bus.Position{Launch: p.launch, Entry: p.Entry, Index: p.index}, Event: e})
	p.index++
	return &p.out[len(p.out)-1]
}

// id names something by the entry that it came from, so a replay names it alike.
func (p *Projection) id(prefix string, entry, revision uint64) string {
	name := fmt.Appendf(nil, "%s %d %d", p.session, p.launch, entry)
	if revision > 0 {
		name = fmt.Append(name, " ", revision)
	}
	sum := sha256.Sum256(name)
	return prefix + strings.ToLower(base32.StdEncoding.EncodeToString(sum[:10])[:12])
}

// Checkpoint returns the decoder's state, and whether that and the Facts are all
// that a replay from here needs.
func (p *Projection) Checkpoint() (state json.RawMessage, quiet bool) {
	if p.decoder == nil {
		return nil, false
	}
	state, quiet = p.decoder.Checkpoint()
	return state, quiet && p.Calm() && len(p.text.lanes)+len(p.text.outputs) == 0
}

// Calm reports whether the hub knows of nothing that is under way.
func (p *Projection) Calm() bool {
	return p.Ready && p.Turn == nil && len(p.Asks)+len(p.Owed)+len(p.ToolLines) == 0
}
