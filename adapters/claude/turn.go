package claude

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

const (
	authFailed = "authentication_failed"
	// authAttempts leaves room to refresh a token. The CLI itself would go on
	// retrying a bad key for minutes.
	authAttempts = 3
)

// turn is one turn as the hub sees it. The CLI may make several of its own out
// of it, since a steering message that comes too late gets its own result.
type turn struct {
	open bool
	// running is set from the CLI's init frame to its result.
	running bool
	// prompts are the ids of the hub's messages that no result has covered.
	prompts []string
	// outcome is that of the latest result.
	outcome   adapters.TurnEnded
	errorKind string
	signedOut bool
	model     string
	meter     meter
	// prompted is false for a turn that the CLI began by itself.
	prompted bool
	progress common.Progress
	// stoppedBy is the reason of a hook of the user's that stopped the turn.
	stoppedBy string
	// tasks are the ids of those that began in this turn.
	tasks []string
	// mayFollowUp says that something in this turn may make the CLI begin another.
	mayFollowUp bool
	// said is the turn's text so far.
	said []saidText
	// The message being streamed, and the ids that its deltas were given.
	message, textID, reasoningID string
}

func (d *decoder) began() {
	// The hub ignores this during a turn that it began. It is said every time because a steering
	// message that was sent just as a turn ended opens a new one.
	d.put(adapters.TurnBegan{})
	if !d.turn.prompted {
		// Either this is the wake-up, or the model set that only in case nothing else would wake it.
		d.background.wakeUp = false
	}
	d.turn.open, d.turn.running, d.background.idle = true, true, false
	d.Saved, d.Blank = true, false
}

func (d *decoder) result(f *frame) {
	cost := max(f.TotalCost-d.Cost, 0)
	d.Cost = f.TotalCost
	t := &d.turn
	if !t.open {
		return
	}
	t.meter.settle(f, cost)
	t.meter.discount(d.Counted)
	d.Counted = event.Usage{}
	d.reportUsage(t.model)
	t.outcome = d.outcomeOf(f)
	if t.outcome.Reason == event.ReasonOK && !d.reportStructured(f) {
		d.checkSuccess(f)
	}
	t.running, t.errorKind, t.stoppedBy = false, "", ""
	if len(f.PromptIDs) == 0 && f.Origin == nil && len(t.prompts) > 0 {
		t.prompts = t.prompts[1:]
	}
	t.prompts = slices.DeleteFunc(t.prompts, func(id string) bool { return slices.Contains(f.PromptIDs, id) })
	d.endIfDone()
}

// checkSuccess looks for the failures that the CLI reports as a success.
func (d *decoder) checkSuccess(result *frame) {
	t := &d.turn
	// A slash command that the CLI runs by itself calls no model, and may have nothing to say.
	owesAnswer := t.prompted && result.ModelCalls > 0 && strings.TrimSpace(result.Result) == ""
	switch {
	case t.stoppedBy != "" && result.ModelCalls == 0:
		t.outcome = common.Failed(common.PromptBlocked(title, t.stoppedBy))
	case t.stoppedBy != "":
		d.warn("hook_stopped", "a hook of "+title+"'s stopped the turn: "+t.stoppedBy)
	case owesAnswer && t.progress.Empty():
		t.outcome = common.Failed(common.EmptyReply(title))
	case owesAnswer && t.progress.Unanswered():
		d.emit("", common.NoAnswer(title))
	}
}

// lifecycle notices a message that gets no result: one that an interrupt
// dropped from the CLI's queue, or that the CLI dealt with by itself.
func (d *decoder) lifecycle(f *frame) {
	t := &d.turn
	i := slices.Index(t.prompts, f.CommandID)
	over := f.State == "completed" || f.State == "cancelled"
	if i < 0 || !over {
		return
	}
	t.prompts = slices.Delete(t.prompts, i, i+1)
	if f.State == "cancelled" && t.outcome.Reason != event.ReasonError {
		t.outcome.Reason = event.ReasonInterrupted
	}
	d.endIfDone()
}

