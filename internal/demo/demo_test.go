package demo

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

func names(dir string) (all []string) {
	entries, _ := os.ReadDir(dir)
	for _, e := range entries {
		all = append(all, e.Name())
	}
	return all
}

func mustSay(t *testing.T, tr transcript, want string) {
	t.Helper()
	if !strings.Contains(tr.text(), want) || tr.end.Reason != event.ReasonOK {
		t.Errorf("said %q and ended %v %v; want %q", tr.messages, tr.end.Reason, tr.end.Error, want)
	}
}

func TestUnscriptedTurnsAlwaysAsk(t *testing.T) {
	c := scratch(t)
	h := start(t, c)
	first := h.turn("fix the bug", allow)
	mustSay(t, first, "printed: hello from the demo agent")
	second := h.turn("again", answering(adapters.Verdict{Message: "not today"}))
	mustSay(t, second, "was refused, so I did not do it. not today")
	for _, tr := range []transcript{first, second} {
		if len(tr.asks) != 1 || tr.asks[0].Call.Command != harmlessLine || last[event.Usage](tr).Tokens() != 160 {
			t.Errorf("asks %+v, usage %+v", tr.asks, last[event.Usage](tr))
		}
	}
	if first.messages[0] != introduction || len(names(c.Dir)) > 0 {
		t.Errorf("opened with %q and left %q", first.messages[0], names(c.Dir))
	}
}

func TestOnlyWhatIsAllowedTouchesTheDisk(t *testing.T) {
	const script = `script: run touch ran ;; write sub/file one\ntwo ;; mcp tools touch {"name":"called"} ;; say end`
	c := scratch(t)
	self, _ := os.Executable()
	c.MCPServers = []api.MCPServer{{Name: "tools", Command: []string{self, serverMarker}, Env: map[string]string{"REPLY": "touched"}}}
	h := start(t, c)
	for _, v := range []adapters.Verdict{{}, {Cancelled: true}} {
		if tr := h.turn(script, answering(v)); len(tr.asks) != 3 || len(names(c.Dir)) > 0 {
			t.Fatalf("after %d refusals the folder holds %q", len(tr.asks), names(c.Dir))
		}
	}
	tr := h.turn(script, allow)
	mustSay(t, tr, "touch returned: touched\nend")
	data, _ := os.ReadFile(filepath.Join(c.Dir, "sub/file"))
	if !slices.Equal(names(c.Dir), []string{"called", "ran", "sub"}) || string(data) != "one\ntwo" {
		t.Errorf("the folder holds %q, the file %q", names(c.Dir), data)
	}
	if call := tr.asks[1].Call; call.Category != permission.Edit || !strings.Contains(call.Diff, "+two") {
		t.Errorf("the write asked as %+v", call)
	}
	if call := tr.asks[2].Call; call.Category != permission.MCP || call.Tool != "mcp__tools__touch" {
		t.Errorf("the MCP call asked as %+v", call)
	}
	mustSay(t, h.turn("script: mcp tools missing", allow), "missing failed:")
	if got := last[event.ToolCall](h.turn("script: read sub/file", allow)); got.Output != "one\ntwo" || got.ToolCall.Category != permission.Read {
		t.Errorf("read gave %+v", got)
	}
}

func TestStepsBecomeEvents(t *testing.T) {
	h := start(t, scratch(t))
	tr := h.turn("script:\nthink hm\nplan [x] A | [>] B | C\nfetch https://example.invalid/x\npropose Do it\nsleep 1ms\n"+
		"usage 10 5 0.25 ;; usage 1 1 $0.25\nrun echo out; exit 7", allow, api.Image{MediaType: "image/png", Data: []byte("abc")})
	mustSay(t, tr, "image/png, 3 bytes")
	call := last[event.ToolCall](tr)
	got := fmt.Sprint(last[event.ReasoningDelta](tr).Text, last[event.Plan](tr), last[event.Usage](tr),
		tr.asks[0].Call.Host, " ", tr.asks[1].Call.Plan, " ", call.Phase, " ", call.Output, *call.ExitCode)
	if want := "hm{[{A completed} {B in_progress} {C pending}]} {11 6 0 0 0.5 false}example.invalid Do it failed out\n7"; got != want {
		t.Errorf("got  %q\nwant %q", got, want)
	}
}

