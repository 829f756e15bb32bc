package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/vt"
	"github.com/creack/pty"
)

// fullScreen is a command on a pty, with an emulator that keeps what a person would see.
type fullScreen struct {
	*process
	drawing  sync.Mutex
	emulator *vt.Emulator
}

func (u *user) startFullScreen(args ...string) *fullScreen {
	u.Helper()
	s := &fullScreen{process: &process{user: u, cmd: u.command(args...)}, emulator: vt.NewEmulator(100, 40)}
	var err error
	if s.terminal, err = pty.StartWithSize(s.cmd, &pty.Winsize{Cols: 100, Rows: 40}); err != nil {
		u.Fatal(err)
	}
	go func() { _, _ = io.Copy(s, s.terminal) }()
	go func() { _, _ = io.Copy(io.Discard, s.emulator) }()
	u.Cleanup(func() {
		_ = s.cmd.Wait()
		s.terminal.Close()
	})
	return s
}

func (s *fullScreen) Write(data []byte) (int, error) {
	s.drawing.Lock()
	defer s.drawing.Unlock()
	_, _ = s.emulator.Write(data)
	return s.process.Write(data)
}

func (s *fullScreen) text() string {
	s.drawing.Lock()
	defer s.drawing.Unlock()
	return s.emulator.String()
}

// shows waits until all the texts are on the screen at once.
func (s *fullScreen) shows(texts ...string) {
	s.Helper()
	if !eventually(func() bool {
		screen := s.text()
		for _, text := range texts {
			if !strings.Contains(screen, text) {
				return false
			}
		}
		return true
	}) {
		s.Fatalf("%q never showed; the screen is:\n%s", texts, s.text())
	}
}

// ready waits for a card that has the texts and takes keys, which its foot says.
func (s *fullScreen) ready(texts ...string) {
	s.Helper()
	s.shows(append(texts, "╰ Press a key")...)
}

func (s *fullScreen) resize(width, height uint16) {
	s.drawing.Lock()
	defer s.drawing.Unlock()
	s.emulator.Resize(int(width), int(height))
	if err := pty.Setsize(s.terminal, &pty.Winsize{Cols: width, Rows: height}); err != nil {
		s.Fatal(err)
	}
}

func TestStatusLines(t *testing.T) {
	u := newUser(t)
	if out := u.run("status"); out != "" {
		t.Errorf("with no agents it prints %q", out)
	}
	following := u.start("status", "--watch")
	u.run("run", "-a", "demo", "-d", "--run", "r", "--id", "asks", "script: plan Implementing ;; usage 1 1 0.012 ;; run echo \x1b[2J")
	u.run("run", "-a", "demo", "-d", "--run", "r", "--id", "fails", "script: fail overloaded")
	want := regexp.MustCompile(`r  1 of 2 agents active · Implementing · [\dm ]+s · \$0\.012\n  ✗ fails: .*overloaded.*\n  ◆ asks waits: echo \\x1b\[2J · ` + u.pending() + "\n$")
	if !eventually(func() bool { return want.MatchString(u.run("status")) && want.MatchString(following.output()) }) {
		t.Errorf("status prints:\n%s\nand with --watch:\n%s", u.run("status"), following.output())
	}
	var run struct {
		Run                    string
		Active, Total, Waiting int
		Requests               []json.RawMessage
	}
	if err := json.Unmarshal([]byte(u.run("status", "--json")), &run); err != nil || run.Run != "r" || run.Total != 2 || run.Waiting != 1 || len(run.Requests) != 1 {
		t.Errorf("with --json: %+v, %v", run, err)
	}
	following.signal(syscall.SIGTERM)
	following.exits(130)
}

func TestWatchAnswers(t *testing.T) {
	u := newUser(t)
	s := u.startFullScreen("status", "--watch")
	s.shows("No agents are running")
	u.run("run", "-a", "demo", "-d", "--id", "s", "script: say A **bold** plan ;; run touch yes ;; run touch no ;; ask Which? | Lint | Test ;; run touch stopped")
	s.ready("1 of 1 agent active", "A bold plan", "│   touch yes", "remembers", "expires in")
	s.press("yyyy")
	s.ready("│   touch no")
	s.press("tuse the other file\r")
	s.ready("Which?", "did not do it. use the other file")
	s.press("2")
	s.ready("You answered: Test", "│   touch stopped")
	s.press("s")
	s.shows("— interrupted", "0 of 1 agent active")
	s.press("q")
	s.exits(0)
	if !u.has("yes") || u.has("no") || u.has("stopped") {
		t.Errorf("the disk does not match the answers:\n%s", u.run("events", "s"))
	}
}

func TestWatchOutlivesTheHubAndAResize(t *testing.T) {
	u := newUser(t)
	u.run("run", "-a", "demo", "-d", "--id", "s", "script: run touch first ;; run touch second ;; say All over")
	s := u.startFullScreen("status", "--watch")
	s.ready("│   touch first")
	u.run("deny", u.pending())
	s.shows("denied by", "│   touch second")
	var hub struct{ PID int }
	if err := json.Unmarshal([]byte(u.run("hub", "status", "--json")), &hub); err != nil || syscall.Kill(hub.PID, syscall.SIGKILL) != nil {
		t.Fatal("cannot end the hub: ", err)
	}
	s.press("o")
	s.shows("s waits: touch second", "o open")
	s.resize(32, 18)
	s.press("o")
	s.ready("│   touch second")
	s.press(" y")
	s.shows("▎ All over")
	s.press(ctrlC)
	s.exits(130)
	if u.has("first") || !u.has("second") {
		t.Errorf("the disk does not match the answers:\n%s", u.run("events", "s"))
	}
}