func (d *decoder) endIfDone() {
	if d.turn.running || len(d.turn.prompts) > 0 {
		return
	}
	ended := d.turn.outcome
	ended.Reason, ended.Model = cmp.Or(ended.Reason, event.ReasonOK), d.turn.model
	if ended.Reason == event.ReasonOK {
		d.warnOfCommands()
		ended.Continues = d.leavesWork()
	}
	d.background.awaited = d.background.awaited || ended.Continues
	d.put(ended)
	d.turn, d.Blank = turn{}, !d.Saved
	d.forgetCalls("")
	d.endWorkIfDone()
}

// outcomeOf goes by terminal_reason: a failed turn's subtype can be "success".
func (d *decoder) outcomeOf(f *frame) adapters.TurnEnded {
	t := &d.turn
	failure := event.Error{Code: string(api.ErrAgentFailed), Message: failureText(f)}
	switch {
	case t.signedOut:
		failure.Message = "Claude Code is not signed in, or its key was refused; " + signIn
		failure.Cause = event.CauseSignedOut
	case strings.HasPrefix(f.TerminalReason, "aborted"):
		return adapters.TurnEnded{Reason: event.ReasonInterrupted}
	case !f.IsError:
		return adapters.TurnEnded{Reason: event.ReasonOK}
	case t.errorKind == authFailed:
		failure.Message = fmt.Sprintf("Claude Code is not signed in (%s); %s", failure.Message, signIn)
		failure.Cause = event.CauseSignedOut
	case f.TerminalReason == "prompt_too_long", f.TerminalReason == "blocking_limit":
		failure.Cause = event.CauseContextFull
	case d.AtLimit && t.errorKind == rateLimited:
		failure.Cause, failure.RetryAt = event.CauseUsageLimit, d.Limits.Reset()
	default:
		failure.Cause = causeOf(t.errorKind, f.APIStatus, failure.Message)
	}
	return common.Failed(failure)
}

func failureText(f *frame) string {
	return cmp.Or(f.Result, strings.Join(f.Errors, "; "), f.TerminalReason, f.Subtype, "Claude Code gave no reason")
}

func (d *decoder) retrying(seq uint64, f *frame) {
	cause := cmp.Or(f.Error, "unknown")
	message := "the model call failed: " + strings.ReplaceAll(cause, "_", " ")
	if f.ErrorStatus != 0 {
		message += fmt.Sprintf(" (HTTP %d)", f.ErrorStatus)
	}
	message += fmt.Sprintf("; retry %d of %d", f.Attempt, f.MaxRetries)
	if f.subagent() == "" {
		// Text that was still streaming belongs to the call that failed.
		d.abandon(func(s saidText) bool { return s.uuid == "" })
	}
	failure := event.Error{Code: cause, Message: message, Attempt: f.Attempt, Cause: causeOf(cause, f.ErrorStatus, "")}
	if reset := common.UnixTime(f.Waiting.ResetsAt); !reset.IsZero() {
		failure.Cause, failure.RetryAt = event.CauseUsageLimit, reset
	} else if f.RetryDelayMs > 0 && !d.now.IsZero() {
		failure.RetryAt = d.now.Add(time.Duration(f.RetryDelayMs) * time.Millisecond).UTC()
	}
	d.emit(f.subagent(), failure)
	if cause == authFailed && f.Attempt >= authAttempts && d.turn.open && !d.turn.signedOut {
		d.turn.signedOut = true
		d.reply(seq, interruptLine(fmt.Sprintf("signed-out-%d", seq)))
	}
}

func (d *decoder) reportUsage(model string) {
	m := &d.turn.meter
	if total := m.settled.Add(m.live); total != m.reported {
		m.reported = total
		d.put(adapters.Emit{Body: total, Model: model})
	}
}
