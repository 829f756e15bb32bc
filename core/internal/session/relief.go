package session

import (
	"cmp"
	"slices"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/briefing"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/core/internal/record"
	"github.com/supermux-go/supermux/event"
)

const (
	// An agent that retries by itself is given up on after so many attempts, or if it means to wait for so long.
	retriesAllowed = 3
	retryPatience  = time.Minute
	// longestPause bounds the wait for a limit whose reset is not known.
	longestPause = 15 * time.Minute
)

const (
	takeOverPrompt = "The other agent had to stop. Carry on with the user's last request from where it left off."
	resumePrompt   = "A limit of your provider's stopped you, and has now reset. Carry on with the request below " +
		"from where you left off, and do not repeat what is already done.\n\n"
)

// passing are the causes that time mends.
var passing = []event.Cause{event.CauseUsageLimit, event.CauseRateLimit, event.CauseOverloaded}

// isAccounts reports whether the failure lies with the agent's account or provider, so that another may do better.
func isAccounts(failure *event.Error) bool {
	return failure != nil && (slices.Contains(passing, failure.Cause) || failure.Cause == event.CauseSignedOut)
}

// relief carries a turn on when its agent cannot: with a fallback agent, or once a limit has reset.
// The turn is held meanwhile, so it keeps its id, workspace, rules and budgets.
type relief struct{ *agent }

func (t *turns) relief() relief { return relief{t.agent} }

// offered reports whether the session has any relief, for which its turns must be held.
func (r relief) offered() bool {
	return len(r.options().Fallback) > 0 || r.options().OnLimit == api.WaitOnLimit
}

// watchRetries gives up on an agent that would go on retrying, since some do for hours.
func (r relief) watchRetries(now time.Time) {
	retry := r.view.Error
	// With a call running, it is a subagent that retries, or the agent has got past it.
	if !isAccounts(retry) || retry.Attempt == 0 || r.view.SilentSince().IsZero() {
		return
	}
	hopeless := retry.Cause == event.CauseUsageLimit || retry.Attempt > retriesAllowed
	if hopeless || retry.RetryAt.After(now.Add(retryPatience)) {
		r.handOver(*retry)
	}
}

// advance looks at a held turn, and reports whether it has taken that turn in hand.
func (r relief) advance(now time.Time) bool {
	t := r.view.Turn
	held := t.Held
	if !r.offered() || t.Ending != nil || t.WantsAgent() {
		return false
	}
	if !t.Relief.WaitsUntil.IsZero() {
		if r.loop.Reached(t.Relief.WaitsUntil, now) {
			r.resume()
		}
		return true
	}
	failure := held.Error
	neverStarted := held.Continue != "" && held.Exit != nil && held.Exit.Error != nil
	if neverStarted {
		failure = held.Exit.Error
	}
	fallbackIsBroken := neverStarted && len(t.Relief.Setbacks) > 0
	if !isAccounts(failure) && !fallbackIsBroken {
		return false
	}
	return r.handOver(*failure) || r.wait(*failure, now)
}

// afterFailedStart hands over a session whose agent could not start, or else returns the error.
func (r relief) afterFailedStart(err error) error {
	failure := projection.ErrorEvent(err)
	anotherMayDo := isAccounts(failure) || r.view.Unbriefed
	if r.view.Turn == nil && anotherMayDo && r.handOver(*failure) {
		return nil
	}
	return err
}

// handOver gives the session to the next agent that can take it, and reports whether there is one.
func (r relief) handOver(failure event.Error) bool {
	failure.Attempt = 0
	setback := &projection.Setback{Agent: r.name(), Error: failure}
	for _, name := range r.candidates() {
		if r.giveTo(name, setback, failure.Message+"; handing over to "+name) {
			return true
		}
	}
	return false
}

// candidates are the agents after the present one. In a turn, those before it follow, as their
// limits may have reset since an earlier turn. None gets two chances in one turn.
func (r relief) candidates() []string {
	o, t := r.options(), r.view.Turn
	all := append([]string{o.Agent}, o.Fallback...)
	at := slices.Index(all, r.name())
	if t == nil {
		return all[at+1:]
	}
	return slices.DeleteFunc(slices.Concat(all[at+1:], all[:at]), func(name string) bool {
		return slices.ContainsFunc(t.Relief.Setbacks, func(s projection.Setback) bool { return s.Agent == name })
	})
}

