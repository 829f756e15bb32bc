package projection

import (
	"slices"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/permission"
)

// keptAllowed bounds the allowed calls that may yet ask a second time.
const keptAllowed = 256

// Waiting is all that waits for a reply from the hub, in one launch.
type Waiting struct {
	// Asks need a decision. They are in the order in which they came.
	Asks []*Ask
	// Owed are replies that the decoder has worded and the hub has yet to send.
	Owed [][]adapters.Frame
	// Jobs need work from the hub. They are keyed by the entry to reply to.
	Jobs map[uint64]*Job

	out      *emitter
	allowed  []permission.Call
	confined bool
}

// Ask is a call or a question whose source waits for the hub's verdict.
type Ask struct {
	adapters.Ask
	Source *Source
	// Line is what a side source sent.
	Line []byte
	At   time.Time
	// Request is set while it is open to answers.
	Request *Request
	// Abandoned marks one that was cancelled. Its source has yet to be told.
	Abandoned bool
	// Earlier is the same call as it was allowed a moment ago, if it was.
	Earlier *permission.Call
	// Revision changes when the call's arguments arrive.
	Revision uint64
	// Held is the verdict on a call that is allowed but waits for its steps, and
	// Steps has the results of those that have run.
	Held  *Settled
	Steps []StepResult
}

// IsQuestion tells a question from a call.
func (a *Ask) IsQuestion() bool { return a.Questions != nil }

// RunByHub reports whether the hub itself carries out the call once it is allowed.
func (a *Ask) RunByHub() bool { return a.Source != Agent && a.Source.Allow == nil }

// Request is an ask that was put to people.
type Request struct {
	ID        string
	Reason    string
	Options   []permission.Option
	ExpiresAt time.Time
}

// Job is a side source's line that the hub has yet to carry out and reply to.
type Job struct {
	Source *Source
	Line   []byte
	// AllowedAt is the entry that allowed it, or 0 if it needed no decision. Only
	// the hub that wrote that entry may run it, since it must not run twice.
	AllowedAt uint64
}

// Ask returns the ask from an entry, or nil.
func (w *Waiting) Ask(entry uint64) *Ask {
	return w.find(func(a *Ask) bool { return a.Entry == entry })
}

// Request returns the ask behind an open request, or nil.
func (w *Waiting) Request(id string) *Ask {
	return w.find(func(a *Ask) bool { return a.Request != nil && a.Request.ID == id })
}

func (w *Waiting) find(match func(*Ask) bool) *Ask {
	if i := slices.IndexFunc(w.Asks, match); i >= 0 {
		return w.Asks[i]
	}
	return nil
}

// NameAfter returns an id for something that an entry led to, which every replay gives again.
func (w *Waiting) NameAfter(prefix string, entry uint64) string { return w.out.id(prefix, entry, 0) }

// Pending counts the open requests.
func (w *Waiting) Pending() (n int) {
	for _, a := range w.Asks {
		if a.Request != nil {
			n++
		}
	}
	return n
}

// sourceOf returns who would get a reply to the entry.
func (w *Waiting) sourceOf(entry uint64) *Source {
	if job := w.Jobs[entry]; job != nil {
		return job.Source
	}
	if a := w.Ask(entry); a != nil {
		return a.Source
	}
	return Agent
}

func (w *Waiting) addJob(entry uint64, job *Job) {
	if w.Jobs == nil {
		w.Jobs = map[uint64]*Job{}
	}
	w.Jobs[entry] = job
}

func (w *Waiting) remove(a *Ask) {
	w.Asks = slices.DeleteFunc(w.Asks, func(other *Ask) bool { return other == a })
}

// complete gives an ask the arguments that came late. It may have been settled without them.
func (w *Waiting) complete(ask adapters.Ask) {
	a := w.Ask(ask.Entry)
	if a == nil || a.Held != nil {
		return
	}
	if a.Request != nil {
		// Nobody may approve what the card did not show, so a new request is raised.
		w.resolve(a, Settled{Outcome: event.Cancelled, By: permission.ByAgent, Reason: "the call's arguments arrived"})
	}
	a.Ask = ask
	a.Revision++
	if a.Earlier == nil {
		a.Earlier = w.takeEarlier(a.Source, ask.Call)
	}
}

// takeEarlier finds the first asking of a call. Only one second asking can use it.
func (w *Waiting) takeEarlier(source *Source, call permission.Call) *permission.Call {
	if source.Repeats == nil {
		return nil
	}
	i := slices.IndexFunc(w.allowed, func(first permission.Call) bool { return source.Repeats(first, call) })
	if i < 0 {
		return nil
	}
	first := w.allowed[i]
	w.allowed = slices.Delete(w.allowed, i, i+1)
	return &first
}

