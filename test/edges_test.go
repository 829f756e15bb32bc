package test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

func TestAHugeCallIsAuditedInShort(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	s := r.create(supermux.SessionOptions{Unattended: true})
	r.wait(r.script(s, "read /"+strings.Repeat("a", 1<<20+1)), event.ReasonOK)
	must(s.SetPermissions(r.ctx, permission.Portable{Level: permission.Ask, ReadableRoots: []string{"/" + strings.Repeat("b", 1<<20)}}))
	var sizes []int
	for entry, err := range r.hub.Audit(r.ctx, supermux.AuditFilter{}) {
		r.ok(err)
		sizes = append(sizes, len(entry.What))
	}
	if len(sizes) != 2 || sizes[0] > 64<<10 {
		t.Fatalf("the entries' sizes are %v", sizes)
	}
}

func TestAnEndedContextLeavesNoAgent(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{Config: supermux.Config{Agents: map[string]supermux.Agent{"slow": shell("touch started; cat >/dev/null")}}})
	ctx, cancel := context.WithCancel(r.ctx)
	go func() {
		r.eventually("the agent runs", func() bool { return len(must(os.ReadDir(r.dir))) > 0 })
		cancel()
	}()
	_, err := r.hub.Create(ctx, supermux.SessionOptions{Agent: "slow", Dir: r.dir})
	equal(r, "the error", err, context.Canceled)
	r.eventually("the session is gone", func() bool { return len(must(r.hub.Sessions(r.ctx))) == 0 })

	agent := r.info(r.create(supermux.SessionOptions{})).AgentPID
	_ = r.hub.Close(ctx)
	r.eventually("the agent has ended", func() bool { return !alive(agent) })
}

func TestArgumentsThatComeAfterTheCardRaiseANewOne(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{Config: supermux.Config{Agents: map[string]supermux.Agent{"late": shell(`
		reply() { read -r line; printf '{"id":%s,"result":%s}\n' "$(echo "$line" | grep -o '"id":"[^"]*"' | cut -d: -f2)" "$1"; }
		reply '{"protocolVersion":1}'; reply '{"sessionId":"s"}'; read -r prompt
		echo '{"id":0,"method":"session/request_permission","params":{"sessionId":"s","toolCall":{"toolCallId":"c","kind":"execute"},"options":[{"optionId":"y","kind":"allow_once"}]}}'
		until test -e go; do sleep 0.02; done
		echo '{"method":"session/update","params":{"sessionId":"s","update":{"sessionUpdate":"tool_call_update","toolCallId":"c","rawInput":{"command":"git push --force"}}}}'
		cat >/dev/null`)}}})
	s := r.create(supermux.SessionOptions{Agent: "late"})
	turn := must(s.Send(r.ctx, "push"))
	blind := r.request(turn)
	equal(r, "incomplete", blind.ToolCall.Incomplete, true)
	r.ok(os.WriteFile(filepath.Join(r.dir, "go"), nil, 0o600))
	whole := await[event.PermissionRequest](r, turn, 1)
	equal(r, "protected", whole.Protected, true)
	r.fails(s.Respond(r.ctx, blind.RequestID, allow), api.ErrRequestResolved, "cancelled")
	r.ok(s.Respond(r.ctx, whole.RequestID, deny))
}

func TestMovingTheWorkspaceKeepsARememberedRefusal(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	s := r.create(supermux.SessionOptions{Permissions: level(permission.AcceptEdits)})
	r.ok(s.Respond(r.ctx, r.request(r.script(s, "run touch x")).RequestID, permission.Answer{Kind: permission.RejectAlways}))
	r.ok(s.Respond(r.ctx, r.request(r.script(s, "write "+t.TempDir()+"/a one")).RequestID, permission.Answer{OptionID: permission.OptionMoveWorkspace}))
	must(s.SetPermissions(r.ctx, level(permission.Bypass)))
	r.decided(r.script(s, "run touch x"), "deny by grant")
	r.onDisk()
}

