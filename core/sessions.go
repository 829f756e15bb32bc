package core

import (
	"cmp"
	"errors"
	"maps"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/record"
	"github.com/supermux-go/supermux/core/internal/session"
	"github.com/supermux-go/supermux/core/internal/workspace"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/state"
	"github.com/supermux-go/supermux/keeper"
)

// sessions is all the sessions of a hub. It is their [session.Hub].
type sessions struct {
	host         *session.Host
	workspaces   *workspace.Workspaces
	announceGone func(id string)
	// closing is set once the hub has begun to end, and stopped if it is closing its
	// sessions and not leaving them to the next hub.
	closing, stopped atomic.Bool
	// These are from the start: the highest stream sequence that a record named, the
	// records that could not be read, and the launches that may belong to those.
	stored          uint64
	damaged, strays []uint64

	mu   sync.Mutex
	byID map[string]*session.Session
	// admitted has the children that are starting, by id.
	admitted map[string]record.Parent
}

func (t *sessions) get(id string) (*session.Session, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.byID[id]; s != nil {
		return s, nil
	}
	return nil, session.NotFound(id)
}

func (t *sessions) all() []*session.Session {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Collect(maps.Values(t.byID))
}

// admit returns the session that has the record's id afterwards, which may be an earlier one.
func (t *sessions) admit(r record.Record) (*session.Session, error) {
	if earlier, err := t.get(r.Options.ID); err == nil {
		return earlier, nil
	}
	w, err := t.workspaces.Prepare(&r)
	if err != nil {
		return nil, err
	}
	fresh := session.New(t.host, r)
	if s := t.insert(fresh); s != fresh {
		return s, w.Discard()
	}
	w.Keep(&r)
	return fresh, nil
}

func (t *sessions) insert(fresh *session.Session) *session.Session {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := cmp.Or(t.byID[fresh.Options.ID], fresh)
	t.byID[s.Options.ID] = s
	return s
}

// wakeWaiting has the sessions with pending requests look at them again.
func (t *sessions) wakeWaiting() {
	for _, s := range t.all() {
		if s.Describe().Pending > 0 {
			s.Wake()
		}
	}
}

func (t *sessions) Closing() bool { return t.closing.Load() }
func (t *sessions) GrantsAdded()  { t.wakeWaiting() }

func (t *sessions) AgentEnded(s *session.Session) {
	t.closeChildren(s)
	t.pruneGrants()
}

func (t *sessions) TurnChanged(id, turnID string, open bool) {
	t.workspaces.TurnChanged(id, turnID, open)
}

func (t *sessions) Removed(id string) {
	t.workspaces.Removed(id)
	t.mu.Lock()
	delete(t.byID, id)
	t.mu.Unlock()
	t.announceGone(id)
}

// load reads every session's record, before anything in the folder is changed.
func (t *sessions) load() error {
	folder, launcher := t.host.Folder, t.host.Launcher
	numbers, err := folder.Sessions()
	if err != nil {
		return err
	}
	for _, number := range numbers {
		r, err := record.Read(folder.SessionPath(number))
		if errors.Is(err, state.ErrNewer) {
			return err
		}
		if err != nil || r.Options.ID == "" {
			t.host.Log.Error("a session's record cannot be read and is left as it is", "file", folder.SessionPath(number), "error", err)
			t.damaged = append(t.damaged, number)
			continue
		}
		t.workspaces.Load(&r)
		t.byID[r.Options.ID] = session.Load(t.host, number, r)
		t.stored = max(t.stored, r.Stored.StreamSeq, r.Latest.StreamSeq)
		launcher.SawNumber(max(number, r.LastNumber()))
		if r.Launch != nil {
			launcher.Track(r.Launch.Number, keeper.PID(folder.LaunchDir(r.Launch.Number)))
		}
	}
	if len(t.damaged) > 0 {
		t.trackStrayLaunches() // they may belong to the unreadable records
	}
	if launcher.OwnsProcess(os.Getpid()) {
		return api.Errorf(api.ErrForbidden, "an agent's own process cannot start that agent's hub; run this in a terminal of your own")
	}
	return t.removeStrayLaunches()
}

// removeStrayLaunches is for a hub that died between finishing a launch and
// releasing it. With its folder gone, that keeper leaves by itself.
func (t *sessions) removeStrayLaunches() error {
	launches, err := t.host.Folder.Launches()
	for _, number := range launches {
		if !t.host.Launcher.Tracks(number) {
			err = errors.Join(err, os.RemoveAll(t.host.Folder.LaunchDir(number)))
		}
	}
	return err
}

// pruneHourly forgets the sessions that have had no agent for as long as events are kept.
func (t *sessions) pruneHourly() {
	retention := t.host.Retention
	ticker := time.NewTicker(min(time.Hour, retention))
	defer ticker.Stop()
	for {
		for _, s := range t.all() {
			if since := s.EndedAt(); !since.IsZero() && time.Since(since) > retention {
				_ = t.workspaces.Expire(s) // the next pass tries again
			}
		}
		t.pruneGrants()
		select {
		case <-ticker.C:
		case <-t.host.Workers.Life.Done():
			return
		}
	}
}

// pruneGrants ends the grants of each run whose sessions are all closed. A failed
// one may be resumed, and so holds its run open until the hub is stopped.
func (t *sessions) pruneGrants() {
	runOpen := func(run string) bool {
		return slices.ContainsFunc(t.all(), func(s *session.Session) bool {
			state := s.Describe().State
			givenUp := state == event.Failed && t.stopped.Load()
			return s.Options.Run == run && state != event.Closed && !givenUp
		})
	}
	if err := t.host.Grants.KeepOnly(runOpen, t.host.Launcher.Tracks); err != nil {
		t.host.Log.Warn("cannot save the grants", "error", err)
	}
}