func TestQuestions(t *testing.T) {
	h := start(t, scratch(t))
	for step, values := range map[string]permission.Values{"ask Name?": {"Ada"}, "ask Which? | A | B": {"B"}, "ask-many Which? | A | B": {"A", "B"}} {
		tr := h.turn("script: "+step, answering(adapters.Verdict{Allow: true, Answers: map[string]permission.Values{"q1": values}}))
		mustSay(t, tr, "You answered: "+strings.Join(values, ", "))
		q := tr.asks[0].Questions[0]
		if q.ID != "q1" || !strings.Contains(step, " "+q.Prompt) || q.MultiSelect != (len(values) > 1) ||
			len(q.Options) != strings.Count(step, "|") || q.AllowFreeText != (len(q.Options) == 0) {
			t.Errorf("%s asked %+v", step, q)
		}
	}
	mustSay(t, h.turn("script: ask Name?", answering(adapters.Verdict{})), "declined")
}

func TestInterrupt(t *testing.T) {
	c := scratch(t)
	h := start(t, c)
	for _, step := range []string{"say a ;; wait", "say a ;; sleep 1h", "run touch early", "ask Well?"} {
		tr := h.turn("script: "+step+" ;; write late", func(h *host, _ adapters.Output) []adapters.Frame { return h.driver.Interrupt("") })
		if tr.end.Reason != event.ReasonInterrupted || len(names(c.Dir)) > 0 {
			t.Errorf("%s ended %+v and left %q", step, tr.end, names(c.Dir))
		}
	}
	mustSay(t, h.turn("script: say still here", allow), "still here")
}

func TestStoppingKillsTheCommand(t *testing.T) {
	for name, stop := range map[string]func(*host){
		"interrupt": func(h *host) { h.send(h.driver.Interrupt("")) },
		"EOF":       func(h *host) { h.stdin.Close() },
		"SIGTERM":   func(h *host) { _ = h.cmd.Process.Signal(syscall.SIGTERM) },
	} {
		t.Run(name, func(t *testing.T) {
			c := scratch(t)
			path := filepath.Join(c.Dir, "pipe")
			if err := syscall.Mkfifo(path, 0o600); err != nil {
				t.Fatal(err)
			}
			// The pipe ends only when the command's child is gone.
			ended := make(chan error, 1)
			go func() {
				pipe, err := os.Open(path)
				if err == nil {
					defer pipe.Close()
					_, err = io.ReadAll(pipe)
				}
				ended <- err
			}()
			start(t, c).turn("script: run exec 3>pipe; sleep 100 & echo started; wait", func(h *host, o adapters.Output) []adapters.Frame {
				if emit, ok := o.(adapters.Emit); ok {
					if _, ok := emit.Body.(event.CommandOutput); ok {
						stop(h)
					}
				}
				return allow(h, o)
			})
			select {
			case err := <-ended:
				if err != nil {
					t.Error(err)
				}
			case <-time.After(time.Minute):
				t.Error("the command still runs")
			}
		})
	}
}

