package acp

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/acpwire"
)

// explain words an error of the agent's, with its cause and the cure where we know them.
// ACP has a code for one cause only, so the others are told from the provider's words.
func (v *vendor) explain(f failure, now time.Time) *api.Error {
	text := cmp.Or(stringMember(member([]byte(f.Message), "error"), "message"), f.Message, "an error with no message")
	detail := cmp.Or(stringOf(f.Data), stringMember(f.Data, "details"), stringMember(f.Data, "message"))
	if !strings.Contains(text, detail) {
		text += ": " + detail
	}
	text = clip(strings.Join(strings.Fields(text), " "))
	stated := parse[acpwire.Trouble](f.Data)
	explained := &api.Error{
		Code: api.ErrAgentFailed, Message: v.title + " failed: " + text,
		Cause:   cmp.Or(stated.KnownCause(), common.CauseOf(int(f.Code), text+" "+stringMember(f.Data, "errorName"))),
		RetryAt: cmp.Or(stated.RetryAt, common.RetryAt(text, now)),
	}
	// Some agents give ACP's code for a missing login to a spent quota too.
	if explained.Cause == "" && f.wantsSignIn(text) {
		explained.Cause = event.CauseSignedOut
	}
	if explained.Cause == event.CauseSignedOut {
		cure := cmp.Or(v.agent.SignIn, "sign in with its own command")
		explained.Message = v.title + " is not signed in (" + text + "); " + cure
	}
	return explained
}

var signedOutWords = []string{"unauthorized", "unauthenticated", "invalid api key", "api key not valid", "please sign in"}

func (f failure) wantsSignIn(text string) bool {
	lower := strings.ToLower(text)
	return f.Code == codeAuthRequired ||
		slices.ContainsFunc(signedOutWords, func(sign string) bool { return strings.Contains(lower, sign) })
}

// extension reads the notifications of our own plugin and demo agent.
func (d *decoder) extension(f *frame) {
	switch f.Method {
	case acpwire.MethodRetry:
		d.turn.waiting = nil
		d.abandonMessage()
	case acpwire.MethodWaiting:
		waiting := parse[acpwire.Waiting](f.params())
		retry := d.vendor.explain(failure{Message: waiting.Message}, d.now).Event()
		retry.Attempt, retry.RetryAt = max(waiting.Attempt, 1), waiting.RetryAt
		d.emit("", *retry)
		if waiting.SessionID == d.Session && d.turn.open() {
			d.turn.waiting = retry
		}
	case acpwire.MethodModelCall:
		d.modelCalled(parse[acpwire.ModelCall](f.params()))
	case acpwire.MethodLimits:
		for _, body := range d.Limits.Update(d.vendor.title, parse[acpwire.Limits](f.params()).Windows) {
			d.emit("", body)
		}
	}
}
