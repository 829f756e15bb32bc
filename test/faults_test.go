package test

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/testkit/load"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/permission"
)

func TestAPendingRequestOutlivesItsHub(t *testing.T) {
	t.Parallel()
	k := newKillable(t, api.Limits{}, 2*time.Minute)
	s := k.create(supermux.SessionOptions{Agent: "demo"})
	turn := k.script(s, "say some text", "run tee -a once < /etc/passwd")
	request := k.request(turn)
	before := must(k.hub.Requests(k.ctx))
	k.kill()
	k.start()
	equal(k.rig, "the requests", string(must(json.Marshal(must(k.hub.Requests(k.ctx))))), string(must(json.Marshal(before))))
	k.ok(s.Respond(k.ctx, request.RequestID, allow))
	k.wait(turn, event.ReasonOK)
	equal(k.rig, "the file", string(must(os.ReadFile(filepath.Join(k.dir, "once")))), string(must(os.ReadFile("/etc/passwd"))))
}

func TestWithNoHubRequestsExpireAndOutputWaits(t *testing.T) {
	t.Parallel()
	k := newKillable(t, api.Limits{ParkedDeadline: 100 * time.Millisecond}, 2*time.Minute)
	s, told := k.loadSession(supermux.SessionOptions{})
	turn := must(s.Send(k.ctx, "ask 2 ;; stream 5000 64 ;; exit 3"))
	k.request(turn)
	agent := k.info(s).AgentPID
	k.kill()
	k.eventually("the agent has ended", func() bool { return !alive(agent) })
	k.start()

	result := k.wait(turn, event.ReasonError)
	if !strings.HasSuffix(result.Text, streamText(5000, 64)) || !strings.Contains(result.Error.Message, "leaving as told") {
		t.Fatalf("%d bytes arrived, and the error is %+v", len(result.Text), result.Error)
	}
	events := k.history(s)
	equal(k.rig, "the requests, seen by a hub or not", len(bodies[event.PermissionRequest](events)), 2)
	for i, b := range bodies[event.RequestResolved](events) {
		equal(k.rig, "the outcome", b.Outcome, event.Expired)
		equal(k.rig, "the answer", told()[i], load.Answer{Command: load.Command(i), Outcome: "rejected"})
	}
	equal(k.rig, "the refusals", len(result.Refusals), 2)
}

func TestADeadKeeperFailsTheTurnAndTheSessionResumes(t *testing.T) {
	t.Parallel()
	for name, damage := range map[string]func(journal string){
		"under a hub":  nil,
		"with no hub":  func(string) {},
		"torn journal": func(journal string) { _ = os.Truncate(journal, must(os.Stat(journal)).Size()-7) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := newRig(t, supermux.Options{})
			s := r.create(supermux.SessionOptions{})
			turn := r.script(s, "say the walrus", "run touch no")
			request, info := r.request(turn), r.info(s)
			if damage != nil {
				r.ok(r.hub.Detach(r.ctx))
			}
			r.ok(syscall.Kill(info.KeeperPID, syscall.SIGKILL))
			r.eventually("the keeper and the agent have ended", func() bool { return !alive(info.KeeperPID) && !alive(info.AgentPID) })
			if damage != nil {
				damage(must(filepath.Glob(filepath.Join(r.options.StateDir, "launches/*/journal-*")))[0])
				r.open()
				s = r.hub.Session(s.ID())
				turn = s.Turn(turn.ID())
			}
			if failure := r.wait(turn, event.ReasonError).Error; !strings.Contains(failure.Message, "keeper died") {
				t.Fatalf("the error is %+v", failure)
			}
			r.fails(s.Respond(r.ctx, request.RequestID, allow), api.ErrRequestResolved, "cancelled")
			if text := r.wait(r.script(s, "recall"), event.ReasonOK).Text; !strings.Contains(text, "walrus") {
				t.Fatalf("it recalls %q", text)
			}
			events := r.history(s)
			equal(r, "the resolutions", len(bodies[event.RequestResolved](events)), 1)
			equal(r, "the turns that ended", len(bodies[event.TurnComplete](events)), 2)
			r.onDisk()
		})
	}
}

func TestAFrozenKeeperIsEnded(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits out the hub's patience")
	}
	t.Parallel()
	r := newRig(t, supermux.Options{})
	s := r.create(supermux.SessionOptions{})
	turn := r.script(s, "run touch no")
	request, info := r.request(turn), r.info(s)
	r.ok(syscall.Kill(info.KeeperPID, syscall.SIGSTOP))
	r.fails(s.Respond(r.ctx, request.RequestID, allow), api.ErrRequestResolved, "cancelled")
	r.wait(turn, event.ReasonError)
	r.eventually("the keeper and the agent have ended", func() bool { return !alive(info.KeeperPID) && !alive(info.AgentPID) })
	r.onDisk()
}

