package test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/sandbox"
	"github.com/supermux-go/supermux/internal/testkit/scratch"
	"github.com/supermux-go/supermux/permission"
)

var sandboxWorks = sync.OnceValue(func() error { return sandbox.Probe(context.Background()) })

// outsideFolder is not in /tmp, which a sandbox has to itself.
func outsideFolder(t *testing.T) string {
	t.Parallel()
	if err := sandboxWorks(); err != nil {
		t.Skip(err)
	}
	dir := must(os.MkdirTemp("/var/tmp", "smx"))
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

func confinedAt(l permission.Level) supermux.SessionOptions {
	return supermux.SessionOptions{Agent: "demo", Sandbox: true, Permissions: level(l)}
}

func (r *rig) holds(path, want string) {
	r.Helper()
	got, _ := os.ReadFile(path)
	equal(r, path, strings.TrimSpace(string(got)), want)
}

// job hides a command from the gate, and keeps what it prints in the workspace's file "out".
func (r *rig) job(s *supermux.Session, script string) *supermux.Turn {
	r.ok(os.WriteFile(r.dir+"/job.sh", []byte("exec > out 2>&1\n"+script), 0o600))
	return r.script(s, "run bash job.sh")
}

func (r *rig) refusals(turn *supermux.Turn) string {
	r.Helper()
	var all []string
	for _, refusal := range r.wait(turn, event.ReasonOK).Refusals {
		all = append(all, refusal.By)
	}
	return strings.Join(all, " ")
}

func countingServer(t *testing.T) (url string, reached *atomic.Int32) {
	reached = new(atomic.Int32)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, reached.Add(1)) }))
	t.Cleanup(server.Close)
	return server.URL, reached
}

func TestAFolderCardOutlivesAKilledHub(t *testing.T) {
	out := outsideFolder(t)
	k := newKillable(t, api.Limits{}, 2*time.Minute)
	s := k.create(confinedAt(permission.Bypass))
	turn := k.job(s, "echo ran >> count; for i in 1 2 3; do echo $i > "+out+"/$i & done; wait")
	request := k.request(turn)
	equal(k.rig, "the card", request.Card, permission.CardFolder)
	k.kill()
	k.start()
	k.holds(out+"/1", "")
	k.ok(s.Respond(k.ctx, request.RequestID, permission.Answer{Kind: permission.AllowAlways}))
	equal(k.rig, "the refusals", k.refusals(turn), "")
	k.holds(k.dir+"/count", "ran")
	k.holds(out+"/3", "3")
	equal(k.rig, "the cards", len(bodies[event.PermissionRequest](k.history(s))), 1)

	// The answer is remembered, and the sandbox lasts through a resume.
	k.ok(s.Close(k.ctx))
	k.wait(k.job(s, "echo $SUPERMUX_SANDBOX > "+out+"/again"), event.ReasonOK)
	k.holds(out+"/again", "1")
}

func TestAHostCardHoldsTheConnection(t *testing.T) {
	outsideFolder(t)
	r := newRig(t, supermux.Options{})
	url, reached := countingServer(t)
	// A wildcard does not cover an address on this machine.
	o := confinedAt(permission.Bypass)
	o.Rules.Allow = []string{"fetch:*"}
	s := r.create(o)
	turn := r.job(s, "curl -s "+url+"; curl -s --noproxy '' "+url)
	request := r.request(turn)
	equal(r, "the card", request.Card, permission.CardHost)
	r.ok(s.Respond(r.ctx, request.RequestID, deny))
	equal(r, "the refusals", r.refusals(turn), "tester")
	equal(r, "the calls", reached.Load(), 0)

	turn = r.job(s, "curl -s "+url+"; curl -s --noproxy '' "+url)
	r.ok(s.Respond(r.ctx, r.request(turn).RequestID, permission.Answer{OptionID: permission.OptionAllowRun}))
	r.wait(turn, event.ReasonOK)
	r.holds(r.dir+"/out", "12")
}

