package demo

import (
	"cmp"
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/acpwire"
)

// trouble is a failure of the kind that a real provider causes.
type trouble struct{ acpwire.Trouble }

func (t trouble) Error() string {
	return "the script failed this turn: " + strings.ReplaceAll(string(t.Cause), "_", " ")
}

// rpcError is the reply to a prompt that failed.
func rpcError(err error) *jsonrpc2.Error {
	reply := &jsonrpc2.Error{Code: jsonrpc2.CodeInternalError, Message: err.Error()}
	if t, ok := errors.AsType[trouble](err); ok {
		reply.SetError(t.Trouble)
	}
	return reply
}

// failsWith reads a step that fails the turn. Its argument, if any, is how long the trouble lasts.
func failsWith(cause event.Cause) func(string) action {
	return func(arg string) action {
		lasts, err := time.ParseDuration(cmp.Or(arg, "0"))
		if err != nil || lasts < 0 {
			return nil
		}
		return func(*turn) error { return trouble{acpwire.Trouble{Cause: cause, RetryAt: fromNow(lasts)}} }
	}
}

func parseNearLimit(arg string) action {
	number, duration := firstWord(arg)
	percent, percentErr := strconv.ParseUint(strings.TrimSuffix(number, "%"), 10, 8)
	left, leftErr := time.ParseDuration(cmp.Or(duration, "0"))
	if errors.Join(percentErr, leftErr) != nil || percent > 100 || left < 0 {
		return nil
	}
	return func(t *turn) error {
		window := event.LimitWindow{Name: "5h", UsedPercent: float64(percent), ResetsAt: fromNow(left)}
		limits := acpwire.Limits{SessionID: t.history.id, Windows: []event.LimitWindow{window}}
		return t.conn.Notify(context.Background(), acpwire.MethodLimits, limits)
	}
}

// fromNow returns the zero time for 0, which stands for a time that the provider does not give.
func fromNow(d time.Duration) time.Time {
	if d == 0 {
		return time.Time{}
	}
	return time.Now().Add(d).UTC()
}
