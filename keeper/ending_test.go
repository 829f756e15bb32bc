package keeper_test

import (
	"errors"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/supermux-go/supermux/keeper"
)

func TestStopInSteps(t *testing.T) {
	t.Parallel()
	for status, text := range map[string]string{
		"exit status 0":      `echo ready; wc -c | tr -d ' '`,
		"signal: terminated": `echo ready; wc -c | tr -d ' '; exec sleep 1000`,
		"signal: killed":     `trap '' TERM; echo ready; wc -c | tr -d ' '; exec sleep 1000`,
	} {
		t.Run(status, func(t *testing.T) {
			t.Parallel()
			h := start(t, script(t, text))
			h.says("ready")
			check(t, h.Commit(nil, line(strings.Repeat("x", 499_999))))
			h.Stop()
			check(t, h.Close()) // the keeper carries on alone
			awaitJournal(t, h.dir, status)
			h = attach(t, h.dir, h.last)
			h.says("500000")
			h.exits(status)
		})
	}
}

func TestSigtermLeavesTheJournal(t *testing.T) {
	t.Parallel()
	h := start(t, script(t, "cat; echo bye"))
	check(t, syscall.Kill(h.KeeperPID, syscall.SIGTERM))
	h.says("bye")
	h.exits("exit status 0")
	if _, err := h.Read(); err == nil {
		t.Fatal("the keeper stayed")
	}
	entries, err := salvage(h.dir, 0)
	if err != nil || len(entries) != 2 || entries[1].Kind != keeper.Exit {
		t.Fatalf("got %+v, %v", entries, err)
	}
	check(t, h.Release())
	if _, err := os.Stat(h.dir); !os.IsNotExist(err) {
		t.Fatalf("Release left a dead keeper's folder: %v", err)
	}
}

func TestDeletedFolderEndsADetachedKeeper(t *testing.T) {
	t.Parallel()
	h := start(t, script(t, "exec sleep 1000"))
	check(t, h.Close())
	check(t, os.RemoveAll(h.dir))
	eventually(t, "both have gone", func() bool { return !alive(h.KeeperPID) && !alive(h.AgentPID) })
}

func TestKillCommands(t *testing.T) {
	t.Parallel()
	cfg := script(t, "")
	h := start(t, shell(cfg.Dir, `
		sleep 1000 & echo $!
		read go
		sh -c 'echo $$; while :; do sleep 1; done' precious-server 2>/dev/null &
		read go
		echo '{}' | "$@" &
		read go
		(sleep 1000 & echo $!)
		sh -c 'sleep 1000 & echo $!; wait'
		echo interrupted; wait $!; echo "side $?"; exec cat`, keeper.SideCommand(cfg.Dir, "hook", false)...))
	earlier := h.saysPID()
	time.Sleep(25 * time.Millisecond) // start times are kept to a hundredth of a second
	since := time.Now()
	h.commit(line("go"))
	spared := h.saysPID()
	h.commit(line("go"))
	request := h.until(keeper.Side)
	h.commit(line("go"))
	orphan, grandchild := h.saysPID(), h.saysPID()

	h.KillCommands(since, []string{"precious-server", ""})
	h.says("interrupted")
	eventually(t, "the commands have gone", func() bool { return !alive(orphan) && !alive(grandchild) })
	h.commit(answer(request, ""))
	h.says("side 0")
	if !alive(earlier) || !alive(spared) {
		t.Fatalf("alive: earlier %v, spared %v", alive(earlier), alive(spared))
	}
}

func TestControlSocketRefusesTheAgent(t *testing.T) {
	t.Parallel()
	cfg := script(t, "")
	h := start(t, shell(cfg.Dir, `("$@" &); exec cat`, self(t), "play", "attach", cfg.Dir))
	h.says("an agent may not attach to its own keeper")
	h.commit(line("still attached"))
	h.says("still attached")
}

func TestDescendsAndPeerPID(t *testing.T) {
	t.Parallel()
	h := start(t, script(t, "sleep 1000 & echo $!; wait"))
	isKeeper := func(pid int) bool { return pid == h.KeeperPID }
	gone := exec.Command("true")
	check(t, gone.Run())
	for pid, want := range map[int]bool{h.saysPID(): true, h.AgentPID: true, os.Getpid(): false, 1: false, gone.Process.Pid: true, 0: true} {
		if keeper.Descends(pid, isKeeper) != want {
			t.Errorf("Descends(%d) is not %v", pid, want)
		}
	}

	conn, err := net.Dial("unix", filepath.Join(h.dir, "keeper.sock"))
	if errors.Is(err, syscall.EINVAL) {
		t.Skip("the temporary folder's path is too long for a socket")
	}
	check(t, err)
	defer conn.Close()
	if pid, err := keeper.PeerPID(conn.(*net.UnixConn)); pid != h.KeeperPID {
		t.Fatalf("got %d, %v", pid, err)
	}
}

func TestAnAgentThatClosesItsStdoutIsStopped(t *testing.T) {
	t.Parallel()
	h := start(t, script(t, "echo bye; exec >&-; cat >/dev/null"))
	h.says("bye")
	h.exits("exit status 0; it was stopped, as it had closed its stdout")
}