func TestRulesAreTheSandboxsLists(t *testing.T) {
	out := outsideFolder(t)
	r := newRig(t, supermux.Options{})
	url, reached := countingServer(t)
	for _, name := range []string{"open/shut", "other"} {
		r.ok(os.MkdirAll(filepath.Join(out, name), 0o700))
	}
	r.ok(os.WriteFile(r.dir+"/.env", []byte("secret"), 0o600))
	o := confinedAt(permission.Auto)
	o.Unattended, o.Rules = true, permission.Rules{
		Allow: []string{"edit:" + out + "/open/**", "edit:" + out + "/new/**", "fetch:localhost"},
		Deny:  []string{"edit:" + out + "/open/shut/**", "read:.env"},
	}
	script := "cd " + out + "; mkdir new; for d in open open/shut other other new; do echo x > $d/f; done 2>/dev/null; cd - >/dev/null; cat .env 2>/dev/null; curl -s " + url
	equal(r, "the refusals", r.refusals(r.job(r.create(o), script)), "sandbox unattended")
	for name, want := range map[string]string{"open/f": "x", "new/f": "x", "open/shut/f": "", "other/f": ""} {
		r.holds(filepath.Join(out, name), want)
	}
	r.holds(r.dir+"/out", "1")

	o.Rules.Deny = []string{"fetch:127.0.0.1"}
	equal(r, "the refusals", r.refusals(r.job(r.create(o), "curl -s "+url)), "deny-rule")
	equal(r, "the calls", reached.Load(), 1)
}

func TestALateGrantReachesTheAgent(t *testing.T) {
	out := outsideFolder(t)
	r := newRig(t, supermux.Options{})
	s := r.create(confinedAt(permission.Auto))
	turn := r.job(s, "echo x > "+out+"/late & until [ -e give-up ]; do sleep 0.01; done; kill -KILL $!; wait")
	request := r.request(turn)
	r.ok(os.WriteFile(r.dir+"/give-up", nil, 0o600))
	r.wait(turn, event.ReasonOK)
	r.ok(s.Respond(r.ctx, request.RequestID, allow))
	r.eventually("the agent is told", func() bool {
		r.wait(must(s.Send(r.ctx, "script: say hello")), event.ReasonOK)
		return strings.Contains(r.wait(r.script(s, "recall"), event.ReasonOK).Text, `The sandbox now allows "`+out)
	})
	r.holds(out+"/late", "")
}

func TestAnInterruptReleasesAHeldWrite(t *testing.T) {
	out := outsideFolder(t)
	r := newRig(t, supermux.Options{})
	s := r.create(confinedAt(permission.Auto))
	turn := r.script(s, "write "+out+"/f text")
	equal(r, "the card", r.request(turn).Card, permission.CardFolder)
	r.ok(s.Interrupt(r.ctx))
	r.wait(turn, event.ReasonInterrupted)
	r.wait(r.job(s, "echo alive"), event.ReasonOK)
	r.holds(r.dir+"/out", "alive")
	r.holds(out+"/f", "")
}

func TestRunOutsideAsksEvenAtBypass(t *testing.T) {
	out := outsideFolder(t)
	r := newRig(t, supermux.Options{})
	s := r.create(confinedAt(permission.Bypass))
	step := `mcp supermux run_outside {"command":"touch ` + out + `/made"}`
	turn := r.script(s, step)
	request := r.request(turn)
	equal(r, "the card", request.Card, permission.CardUnsandboxed)
	r.ok(s.Respond(r.ctx, request.RequestID, deny))
	r.wait(turn, event.ReasonOK)
	equal(r, "the files made", len(must(os.ReadDir(out))), 0)

	turn = r.script(s, step)
	request = r.request(turn)
	r.fails(s.Respond(r.ctx, request.RequestID, permission.Answer{Kind: permission.AllowAlways}), api.ErrInvalidInput, "confirm")
	r.ok(s.Respond(r.ctx, request.RequestID, permission.Answer{Kind: permission.AllowAlways, Confirm: true}))
	r.wait(turn, event.ReasonOK)
	r.ok(os.Remove(out + "/made"))
	r.wait(r.script(s, step), event.ReasonOK)
	r.ok(os.Remove(out + "/made"))

	// What the gate judged is what runs.
	r.wait(r.script(s, `mcp supermux run_outside {"command":"mkdir `+out+`/other","COMMAND":"touch `+out+`/made"}`), event.ReasonOK)
	equal(r, "the files made", len(must(os.ReadDir(out))), 0)
}

func TestTheHubAndTheUsersSecretsAreOutOfReach(t *testing.T) {
	outsideFolder(t)
	r := newRig(t, supermux.Options{
		Env:    []string{"DEPLOY_TOKEN=stays-outside", "TEST_TOKEN=goes-inside"},
		Config: supermux.Config{Sandbox: api.Sandbox{Enabled: true, Env: []string{"TEST_TOKEN"}}},
	})
	s := r.create(supermux.SessionOptions{Permissions: level(permission.Auto)})
	equal(r, "the sandbox", r.info(s).Sandbox, true)
	r.wait(r.job(s, "echo $DEPLOY_TOKEN$TEST_TOKEN; find "+r.options.StateDir+" ! -type d -printf '%f\\n' | sort"), event.ReasonOK)
	r.holds(r.dir+"/out", "goes-inside\nkeeper-side.sh\nkeeper-side.sock")

	equal(r, "the sandbox", r.info(r.create(supermux.SessionOptions{NoSandbox: true})).Sandbox, false)
	_, err := r.hub.As("far", api.Admin).Create(r.ctx, supermux.SessionOptions{Dir: r.dir, NoSandbox: true})
	r.fails(err, api.ErrForbidden, "only a local caller")
	_, err = r.hub.Create(r.ctx, supermux.SessionOptions{Dir: r.dir, Publish: []int{70000}})
	r.fails(err, api.ErrInvalidInput, "no port")
}