func TestCloseLeavesNoProcessAndNoFile(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	s := r.create(supermux.SessionOptions{Permissions: level(permission.Bypass)})
	r.wait(r.script(s, "run nohup setsid sh -c 'echo $$ > pid.new; mv pid.new pid; exec sleep 600' >/dev/null 2>&1 &"), event.ReasonOK)
	var orphan int
	r.eventually("the orphan runs", func() bool {
		text, _ := os.ReadFile(filepath.Join(r.dir, "pid"))
		orphan, _ = strconv.Atoi(strings.TrimSpace(string(text)))
		return orphan > 0
	})
	info := r.info(s)
	r.ok(s.Close(r.ctx))
	for _, pid := range []int{orphan, info.AgentPID, info.KeeperPID} {
		equal(r, fmt.Sprintf("process %d alive", pid), alive(pid), false)
	}
	equal(r, "the launch folders", len(must(os.ReadDir(filepath.Join(r.options.StateDir, "launches")))), 0)
}

func TestLongLines(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{Config: withLoad(supermux.Config{})})
	size := 64<<20 - 200
	if testing.Short() || raceDetector {
		size = 5 << 20
	}
	s, _ := r.loadSession(supermux.SessionOptions{})
	turn := must(s.Send(r.ctx, fmt.Sprintf("stream 1 %d", size)))
	if text := r.wait(turn, event.ReasonOK).Text; text != load.Chunk(0, size) {
		t.Fatalf("%d bytes of %d arrived", len(text), size)
	}
	equal(r, "the message's mark", await[event.AssistantMessage](r, turn, 0).Truncated, true)
	failure := r.wait(must(s.Send(r.ctx, fmt.Sprintf("stream 1 %d", 64<<20+1))), event.ReasonError).Error
	equal(r, "the code of "+failure.Message, failure.Code, string(api.ErrLimitExceeded))
	r.wait(must(s.Send(r.ctx, "stream 1 8")), event.ReasonOK)
}

func TestAFrozenSubscriberLosesNothingAndDelaysNobody(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{Config: withLoad(supermux.Config{})})
	s, _ := r.loadSession(supermux.SessionOptions{})
	const chunks, size = 3000, 4096 // more than a reader holds ahead
	turn := must(s.Send(r.ctx, fmt.Sprintf("stream %d %d", chunks, size)))
	var text strings.Builder
	for e, err := range turn.Events(r.ctx) {
		r.ok(err)
		switch b := e.Body.(type) {
		case event.TurnStart:
			r.wait(turn, event.ReasonOK) // another subscriber gets to the end meanwhile
		case event.AssistantDelta:
			text.WriteString(b.Text)
		}
	}
	if text.String() != streamText(chunks, size) {
		t.Fatalf("%d bytes arrived", text.Len())
	}
}

func TestAFloodingOrDeafAgentHarmsNoOther(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{Config: withLoad(supermux.Config{})})
	flooding, _ := r.loadSession(supermux.SessionOptions{})
	deaf, _ := r.loadSession(supermux.SessionOptions{})
	flood, stuck := must(flooding.Send(r.ctx, "pace 100000000 20")), must(deaf.Send(r.ctx, "deaf"))
	await[event.AssistantDelta](r, flood, 0)
	await[event.AssistantDelta](r, stuck, 0)

	s := r.create(supermux.SessionOptions{})
	turn := r.script(s, "run touch yes")
	r.ok(s.Respond(r.ctx, r.request(turn).RequestID, allow))
	r.wait(turn, event.ReasonOK)
	r.onDisk("yes")

	r.ok(flooding.Interrupt(r.ctx))
	r.wait(flood, event.ReasonInterrupted)
	r.ok(deaf.Interrupt(r.ctx)) // it never hears, and is replaced
	r.wait(stuck, event.ReasonInterrupted)
	r.wait(must(deaf.Send(r.ctx, "noise ;; stream 1 8")), event.ReasonOK)
}

func TestAnAgedOutCursorIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{Config: withLoad(supermux.Config{}), Retention: supermux.Retention{EventBytes: 2 << 20}})
	s, _ := r.loadSession(supermux.SessionOptions{})
	cursor := r.history(s)[0].Cursor
	for range 6 {
		r.wait(must(s.Send(r.ctx, "stream 100 4096")), event.ReasonOK)
	}
	for _, filter := range []supermux.Filter{{Cursor: cursor}, {SessionID: s.ID(), Cursor: cursor}, {SessionID: s.ID(), After: 1}, {Cursor: "other.1"}} {
		var last error
		for _, last = range r.hub.History(r.ctx, filter) {
			break
		}
		r.fails(last, api.ErrCursorExpired, "without a cursor")
	}
	size := 0
	for e, err := range s.History(r.ctx, 0) {
		r.ok(err)
		size += len(must(e.MarshalJSON()))
	}
	if size == 0 || size > 2<<20+64<<10 {
		t.Fatalf("%d bytes of events are kept", size)
	}
}