func (r relief) giveTo(name string, setback *projection.Setback, message string) bool {
	o := r.options()
	handover, err := r.host.Config.Current().Handover(*o, r.view.Spec, name)
	if err != nil {
		r.host.Log.Warn("a fallback cannot take over", "session", o.ID, "agent", name, "error", err)
		return false
	}
	if name == o.Agent {
		handover.Model, handover.Effort = cmp.Or(o.Model, handover.Model), cmp.Or(o.Effort, handover.Effort)
	}
	n := projection.Relaunch()
	n.Relieved = &projection.Relieved{Setback: setback, Handover: &handover, Prompt: takeOverPrompt}
	n.Warning = &event.Warning{Code: "fallback", Message: message}
	if setback != nil {
		n.Warning.Cause, n.Warning.RetryAt = setback.Error.Cause, setback.Error.RetryAt
	}
	return r.note(n) == nil
}

// soonest returns the setback whose limit resets first. One with no time counts as the soonest.
func soonest(setbacks []projection.Setback) (first projection.Setback, found bool) {
	for _, s := range setbacks {
		if slices.Contains(passing, s.Error.Cause) && (!found || s.Error.RetryAt.Before(first.Error.RetryAt)) {
			first, found = s, true
		}
	}
	return first, found
}

// wait has the turn wait for the first reset, unless its budget of time would end before that.
func (r relief) wait(failure event.Error, now time.Time) bool {
	t, setback := r.view.Turn, projection.Setback{Agent: r.name(), Error: failure}
	first, found := soonest(append(slices.Clip(t.Relief.Setbacks), setback))
	if r.options().OnLimit != api.WaitOnLimit || !found {
		return false
	}
	// The pause doubles, so that a reset which is given wrongly cannot make the agent spin.
	pause := time.Second
	if first.Error.RetryAt.IsZero() {
		pause = time.Minute
	}
	until := now.Add(min(pause<<min(t.Relief.Waits, 10), longestPause)).UTC()
	if first.Error.RetryAt.After(until) {
		until = first.Error.RetryAt
	}
	if left, timed := r.view.Allowances(now).TimeLeft(); timed && until.After(now.Add(left)) {
		return false
	}
	return r.note(projection.Note{
		Relieved: &projection.Relieved{Setback: &setback, WaitUntil: until},
		Warning: &event.Warning{
			Code: "waiting_for_reset", Message: first.Error.Message + "; waiting to go on with " + first.Agent,
			Cause: first.Error.Cause, RetryAt: until,
		},
	}) == nil
}

// resume goes on after a wait, with the agent that it was for.
func (r relief) resume() {
	t := r.view.Turn
	first, _ := soonest(t.Relief.Setbacks)
	if first.Agent != r.name() && r.giveTo(first.Agent, nil, "the wait is over; handing over to "+first.Agent) {
		return
	}
	if r.note(projection.Note{Relieved: &projection.Relieved{Prompt: resumePrompt + t.Prompt}}) != nil {
		r.loop.WakeAt(time.Now().Add(saveRetry))
	}
}

// briefing is the conversation so far, for an agent that has had no part in it.
func (r relief) briefing() string {
	return briefing.Of(r.host.Streams.Since(r.options().ID, 0, briefing.Kinds))
}

// handOverCopy makes a fork's record one for its own agent, which hears the conversation with its first prompt.
func (s *Session) handOverCopy(r *record.Record) error {
	h, err := s.host.Config.Current().Handover(r.Options, s.view.Spec, r.Options.Agent)
	if v := s.view; r.Options.Agent == s.agent.name() {
		h.Spec, h.Model, h.Effort, err = v.Spec, v.Model, v.Effort, nil // the same agent keeps its settings
	}
	r.ForkOf, r.Decoder = "", nil
	r.Options.Permissions, r.Options.Model, r.Options.Effort = h.Spec, "", ""
	r.Facts.Spec, r.Facts.Model, r.Facts.Effort = h.Spec, h.Model, h.Effort
	r.Facts.Remarks = slices.Clone(s.view.Remarks)
	r.Inherited = slices.Concat(s.agent.inheritedRules(), s.agent.rulesOf(s.agent.name()))
	if text := s.turns.relief().briefing(); text != "" {
		r.Facts.Remarks = append(r.Facts.Remarks, text)
	}
	return err
}
