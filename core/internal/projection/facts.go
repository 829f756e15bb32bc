package projection

import (
	"slices"
	"time"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

const (
	// keptKeys is how many of a session's latest idempotency keys are honoured.
	keptKeys = 1024
	// keptChanges is how many of its latest changes of settings are recognised when retried.
	keptChanges = 32
	// keptRemarks is how many of the latest remarks wait for the next prompt.
	keptRemarks = 64
)

// Facts is all that must be known of a session at a quiet point. Its JSON is a
// stored format.
type Facts struct {
	State event.State `json:"state"`
	// Spec is the latest that was set, and InForce the one that the gate applies.
	// They differ while a change waits for the next turn.
	Spec      permission.Spec `json:"spec"`
	InForce   permission.Spec `json:"inForce"`
	Model     string          `json:"model,omitempty"`
	Effort    string          `json:"effort,omitempty"`
	Workspace string          `json:"workspace"`
	// Conversation is the agent's own id for it, which can be resumed once it is Prompted.
	Conversation string `json:"conversation,omitempty"`
	Prompted     bool   `json:"prompted,omitempty"`
	// Overview is for lists of sessions.
	Overview Overview `json:"overview,omitzero"`
	// Ready says that the agent has finished its handshake.
	Ready bool `json:"ready,omitempty"`
	// Stale says that the next turn needs a new process.
	Stale bool `json:"stale,omitempty"`
	// Ending is set while the hub is stopping the agent.
	Ending *Ending   `json:"ending,omitempty"`
	Queue  []Message `json:"queue,omitempty"`
	// Sent and Changes are the latest that callers asked for, so that a retry repeats none.
	Sent    []SentKey   `json:"sent,omitempty"`
	Changes []ChangeKey `json:"changes,omitempty"`
	// Usage and Busy are those of the finished turns.
	Usage event.Usage   `json:"usage,omitzero"`
	Busy  time.Duration `json:"busy,omitempty"`
	// Error is the latest, until the agent makes progress again.
	Error            *event.Error `json:"error,omitempty"`
	WarnedUnattended bool         `json:"warnedUnattended,omitempty"`
	// HoldTurns is the latest [Note.Hold].
	HoldTurns bool    `json:"holdTurns,omitempty"`
	Prompts   Prompts `json:"prompts,omitempty"`
	// Remarks go before the next prompt.
	Remarks []string `json:"remarks,omitempty"`
	// Agent is set once the session has been handed over, and Unbriefed until that agent has been told the conversation.
	Agent     string  `json:"agent,omitempty"`
	Unbriefed bool    `json:"unbriefed,omitempty"`
	Budgets   Budgets `json:"budgets,omitzero"`
	Meter     Meter   `json:"meter,omitzero"`
	Work      Work    `json:"work,omitzero"`
	// Turn is the open turn. The only one that is ever stored is a held turn whose agent has exited.
	Turn *Turn `json:"turn,omitempty"`
}

// Snapshot returns a copy that later entries leave as it is.
func (f Facts) Snapshot() Facts {
	f.Queue, f.Sent, f.Changes = slices.Clone(f.Queue), slices.Clone(f.Sent), slices.Clone(f.Changes)
	f.Remarks, f.Work.Origins = slices.Clone(f.Remarks), slices.Clone(f.Work.Origins)
	if f.Turn != nil {
		f.Turn = new(f.Turn.Copy())
	}
	return f
}

// SentKey is the turn that a message's idempotency key stands for.
type SentKey struct {
	Key    string `json:"key"`
	TurnID string `json:"turnId"`
}

// TurnOf returns the turn that a message with the key became, or "".
func (f *Facts) TurnOf(key string) string {
	if i := slices.IndexFunc(f.Sent, func(s SentKey) bool { return s.Key == key }); i >= 0 {
		return f.Sent[i].TurnID
	}
	return ""
}

// ChangeKey is how the change that an operation asked for was applied.
type ChangeKey struct {
	Key     string             `json:"key"`
	Applied permission.Applied `json:"applied"`
}

// ChangeOf returns how the operation with the key was applied, if it was.
func (f *Facts) ChangeOf(key string) (applied permission.Applied, found bool) {
	for _, c := range f.Changes {
		if c.Key == key {
			return c.Applied, true
		}
	}
	return "", false
}

// HasWork reports whether a turn is open or queued.
func (f *Facts) HasWork() bool { return f.Turn != nil || len(f.Queue) > 0 }

// WantsAgent reports whether there is work for an agent, so that a session with
// none should get one unasked.
func (f *Facts) WantsAgent() bool {
	if f.Held() != nil {
		return f.Turn.WantsAgent()
	}
	return f.State == event.Starting || len(f.Queue) > 0
}

// Interrupted reports whether the hub has told the open turn to stop.
func (f *Facts) Interrupted() bool { return f.Turn != nil && f.Turn.Ending != nil }

// Held returns the hold on the open turn, or nil.
func (f *Facts) Held() *Held {
	if f.Turn == nil {
		return nil
	}
	return f.Turn.Held
}

// Queued returns the queued message of a turn, or nil.
func (f *Facts) Queued(turnID string) *Message {
	if i := slices.IndexFunc(f.Queue, func(m Message) bool { return m.TurnID == turnID }); i >= 0 {
		return &f.Queue[i]
	}
	return nil
}

func (f *Facts) dequeue(turnID string) (Message, bool) {
	i := slices.IndexFunc(f.Queue, func(m Message) bool { return m.TurnID == turnID })
	if i < 0 {
		return Message{}, false
	}
	m := f.Queue[i]
	f.Queue = slices.Delete(f.Queue, i, i+1)
	return m, true
}

// keepLatest appends an item, and drops the oldest beyond the limit.
func keepLatest[T any](list []T, item T, limit int) []T {
	return append(list[max(0, len(list)-limit+1):], item)
}
