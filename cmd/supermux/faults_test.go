package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/testkit/broker"
)

func (u *user) ok(err error) {
	u.Helper()
	if err != nil {
		u.Fatal(err)
	}
}

func (u *user) writeConfig(format string, args ...any) {
	u.ok(os.MkdirAll(u.state, 0o700))
	u.ok(os.WriteFile(filepath.Join(u.state, "config.toml"), fmt.Appendf(nil, format, args...), 0o600))
}

// says runs a command, and checks its exit code and that all it printed has the texts.
func (u *user) says(code int, command string, texts ...string) {
	u.Helper()
	out, err := u.command(strings.Fields(command)...).CombinedOutput()
	if exitCode(err) != code {
		u.Fatalf("supermux %s: exit code %d, want %d:\n%s", command, exitCode(err), code, out)
	}
	for _, text := range texts {
		if !strings.Contains(string(out), text) {
			u.Fatalf("supermux %s does not say %q:\n%s", command, text, out)
		}
	}
}

// comesToSay repeats a command until it prints the text.
func (u *user) comesToSay(command, text string) {
	u.Helper()
	var out []byte
	if !eventually(func() bool {
		out, _ = u.command(strings.Fields(command)...).CombinedOutput()
		return strings.Contains(string(out), text)
	}) {
		u.Fatalf("supermux %s never says %q:\n%s", command, text, out)
	}
}

// startWithStderr is start, but keeps stderr too.
func (u *user) startWithStderr(args ...string) *process {
	p := &process{user: u, cmd: u.command(args...)}
	p.cmd.Stdout, p.cmd.Stderr = p, p
	u.ok(p.cmd.Start())
	u.Cleanup(func() { _ = p.cmd.Wait() })
	return p
}

// ask leaves a session waiting to touch a file named as itself, and returns its request.
func (u *user) ask(id string) (request string) {
	u.Helper()
	u.run("run", "-a", "demo", "-d", "--id", id, "--ask", "inbox", "script: run touch "+id+" ;; wait")
	eventually(func() bool {
		for _, e := range u.events(u.run("requests", "--json")) {
			if e.SessionID == id {
				request = e.RequestID()
			}
		}
		return request != ""
	})
	return request
}

func (u *user) session(id string) (info api.Session) {
	for line := range strings.Lines(u.run("ls", "--json")) {
		if u.ok(json.Unmarshal([]byte(line), &info)); info.ID == id {
			return info
		}
	}
	u.Fatalf("there is no session %s", id)
	return info
}

// suspend stops a process that the test started, until the returned function is called or the test ends.
func (u *user) suspend(pid int) (resume func()) {
	u.ok(syscall.Kill(pid, syscall.SIGSTOP))
	resume = func() { _ = syscall.Kill(pid, syscall.SIGCONT) }
	u.Cleanup(resume)
	return resume
}

func (u *user) awaitEnd(pid int) {
	u.Helper()
	if !eventually(func() bool {
		stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
		return syscall.Kill(pid, 0) != nil || strings.Contains(string(stat), ") Z ")
	}) {
		u.Fatalf("process %d lives on", pid)
	}
}

// onBroker gives a user a hub on the broker, which is up again for the user's clean-up.
func onBroker(u *user, b *broker.Broker, name string) {
	u.writeConfig("bus.url = %q\nhub.name = %q\n", b.URL, name)
	u.Cleanup(func() { stopHub(u.state) })
}

func slow(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for a fault to be noticed")
	}
}

