package keeper_test

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/supermux-go/supermux/keeper"
)

// withSide gives a script the side program as "$@".
func withSide(t *testing.T, text, channel string, stream bool) keeper.Config {
	dir := filepath.Join(t.TempDir(), strings.Repeat("it's long ", 12))
	return shell(dir, text, keeper.SideCommand(dir, channel, stream)...)
}

func TestSideOnce(t *testing.T) {
	t.Parallel()
	h := start(t, withSide(t, `for i in 1 2; do printf '{\r\n"a": 1\n}\n' | env -i "$@"; echo "status $?"; done; exec cat`, "hook", false))
	request := h.until(keeper.Side)
	if request.Channel != "hook" || string(request.Line) != `{  "a": 1 }` {
		t.Fatalf("got %q on %q", request.Line, request.Channel)
	}
	check(t, h.Close())
	h = attach(t, h.dir, h.last)
	long := strings.Repeat("reply", 200_000)
	h.commit(answer(request, long))
	h.says(long)
	second := keeper.Entry{}
	for range 2 { // these two come by different ways
		if entry := h.next(); entry.Kind == keeper.Side {
			second = entry
		} else if string(entry.Line) != "status 0" {
			t.Fatalf("got %+v", entry)
		}
	}
	h.commit(answer(request, "again"), answer(second, ""), line("end"))
	h.says("status 0")
	h.says("end")
}

func TestSideStream(t *testing.T) {
	t.Parallel()
	h := start(t, withSide(t, `"$@"; echo "status $?"`, "tools", true))
	h.commit(line("a"), line("b"), line("c"), line("d"))
	a, b, c, d := h.until(keeper.Side), h.until(keeper.Side), h.until(keeper.Side), h.until(keeper.Side)
	if got := string(a.Line) + string(b.Line) + string(c.Line) + string(d.Line); got != "abcd" {
		t.Fatalf("got %q", got)
	}
	h.commit(answer(c, "to c"), answer(b, ""), answer(a, "to a"))
	h.says("to c")
	h.says("to a")
	h.Stop()
	if gone := h.until(keeper.SideGone); gone.Ref != d.Seq {
		t.Fatalf("got %+v", gone)
	}
	h.exits("exit status 0")
}

func TestLateReplyToAVanishedSideProgram(t *testing.T) {
	t.Parallel()
	h := start(t, withSide(t, `echo ask | "$@" & read go; kill -9 $!; exec cat`, "hook", false))
	request := h.until(keeper.Side)
	h.commit(line("go"))
	if gone := h.until(keeper.SideGone); gone.Ref != request.Seq {
		t.Fatalf("got %+v", gone)
	}
	if late := h.commit(answer(request, "allow"), line("end")); len(late.Frames) != 1 {
		t.Fatalf("got %+v", late)
	}
	h.says("end")
}

func TestSideProgramRefuses(t *testing.T) {
	t.Parallel()
	cfg := withSide(t, `(echo ask | "$@" 2>reason; echo $? >status) & wait`, "hook", false)
	cfg.Binary = filepath.Join(cfg.WorkDir, "keeper")
	check(t, exec.Command("cp", self(t), cfg.Binary).Run())
	h := start(t, cfg)
	h.until(keeper.Side)
	outsider := func(when string) {
		argv := keeper.SideCommand(cfg.Dir, "hook", false)
		cmd := exec.Command(argv[0], argv[1:]...)
		cmd.Stdin = strings.NewReader("ask")
		if out, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !bytes.Contains(out, []byte("refused")) {
			t.Fatalf("%s: %v, %s", when, cmd.ProcessState, out)
		}
	}
	outsider("not a descendant")
	if h.commit(); h.last != 2 {
		t.Fatal("an outsider's line was journaled")
	}

	h.killKeeper()
	eventually(t, "the waiting program exits 2", func() bool {
		status, _ := os.ReadFile(filepath.Join(cfg.WorkDir, "status"))
		return string(status) == "2\n"
	})
	outsider("keeper dead")
	check(t, os.Remove(cfg.Binary))
	outsider("keeper dead and its binary gone")
}

var patterns = []keeper.Pattern{
	{Match: map[string]string{"request.type": "ask", "id": ""}, ID: "id", Refusal: `no to {{id}}, {{id}}`},
	{Channel: "hook", Refusal: "hook refused"},
}

func ask(id string) keeper.Frame { return line(`{"id":` + id + `,"request":{"type":"ask"}}`) }

func TestParkedRequestsExpire(t *testing.T) {
	t.Parallel()
	cfg := withSide(t, `while read -r a; do echo "$a"; case $a in 'no to "open"'*) echo x | "$@"; echo '{"id":7,"request":{"type":"ask"}}';; esac; done`, "hook", false)
	cfg.Requests, cfg.ParkedDeadline = patterns, 100*time.Millisecond
	h := start(t, cfg)
	h.commit(ask("1"), ask("2"), line(`{"id":3,"request":{"type":"tell"}}`), ask(`"open"`))
	trimmed, answered, _, open := h.next(), h.next(), h.next(), h.next()
	h.Trim(trimmed.Seq)
	h.commit(answer(answered, ""))
	left := time.Now()
	check(t, h.Close())

	awaitJournal(t, h.dir, "no to 7, 7")
	h = attach(t, h.dir, h.last)
	first := h.next()
	if !reflect.DeepEqual(first.Frames, []keeper.Frame{answer(open, `no to "open", "open"`)}) || first.Kind != keeper.Expired || first.Time.Sub(left) < cfg.ParkedDeadline {
		t.Fatalf("got %+v, %v after leaving", first, first.Time.Sub(left))
	}
	request := h.until(keeper.Side)
	if second := h.until(keeper.Expired); second.Frames[0].To != request.Seq || second.Time.Sub(request.Time) < cfg.ParkedDeadline {
		t.Fatalf("got %+v for %+v", second, request)
	}
	h.says("hook refused")
	if late := h.commit(answer(open, "yes")); len(late.Frames) != 0 {
		t.Fatalf("an expired request was answered: %+v", late)
	}
}

func TestAttachingStopsTheClock(t *testing.T) {
	t.Parallel()
	cfg := script(t, "exec cat")
	cfg.Requests, cfg.ParkedDeadline = patterns, 2*time.Second
	h := start(t, cfg)
	h.commit(ask("1"))
	request := h.next()
	check(t, h.Close())
	h = attach(t, h.dir, h.last)
	if h.Head != request.Seq {
		t.Skip("the machine stalled for the whole deadline")
	}
	time.Sleep(cfg.ParkedDeadline + 200*time.Millisecond) // nothing is to happen, so there is no event to wait for
	check(t, syscall.Kill(h.KeeperPID, syscall.SIGHUP))
	h.commit(answer(request, "yes"))
	h.says("yes")
}