func TestWatchShowsHostileTextAsText(t *testing.T) {
	u := newUser(t)
	u.env = append(u.env, "DEPLOY_TOKEN=hunter2-hunter2-hunter2")
	hostile := "\x1b]0;owned\a\x1b[8m\u202egnp.\r"
	u.run("run", "-a", "demo", "-d", "script: plan "+hostile+"x ;; say <b>"+hostile+"</b> ![x](http://127.0.0.1/x) hunter2-hunter2-hunter2 ;; run echo "+
		hostile+strings.Repeat("👨\u200d👩\u200d👧", 14)+" && touch tail")
	s := u.startFullScreen("status", "--watch")
	const shown = `\x1b]0;owned\x07\x1b[8m\u202egnp.\r`
	s.ready("│   echo "+shown, "<b>"+shown+"</b>", "[image: x]", "[redacted]", "touch tail")
	s.press("q")
	s.exits(0)
	for _, raw := range []string{"\x1b]0;owned", "\x1b[8m", "\u202e", "hunter2"} {
		if strings.Contains(s.output(), raw) {
			t.Errorf("%q reached the terminal", raw)
		}
	}
}

// demoUser has a broken config, which the demo must not read. Afterwards nothing may be left.
func demoUser(t *testing.T) (u *user, temp string) {
	u, temp = newUser(t), t.TempDir()
	u.env = append(u.env, "TMPDIR="+temp)
	config := filepath.Join(u.state, "config.toml")
	if os.MkdirAll(u.state, 0o700) != nil || os.WriteFile(config, []byte("not toml"), 0o600) != nil {
		t.Fatal("cannot write the config")
	}
	t.Cleanup(func() {
		for _, pattern := range []string{temp, u.work, u.state, filepath.Join(u.state, "..", "home")} {
			if left, _ := filepath.Glob(pattern + "/*"); len(left) > 0 && (len(left) > 1 || left[0] != config) {
				t.Errorf("the demo left %q", left)
			}
		}
		if !eventually(func() bool { return len(processesOf(temp)) == 0 }) {
			t.Errorf("the demo left %q running", processesOf(temp))
		}
	})
	return u, temp
}

func TestDemoPlaysThrough(t *testing.T) {
	u, _ := demoUser(t)
	p := u.start("demo")
	p.exits(0)
	p.expect("answers each request itself", "http://127.0.0.1:", "3 of 4 agents active", "allowed by rule", "FAIL", "+echo $((",
		"allowed by autopilot", "ok    25% off", "This call is protected", "denied by autopilot", "Which version", "0 of 4 agents active", "$0.023")
	for line := range strings.Lines(u.run("demo", "--json")) {
		if !json.Valid([]byte(line)) {
			t.Fatalf("with --json it prints %q", line)
		}
	}
}

func TestDemoOnATerminal(t *testing.T) {
	u, temp := demoUser(t)
	s := u.startFullScreen("demo")
	s.ready("#signin=", "wants to edit a file", "+echo $((", "3 waiting")
	s.press("y")
	s.ready("│   rm -rf ../old-builds", "This call is protected")

	link := regexp.MustCompile(`(http://127\.0\.0\.1:\d+)/#signin=(\w+)`).FindStringSubmatch(s.text())
	jar, _ := cookiejar.New(nil)
	browser := http.Client{Jar: jar}
	post := func(path, body string) {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, link[1]+path, strings.NewReader(body))
		request.Header = http.Header{"Origin": {link[1]}, "Content-Type": {"application/json"}}
		response, err := browser.Do(request)
		if err != nil {
			t.Fatal(err)
		}
		defer response.Body.Close()
		if reply, _ := io.ReadAll(response.Body); response.StatusCode >= 300 {
			t.Fatalf("%s: %s", path, reply)
		}
	}
	post("/v1/signin", `{"code":"`+link[2]+`"}`)
	post("/v1/requests/"+regexp.MustCompile(`· request (\w+)`).FindStringSubmatch(s.text())[1]+"/answer", `{"kind":"allow_once"}`)

	s.ready("│ Which version")
	s.press("1")
	s.shows("All done", "0 of 4 agents active")
	fixed, _ := filepath.Glob(temp + "/*/shop/price.sh")
	old, _ := filepath.Glob(temp + "/*/old-builds")
	if content, _ := os.ReadFile(fixed[0]); !strings.Contains(string(content), "/ 100") || len(old) > 0 {
		t.Errorf("the disk does not match the answers: %s, %q", content, old)
	}
	s.press("q")
	s.exits(0)
}

func TestDemoCleansUpWhenCutShort(t *testing.T) {
	for name, cut := range map[string]func(*fullScreen){
		"Ctrl-C": func(s *fullScreen) { s.press(ctrlC) }, "hangup": func(s *fullScreen) { s.signal(syscall.SIGHUP) },
	} {
		t.Run(name, func(t *testing.T) {
			u, _ := demoUser(t)
			s := u.startFullScreen("demo")
			s.shows("agents active")
			cut(s)
			s.exits(130)
		})
	}
}