func TestASessionWhoseAgentLeftTheConfigIsKept(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{Config: withLoad(supermux.Config{})})
	s, told := r.loadSession(supermux.SessionOptions{})
	r.request(must(s.Send(r.ctx, "ask 1")))
	agent := r.info(s).AgentPID
	r.options.Agents = nil
	r.restart()
	s = r.hub.Session(s.ID())
	_, err := s.Send(r.ctx, "ask 1")
	r.fails(err, api.ErrUnknownAgent, "load")
	equal(r, "the agent alive", alive(agent), true)
	r.ok(s.Close(r.ctx))
	equal(r, "the agent alive", alive(agent), false)
	equal(r, "the answers", len(told()), 0)
	events := r.history(s)
	equal(r, "the resolutions", len(bodies[event.RequestResolved](events)), 1)
	equal(r, "the turns that ended", len(bodies[event.TurnComplete](events)), 1)
}

func TestAJournalIsTrimmedThoughItsQueueIsNeverEmpty(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{Config: withLoad(supermux.Config{}), Retention: supermux.Retention{Events: 10 * time.Minute}})
	s, _ := r.loadSession(supermux.SessionOptions{})
	first := must(filepath.Glob(filepath.Join(r.options.StateDir, "launches/*/journal-*")))[0]
	const script = "stream 100 4096 ;; ask 1"
	turn, sent := must(s.Send(r.ctx, script)), 1
	for {
		request := r.request(turn)
		if _, err := os.Stat(first); os.IsNotExist(err) {
			break
		}
		turn, sent = must(s.Send(r.ctx, script)), sent+1
		r.ok(s.Respond(r.ctx, request.RequestID, allow))
	}

	// The record has the open turn as queued, and must keep it so when it is next written.
	r.restart()
	record := must(filepath.Glob(filepath.Join(r.options.StateDir, "sessions/*.json")))[0]
	r.eventually("the silence is noted", func() bool { return strings.Contains(string(must(os.ReadFile(record))), `"latest"`) })
	r.restart()
	s = r.hub.Session(s.ID())
	turn = s.Turn(turn.ID())
	r.ok(s.Respond(r.ctx, must(s.Requests(r.ctx))[0].RequestID(), allow))
	r.wait(turn, event.ReasonOK)
	equal(r, "the turns that ended", len(bodies[event.TurnComplete](r.history(s))), sent)
}

// callWithKey performs an operation as a client's retry does, and returns the reply and its error code.
func (r *rig) callWithKey(subject, key string, body []byte) (string, api.Code) {
	socket := bus.Dialer(func() (net.Conn, error) { return bus.DialSocket(r.options.StateDir) })
	conn := must(nats.Connect("", nats.InProcessServer(socket), nats.Name("local")))
	defer conn.Close()
	reply := must(conn.RequestMsgWithContext(r.ctx, &nats.Msg{Subject: subject, Data: body, Header: nats.Header{"Supermux-Caller": {`{"key":"` + key + `"}`}}}))
	return string(reply.Data), api.Code(reply.Header.Get("Supermux-Error"))
}

func TestARetriedAnswerSucceedsAfterItsJournalIsGone(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	s := r.create(supermux.SessionOptions{})
	turn := r.script(s, "run touch once")
	subject := wire.Answer.Subject(wire.ThisHub, r.request(turn).RequestID)
	answer := func(key string) api.Code {
		_, code := r.callWithKey(subject, key, must(json.Marshal(allow)))
		return code
	}
	equal(r, "the first try", answer("mine"), "")
	r.wait(turn, event.ReasonOK)
	r.ok(s.Close(r.ctx))
	r.restart()
	equal(r, "the retry", answer("mine"), "")
	equal(r, "another's answer", answer("theirs"), api.ErrRequestResolved)
	r.onDisk("once")
}

func TestARetriedChangeDoesNotUndoALaterOne(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	s := r.create(supermux.SessionOptions{})
	id := s.ID()
	loosen := func() {
		reply, _ := r.callWithKey(wire.Permissions.Subject(wire.ThisHub, id), "mine", must(json.Marshal(level(permission.Bypass))))
		equal(r, "the reply", reply, `{"applied":"now"}`)
	}
	loosen()
	must(s.SetPermissions(r.ctx, level(permission.Ask)))
	for range 2 { // from the journal, then from the record
		r.restart()
		loosen()
		s = r.hub.Session(id)
		equal(r, "the level", r.info(s).Permissions.Level, permission.Ask)
		equal(r, "the updates", len(bodies[event.PermissionsUpdate](r.history(s))), 2)
		r.ok(s.Close(r.ctx))
	}
}
