package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/internal/state"
	"github.com/supermux-go/supermux/keeper"
)

const (
	// problemsEvery is how often a command that goes on asks the hub what is wrong.
	problemsEvery = time.Second
	// quietPatience is how long a hub may keep a command waiting before that is said.
	quietPatience = 3 * time.Second
	// slowStart is the same for a hub that has yet to take a connection. It is just longer than
	// the SDK waits for a frozen one, so that such a hub is not named twice.
	slowStart = 4500 * time.Millisecond
)

// warner tells the user what is wrong around the hub, once for as long as it lasts. It
// writes past the screen's buffer, since the command may be stuck in a call.
type warner struct {
	json, remote bool
	watching     sync.WaitGroup

	mu   sync.Mutex
	told []api.Problem
	// muted is set while the terminal belongs to a view that shows the problems itself.
	muted bool
}

// warn takes all the present problems.
func (w *warner) warn(problems ...api.Problem) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, p := range problems {
		// The wording of one problem may change from look to look, as its cause becomes clearer.
		known := slices.ContainsFunc(w.told, func(told api.Problem) bool {
			return told == p || (p.Code == api.EventsNotStored && told.Code == p.Code)
		})
		if !known && !w.muted {
			printWarning(os.Stderr, w.json, p)
		}
	}
	w.told = problems
}

func printWarning(stderr io.Writer, asJSON bool, p api.Problem) {
	if asJSON {
		_ = json.NewEncoder(stderr).Encode(p) // there is nowhere else to say it
	} else {
		fmt.Fprintln(stderr, "supermux: warning:", display.Visible(p.Message))
	}
}

func (w *warner) mute(muted bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.muted = muted
}

// look asks the hub once.
func (w *warner) look(ctx context.Context, hub *supermux.Hub) {
	ctx, cancel := context.WithTimeout(ctx, quietPatience)
	defer cancel()
	problems, err := hub.Problems(ctx)
	if err == nil {
		w.warn(problems...)
	} else if errors.Is(err, context.DeadlineExceeded) {
		w.warnOfQuietHub()
	}
}

func (w *warner) warnOfQuietHub() {
	if pid := state.Holder(supermux.DefaultStateDir()); pid != 0 && !w.remote {
		message := fmt.Sprintf("the hub (pid %d) does not answer; if that goes on, `supermux hub stop` ends it", pid)
		w.warn(api.Problem{Code: api.HubSilent, Message: message})
	}
}

// warnAtEnd follows a command's output with what that may lack.
func (a *app) warnAtEnd(hub *supermux.Hub) {
	_ = a.screen.flush() // finish reports it
	a.warner.look(a.signals.ctx, hub)
}

// warnOfLoneAgents is for a command that could neither find nor start a hub. Agents outlive
// theirs, so the user must not take that to mean that nothing runs.
func (a *app) warnOfLoneAgents() {
	folder := state.Folder{Dir: supermux.DefaultStateDir()}
	if a.server != "" || state.Holder(folder.Dir) != 0 {
		return
	}
	var pids []string
	launches, _ := folder.Launches() // a new folder has none
	for _, number := range launches {
		if pid := keeper.PID(folder.LaunchDir(number)); pid != 0 {
			pids = append(pids, strconv.Itoa(pid))
		}
	}
	if len(pids) > 0 {
		printWarning(os.Stderr, a.json, api.Problem{Code: api.SessionStuck, Message: fmt.Sprintf(
			"agents are still running with no hub, and their requests are parked; `supermux ls` starts a hub if it can, and `kill %s` stops them without one",
			strings.Join(pids, " "))})
	}
}

// warnOfState says what is wrong with the state folder's hub, and starts none.
func (a *app) warnOfState(ctx context.Context) {
	_ = a.screen.flush() // finish reports it
	a.warner.json = a.json
	dir := supermux.DefaultStateDir()
	hub, err := supermux.Connect(ctx, supermux.ConnectOptions{StateDir: dir})
	if err != nil {
		a.warner.warn(state.DamagedRecords(dir)...)
		if errors.Is(err, api.ErrHubUnavailable) {
			a.warner.warnOfQuietHub()
		}
		return
	}
	defer hub.Close(ctx)
	a.warner.look(ctx, hub)
}

// watch looks now and then, until the handle is closed or ctx ends.
func (w *warner) watch(ctx context.Context, hub *supermux.Hub) {
	for tick := time.Tick(problemsEvery); ; {
		select {
		case <-tick:
			w.look(ctx, hub)
		case <-hub.Done():
			return
		case <-ctx.Done():
			return
		}
	}
}
