package keeper_test

import (
	"bytes"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"syscall"
	"testing"

	"github.com/supermux-go/supermux/keeper"
	"github.com/supermux-go/supermux/keeper/internal/journal"
	"github.com/supermux-go/supermux/keeper/internal/proc"
	"github.com/supermux-go/supermux/keeper/internal/wire"
)

func TestSalvageEndsOrphans(t *testing.T) {
	t.Parallel()
	h := start(t, script(t, `(nohup sleep 1000 & echo $!); sh -c 'env -i sleep 1000 & echo $!; wait' & wait`))
	orphan, unmarked := h.saysPID(), h.saysPID()
	bystander := start(t, script(t, "exec cat"))
	h.killKeeper()
	entries, err := salvage(h.dir, 1)
	if err != nil || len(entries) != 1 || entries[0].Seq != 2 {
		t.Fatalf("got %+v, %v", entries, err)
	}
	if alive(h.AgentPID) || alive(orphan) || alive(unmarked) || !alive(bystander.AgentPID) {
		t.Fatalf("alive: agent %v, orphan %v, unmarked %v, bystander %v", alive(h.AgentPID), alive(orphan), alive(unmarked), alive(bystander.AgentPID))
	}
	if entries, err := salvage(filepath.Join(h.dir, "missing"), 0); entries != nil || err != nil {
		t.Fatalf("got %+v, %v", entries, err)
	}
}

func TestSalvageEndsAHungKeeper(t *testing.T) {
	t.Parallel()
	h := start(t, script(t, "echo hi; exec cat"))
	h.says("hi")
	check(t, syscall.Kill(h.KeeperPID, syscall.SIGSTOP))
	if entries, err := salvage(h.dir, 0); err != nil || len(entries) != 1 || alive(h.KeeperPID) || alive(h.AgentPID) {
		t.Fatalf("got %+v, %v", entries, err)
	}
}

func TestSalvageSparesAReusedPID(t *testing.T) {
	t.Parallel()
	cmd := exec.Command("sleep", "1000")
	check(t, cmd.Start())
	defer func() { _, _ = cmd.Process.Kill(), cmd.Wait() }()
	p, _ := proc.Lookup(cmd.Process.Pid)
	for _, c := range []struct {
		boot  string
		start uint64
		lives bool
	}{{"another boot", p.Start, true}, {proc.BootID(), p.Start - 1, true}, {proc.BootID(), p.Start, false}} {
		dir := t.TempDir()
		roster := journal.Roster{Boot: c.boot, Processes: []proc.Process{{PID: p.PID, Start: c.start}}}
		check(t, os.WriteFile(filepath.Join(dir, wire.RosterFile), roster.Encode(), 0o600))
		if _, err := salvage(dir, 0); err != nil || alive(p.PID) != c.lives {
			t.Fatalf("%+v: alive %v, error %v", c, alive(p.PID), err)
		}
	}
}

func TestSalvageDropsATornTail(t *testing.T) {
	t.Parallel()
	h := start(t, script(t, "echo one; echo two; exec cat"))
	want := []keeper.Entry{h.next(), h.next()}
	h.killKeeper()
	whole := journalBytes(t, h.dir)
	path := filepath.Join(t.TempDir(), filepath.Base(segments(t, h.dir)[0]))
	for size := range len(whole) + 1 {
		// Power loss can leave zeros where the rest should be.
		for _, data := range [][]byte{whole[:size], append(whole[:size:size], make([]byte, 100)...)} {
			check(t, os.WriteFile(path, data, 0o600))
			got, err := salvage(filepath.Dir(path), 0)
			count := max(size-wire.PreambleSize, 0) / (wire.HeaderSize + 3)
			if err != nil || len(got) != count || count > 0 && !reflect.DeepEqual(got, want[:count]) {
				t.Fatalf("cut at %d: got %+v, %v", size, got, err)
			}
		}
	}
}

func TestSalvageReportsAHole(t *testing.T) {
	t.Parallel()
	cfg := script(t, "exec cat")
	cfg.MaxJournal = 8000
	h := start(t, cfg)
	for range 4 {
		check(t, h.Commit(make([]byte, 1000)))
		h.next()
	}
	h.killKeeper()
	check(t, os.Truncate(segments(t, h.dir)[1], 100))
	if got, err := salvage(h.dir, 0); len(got) != 1 || err == nil || !strings.Contains(err.Error(), "entries 2 to 2 are lost") {
		t.Fatalf("got %d entries, %v", len(got), err)
	}
	if got, err := salvage(h.dir, 2); len(got) != 2 || err != nil {
		t.Fatalf("got %d entries, %v", len(got), err)
	}
}

func TestNewerJournalIsLeftAlone(t *testing.T) {
	t.Parallel()
	h := start(t, script(t, "exec cat"))
	path := filepath.Join(h.dir, "journal-00000000000000000009")
	check(t, os.WriteFile(path, []byte("SMXJ\x02\x00\x00\x00future"), 0o600))
	defer os.Remove(path)
	before := journalBytes(t, h.dir)
	_, attachErr := keeper.Attach(t.Context(), h.dir, 0)
	_, salvageErr := salvage(h.dir, 0)
	if !errors.Is(attachErr, keeper.ErrNewer) || !errors.Is(salvageErr, keeper.ErrNewer) || !bytes.Equal(before, journalBytes(t, h.dir)) {
		t.Fatalf("got %v and %v", attachErr, salvageErr)
	}
	h.commit(line("unharmed"))
	h.says("unharmed")
}