func TestARemoteGrantAnswersNoSessionThatItsMakerCouldNot(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	theirs := must(r.hub.As("bo", api.Admin).Create(r.ctx, supermux.SessionOptions{Dir: r.dir, Run: "shared", Owner: "bo"}))
	for _, step := range []struct {
		command string
		answer  permission.Answer
	}{{"mkdir bo", always}, {"true", permission.Answer{OptionID: permission.OptionAllowRun}}} {
		turn := r.script(theirs, "run "+step.command)
		r.ok(theirs.Respond(r.ctx, r.request(turn).RequestID, step.answer))
		r.wait(turn, event.ReasonOK)
	}
	r.decided(r.script(theirs, "run mkdir bo2"), "allow by grant")
	for _, o := range []supermux.SessionOptions{{Run: "shared", LocalOnly: true}, {Run: "shared", Owner: "ana"}} {
		r.request(r.script(r.create(o), "run mkdir no"))
	}
	r.onDisk("bo", "bo2")
}

func TestAnAgentIsNoClientOrHubWhileItsOwnIsAway(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{Config: supermux.Config{Agents: map[string]supermux.Agent{"mine": {Extends: "demo"}}}})
	s := r.create(supermux.SessionOptions{Agent: "mine", Permissions: level(permission.Bypass)})
	try := func(role string) string {
		return "touch waiting; until test -e " + role + "; do sleep 0.02; done; " + self + " play-" + role + " " + r.options.StateDir + " > said; mv said " + role + ".said"
	}
	r.script(s, "run "+try("opener")+"; "+try("client"))
	exists := func(name string) func() bool {
		return func() bool { _, err := os.Stat(filepath.Join(r.dir, name)); return err == nil }
	}
	refused := func(role string) {
		r.ok(os.WriteFile(filepath.Join(r.dir, role), nil, 0o600))
		r.eventually("the "+role+" has tried", exists(role+".said"))
		if said := string(must(os.ReadFile(filepath.Join(r.dir, role+".said")))); !strings.HasPrefix(said, "forbidden") {
			t.Errorf("the %s said %q", role, said)
		}
	}
	r.eventually("the command runs", exists("waiting"))
	r.ok(r.hub.Detach(r.ctx))
	refused("opener")
	r.options.Agents = nil // so that the new hub cannot attach
	r.open()
	refused("client")
}

func TestAMessageThatTheKeeperCannotTakeHarmsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{Config: supermux.Config{Limits: api.Limits{MaxLine: 1 << 20}}})
	s := r.create(supermux.SessionOptions{})
	_, err := s.Send(r.ctx, strings.Repeat("x", 4<<20))
	r.fails(err, api.ErrLimitExceeded, "max_line")
	r.wait(r.script(s, "say fine"), event.ReasonOK)
}

func TestAnOpenTurnOutlivesItsEvents(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for retention")
	}
	t.Parallel()
	r := newRig(t, supermux.Options{Retention: supermux.Retention{Events: 5 * time.Second}})
	s := r.create(supermux.SessionOptions{})
	request := r.request(r.script(s, "run touch yes"))
	r.eventually("the events have aged out", func() bool {
		for range s.History(r.ctx, 0) {
			return false
		}
		return true
	})
	last := r.info(s).Seq
	r.restart()
	must(r.hub.Respond(r.ctx, request.RequestID, allow))
	for e, err := range r.hub.Events(r.ctx, supermux.Filter{}) {
		r.ok(err)
		equal(r, "the next event", e.Seq, last+1)
		equal(r, "its kind", e.Body.Kind(), event.KindRequestResolved)
		break
	}
}

func TestAMissingSecretsFileIsAWarning(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{Config: supermux.Config{Secrets: []string{"file:/no/such/token"}}})
	equal(r, "the warning", bodies[event.Warning](r.history(r.create(supermux.SessionOptions{})))[0].Code, "missing_secret")
}
