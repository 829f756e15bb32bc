package gate

import (
	"bufio"
	"encoding/json"
	"os"
	"testing"

	"github.com/supermux-go/supermux/permission"
)

// nowhere is a place whose folders do not exist. The commands in these tests are data: none is run.
var nowhere = Place{
	Workspace: "/workspace/app", Home: "/home/user", TempDirs: []string{"/tmp"},
	Private: []string{"/home/user/.local/state/supermux"}, Env: []string{"TMPDIR=/tmp", "CODEX_HOME=/home/user/codex-two"},
	Agents: knownAgents,
}

func line(command string) permission.Call {
	return permission.Call{Tool: "Bash", Category: permission.Execute, Command: command}
}

func file(category permission.Category, paths ...string) permission.Call {
	return permission.Call{Tool: string(category), Category: category, Paths: paths}
}

func at(level permission.Level) permission.Spec { return permission.Portable{Level: level}.Spec() }

func compile(t testing.TB, rules permission.Rules) *RuleSet {
	t.Helper()
	set, err := CompileRules(rules)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// outcome is a verdict in the words of the case file.
func outcome(v Verdict) string {
	if v.Decision == permission.Undecided && v.Protected {
		return "protected"
	}
	return string(v.Decision)
}

func TestWorkedCases(t *testing.T) { checkCases(t, "testdata/cases.jsonl", 162) }

func TestCasesFromRealSessions(t *testing.T) { checkCases(t, "testdata/reported.jsonl", 81) }

func checkCases(t *testing.T, name string, want int) {
	cases, err := os.Open(name)
	if err != nil {
		t.Fatal(err)
	}
	defer cases.Close()
	count := 0
	for lines := bufio.NewScanner(cases); lines.Scan(); count++ {
		var c struct {
			ID, Input, Want, Why string
			Kind                 permission.Category
			Allow                []string
			Level                permission.Level
		}
		if err := json.Unmarshal(lines.Bytes(), &c); err != nil {
			t.Fatal(err)
		}
		call := file(c.Kind, c.Input)
		if c.Kind == permission.Execute {
			call = line(c.Input)
		}
		v := Decide(Input{Facts: Inspect(call, nowhere), Spec: at(c.Level), Rules: compile(t, permission.Rules{Allow: c.Allow})})
		if got := outcome(v); got != c.Want {
			t.Errorf("%s %q: got %s (%s), want %s (%s)", c.ID, c.Input, got, v.Reason, c.Want, c.Why)
		}
	}
	if count != want {
		t.Errorf("read %d cases, want %d", count, want)
	}
}
