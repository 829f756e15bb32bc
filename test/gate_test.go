package test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

var always = permission.Answer{Kind: permission.AllowAlways}

// deciders lists who decided each of a turn's calls, and how.
func (r *rig) deciders(turn *supermux.Turn) (list []string) {
	r.Helper()
	for e, err := range turn.Events(r.ctx) {
		r.ok(err)
		if b, ok := e.Body.(event.PermissionAuto); ok {
			list = append(list, string(b.Decision)+" by "+b.By)
		}
	}
	return list
}

func (r *rig) decided(turn *supermux.Turn, want ...string) {
	r.Helper()
	if got := r.deciders(turn); !slices.Equal(got, want) {
		r.Fatalf("the gate decided %q, want %q", got, want)
	}
}

func TestTheFirstValidAnswerWins(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{Config: withLoad(supermux.Config{})})
	s, told := r.loadSession(supermux.SessionOptions{})
	turn := must(s.Send(r.ctx, "ask 1"))
	id := r.request(turn).RequestID
	for _, bad := range []permission.Answer{{}, {Kind: "maybe"}, {OptionID: "maybe"}, {OptionID: "no", Kind: permission.AllowOnce}, {Decline: true}} {
		r.fails(s.Respond(r.ctx, id, bad), api.ErrInvalidInput, "yes (allow_once)")
	}
	r.fails(s.Respond(r.ctx, "rnone", allow), api.ErrRequestNotFound, "rnone")
	r.fails(s.Respond(r.ctx, "a.b", allow), api.ErrInvalidInput, "request id")
	var won, late atomic.Int32
	var all sync.WaitGroup
	for range 16 {
		all.Go(func() {
			err := s.Respond(r.ctx, id, allow)
			if failure, ok := errors.AsType[*api.Error](err); ok && failure.Outcome == event.Answered {
				late.Add(1)
			} else if err == nil {
				won.Add(1)
			}
		})
	}
	all.Wait()
	r.wait(turn, event.ReasonOK)
	equal(r, "the winners, the late and the answers heard", fmt.Sprint(won.Load(), late.Load(), len(told())), "1 15 1")
	r.ok(r.hub.Close(r.ctx))
	r.open()
	_, err := r.hub.Respond(r.ctx, id, deny)
	r.fails(err, api.ErrRequestResolved, "answered (tester)")
}

func TestRequestsPastTheLimitAreCancelled(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{Config: withLoad(supermux.Config{})})
	s, told := r.loadSession(supermux.SessionOptions{})
	turn := must(s.Send(r.ctx, "burst 130"))
	equal(r, "the warning", await[event.Warning](r, turn, 1).Code, "limit_exceeded")
	equal(r, "the pending requests", len(must(s.Requests(r.ctx))), 128)
	equal(r, "applied", must(s.SetPermissions(r.ctx, permission.ACP{Policy: permission.PolicyAutoApprove})), permission.Now)
	r.wait(turn, event.ReasonOK)
	outcomes := map[string]int{}
	for _, a := range told() {
		outcomes[a.Outcome]++
	}
	equal(r, "what the agent was told", fmt.Sprint(outcomes), "map[allowed:128 cancelled:2]")
}

func TestAlwaysHoldsForTheProjectUntilRevoked(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	tree := filepath.Join(t.TempDir(), "tree")
	for _, args := range [][]string{{"init", "-q"}, {"commit", "-q", "--allow-empty", "-m", "start"}, {"worktree", "add", "-q", tree}} {
		git := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.com"}, args...)...)
		git.Dir, git.Env = r.dir, r.options.Env
		r.ok(git.Run())
	}
	one, two, elsewhere := r.create(supermux.SessionOptions{}), r.create(supermux.SessionOptions{Dir: tree}), r.create(supermux.SessionOptions{Dir: t.TempDir()})
	first, waiting, unrelated := r.script(one, "run mkdir a"), r.script(two, "run mkdir b"), r.script(elsewhere, "run mkdir c")
	r.request(waiting)
	r.request(unrelated)
	r.ok(one.Respond(r.ctx, r.request(first).RequestID, always))
	r.decided(waiting, "allow by grant")
	must(os.Stat(filepath.Join(tree, "b")))
	equal(r, "the other project's state", r.info(elsewhere).State, event.Waiting)

	r.restart()
	one = r.hub.Session(one.ID())
	open := r.script(one, "run mkdir d", "ask Go on? | yes | no", "run mkdir e")
	question := await[event.UserQuestion](r, open, 0)
	grants := must(r.hub.Grants(r.ctx))
	equal(r, "the grants", len(grants), 1)
	r.ok(r.hub.RevokeGrant(r.ctx, grants[0].ID))
	r.restart()
	one = r.hub.Session(one.ID())
	equal(r, "the grants after a replay", len(must(r.hub.Grants(r.ctx))), 0)
	r.ok(one.Respond(r.ctx, question.RequestID, permission.Answer{Answers: map[string]permission.Values{"q1": {"yes"}}}))
	equal(r, "what asks again", r.request(one.Turn(open.ID())).ToolCall.Command, "mkdir e")
	r.onDisk(".git", "a", "d")
}

