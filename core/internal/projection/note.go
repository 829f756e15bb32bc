package projection

import (
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// Note is a fact that the hub adds to the journal, in one entry with the lines
// that it sends to the agent because of it. Its JSON is a stored format.
// Fields that are set together apply in the order in which they are declared.
type Note struct {
	// Began opens a launch, and Ready says that its handshake is done.
	Began   bool           `json:"began,omitempty"`
	Ready   bool           `json:"ready,omitempty"`
	Warning *event.Warning `json:"warning,omitempty"`
	Queued  *Message       `json:"queued,omitempty"`
	// Started is the queued turn that is being sent.
	Started string `json:"started,omitempty"`
	// Hold goes with Started. It has this turn, and those that the agent then begins
	// by itself, stay open after the agent has ended them, until a Finished note.
	Hold bool `json:"hold,omitempty"`
	// Remarked goes with Started or Continued, if the prompt carried the waiting remarks.
	Remarked bool `json:"remarked,omitempty"`
	// PromptID goes with Started, Steered or Continued, and Rewound is the first turn that the agent has forgotten.
	PromptID string   `json:"promptId,omitempty"`
	Rewound  string   `json:"rewound,omitempty"`
	Steered  *Message `json:"steered,omitempty"`
	// Dropped ends a queued turn that was never sent.
	Dropped *TurnEnd  `json:"dropped,omitempty"`
	Child   *ChildEnd `json:"child,omitempty"`
	Opened  *Opened   `json:"opened,omitempty"`
	Settled *Settled  `json:"settled,omitempty"`
	// Released is the entry of a held ask that may now go ahead.
	Released uint64      `json:"released,omitempty"`
	Stepped  *StepResult `json:"stepped,omitempty"`
	// Remark is text to put before the agent's next prompt.
	Remark string `json:"remark,omitempty"`
	// Continued gives a held turn back to the agent, and Finished completes it.
	Continued bool         `json:"continued,omitempty"`
	Finished  *TurnEnd     `json:"finished,omitempty"`
	Changed   *Changed     `json:"changed,omitempty"`
	Budgets   *api.Budgets `json:"budgets,omitempty"`
	// Pricing goes with Started or Continued, if it has changed.
	Pricing *Pricing `json:"pricing,omitempty"`
	// CostUnknown goes with them too, and says why a budget of cost cannot stop the turn.
	CostUnknown string `json:"costUnknown,omitempty"`
	// SilentFor goes with a warning that the agent has been silent for that long.
	SilentFor time.Duration `json:"silentFor,omitempty"`
	Relieved  *Relieved     `json:"relieved,omitempty"`
	Interrupt *TurnEnd      `json:"interrupt,omitempty"`
	Ending    *Ending       `json:"ending,omitempty"`
}

// Message is a prompt, with the id of its turn.
type Message struct {
	TurnID string `json:"turnId"`
	api.Message
	// Steps are the results of the steps that have run before its turn.
	Steps []StepResult `json:"steps,omitempty"`
}

// TurnEnd is why the hub ends a turn.
type TurnEnd struct {
	TurnID string       `json:"turnId,omitempty"`
	Reason event.Reason `json:"reason"`
	Error  *event.Error `json:"error,omitempty"`
}

// ChildEnd is what was refused in a session that the open turn delegated to.
type ChildEnd struct {
	ID       string          `json:"id"`
	Refusals []event.Refusal `json:"refusals"`
}

// Opened makes a request of the ask from Entry.
type Opened struct {
	Entry uint64 `json:"entry"`
	// Revision is the ask's, when it was judged.
	Revision uint64 `json:"revision,omitempty"`
	// Wait is zero for a request that never expires.
	Wait         time.Duration       `json:"wait,omitempty"`
	Card         permission.Card     `json:"card,omitempty"`
	Protected    bool                `json:"protected,omitempty"`
	Reason       string              `json:"reason,omitempty"`
	Options      []permission.Option `json:"options,omitempty"`
	Sentence     string              `json:"sentence,omitempty"`
	Destinations []string            `json:"destinations,omitempty"`
	AnswerOn     string              `json:"answerOn,omitempty"`
	Parent       *event.Parent       `json:"parent,omitempty"`
}

// Settled ends the ask from Entry.
type Settled struct {
	Entry   uint64        `json:"entry"`
	Outcome event.Outcome `json:"outcome"`
	Allow   bool          `json:"allow,omitempty"`
	// Hold keeps an allowed call waiting for its steps, until a Released note.
	Hold bool `json:"hold,omitempty"`
	// Discards goes with Hold. It says that the call may throw away work in the workspace.
	Discards bool `json:"discards,omitempty"`
	// By is empty when the gate only had no objection: the agent's own system goes
	// on to decide, or the same call was allowed a moment ago. That makes no event.
	By        string `json:"by,omitempty"`
	Reason    string `json:"reason,omitempty"`
	Protected bool   `json:"protected,omitempty"`
	// Person marks a client's Answer, and Key is its operation's.
	Person bool              `json:"person,omitempty"`
	Answer permission.Answer `json:"answer,omitzero"`
	Key    string            `json:"key,omitempty"`
	// Deferred says that the answer's message goes with the next prompt.
	Deferred bool `json:"deferred,omitempty"`
	// Used is the remembered answer that the gate went by.
	Used []api.AuditGrant `json:"used,omitempty"`
	// Grants and Workspace are what the chosen option leaves behind.
	Grants    []permission.Grant `json:"grants,omitempty"`
	Workspace string             `json:"workspace,omitempty"`
}

// Changed gives a session a new spec, or else a new model and effort.
type Changed struct {
	Spec    permission.Spec    `json:"spec,omitzero"`
	Model   string             `json:"model,omitempty"`
	Effort  string             `json:"effort,omitempty"`
	Applied permission.Applied `json:"applied"`
	// Relaunch says that the next turn needs a new process.
	Relaunch bool   `json:"relaunch,omitempty"`
	By       string `json:"by,omitempty"`
	// Key is that of the operation that asked for it.
	Key string `json:"key,omitempty"`
}

// Ending says that the hub is stopping the agent, and what the session will then
// be: closed, failed, or starting again.
type Ending struct {
	State event.State  `json:"state"`
	Error *event.Error `json:"error,omitempty"`
}

// Relaunch is the note that stops the agent so that a new one is started.
func Relaunch() Note { return Note{Ending: &Ending{State: event.Starting}} }

// Failure is the note that stops the agent and fails the session.
func Failure(err error) Note {
	return Note{Ending: &Ending{State: event.Failed, Error: ErrorEvent(err)}}
}

// ErrorEvent gives an error the form that it has in events.
func ErrorEvent(err error) *event.Error {
	return api.AsError(err, api.ErrAgentFailed).Event()
}