func TestTheBrakesWorkWithoutNATS(t *testing.T) {
	slow(t)
	for fault, steps := range map[string][2]func(*broker.Broker){
		"stopped": {(*broker.Broker).Stop, func(b *broker.Broker) { b.Start() }},
		"frozen":  {(*broker.Broker).Freeze, (*broker.Broker).Thaw},
	} {
		t.Run(fault, func(t *testing.T) {
			u := newUser(t)
			b := broker.New(t).Start()
			onBroker(u, b, "east")
			first, second := u.ask("a"), u.ask("b")
			u.ask("c")
			agents := []int{u.session("b").AgentPID, u.session("c").AgentPID}
			follower := u.startWithStderr("events", "a", "--follow")
			follower.expect("touch a")

			steps[0](b)
			follower.expect("events cannot be stored")
			u.says(0, "requests", first, second, "events cannot be stored")
			u.says(0, "approve "+first)
			u.says(1, "approve unknown", "events cannot be stored")
			u.says(0, "interrupt b")
			u.says(0, "close b")
			u.awaitEnd(agents[0])
			u.says(1, "rm b", "events cannot be stored")
			u.says(1, "send b again", "events cannot be stored")
			u.says(0, "hub stop")
			u.awaitEnd(agents[1])
			if !u.has("a") || u.has("b") || u.has("c") {
				t.Error("only the approved command should have run")
			}

			steps[1](b)
			u.comesToSay("events b --json", `"state":"closed"`)
			u.says(0, "audit", "touch a")
		})
	}
}

func TestStreamsThatNATSHasLostAreMadeAgain(t *testing.T) {
	slow(t)
	u := newUser(t)
	b := broker.New(t).Start()
	onBroker(u, b, "east")
	request := u.ask("a")
	follower := u.start("events", "a", "--follow", "--json")
	follower.expect(`"waiting"`)
	b.Wipe()
	b.Start()
	u.comesToSay("ls", "were made again")
	u.says(0, "ls", "waiting")
	u.says(0, "approve "+request)
	follower.expect("request-resolved")
	u.run("run", "-a", "demo", "script: say hello")
	u.says(0, "events a", "events 1 to", "not in the store")
	follower.signal(os.Interrupt)
}

func TestASilentHubIsNamedAndNotWaitedFor(t *testing.T) {
	slow(t)
	east := newUser(t)
	root := t.TempDir()
	west := &user{T: t, work: t.TempDir(), state: filepath.Join(root, "state"), env: environment(root)}
	b := broker.New(t).Start()
	onBroker(east, b, "east")
	onBroker(west, b, "west")
	here, there := east.ask("here"), west.ask("there")
	board := east.startOnTerminal("status", "--watch")
	board.expect("there")

	resume := west.suspend(west.hubPID())
	east.says(0, "ls", "here", "hub west is silent")
	board.expect("is silent")
	east.says(0, "approve "+here)
	east.says(1, "approve "+there, "no hub that answers has a request", "hub west is silent")
	east.says(1, "close there", "no hub that answers has a session there")
	resume()
	east.comesToSay("requests", there)
	board.press("q")
	if west.has("there") {
		t.Error("an answer was sent to a hub that was known to be silent")
	}
}

func TestAnIdleWatchDoesNotFetchALargeRequestAgain(t *testing.T) {
	slow(t)
	east := newUser(t)
	root := t.TempDir()
	west := &user{T: t, work: t.TempDir(), state: filepath.Join(root, "state"), env: environment(root)}
	b := broker.New(t).Start()
	onBroker(east, b, "east")
	onBroker(west, b, "west")
	run := west.command("run", "-a", "demo", "-d", "--ask", "inbox", "-")
	run.Stdin = strings.NewReader("script: write big " + strings.Repeat("x", 2<<20))
	west.ok(run.Run())
	west.pending()
	watch := east.start("status", "--watch")
	watch.expect("waits")
	before := b.Stored()
	// The board takes new snapshots for this, which takes a dozen small events.
	east.run("run", "-a", "demo", "-d", "--id", "other", "script: wait")
	watch.expect("other")
	east.run("close", "other")
	watch.expect("waits")
	if stored := b.Stored() - before; stored > 15 {
		t.Errorf("%d messages were stored", stored)
	}
	watch.signal(os.Interrupt)
}

func TestADeletedSocketIsMadeAgain(t *testing.T) {
	u := newUser(t)
	u.ask("a")
	pid := u.hubPID()
	for _, command := range []string{"ls", "hub stop"} {
		u.ok(os.Remove(filepath.Join(u.state, "hub.sock")))
		u.says(0, command)
	}
	u.awaitEnd(pid)
}