func TestARevokedGrantStaysRevokedThroughAReplay(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	s := r.create(supermux.SessionOptions{})
	turn := r.script(s, "run mkdir a", "wait")
	r.ok(s.Respond(r.ctx, r.request(turn).RequestID, always))
	r.ok(r.hub.RevokeGrant(r.ctx, must(r.hub.Grants(r.ctx))[0].ID))
	r.restart()
	equal(r, "the grants", len(must(r.hub.Grants(r.ctx))), 0)
}

func TestRejectAlwaysBeatsEveryLevel(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	s := r.create(supermux.SessionOptions{})
	r.ok(s.Respond(r.ctx, r.request(r.script(s, "run mkdir a")).RequestID, permission.Answer{Kind: permission.RejectAlways}))
	r.decided(r.script(r.create(supermux.SessionOptions{Permissions: level(permission.Bypass)}), "run mkdir b"), "deny by grant")
	r.onDisk()
}

func TestAllowForThisRunEndsWithTheRun(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	one, two := r.create(supermux.SessionOptions{Run: "night"}), r.create(supermux.SessionOptions{Run: "night"})
	turn := r.script(one, "run touch a")
	r.ok(one.Respond(r.ctx, r.request(turn).RequestID, permission.Answer{OptionID: permission.OptionAllowRun}))
	r.wait(turn, event.ReasonOK)
	r.ok(one.Close(r.ctx))
	r.restart()
	two = r.hub.Session(two.ID())
	r.decided(r.script(two, "run mkdir b"), "allow by grant")
	r.request(r.script(r.create(supermux.SessionOptions{}), "run mkdir other"))
	r.ok(two.Close(r.ctx))
	equal(r, "the grants", len(must(r.hub.Grants(r.ctx))), 0)
	r.request(r.script(two, "run mkdir late"))
	r.onDisk("a", "b")
}

func TestMoveWorkspaceHere(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	other := must(filepath.EvalSymlinks(t.TempDir()))
	s := r.create(supermux.SessionOptions{Permissions: level(permission.AcceptEdits)})
	turn := r.script(s, "write "+other+"/a one", "write "+other+"/b two", "write old three")
	request := r.request(turn)
	equal(r, "the card", request.Card, permission.CardOutsideWrite)
	r.fails(s.Respond(r.ctx, request.RequestID, always), api.ErrInvalidInput, "move_workspace")
	r.ok(s.Respond(r.ctx, request.RequestID, permission.Answer{OptionID: permission.OptionMoveWorkspace}))
	equal(r, "the card for the old workspace", await[event.PermissionRequest](r, turn, 1).Card, permission.CardOutsideWrite)
	equal(r, "the workspace", r.info(s).Workspace, other)
	equal(r, "the files there", len(must(os.ReadDir(other))), 2)
	r.onDisk()
}

func TestExpiryStopsTheAskingForOneTurn(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	s := r.create(supermux.SessionOptions{Wait: api.Duration(30 * time.Millisecond)})
	for range 2 {
		turn := r.script(s, "run touch a", "run touch b")
		equal(r, "a deadline missing", r.request(turn).ExpiresAt.IsZero(), false)
		equal(r, "the outcome", await[event.RequestResolved](r, turn, 0).Outcome, event.Expired)
		r.decided(turn, "deny by expiry")
		equal(r, "the refusals", len(r.wait(turn, event.ReasonOK).Refusals), 2)
	}
	r.onDisk()
}

func TestUnattendedSessions(t *testing.T) {
	t.Parallel()
	for age, want := range map[time.Duration]string{0: "allow by grant", time.Nanosecond: "deny by unattended", -1: "deny by unattended"} {
		r := newRig(t, supermux.Options{Config: supermux.Config{Approvals: api.Approvals{UnattendedGrantAge: age}}})
		attended := r.create(supermux.SessionOptions{})
		r.ok(attended.Respond(r.ctx, r.request(r.script(attended, "run mkdir a")).RequestID, always))
		s := r.create(supermux.SessionOptions{Unattended: true})
		turn := r.script(s, "run mkdir b", "run touch c", "ask Which? | this | that", "run touch d")
		r.decided(turn, want, "deny by unattended", "deny by unattended")
		equal(r, "the question declined", await[event.RequestResolved](r, turn, 0).Answer.Decline, true)
		equal(r, "the warnings", len(bodies[event.Warning](r.history(s))), 1)
		_, err := os.Stat(filepath.Join(r.dir, "b"))
		equal(r, "b made", err == nil, age == 0)
		r.request(must(s.SendMessage(r.ctx, api.Message{Text: "script: run touch e", Unattended: new(false)})))
	}
}

