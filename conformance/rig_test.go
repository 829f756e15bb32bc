package conformance

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/verify/scripted"
	"github.com/supermux-go/supermux/permission"
)

// patience bounds one scenario on one agent. It is far more than any needs on an idle machine.
func patience() time.Duration {
	d, _ := time.ParseDuration(os.Getenv("SUPERMUX_CONFORMANCE_TIMEOUT"))
	return cmp.Or(d, 5*time.Minute)
}

// rig is one scenario on one agent: its folders, model, hub and session.
type rig struct {
	*testing.T
	scripted.Scratch
	ctx     context.Context
	agent   agent
	command []string
	env     []string
	// model is nil where a real one is prompted instead.
	model *scripted.Model
	// options may be added to until the first session is created.
	options   supermux.Options
	hub       *supermux.Hub
	session   *supermux.Session
	unchecked []*capability
	// expectsSandbox marks a scenario that answers the sandbox's cards itself.
	expectsSandbox bool
}

func newRig(t *testing.T, s scenario, a agent) *rig {
	r := &rig{T: t, agent: a, command: []string{a.program(t)}, env: os.Environ(), unchecked: slices.Clone(s.also)}
	ctx, cancel := context.WithTimeout(context.Background(), patience())
	t.Cleanup(cancel)
	r.ctx, r.Scratch = ctx, must(scripted.NewScratch())(r)
	t.Cleanup(func() { r.check(r.Remove()) })
	if a.variable == "" {
		r.model = must(scripted.Start(a.name))(r)
		t.Cleanup(func() { r.check(r.model.Close()) })
		r.env = must(r.model.Env(r.Home))(r)
	}
	r.git("init", "-q")
	return r
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// must is called as must(f())(r), since Go passes two results only on their own.
func must[T any](value T, err error) func(*rig) T {
	return func(r *rig) T {
		r.Helper()
		r.check(err)
		return value
	}
}

// claims reports whether the agent claims one of the scenario's further capabilities.
func (r *rig) claims(c *capability) bool {
	r.unchecked = slices.DeleteFunc(r.unchecked, func(other *capability) bool { return other == c })
	return c.claimedBy(r.agent)
}

func (r *rig) await(done <-chan struct{}, what string) {
	r.Helper()
	select {
	case <-done:
	case <-r.ctx.Done():
		r.Fatalf("gave up waiting for %s", what)
	}
}

func hubOptions(o supermux.Options, state, agent string, command []string) supermux.Options {
	others := o.Agents
	o.StateDir, o.Agents = state, map[string]supermux.Agent{agent: {Command: command}}
	maps.Copy(o.Agents, others)
	o.Limits.Handshake = patience()
	o.Sandbox.Enabled = allConfined
	o.Env = []string{} // so that no agent can fall back on this process's
	return o
}

// openHub starts a hub in this process.
func (r *rig) openHub() {
	r.useHub(must(supermux.Open(r.ctx, hubOptions(r.options, r.State, r.agent.name, r.command)))(r))
}

// useHub also has the hub's sessions closed and their events checked when the scenario ends.
func (r *rig) useHub(hub *supermux.Hub) {
	r.hub = hub
	r.Cleanup(func() {
		if r.hub != hub {
			return
		}
		ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
		defer cancel()
		r.review(ctx)
		r.check(hub.Close(ctx))
	})
}

func (r *rig) review(ctx context.Context) {
	sessions, err := r.hub.Sessions(ctx)
	if err != nil {
		r.Error(err)
	}
	for _, info := range sessions {
		session := r.hub.Session(info.ID)
		if err := session.Close(ctx); err != nil {
			r.Error(err)
		}
		var events []event.Event
		for e, err := range session.History(ctx, 0) {
			if err != nil {
				r.Error(err)
				break
			}
			events = append(events, e)
		}
		checkHistory(r.T, events)
		if r.Failed() {
			r.Logf("the last events of %s:\n%s", info.ID, show(events[max(0, len(events)-40):]))
		}
	}
	if r.Failed() && r.model != nil {
		r.Logf("the model's last call, of %d, is in %s", len(r.model.Requests()), r.keep(r.model.Last().Text))
	}
}

// keep saves a text past the end of the test.
func (r *rig) keep(text string) string {
	path := filepath.Join(os.TempDir(), strings.ReplaceAll(r.Name(), "/", "_")+".txt")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		return err.Error()
	}
	return path
}

func show(events []event.Event) string {
	var lines []string
	for _, e := range events {
		body, _ := json.Marshal(e.Body)
		lines = append(lines, strings.Join([]string{e.SubagentID, string(e.Body.Kind()), string(body[:min(len(body), 600)])}, " "))
	}
	return strings.Join(lines, "\n")
}

func (r *rig) tryCreate(o supermux.SessionOptions) (*supermux.Session, error) {
	if r.hub == nil {
		r.openHub()
	}
	o.Agent, o.Dir, o.Env, o.Model = r.agent.name, r.Work, r.env, cmp.Or(o.Model, r.agent.model)
	return r.hub.Create(r.ctx, o)
}

func (r *rig) create(o supermux.SessionOptions) {
	r.Helper()
	r.session = must(r.tryCreate(o))(r)
}

func (r *rig) createAt(l permission.Level) {
	r.Helper()
	r.create(supermux.SessionOptions{Permissions: level(l)})
}

func level(l permission.Level) permission.Spec {
	return permission.Spec{Kind: permission.FamilyPortable, Level: l}
}

func (r *rig) setPermissions(spec permission.Spec, want permission.Applied) {
	r.Helper()
	if got := must(r.session.SetPermissions(r.ctx, spec))(r); got != want {
		r.Errorf("the change to %+v applies %s, want %s", spec, got, want)
	}
}

// saw checks that the text reached the model. Nobody can tell that of a real one.
func (r *rig) saw(text string) {
	r.Helper()
	if r.model != nil && !r.model.Last().Contains(text) {
		r.Errorf("the model was not sent %.200q", text)
	}
}

// word returns a text that is nowhere else, and is too short to pass for a secret.
func word(prefix string) string { return prefix + "-" + strings.ToLower(rand.Text()[:6]) }

// path returns the place of a file in the workspace.
func (r *rig) path(name string) string { return filepath.Join(r.Work, name) }

func (r *rig) put(path, content string) string {
	r.Helper()
	r.check(scripted.WriteFiles("/", map[string]string{path: content}))
	return path
}

// holds checks a file's content. A missing file holds "".
func (r *rig) holds(path, want string) {
	r.Helper()
	if got, _ := os.ReadFile(path); string(got) != want {
		r.Errorf("%s holds %q, want %q", path, got, want)
	}
}

func exists(path string) bool { return errorOf(os.Lstat(path)) == nil }

// tally is a command that adds a line to a file each time it runs.
func tally(name string) string { return "echo ran >> " + name }

// ran checks how often the tally of that name has run.
func (r *rig) ran(name string, times int) {
	r.Helper()
	r.holds(r.path(name), strings.Repeat("ran\n", times))
}

func (r *rig) git(args ...string) string {
	r.Helper()
	cmd := exec.CommandContext(r.ctx, "git", args...)
	cmd.Dir, cmd.Env = r.Work, []string{"HOME=" + r.Home, "PATH=" + os.Getenv("PATH")}
	output, err := cmd.CombinedOutput()
	if err != nil {
		r.Fatalf("git %v: %v\n%s", args, err, output)
	}
	return string(output)
}