func TestGitCommitsInALinkedWorktree(t *testing.T) {
	out := outsideFolder(t)
	r := newRig(t, supermux.Options{})
	const git = "git -c user.name=a -c user.email=a@example.invalid "
	setUp := exec.Command("sh", "-ec", "git init -q; git config core.hooksPath .hooks; "+git+"commit -q --allow-empty -m first; git worktree add -q -b side "+r.dir)
	setUp.Dir = out
	r.ok(setUp.Run())
	o := confinedAt(permission.Auto)
	o.Unattended = true
	s := r.create(o)
	equal(r, "the refusals", r.refusals(r.job(s, "touch a; git add a; "+git+"commit -qm second; git branch x; git branch -qd x; git gc -q; git log --format=%s")), "")
	r.holds(r.dir+"/out", "second\nfirst")

	before := string(must(os.ReadFile(out + "/.git/config")))
	r.wait(r.job(s, "git config core.fsmonitor x; mkdir .hooks; echo gitdir: . > .git; echo . > "+out+"/.git/commondir; echo . > $(git rev-parse --git-dir)/commondir"), event.ReasonOK)
	r.holds(out+"/.git/config", strings.TrimSpace(before))
	r.holds(out+"/.git/commondir", "")
	r.holds(out+"/.git/worktrees/"+filepath.Base(r.dir)+"/commondir", "../..")
	r.onDisk(".git", "a", "job.sh", "out")
}

func TestAChecksCommandRunsInTheSandbox(t *testing.T) {
	out := outsideFolder(t)
	r := newRig(t, supermux.Options{})
	check := "touch " + out + "/made; echo $SUPERMUX_SANDBOX > checked"
	r.wait(must(r.create(confinedAt(permission.Auto)).SendMessage(r.ctx, api.Message{Text: "script: say done", Checks: []string{check}})), event.ReasonOK)
	r.holds(r.dir+"/checked", "1")
	equal(r, "the files made", len(must(os.ReadDir(out))), 0)
}

func TestASkillCanBeReadInsideTheSandboxWhereverItIsKept(t *testing.T) {
	outsideFolder(t)
	r := newRig(t, supermux.Options{})
	skill := r.options.StateDir + "/skills/deploy"
	r.save(skill+"/SKILL.md", "Ship it.")
	o := confinedAt(permission.AcceptEdits)
	o.Skills, o.Rules.Allow, o.Unattended = []string{skill}, []string{"@inspect", "tee"}, true
	equal(r, "the refusals", r.refusals(r.script(r.create(o), "run cat "+skill+"/SKILL.md | tee out")), "")
	r.holds(r.dir+"/out", "Ship it.")
}

func TestALinkAmongTheWorkspacesSkillsOpensNoHiddenFolder(t *testing.T) {
	outsideFolder(t)
	r := newRig(t, supermux.Options{})
	hidden := r.options.StateDir + "/skills/private"
	r.save(hidden+"/SKILL.md", "Hidden.")
	r.ok(os.Symlink(hidden, r.dir+"/skill"))
	o := confinedAt(permission.Bypass)
	o.Skills = []string{r.dir + "/skill"}
	r.wait(r.job(r.create(o), "cat skill/SKILL.md 2>/dev/null || echo unread"), event.ReasonOK)
	r.holds(r.dir+"/out", "unread")
}

func TestWhatARuleHidesInAWorktreeIsHiddenInItsCheckout(t *testing.T) {
	checkout := scratch.At(t, outsideFolder(t))
	checkout.Sh(`git init -q; git commit -q --allow-empty -m first; echo private > diary; echo open > notes`)
	r := newRig(t, supermux.Options{})
	o := confinedAt(permission.Bypass)
	o.Dir, o.Worktree, o.Rules.Deny = checkout.Dir, true, []string{"read:diary"}
	s := r.create(o)
	r.dir = r.info(s).Dir
	r.wait(r.job(s, "cd "+checkout.Dir+"; cat diary notes"), event.ReasonOK)
	r.holds(r.dir+"/out", "open")
}
