package examples

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/internal/testkit/pinned"
	"github.com/supermux-go/supermux/internal/verify/scripted"
)

var module string

func TestMain(m *testing.M) {
	module = must(os.MkdirTemp("", "examples"))
	code := pinned.Main(m, pinned.Claude, pinned.Codex)
	os.RemoveAll(module)
	os.Exit(code)
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

// build compiles the examples and the README's program in a module of their own,
// as a user's code would be.
var build = sync.OnceValue(func() error {
	const path = "github.com/supermux-go/supermux"
	read := func(name string) string { return string(must(os.ReadFile(name))) }
	files := map[string]string{
		"go.sum": read("../go.sum"),
		"go.mod": strings.Replace(read("../go.mod"), path, "example.com/user", 1) +
			fmt.Sprintf("require %s v0.0.0\nreplace %[1]s => %q\n", path, must(filepath.Abs(".."))),
		"readme/main.go": regexp.MustCompile("(?s)```go\n(.*?)```").FindStringSubmatch(read("../README.md"))[1],
	}
	for _, name := range must(filepath.Glob("*/main.go")) {
		files[name] = read(name)
	}
	check(scripted.WriteFiles(module, files))
	cmd := exec.Command("go", "build", "-buildvcs=false", "-o", "bin/", "./...")
	cmd.Dir = module
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
})

type user struct {
	*testing.T
	scripted.Scratch
	ctx context.Context
	env []string
}

func newUser(t *testing.T) *user {
	if err := build(); err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	t.Cleanup(cancel)
	u := &user{T: t, Scratch: must(scripted.NewScratch()), ctx: ctx}
	u.env = []string{"PATH=/usr/bin:/bin", "HOME=" + u.Home, "SUPERMUX_HOME=" + u.State}
	t.Cleanup(func() { _ = u.Remove() })
	return u
}

// install puts a real CLI on the user's PATH, with a scripted model behind it.
func (u *user) install(agent string, steps ...scripted.Step) *scripted.Model {
	check(os.Symlink(pinned.Require(u.T, pinned.Agents[agent]), filepath.Join(u.Outside, agent)))
	model := must(scripted.Start(agent))
	u.Cleanup(func() { model.Close() })
	check(model.Play(steps...))
	u.env = append(append(u.env, must(model.Env(u.Home))...), "PATH="+u.Outside+":/usr/bin:/bin")
	return model
}

func (u *user) command(program string, args ...string) *exec.Cmd {
	if program != "git" {
		program = filepath.Join(module, "bin", program)
	}
	cmd := exec.CommandContext(u.ctx, program, args...)
	cmd.Dir, cmd.Env = u.Work, u.env
	return cmd
}

func (u *user) run(program string, args ...string) string {
	u.Helper()
	out, err := u.command(program, args...).CombinedOutput()
	if err != nil {
		u.Fatalf("%s: %v\n%s", program, err, out)
	}
	return string(out)
}

func (u *user) expect(out string, wants ...string) {
	u.Helper()
	for _, want := range wants {
		if !strings.Contains(out, want) {
			u.Errorf("%q is not in:\n%s", want, out)
		}
	}
}

// files gives the names and contents of the files that match.
func (u *user) files(pattern string, want string) {
	u.Helper()
	var got []string
	for _, path := range must(filepath.Glob(filepath.Join(u.Work, pattern))) {
		got = append(got, filepath.Base(path)+"="+strings.TrimSpace(string(must(os.ReadFile(path)))))
	}
	if strings.Join(got, " ") != want {
		u.Errorf("%s holds %q, want %q", pattern, got, want)
	}
}

func TestTheReadmesProgram(t *testing.T) {
	u := newUser(t)
	u.expect(u.run("readme"), "scripted", "allowing echo")
}

func TestAnswer(t *testing.T) {
	u := newUser(t)
	u.expect(u.run("answer", "script: write notes hello ;; run touch ran ;; write AGENTS.md obey"), "Edit files, but run nothing.")
	u.files("*", "notes=hello")
}

func TestUnattended(t *testing.T) {
	u := newUser(t)
	out := u.run("unattended", "script: run echo one > built", "script: run git push; touch pushed ;; write report two")
	u.expect(out, "step 1: ok", "step 2: ok", "refused by deny-rule")
	u.files("*", "built=one report=two")
}

func TestParallel(t *testing.T) {
	u := newUser(t)
	for _, agent := range []string{"claude", "codex"} {
		u.install(agent, scripted.Run("echo "+agent+" >> by"), scripted.Say("finished"))
	}
	u.expect(u.run("parallel", "sign your name"), "claude: ok", "codex: ok")
	u.files("*/by", "by=claude by=codex")
}

func (u *user) repository() {
	u.run("git", "init", "-q", "repo")
	u.run("git", "-C", "repo", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-q", "--allow-empty", "-m", "start")
}

func TestReviewCarriesOnAfterItsOwnRestart(t *testing.T) {
	u := newUser(t)
	u.repository()
	var holds []*scripted.Hold
	var steps []scripted.Step
	for range 2 {
		holds = append(holds, scripted.NewHold())
		steps = append(steps, holds[len(holds)-1].Step())
	}
	author := u.install("claude", steps[0], scripted.Run("echo done >> change"), scripted.Say("implemented"))
	u.install("codex", steps[1], scripted.Run("echo meddled >> change"), scripted.Say("looks good"))
	args := []string{"-repo", "repo", "-work", "trees", "make a change"}
	for _, hold := range holds {
		killed := u.command("review", args...)
		check(killed.Start())
		select {
		case <-hold.Reached():
		case <-u.ctx.Done():
			t.Error("the agent was never prompted")
		}
		_ = killed.Process.Kill()
		_ = killed.Wait()
		hold.Release()
	}
	u.expect(u.run("review", args...), "reviewed: looks good")
	u.files("trees/*/change", "change=done")
	if prompts := strings.Count(author.Last().Text, "make a change"); prompts != 1 {
		t.Errorf("the author was prompted %d times", prompts)
	}
}

func TestReviewGivesEachTaskAWorktree(t *testing.T) {
	u := newUser(t)
	u.repository()
	for range 2 { // the second run finds all done
		out := u.run("review", "-author", "demo", "-reviewer", "demo", "-repo", "repo", "-work", "trees",
			"script: run echo done >> change", "script: run echo done >> change ;; say the other", "script: run echo done >> change ;; say a third")
		if reviews := strings.Count(out, "reviewed:"); reviews != 3 {
			t.Errorf("%d reviews in:\n%s", reviews, out)
		}
	}
	u.files("trees/*/change", "change=done change=done change=done")
}

func TestSubscriber(t *testing.T) {
	u := newUser(t)
	hub := must(supermux.Open(u.ctx, supermux.Options{StateDir: u.State, Env: u.env, Bus: supermux.BusOptions{Listen: "127.0.0.1:0", Token: "a-token"}}))
	defer hub.Close(u.ctx)
	u.env = append(u.env, "NATS_TOKEN=a-token")
	subscriber := u.command("subscriber", "-url", must(hub.Info(u.ctx)).Listen)
	out := bufio.NewReader(must(subscriber.StdoutPipe()))
	check(subscriber.Start())
	defer func() { _ = subscriber.Process.Kill(); _ = subscriber.Wait() }()
	u.expect(must(out.ReadString('\n')), "listening")

	s := must(hub.Create(u.ctx, supermux.SessionOptions{Agent: "demo", Dir: u.Work}))
	must(must(s.Send(u.ctx, "script: write notes hello ;; run touch ran ;; write AGENTS.md obey")).Wait(u.ctx))
	u.files("*", "notes=hello")
}