func TestHooksAndTheJudge(t *testing.T) {
	t.Parallel()
	// Each hook acts on the file whose name starts with its own.
	hook := func(name string) permission.Hook {
		return func(ctx context.Context, review permission.Review) (permission.Ruling, error) {
			switch action, _ := strings.CutPrefix(review.ToolCall.Command, "touch "+name+"-"); action {
			case "allow", "deny":
				return permission.Ruling{Decision: permission.Decision(action), Reason: "because"}, nil
			case "fail":
				return permission.Ruling{Decision: permission.Allow}, errors.New("broken")
			case "panic":
				panic("broken")
			case "hang":
				<-t.Context().Done()
			}
			return permission.Ruling{}, nil
		}
	}
	r := newRig(t, supermux.Options{Config: supermux.Config{
		BeforeTool: hook("tool"), Judge: hook("judge"), BeforeApproval: hook("approval"), Limits: api.Limits{Hook: 2 * time.Second},
	}})
	for file, want := range map[string]string{
		"tool-allow": "deny by unattended", "tool-deny": "deny by before-tool", "tool-fail": "deny by before-tool",
		"tool-panic": "deny by before-tool", "tool-hang": "deny by before-tool",
		"judge-allow": "allow by judge", "judge-deny": "deny by judge", "judge-fail": "deny by unattended",
		"approval-allow": "allow by before-approval", "approval-deny": "deny by before-approval", "approval-panic": "deny by unattended",
	} {
		r.decided(r.script(r.create(supermux.SessionOptions{Permissions: level(permission.Smart), Unattended: true}), "run touch "+file), want)
	}
	r.onDisk("approval-allow", "judge-allow")
}

func TestAHookThatHangsDelaysOnlyItsOwnCall(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	r := newRig(t, supermux.Options{Config: withLoad(supermux.Config{
		BeforeTool: func(_ context.Context, review permission.Review) (permission.Ruling, error) {
			if review.ToolCall.Command == "make step-0" {
				<-release
			}
			return permission.Ruling{}, nil
		},
	})})
	s, _ := r.loadSession(supermux.SessionOptions{Permissions: level(permission.Auto)})
	turn := must(s.Send(r.ctx, "burst 2"))
	equal(r, "the first call decided", await[event.PermissionAuto](r, turn, 0).ToolCall.Command, "make step-1")
	close(release)
	r.decided(turn, "allow by level", "allow by level")
}

func TestSecretsAreNeverStored(t *testing.T) {
	t.Parallel()
	const secret, named = "hunter2-hunter2-hunter2", "plain-looking-value"
	var judged atomic.Value
	unused := supermux.NewTool("unused", "", func(context.Context, struct{}) (string, error) { return "", nil })
	r := newRig(t, supermux.Options{Env: []string{"DEPLOY_TOKEN=" + secret, "COLOUR=" + named, "ORDINARY=only-in-the-environment"}, Tools: []supermux.Tool{unused}, Config: supermux.Config{
		Secrets: []string{"env:COLOUR"},
		Judge: func(_ context.Context, review permission.Review) (permission.Ruling, error) {
			judged.Store(string(must(json.Marshal(review))))
			return permission.Ruling{}, nil
		},
	}})
	s := r.create(supermux.SessionOptions{Permissions: level(permission.Smart)})
	turn := r.script(s, "say it is "+secret+" and "+named, "run echo "+secret+" | tee out; echo $COLOUR", "fail with "+secret)
	request := r.request(turn)
	equal(r, "the command", request.ToolCall.Command, "echo [redacted] | tee out; echo $COLOUR")
	r.ok(s.Respond(r.ctx, request.RequestID, allow))
	r.wait(turn, event.ReasonError)
	shaped := "ghp_" + strings.Repeat("a1B2", 9)
	r.wait(r.script(r.create(supermux.SessionOptions{Unattended: true}), "read /x/"+shaped+"/f", "mcp supermux "+secret), event.ReasonOK)
	equal(r, "what ran", string(must(os.ReadFile(filepath.Join(r.dir, "out")))), secret+"\n")
	equal(r, "the judge saw it", strings.Contains(judged.Load().(string), secret), false)
	r.ok(r.hub.Close(r.ctx))
	r.ok(filepath.WalkDir(r.options.StateDir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			for _, value := range []string{secret, named, shaped, "only-in-the-environment"} {
				equal(r, path+" holding "+value, strings.Contains(string(must(os.ReadFile(path))), value), false)
			}
		}
		return err
	}))
}

