package seatbelt

import (
	"flag"
	"os"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite the golden files")

func TestTheCommand(t *testing.T) {
	const home, state = "/Users/ada", "/Users/ada/.local/state/supermux"
	for name, policy := range map[string]Policy{
		"workspace": {
			Writable: []string{home + "/app", home + "/.claude"},
			ReadOnly: []string{home + "/app/.git/config", home + "/app/.git/hooks", home + "/.claude/settings.json"},
			Hidden:   []string{home + "/.ssh", state},
			Connect:  []uint16{50123},
			Listen:   []uint16{3000},
			Keychain: true,
		},
		"inside-the-state-folder": {
			Writable: []string{state + "/worktrees/1"},
			ReadOnly: []string{state + "/worktrees/1/.git"},
			Hidden:   []string{state},
			Sockets:  []string{state + "/launches/2/keeper-side.sock"},
			Connect:  []uint16{50123},
		},
	} {
		got := strings.Join(Command(policy, []string{"agent", "--flag"}), "\n") + "\n"
		golden := "testdata/" + name + ".txt"
		if *update {
			_ = os.WriteFile(golden, []byte(got), 0o644)
		}
		if want, _ := os.ReadFile(golden); got != string(want) {
			t.Errorf("the command differs from %s:\n%s", golden, got)
		}
	}
}

func TestAPathNeverBecomesPartOfTheProfile(t *testing.T) {
	const odd = `/Users/ada/a")) (allow default) ("%s`
	command := Command(Policy{Writable: []string{odd}}, []string{"agent"})
	if strings.Contains(command[2], "allow default") || command[4] != "P0="+odd {
		t.Errorf("got %q", command)
	}
}
