package codex

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/event"
)

// turn is a running turn of Codex's, in the conversation or in a subagent.
type turn struct {
	id       string
	policy   policy
	subagent event.Subagent
	total    tokens
	attempts int
	// interrupted says that it has been told to stop.
	interrupted bool
	// intents are the model's commands and scripts that have not finished, by call id.
	intents map[string]*intended
}

// hubTurn is the turn that the hub sees. It spans several of Codex's when a
// steer arrives just as one of those ends.
type hubTurn struct {
	open bool
	// ending is how Codex's last turn ended.
	ending *adapters.TurnEnded
	// begun are the ids of Codex's turns so far. Promised is the id of a turn that Codex has accepted
	// but not begun, which can happen before it reports the end of the previous one.
	begun    []string
	promised string
	// steers have not yet appeared in the conversation.
	steers []turnParams
	// unheard says that a steer appeared after the last model call.
	unheard bool

	// prompted is false for a turn that Codex began by itself.
	prompted bool
	progress common.Progress
	// rerouted is the model that the provider has put in the place of the thread's.
	rerouted string
	// streaming is the id of the message whose text is arriving.
	streaming string
	// subagents are the threads that were set to work during this turn.
	subagents []string
	// blocked and goalFailure are failures after which Codex still reports the turn as completed.
	blocked, goalFailure *event.Error
}

// title names the agent in a message.
const title = "Codex"

type turnEvent struct {
	ThreadID string `json:"threadId"`
	Turn     struct {
		ID     string    `json:"id"`
		Status string    `json:"status"`
		Error  turnError `json:"error"`
	} `json:"turn"`
}

// messageSent notes the hub's turn/start.
func (d *decoder) messageSent(id string, p turnParams) {
	wasOpen := d.open
	d.open, d.prompted = true, true
	if strings.HasPrefix(id, idAgain) {
		return
	}
	if strings.HasPrefix(id, idSteer) {
		d.steers = append(d.steers, p)
		d.out = append(d.out, adapters.TurnBegan{})
		if wasOpen {
			return
		}
	} else {
		d.withdrawLooseQuestions()
	}
	d.Stopping, d.Fault, d.Spawned = false, nil, nil
	d.Model = cmp.Or(p.Model, d.Model)
	d.Policy.Approval = cmp.Or(p.ApprovalPolicy, d.Policy.Approval)
	if p.SandboxPolicy != nil {
		d.Policy.Sandbox = p.SandboxPolicy.mode()
	}
}

// messageTaken reads the response to a turn/start.
func (d *decoder) messageTaken(m rpc.Message) {
	switch {
	case m.Error == nil:
		if id := read[turnEvent](m.Result).Turn.ID; !slices.Contains(d.begun, id) {
			d.promised = id
		}
	case d.turns[d.Thread] != nil || d.ending != nil || d.promised != "":
		d.dropSteer(m.StringID())
		d.warn("message_refused", "Codex did not take the message: "+m.Error.Message)
	default:
		d.ending = &adapters.TurnEnded{Reason: event.ReasonError, Error: d.failure(turnError{Message: m.Error.Message})}
	}
	d.settle()
}

func (d *decoder) dropSteer(id string) bool {
	before := len(d.steers)
	d.steers = slices.DeleteFunc(d.steers, func(p turnParams) bool { return p.MessageID == id })
	return len(d.steers) < before
}

func (d *decoder) turnStarted(e turnEvent) {
	t := &turn{id: e.Turn.ID, policy: d.policyOf(d.Thread), intents: map[string]*intended{}}
	if e.ThreadID == d.Thread {
		t.policy, t.total = d.Policy, d.Total
		if !d.open {
			d.out = append(d.out, adapters.TurnBegan{})
		}
		d.open, d.ending = true, nil
		d.began(t.id)
	} else {
		t.subagent = d.Spawned[e.ThreadID]
		t.subagent.SubagentID, t.subagent.Phase = e.ThreadID, event.PhaseStarted
		delete(d.Spawned, e.ThreadID)
		d.emit(d.Thread, t.subagent)
		d.noteSubagent(e.ThreadID)
	}
	d.turns[e.ThreadID] = t
	d.stopTurns()
}

func (d *decoder) began(turnID string) {
	d.begun = append(d.begun, turnID)
	if d.promised == turnID {
		d.promised = ""
	}
}

// noteSubagent notes that the open turn, if there is one, has set a subagent to work.
func (d *decoder) noteSubagent(threadID string) {
	if d.open {
		d.subagents = append(d.subagents, threadID)
	}
}

// spawned notes which call started a subagent.
func (d *decoder) spawned(threadID, callID, task string) {
	subagent := event.Subagent{SubagentID: threadID, Phase: event.PhaseUpdated, CallID: callID, Title: firstLine(task)}
	if t := d.turns[threadID]; t != nil {
		t.subagent = subagent
		d.emit(d.Thread, subagent)
		return
	}
	if slices.Contains(d.subagents, threadID) {
		return // It was quick, and has ended already.
	}
	d.noteSubagent(threadID)
	if d.Spawned == nil {
		d.Spawned = map[string]event.Subagent{}
	}
	d.Spawned[threadID] = subagent
}