func TestASuspendedHubIsNamedAndCanBeStopped(t *testing.T) {
	slow(t)
	u := newUser(t)
	u.ask("a")
	pid, agent := u.hubPID(), u.session("a").AgentPID
	follower := u.startWithStderr("events", "a", "--follow")
	follower.expect("touch a")
	u.suspend(pid)
	named := fmt.Sprintf("(pid %d) does not answer", pid)
	u.says(1, "ls", named)
	follower.expect(named)
	u.says(0, "hub stop", "1 session closed")
	u.awaitEnd(pid)
	u.awaitEnd(agent)
}

func TestAHubThatCannotBeWokenIsKilled(t *testing.T) {
	slow(t)
	u := newUser(t)
	u.ask("a")
	pid, agent := u.hubPID(), u.session("a").AgentPID
	// With a folder in its socket's place, the hub runs and cannot be reached.
	socket := filepath.Join(u.state, "hub.sock")
	resume := u.suspend(pid)
	u.ok(os.Remove(socket))
	u.ok(os.MkdirAll(filepath.Join(socket, "in-the-way"), 0o700))
	resume()
	u.says(0, "hub stop --detach", "killed the hub")
	u.awaitEnd(pid)
	u.ok(os.RemoveAll(socket))
	u.says(0, "close a")
	u.awaitEnd(agent)
}

func TestAFrozenKeeperIsNamed(t *testing.T) {
	slow(t)
	u := newUser(t)
	frozen, other := u.ask("frozen"), u.ask("other")
	keeper := u.session("frozen").KeeperPID
	u.run("hub", "stop", "--detach")
	resume := u.suspend(keeper)
	u.comesToSay("ls", "the keeper of session frozen does not answer")
	u.says(1, "approve "+frozen, "session frozen")
	u.says(124, "wait frozen --timeout 1s", "the keeper of session frozen does not answer")
	u.says(0, "approve "+other)
	resume()
	u.comesToSay("approve "+frozen, "allowed")
}

func TestADamagedRecordIsNamedAndItsAgentCanBeStopped(t *testing.T) {
	for _, size := range []int64{0, 200} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			u := newUser(t)
			u.ask("a")
			agent := u.session("a").AgentPID
			u.run("hub", "stop", "--detach")
			records, _ := filepath.Glob(filepath.Join(u.state, "sessions", "*.json"))
			u.ok(os.Truncate(records[0], size))
			u.says(0, "doctor", records[0])
			u.says(0, "ls", records[0], "supermux rm a")
			u.says(0, "doctor", records[0])
			u.says(2, "run -a demo --id a hello", "already a session a")
			u.says(0, "hub stop")
			u.awaitEnd(agent)
			u.says(0, "events a", "touch a")
			u.says(0, "rm a")
			if history := u.run("run", "-a", "demo", "--id", "a", "--json", "script: say new"); strings.Contains(history, "touch") || u.has("a") {
				t.Errorf("the old session shows in:\n%s", history)
			}
		})
	}
}

func TestAttachWorksOnceRetentionHasTakenTheEvents(t *testing.T) {
	slow(t)
	u := newUser(t)
	u.writeConfig("retention.events = '2s'\n")
	u.ask("waits")
	u.run("run", "-a", "demo", "--id", "idle", "--keep", "script: say hello")
	for _, id := range []string{"waits", "idle"} {
		if !eventually(func() bool { return u.run("events", id, "--json") == "" }) {
			t.Fatal("the events stay")
		}
	}
	u.says(0, "export idle", "events is in the store")
	waits := u.startOnTerminal("attach", "waits")
	waits.expect("past retention", "touch waits")
	idle := u.startOnTerminal("attach", "idle")
	idle.expect("past retention", "›")
	idle.press("script: say again\n")
	idle.expect("say again", "again")
	piped := u.command("attach", "idle")
	piped.Stdin = strings.NewReader("script: say piped\n")
	if out, err := piped.Output(); err != nil || !strings.Contains(string(out), "piped") {
		t.Errorf("from a pipe: %v\n%s", err, out)
	}
	waits.signal(syscall.SIGTERM)
	idle.signal(syscall.SIGTERM)
}

