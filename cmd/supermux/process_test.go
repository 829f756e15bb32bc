package main

import (
	"bufio"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

func (u *user) hubPID() int {
	u.Helper()
	var hub api.Hub
	if err := json.Unmarshal([]byte(u.run("hub", "status", "--json")), &hub); err != nil {
		u.Fatal(err)
	}
	return hub.PID
}

// checkWhole checks that the output is a session's events from the first to its closing.
func (p *process) checkWhole(reason event.Reason) {
	p.Helper()
	events := p.events(p.output())
	var got event.Reason
	for i, e := range events {
		if e.Seq != uint64(i+1) {
			p.Fatalf("event %d has seq %d:\n%s", i+1, e.Seq, p.output())
		}
		if end, ok := e.Body.(event.TurnComplete); ok {
			got = end.Reason
		}
	}
	if got != reason || events[len(events)-1].Body != (event.SessionState{State: event.Closed}) {
		p.Errorf("the turn should end as %s, and the session close:\n%s", reason, p.output())
	}
}

func TestTenRunsAtOnceOnANewStateFolder(t *testing.T) {
	u := newUser(t)
	var runs []*process
	for range 10 {
		runs = append(runs, u.start("run", "-a", "demo", "--json", "--level", "auto", "script: run echo x >> count"))
	}
	for _, p := range runs {
		p.exits(0)
		p.checkWhole(event.ReasonOK)
	}
	count, _ := os.ReadFile(filepath.Join(u.work, "count"))
	log, _ := os.ReadFile(filepath.Join(u.state, "hub.log"))
	if string(count) != strings.Repeat("x\n", 10) || strings.Count(string(log), "\n") != 1 {
		t.Errorf("the commands wrote %q, and the hubs logged:\n%s", count, log)
	}
}

func TestFollowersOutliveTheHub(t *testing.T) {
	u := newUser(t)
	run := u.start("run", "-a", "demo", "--id", "s", "--json", "--ask", "inbox", "script: run echo x >> count")
	run.expect("permission-request")
	request := u.pending()
	attach, events := u.start("attach", "s", "--json"), u.start("events", "s", "--json", "--follow")
	attach.expect("permission-request")
	events.expect("permission-request")
	first := u.hubPID()
	if err := syscall.Kill(first, syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	if !eventually(func() bool { return u.command("hub", "status").Run() == nil && syscall.Kill(first, 0) != nil }) {
		t.Fatal("no follower reaped the hub and started another")
	}
	u.run("approve", request)
	run.exits(0)
	attach.exits(0)
	events.expect(`"closed"`)
	events.signal(os.Interrupt)
	events.exits(130)
	for _, p := range []*process{run, attach, events} {
		p.checkWhole(event.ReasonOK)
	}
	if count, _ := os.ReadFile(filepath.Join(u.work, "count")); string(count) != "x\n" {
		t.Errorf("the command wrote %q", count)
	}
}

func TestFollowersDoNotUndoHubStop(t *testing.T) {
	u := newUser(t)
	run := u.start("run", "-a", "demo", "--id", "s", "--json", "script: say ready ;; wait")
	run.expect(`"ready"`)
	events := u.start("events", "s", "--json", "--follow")
	events.expect(`"ready"`)
	u.run("hub", "stop")
	run.exits(130)
	run.checkWhole(event.ReasonInterrupted)
	events.exits(1)
	if left := processesOf(u.state); len(left) > 0 {
		t.Errorf("still running: %q", left)
	}
}

func TestASignalInterruptsAndCloses(t *testing.T) {
	for _, signal := range []os.Signal{syscall.SIGTERM, syscall.SIGHUP} {
		t.Run(signal.String(), func(t *testing.T) {
			u := newUser(t)
			p := u.start("run", "-a", "demo", "--json", "script: say ready ;; wait")
			p.expect(`"ready"`)
			p.signal(signal)
			p.exits(130)
			p.checkWhole(event.ReasonInterrupted)
		})
	}
}

func TestASignalDuringTheHandshakeLeavesNoSession(t *testing.T) {
	u := newUser(t)
	const config = "limits.handshake = '1h'\n[agents.mute]\nfamily = 'acp'\ncommand = ['sh', '-c', 'touch started; exec sleep 600']"
	if err := os.MkdirAll(u.state, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(u.state, "config.toml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	p := u.start("run", "-a", "mute", "hello")
	if !eventually(func() bool { return u.has("started") }) {
		t.Fatal("the agent never started")
	}
	p.signal(os.Interrupt)
	p.exits(130)
	if listed := u.run("ls", "--json"); listed != "" || !eventually(func() bool { return len(processesOf(u.state)) <= 1 }) {
		t.Errorf("left behind: %s%q", listed, processesOf(u.state))
	}
}

func TestAReaderThatLeavesClosesTheSession(t *testing.T) {
	u := newUser(t)
	cmd := u.command("run", "-a", "demo", "--json", "--ask", "inbox", "script: run touch x ;; wait")
	stdout, err := cmd.StdoutPipe()
	if err != nil || cmd.Start() != nil {
		t.Fatal("cannot start it", err)
	}
	for lines := bufio.NewScanner(stdout); lines.Scan() && !strings.Contains(lines.Text(), `"waiting"`); {
	}
	stdout.Close()
	u.run("deny", u.pending())
	if code, listed := exitCode(cmd.Wait()), u.run("ls"); code != 1 || !strings.Contains(listed, "closed") {
		t.Errorf("exit code %d, and:\n%s", code, listed)
	}
}

func TestTheHubHoldsNoneOfItsStartersPipes(t *testing.T) {
	u := newUser(t)
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer reader.Close()
	cmd := u.command("run", "-a", "demo", "--keep", "script: say hi")
	cmd.ExtraFiles = []*os.File{writer, writer, writer}
	err = cmd.Run()
	writer.Close()
	if err != nil {
		t.Fatal(err)
	}
	if err := reader.SetReadDeadline(time.Now().Add(patience)); err == nil {
		if _, err := io.ReadAll(reader); err != nil {
			t.Error(err)
		}
	}
}

func TestARunThatIsRefusedLeavesNoHubAndNoFolder(t *testing.T) {
	u := newUser(t)
	u.says(2, "run --max-tokens 0 hello", "--max-tokens")
	if !eventually(func() bool { return len(processesOf(u.state)) == 0 }) {
		t.Errorf("still running: %q", processesOf(u.state))
	}
	if _, err := os.Stat(u.state); err == nil {
		t.Error("the state folder was made")
	}
}