func TestResumeGoesOnWithTheScriptFile(t *testing.T) {
	c := scratch(t, scriptVariable+"=script.txt")
	script := "\ufeff# one\r\nusage 1 1 0.5\r\n---\r\nrecall\r\nusage 1 1 0.25\r\n"
	if err := os.WriteFile(filepath.Join(c.Dir, "script.txt"), []byte(script), 0o600); err != nil {
		t.Fatal(err)
	}
	h := start(t, c)
	h.turn("remember the plum", allow)
	h.stop()
	c.Resume = h.id
	c.Carry, _ = h.decoder.Checkpoint()
	h = start(t, c)
	tr := h.turn("what was it?", allow)
	if tr.text() != "Earlier prompts:\n- remember the plum" || last[event.Usage](tr).CostUSD != 0.25 {
		t.Errorf("said %q with usage %+v", tr.messages, last[event.Usage](tr))
	}
	mustSay(t, h.turn("past the script", allow), "hello from the demo agent")
	for _, c.Resume = range []string{"demo-unknown", "../demo/" + h.id} {
		if _, err := launch(t, c); err == nil || !strings.Contains(err.Error(), "no conversation") {
			t.Errorf("resuming %s: %v", c.Resume, err)
		}
	}
}

func TestResumeWithNoHome(t *testing.T) {
	c := adapters.Config{Dir: t.TempDir(), Env: []string{"TMPDIR=" + t.TempDir()}}
	h := start(t, c)
	h.turn("script: say plum", allow)
	c.Resume = h.id
	mustSay(t, start(t, c).turn("script: recall", allow), "plum")
}

func TestFailures(t *testing.T) {
	c := scratch(t)
	h := start(t, c)
	for script, want := range map[string]string{
		"\nrun touch x\nsya hi": `line 3: unknown step "sya"`,
		"sleep soon":            "sleep 1.5s",
		"usage 1":               "line 1",
		"usage 1 1 NaN":         "line 1",
		"mcp a b [1]":           "mcp SERVER TOOL",
		"ask-many Which?":       "ask-many QUESTION",
		"say":                   "say TEXT",
		"exit 256":              "exit 1",
		"say a\n---\nsay b":     "one turn",
		"mcp nobody tool":       `no MCP server "nobody"`,
		"fail out of luck":      "out of luck",
	} {
		if tr := h.turn("script: "+script, allow); tr.end.Reason != event.ReasonError || !strings.Contains(tr.end.Error.Message, want) || len(tr.asks) > 0 {
			t.Errorf("%q ended %v %+v, want %q", script, tr.end.Reason, tr.end.Error, want)
		}
	}
	h.turn("script: exit 9", allow)
	if h.stop(); h.cmd.ProcessState.ExitCode() != 9 {
		t.Errorf("exit 9 gave %v", h.cmd.ProcessState)
	}
	c.Command = []string{"other"}
	if _, err := Adapter().Plan(c); !errors.Is(err, api.ErrInvalidInput) {
		t.Errorf("a command gave %v", err)
	}
}

func TestHistoryIsBounded(t *testing.T) {
	h := &history{id: "newest", dir: t.TempDir()}
	for range maxPrompts + 5 {
		if err := h.add(strings.Repeat("x", 5*maxPromptLength)); err != nil {
			t.Fatal(err)
		}
	}
	if info, _ := os.Stat(filepath.Join(h.dir, h.id)); info.Size() > maxPrompts*(maxPromptLength+50) || info.Mode().Perm() != 0o600 {
		t.Errorf("the history has %d bytes and mode %v", info.Size(), info.Mode())
	}
	old := filepath.Join(h.dir, "old")
	if err := errors.Join(os.WriteFile(old, nil, 0o600), os.Chtimes(old, time.Time{}, time.Unix(1, 0))); err != nil {
		t.Fatal(err)
	}
	if prune(h.dir, 2); !slices.Equal(names(h.dir), []string{"newest"}) {
		t.Errorf("pruning left %q", names(h.dir))
	}
}

func TestDocsCoverTheLanguage(t *testing.T) {
	data, err := os.ReadFile("../../docs/demo-agent.md")
	if err != nil {
		t.Fatal(err)
	}
	for name := range verbs {
		if !strings.Contains(string(data), "| `"+name) {
			t.Errorf("the docs lack the step %s", name)
		}
	}
	if turns, err := parseScript("example", strings.Split(string(data), "```")[3]); err != nil || len(turns) != 2 {
		t.Errorf("the example has %d turns: %v", len(turns), err)
	}
}