func TestADamagedRecordIsWhatEachCommandBlames(t *testing.T) {
	u := newUser(t)
	u.run("run", "-a", "demo", "--id", "a", "script: say hello")
	u.run("hub", "stop")
	records, _ := filepath.Glob(filepath.Join(u.state, "sessions", "*.json"))
	u.ok(os.Truncate(records[0], 0))
	for _, command := range []string{"diff a", "checkpoints a", "undo a", "send a again", "budget a --max-tokens 5", "budget a", "wait a"} {
		u.says(2, command, "unsupported_operation: the record of session a")
	}
	u.says(0, "rm a")
	if _, err := os.Stat(records[0]); err == nil || u.run("ls", "--json") != "" {
		t.Error("the session or its damaged record is still there")
	}
}

func TestTheBrakesWakeASuspendedKeeper(t *testing.T) {
	slow(t)
	u := newUser(t)
	u.ask("early")
	u.ask("late")
	keepers := map[string]int{"early": u.session("early").KeeperPID, "late": u.session("late").KeeperPID}
	u.run("hub", "stop", "--detach")
	u.suspend(keepers["early"])
	u.comesToSay("ls", "the keeper of session early does not answer")
	u.suspend(keepers["late"])
	for id, keeper := range keepers {
		u.says(0, "interrupt "+id)
		// A keeper that the hub gave up on would be gone, and its turn would have failed.
		u.says(130, "wait "+id, id+" interrupted")
		if now := u.session(id).KeeperPID; now != keeper {
			t.Errorf("the keeper of %s is %d, and was %d", id, now, keeper)
		}
	}
}

func TestWaitSaysThatATurnsEndWasLost(t *testing.T) {
	u := newUser(t)
	u.run("run", "-a", "demo", "--id", "a", "script: say hello")
	u.run("hub", "stop")
	blocks, _ := filepath.Glob(filepath.Join(u.state, "bus", "jetstream", "*", "streams", "SUPERMUX_EVENTS_*", "msgs", "1.blk"))
	block, err := os.ReadFile(blocks[0])
	u.ok(err)
	block[bytes.LastIndex(block, []byte("turn-complete"))] = 'X'
	u.ok(os.WriteFile(blocks[0], block, 0o600))
	u.says(1, "wait a --timeout 1m", "the store has lost how it ended")
}

func TestOneSignalEndsARunWithoutNATS(t *testing.T) {
	slow(t)
	u := newUser(t)
	b := broker.New(t).Start()
	onBroker(u, b, "east")
	run := u.startWithStderr("run", "-a", "demo", "--id", "a", "--json", "script: say begun ;; wait")
	run.expect("assistant-delta")
	agent := u.session("a").AgentPID
	b.Stop()
	run.expect("events cannot be stored")
	run.signal(syscall.SIGTERM)
	run.expect("stopped by a signal") // a command that gives up on its clean-up exits with no word
	run.exits(130)
	u.awaitEnd(agent)
}

func TestAgentsWithNoHubAreNamedAndCanBeStopped(t *testing.T) {
	u := newUser(t)
	b := broker.New(t).Start()
	onBroker(u, b, "east")
	u.ask("a")
	info := u.session("a")
	u.run("hub", "stop", "--detach")
	b.Stop()
	cure := fmt.Sprintf("`kill %d`", info.KeeperPID)
	u.says(1, "hub stop", "no hub is running", cure)
	u.says(1, "close a", "cannot reach NATS", cure)
	u.ok(syscall.Kill(info.KeeperPID, syscall.SIGTERM))
	u.awaitEnd(info.AgentPID)
}

func TestCheckpointsOutliveAMissingRecord(t *testing.T) {
	u := newUser(t)
	u.run("run", "-a", "demo", "--id", "a", "--level", "auto", "--checkpoints=true", "script: write made.txt hello")
	u.run("hub", "stop")
	records, _ := filepath.Glob(filepath.Join(u.state, "sessions", "*.json"))
	away := filepath.Join(u.state, "away")
	u.ok(os.Rename(records[0], away))
	u.says(0, "ls", "is missing; restore it")
	u.run("hub", "stop", "--detach")
	u.ok(os.Rename(away, records[0]))
	u.says(0, "diff a --stat", "made.txt")
}