// policyOf returns the policy that the thread's calls run under.
func (d *decoder) policyOf(threadID string) policy {
	if t := d.turns[threadID]; t != nil {
		return t.policy
	}
	return d.Policy
}

func (d *decoder) turnCompleted(e turnEvent) {
	t := d.turns[e.ThreadID]
	if t != nil && t.id != e.Turn.ID {
		return
	}
	delete(d.turns, e.ThreadID)
	if d.Stopping {
		// An interrupt leaves commands running. Ending them any sooner would let the model go on.
		d.send(cleanLine(d.newID("clean:"), e.ThreadID))
	}
	d.closeCallsOfTurn(e.ThreadID)
	switch {
	case e.ThreadID == d.Thread && d.open:
		d.began(e.Turn.ID)
		d.ending = d.endOf(e)
		d.settle()
	case e.ThreadID != d.Thread && t != nil:
		t.subagent.Phase = phaseOf(e.Turn.Status)
		d.emit(d.Thread, t.subagent)
		d.subagentEnded(e)
	}
}

func (d *decoder) endOf(e turnEvent) *adapters.TurnEnded {
	switch e.Turn.Status {
	case "completed":
		return &adapters.TurnEnded{Reason: event.ReasonOK}
	case "interrupted":
		return &adapters.TurnEnded{Reason: event.ReasonInterrupted}
	}
	return &adapters.TurnEnded{Reason: event.ReasonError, Error: d.failure(e.Turn.Error)}
}

// settle ends the hub's turn, unless a message is still on its way to the model.
func (d *decoder) settle() {
	messageInFlight := d.promised != "" || slices.Contains(slices.Collect(maps.Values(d.awaited)), methodTurn)
	if d.ending == nil || messageInFlight {
		return
	}
	missedSteer := d.unheard || len(d.steers) > 0
	if d.ending.Reason == event.ReasonOK && !d.Stopping && missedSteer && d.blocked == nil {
		again := turnParams{ThreadID: d.Thread, Input: []input{}}
		for _, steer := range d.steers {
			again.Input = append(again.Input, steer.Input...)
		}
		d.send(rpc.Request(d.newID(idAgain), methodTurn, again))
		d.hubTurn = hubTurn{open: true, prompted: true, progress: d.progress, subagents: d.subagents}
		return
	}
	end := d.outcome()
	end.Continues, end.Model = d.leaveWork(end.Reason), d.modelInUse()
	d.out = append(d.out, end)
	d.hubTurn, d.Usage = hubTurn{}, event.Usage{}
	d.endWorkIfDone()
}

// outcome is how the turn ends. It looks for the failures that Codex reports as a success.
func (d *decoder) outcome() adapters.TurnEnded {
	switch {
	case d.Fault != nil:
		return common.Failed(*d.Fault)
	case d.ending.Reason != event.ReasonOK, d.Stopping:
	case d.blocked != nil && d.progress.Empty():
		return common.Failed(*d.blocked)
	case d.blocked != nil:
		d.emit(d.Thread, event.Warning(*d.blocked))
	case d.goalFailure != nil:
		return common.Failed(*d.goalFailure)
	case d.prompted && d.progress.Empty():
		return common.Failed(common.EmptyReply(title))
	case d.prompted && d.progress.Unanswered():
		d.emit(d.Thread, common.NoAnswer(title))
	}
	return *d.ending
}

// promptHookCompleted watches for a hook of the user's that keeps a prompt from the model.
func (d *decoder) promptHookCompleted(params json.RawMessage) {
	p := read[struct {
		origin
		Run struct {
			Event   string `json:"eventName"`
			Status  string `json:"status"`
			Entries parts  `json:"entries"`
		} `json:"run"`
	}](params)
	stops := p.Run.Status == "blocked" || p.Run.Status == "stopped"
	if d.open && p.ThreadID == d.Thread && p.Run.Event == "userPromptSubmit" && stops {
		d.blocked = new(common.PromptBlocked(title, p.Run.Entries.text()))
	}
}

// stopTurns interrupts, while stopping, each turn that has not been told yet.
func (d *decoder) stopTurns() {
	if !d.Stopping {
		return
	}
	for _, threadID := range slices.Sorted(maps.Keys(d.turns)) {
		if t := d.turns[threadID]; !t.interrupted {
			t.interrupted = true
			d.send(interruptLine(d.newID("late:")+":"+threadID, threadID, t.id))
		}
	}
}

// modelError reports a retry. A final error of the conversation comes again with its turn's end.
func (d *decoder) modelError(params json.RawMessage) {
	p := read[struct {
		origin
		Error     turnError `json:"error"`
		WillRetry bool      `json:"willRetry"`
	}](params)
	if p.ThreadID == d.Thread && d.streaming != "" {
		d.emit(d.Thread, event.MessageAbandoned{MessageID: d.streaming})
		d.streaming = ""
	}
	failure, t := d.failure(p.Error), d.turns[p.ThreadID]
	if t != nil && p.WillRetry {
		t.attempts++
		failure.Attempt = t.attempts
	}
	if p.WillRetry || t == nil || p.ThreadID != d.Thread {
		d.emit(p.ThreadID, *failure)
	}
}
