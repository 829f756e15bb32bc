package core

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/core/internal/record"
	"github.com/supermux-go/supermux/core/internal/session"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/lazy"
	"github.com/supermux-go/supermux/keeper"
)

// An orphan is a session whose record is damaged or gone. It gets a record that holds only what
// the events and the launches show, and names an agent that no config has. So it is listed,
// read, closed and removed as any other, but cannot be resumed, and nothing else takes its id.

// idInRecord finds the id in what is left of a record. The options come first in it.
var idInRecord = lazy.Regexp(`"id":"([A-Za-z0-9_-]{1,64})"`)

func (t *sessions) trackStrayLaunches() {
	folder, launcher := t.host.Folder, t.host.Launcher
	launches, _ := folder.Launches() // the removal of strays reports a folder that cannot be read
	for _, number := range launches {
		if !launcher.Tracks(number) {
			t.strays = append(t.strays, number)
			launcher.Track(number, keeper.PID(folder.LaunchDir(number)))
		}
	}
}

// adoptOrphans gives a session to each id that has events and no record, to each damaged record, and to each stray launch.
func (h *Hub) adoptOrphans(ctx context.Context) error {
	t := h.sessions
	ids, err := h.writer.Sessions(ctx)
	if err != nil {
		return err
	}
	var orphans []record.Record
	for _, id := range ids {
		if t.byID[id] != nil {
			continue
		}
		last, err := h.host.Streams.Last(bus.Events, id, "")
		if err != nil {
			return err
		}
		orphans = append(orphans, t.orphan(id, last))
	}
	for len(t.strays) > 0 || len(orphans) < len(t.damaged) {
		id := fmt.Sprint("unknown-", h.host.Launcher.NextNumber())
		if len(t.strays) == 0 {
			orphans = append(orphans, t.orphan(id, bus.Stored{}))
		} else {
			orphans = append(orphans, t.orphan(id, bus.Stored{Mark: bus.Mark{Position: bus.Position{Launch: t.strays[0]}}}))
		}
	}
	t.fileOrphans(orphans)
	// A workspace that no record names may be an orphan's, which needs it if its record is restored.
	if !slices.ContainsFunc(t.all(), func(s *session.Session) bool { return s.CheckIntact() != nil }) {
		t.workspaces.RemoveStrays()
	}
	return nil
}

// orphan makes a record from a session's last event, and takes that event's launch from the strays.
func (t *sessions) orphan(id string, last bus.Stored) record.Record {
	var e event.Event
	_ = e.UnmarshalJSON(last.Data) // there may be none
	at := cmp.Or(e.Time, time.Now().UTC())
	r := record.Record{Options: api.NewSession{ID: id, Run: id, Agent: session.UnknownAgent}, CreatedAt: at, SavedAt: at, Stored: last.Mark}
	r.Facts.State = event.Closed
	t.host.Launcher.SawNumber(last.Position.Launch)
	if i := slices.Index(t.strays, last.Position.Launch); i >= 0 {
		t.strays = slices.Delete(t.strays, i, i+1)
		r.Launch, r.Facts.State = &record.Launch{Number: last.Position.Launch, Entry: last.Position.Entry}, event.Idle
	}
	return r
}

// fileOrphans puts each in the place of the damaged record that names it, or else of
// any other, so that removing the session removes that file.
func (t *sessions) fileOrphans(orphans []record.Record) {
	numbers, unnamed := map[string]uint64{}, []uint64{}
	for _, number := range t.damaged {
		text, _ := os.ReadFile(t.host.Folder.SessionPath(number)) // then it names none
		match := idInRecord().FindSubmatch(text)
		isNamed := func(r record.Record) bool { return r.Options.ID == string(match[1]) }
		if match != nil && slices.ContainsFunc(orphans, isNamed) {
			numbers[string(match[1])] = number
		} else {
			unnamed = append(unnamed, number)
		}
	}
	for _, r := range orphans {
		number, named := numbers[r.Options.ID]
		if !named && len(unnamed) > 0 {
			number, unnamed = unnamed[0], unnamed[1:]
		} else if !named {
			number = t.host.Launcher.NextNumber()
		}
		t.byID[r.Options.ID] = session.Load(t.host, number, r)
	}
}