func TestTheSocketRefusesAnAgentsOwnProcesses(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	s := r.create(supermux.SessionOptions{Permissions: level(permission.Bypass)})
	client := self + " play-client " + r.options.StateDir
	r.wait(r.script(s, "run "+client+" > direct; (setsid "+client+" &) | cat > orphaned"), event.ReasonOK)
	for _, name := range []string{"direct", "orphaned"} {
		if said := string(must(os.ReadFile(filepath.Join(r.dir, name)))); !strings.HasPrefix(said, "forbidden") {
			t.Errorf("the %s client said %q", name, said)
		}
	}
	equal(r, "what another process hears", string(must(exec.Command(self, "play-client", r.options.StateDir).Output())), "<nil>")
}

func TestHostToolsPassTheGateAndRunOnce(t *testing.T) {
	t.Parallel()
	type note struct {
		Name string `json:"name"`
	}
	var r *rig
	entered := make(chan string, 4)
	tool := supermux.NewTool("keep", "Keeps a note.", func(ctx context.Context, in note) (string, error) {
		entered <- supermux.ToolSession(ctx)
		if in.Name == "slow" {
			<-ctx.Done()
		}
		return "kept", os.WriteFile(filepath.Join(r.dir, in.Name), nil, 0o600)
	})
	r = newRig(t, supermux.Options{Tools: []supermux.Tool{tool}})
	s := r.create(supermux.SessionOptions{ID: "noting"})
	turn := r.script(s, `mcp supermux keep {"name":"no"}`, `mcp supermux keep {"name":"yes"}`)
	request := r.request(turn)
	equal(r, "the tool", request.ToolCall.Tool, "mcp__supermux__keep")
	equal(r, "the sentence missing", request.Sentence == "", false)
	r.ok(s.Respond(r.ctx, request.RequestID, deny))
	r.ok(s.Respond(r.ctx, await[event.PermissionRequest](r, turn, 1).RequestID, allow))
	r.wait(turn, event.ReasonOK)
	r.onDisk("yes")
	equal(r, "the tool's session", <-entered, "noting")

	turn = r.script(s, `mcp supermux keep {"name":"slow"}`)
	r.ok(s.Respond(r.ctx, r.request(turn).RequestID, allow))
	<-entered
	r.restart()
	s = r.hub.Session("noting")
	r.wait(s.Turn(turn.ID()), event.ReasonOK)
	calls := bodies[event.ToolCall](r.history(s))
	if last := calls[len(calls)-1]; len(entered) > 0 || !strings.Contains(last.Output, "unknown") {
		t.Fatalf("it ran %d more times, and the agent heard %q", len(entered), last.Output)
	}
	r.eventually("the abandoned call has ended", func() bool { return len(must(os.ReadDir(r.dir))) == 2 })
}

func TestExplainOffersNoRuleThatHoldsASecret(t *testing.T) {
	t.Setenv("DEPLOY_TOKEN", "hunter2-hunter2-hunter2")
	for word, offered := range map[string]bool{"staging": true, os.Getenv("DEPLOY_TOKEN"): false} {
		session := supermux.SessionOptions{Dir: t.TempDir(), Permissions: level(permission.Ask)}
		verdict := must(supermux.Options{StateDir: t.TempDir()}.Explain(session, permission.Call{Category: permission.Execute, Command: "deploy " + word}))
		if strings.Contains(string(must(json.Marshal(verdict.Options))), word) != offered {
			t.Errorf("for %s the options are %+v", word, verdict.Options)
		}
	}
}

func TestAStopEndsTheRunOfAFailedSession(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	s := r.create(supermux.SessionOptions{Run: "night"})
	turn := r.script(s, "run touch a", "exit")
	r.ok(s.Respond(r.ctx, r.request(turn).RequestID, permission.Answer{OptionID: permission.OptionAllowRun}))
	r.wait(turn, event.ReasonError)
	for entry := range r.hub.Audit(r.ctx, supermux.AuditFilter{}) {
		equal(r, "the audited choice", string(entry.OptionKind)+" "+string(entry.Scope), "allow_always run")
	}
	r.restart()
	equal(r, "the grants, while it may be resumed", len(must(r.hub.Grants(r.ctx))), 1)
	r.ok(r.hub.Close(r.ctx))
	r.open()
	r.request(r.script(r.create(supermux.SessionOptions{Run: "night"}), "run touch b"))
	r.onDisk("a")
}

func TestTheReadableWorkspaceMovesToo(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	other := must(filepath.EvalSymlinks(t.TempDir()))
	s := r.create(supermux.SessionOptions{})
	turn := r.script(s, "write "+other+"/a one", "read "+other+"/a", "read "+r.dir+"/old")
	r.ok(s.Respond(r.ctx, r.request(turn).RequestID, permission.Answer{OptionID: permission.OptionMoveWorkspace}))
	equal(r, "the read that asks", await[event.PermissionRequest](r, turn, 1).ToolCall.Paths[0], r.dir+"/old")
}
