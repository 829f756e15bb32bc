package cli

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
)

// lookAgain is how often a command that waits on a problem asks whether it is still there.
const lookAgain = 200 * time.Millisecond

// findProblem gives the hub's first problem that fits. If the hub cannot be asked there is none,
// and the command's own next call meets that failure.
func findProblem(ctx context.Context, hub *supermux.Hub, fits func(api.Problem) bool) (api.Problem, bool) {
	problems, _ := hub.Problems(ctx)
	if i := slices.IndexFunc(problems, fits); i >= 0 {
		return problems[i], true
	}
	return api.Problem{}, false
}

// unlessOnSilentHub keeps "not found" from being said of what a silent hub may have.
func unlessOnSilentHub(ctx context.Context, hub *supermux.Hub, noun, id string, err error) error {
	if !errors.Is(err, api.ErrSessionNotFound) && !errors.Is(err, api.ErrRequestNotFound) {
		return err
	}
	if silent, found := findProblem(ctx, hub, func(p api.Problem) bool { return p.Code == api.HubSilent }); found {
		return api.Errorf(api.ErrHubUnavailable, "no hub that answers has a %s %.80s; %s", noun, id, silent.Message)
	}
	return err
}

// current describes the session once the hub has caught up with it. Until then the hub has only
// its record, whose latest turn and usage may be those of long ago.
func (s target) current(ctx context.Context) (api.Session, error) {
	keepsUnknown := func(p api.Problem) bool {
		return p.SessionID == s.ID() && (p.Code == api.SessionStuck || p.Code == api.RecordDamaged)
	}
	for {
		problem, found := findProblem(ctx, s.hub, keepsUnknown)
		if !found {
			return s.Info(ctx)
		}
		if problem.Code == api.RecordDamaged {
			return api.Session{}, api.Errorf(api.ErrUnsupportedOperation, "%s", problem.Message)
		}
		select {
		case <-time.After(lookAgain):
		case <-ctx.Done():
			return api.Session{}, context.Cause(ctx)
		}
	}
}
