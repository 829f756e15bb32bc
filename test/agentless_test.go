package test

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// stallingKeeper is a keeper that, once told to, stalls one start until its hub has gone.
type stallingKeeper struct{ binary, flag string }

func newStallingKeeper(t *testing.T) stallingKeeper {
	dir := t.TempDir()
	k := stallingKeeper{filepath.Join(dir, "keeper"), filepath.Join(dir, "stall")}
	script := fmt.Sprintf("#!/bin/sh\n/bin/rm '%s' 2>/dev/null && exec /bin/cat <&3\nexec '%s' \"$@\"\n", k.flag, self)
	if err := os.WriteFile(k.binary, []byte(script), 0o700); err != nil {
		t.Fatal(err)
	}
	return k
}

// queueThroughARestart replaces the hub while it starts an agent for a queued message.
func (k stallingKeeper) queueThroughARestart(r *rig, restart func()) {
	id := r.create(supermux.SessionOptions{Agent: "demo"}).ID()
	s := r.hub.Session(id)
	first := r.script(s, "run touch no")
	r.request(first)
	queued := r.script(s, "say later")
	r.ok(os.WriteFile(k.flag, nil, 0o600))
	r.ok(must(os.FindProcess(r.info(s).AgentPID)).Kill())
	r.eventually("the start has stalled", func() bool { _, err := os.Stat(k.flag); return os.IsNotExist(err) })
	restart()
	s = r.hub.Session(id)
	equal(r, "the text", r.wait(s.Turn(queued.ID()), event.ReasonOK).Text, "later")
	equal(r, "the turns that ended", len(bodies[event.TurnComplete](r.history(s))), 2)
}

func TestAQueuedMessageOutlivesAHubThatWasStartingItsAgent(t *testing.T) {
	stalling := map[string]stallingKeeper{"detached": newStallingKeeper(t), "killed": newStallingKeeper(t)} // before any fork can hold them open
	t.Parallel()
	t.Run("detached", func(t *testing.T) {
		r := newRig(t, supermux.Options{KeeperBinary: stalling["detached"].binary})
		stalling["detached"].queueThroughARestart(r, r.restart)
	})
	t.Run("killed", func(t *testing.T) {
		k := newKillable(t, api.Limits{}, 2*time.Minute)
		k.options.KeeperBinary = stalling["killed"].binary
		restart := func() { k.kill(); k.start() }
		restart()
		stalling["killed"].queueThroughARestart(k.rig, restart)
	})
}

func TestTheEventsOfASessionWithNoAgentOutliveTheirHub(t *testing.T) {
	t.Parallel()
	options := &server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: t.TempDir(), NoSigs: true, NoLog: true}
	var node *server.Server
	start := func() {
		node = must(server.NewServer(options.Clone()))
		if node.Start(); !node.ReadyForConnections(time.Minute) {
			t.Fatal("NATS did not start")
		}
		options.Port = node.Addr().(*net.TCPAddr).Port
	}
	stop := func() { node.Shutdown(); node.WaitForShutdown() }
	start()
	t.Cleanup(stop)
	r := newRig(t, supermux.Options{Bus: supermux.BusOptions{URL: node.ClientURL()}, Config: withLoad(supermux.Config{})})
	s, _ := r.loadSession(supermux.SessionOptions{Permissions: level(permission.Ask)})
	r.wait(must(s.Send(r.ctx, "exit 3")), event.ReasonError)
	r.eventually("the keeper has gone", func() bool { return len(must(os.ReadDir(filepath.Join(r.options.StateDir, "launches")))) == 0 })
	before := len(r.history(s))

	stop()
	must(s.SetPermissions(r.ctx, level(permission.Auto)))
	r.ok(s.Close(r.ctx))
	r.ok(r.hub.Detach(r.ctx))
	start()
	r.open()
	for range 2 {
		s = r.hub.Session(s.ID())
		equal(r, "the state", r.info(s).State, event.Closed)
		late := r.history(s)[before:]
		equal(r, "the late events", len(late), 2)
		equal(r, "the level", bodies[event.PermissionsUpdate](late)[0].Spec.Level, permission.Auto)
		equal[event.Body](r, "the last event", late[1].Body, event.SessionState{State: event.Closed})
		audited := 0
		for _, err := range r.hub.Audit(r.ctx, supermux.AuditFilter{SessionID: s.ID()}) {
			r.ok(err)
			audited++
		}
		equal(r, "the audit's entries", audited, 1)
		r.restart()
	}
}

func TestAKeepersDeathIsReportedOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	s := r.create(supermux.SessionOptions{})
	r.request(r.script(s, "run touch no"))
	info := r.info(s)
	r.ok(r.hub.Detach(r.ctx))
	r.ok(must(os.FindProcess(info.KeeperPID)).Kill())
	r.eventually("the keeper and the agent have ended", func() bool { return !alive(info.KeeperPID) && !alive(info.AgentPID) })
	record := must(filepath.Glob(filepath.Join(r.options.StateDir, "sessions/*.json")))[0]
	journal := must(filepath.Glob(filepath.Join(r.options.StateDir, "launches/*/journal-*")))[0]
	unfinished := map[string][]byte{record: must(os.ReadFile(record)), journal: must(os.ReadFile(journal))}

	// Each hub finds the files as if the last had died between storing the events and saving the record.
	for range 3 {
		r.ok(os.MkdirAll(filepath.Dir(journal), 0o700))
		for path, data := range unfinished {
			r.ok(os.WriteFile(path, data, 0o600))
		}
		r.open()
		r.eventually("the launch is finished", func() bool { _, err := os.Stat(journal); return os.IsNotExist(err) })
		s = r.hub.Session(s.ID())
		equal(r, "the state", r.info(s).State, event.Failed)
		equal(r, "the errors", len(bodies[event.Error](r.history(s))), 1)
		r.ok(r.hub.Detach(r.ctx))
	}
	r.open()
}