// letThrough ends an allowed call's ask.
func (w *Waiting) letThrough(a *Ask, s Settled) {
	w.remove(a)
	switch {
	case a.RunByHub():
		w.addJob(a.Entry, &Job{Source: a.Source, Line: a.Line, AllowedAt: w.out.entry})
	case a.Source != Agent:
	case a.VetoOnly && s.By == "": // the gate only had no objection
	case s.By != "" || isHostTool(a.Call):
		// A second asking does not vouch for a third, except that a host tool's call
		// always asks once more, at the bridge.
		w.allowed = keepLatest(w.allowed, a.Call, keptAllowed)
	}
}

func (w *Waiting) release(entry uint64) {
	if a := w.Ask(entry); a != nil && a.Held != nil && !a.Abandoned {
		w.letThrough(a, *a.Held)
	}
}

// forget drops whatever awaited a reply to the entry.
func (w *Waiting) forget(entry uint64) {
	if entry == 0 {
		return
	}
	if a := w.Ask(entry); a != nil {
		w.cancel(a, permission.ByAgent)
		w.remove(a)
	}
	w.Owed = slices.DeleteFunc(w.Owed, func(frames []adapters.Frame) bool { return frames[0].To == entry })
	delete(w.Jobs, entry)
}

func (w *Waiting) cancelAll(by string) {
	for _, a := range w.Asks {
		w.cancel(a, by)
	}
}

// cancelTurn leaves the asks that outlive their turn.
func (w *Waiting) cancelTurn() {
	for _, a := range w.Asks {
		if !a.Background {
			w.cancel(a, "turn-end")
		}
	}
	w.allowed = nil
}

func (w *Waiting) cancel(a *Ask, by string) {
	if a.Request != nil {
		w.resolve(a, Settled{Outcome: event.Cancelled, By: by})
	}
	a.Abandoned = true
}

// open makes a request of an ask, unless the ask has changed since the gate judged it.
func (w *Waiting) open(o Opened) {
	a := w.Ask(o.Entry)
	if a == nil || a.Abandoned || a.Request != nil || a.Revision != o.Revision {
		return
	}
	r := &Request{ID: w.out.id("r", a.Entry, a.Revision), Reason: o.Reason, Options: o.Options}
	if o.Wait > 0 {
		r.ExpiresAt = w.out.now.Add(o.Wait).UTC()
	}
	a.Request = r
	if a.IsQuestion() {
		questions := slices.Clone(a.Questions)
		for i, q := range questions {
			questions[i].Options = append([]event.QuestionOption{}, q.Options...) // a list in JSON, never null
		}
		w.out.emit(event.UserQuestion{
			RequestID: r.ID, Questions: questions, ExpiresAt: r.ExpiresAt, AnswerOn: o.AnswerOn, Parent: o.Parent,
		}, a.SubagentID)
		return
	}
	w.out.emit(event.PermissionRequest{
		RequestID: r.ID, Card: o.Card, Protected: o.Protected, Reason: o.Reason, ToolCall: a.Call,
		Options: append([]permission.Option{}, o.Options...), ExpiresAt: r.ExpiresAt,
		Sentence: o.Sentence, Destinations: o.Destinations, AnswerOn: o.AnswerOn, Parent: o.Parent,
	}, a.SubagentID)
}

// resolve ends an ask's request.
func (w *Waiting) resolve(a *Ask, s Settled) {
	resolved := w.out.emit(event.RequestResolved{
		RequestID: a.Request.ID, Outcome: s.Outcome, Answer: s.Answer, By: s.By, ToolCall: brief(a.Call), MessageDeferred: s.Deferred,
	}, a.SubagentID)
	s.Reason = w.out.filter.Command(s.Reason)
	var audit *api.AuditEntry
	if a.IsQuestion() {
		audit = auditOf(permission.Call{}, "", s)
		audit.What = "question"
		if s.Answer.Decline {
			audit.What = "declined question"
		}
		if len(a.Questions) > 0 {
			audit.What += ": " + display.Cut(w.out.filter.String(a.Questions[0].Prompt), auditWidth)
		}
		audit.Replies = auditReplies(a.Questions, s.Answer, w.out.filter)
	} else {
		audit = auditOf(resolved.Event.Body.(event.RequestResolved).ToolCall, decisionOf(s.Allow), s)
	}
	audit.RequestID, audit.Outcome = a.Request.ID, s.Outcome
	audit.Asked, audit.MessageDeferred = display.Cut(w.out.filter.Command(a.Request.Reason), auditWidth), s.Deferred
	audit.OptionID, audit.OptionKind = s.Answer.OptionID, s.Answer.Kind
	if len(s.Grants) > 0 {
		audit.Scope = s.Grants[0].Scope
	}
	resolved.Audit, resolved.Key, resolved.Grants = audit, s.Key, s.Grants
	a.Request = nil
}
