package gate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/internal/shell"
	"github.com/supermux-go/supermux/permission"
)

func nest(open, inner, shut string, depth int) string {
	return strings.Repeat(open, depth) + inner + strings.Repeat(shut, depth)
}

// excessive are lines past a limit.
func excessive() map[string]string {
	functions := "f0() { :; }\n"
	for i := range 25 {
		functions += fmt.Sprintf("f%d() { f%d; f%d; }\n", i+1, i, i)
	}
	return map[string]string{
		"long":          "echo " + strings.Repeat("a", shell.MaxBytes),
		"subshells":     nest("( ", "ls", " )", shell.MaxDepth+1),
		"substitutions": nest("echo $(", "ls", ")", 100_000),
		"parameters":    "echo " + nest("${a:-", "b", "}", 3000),
		"sums":          "echo $((" + strings.Repeat("1+", 100_000) + "1))",
		"wrappers":      strings.Repeat("nice ", 1000) + "ls",
		"evals":         strings.Repeat("eval ", 10_000) + "ls",
		"braces":        "echo " + strings.Repeat("{a,b}", 40),
		"functions":     functions,
		"loops":         nest("while :; do ", "ls", "; done", 100),
		"words":         strings.Repeat("ls;", 100_000),
		"folders":       strings.Repeat("cd a;", 10_000),
		"long word":     "f() { echo " + strings.Repeat("]*", 200_000) + "; };" + strings.Repeat("f;", 10_000),
		"deep paths":    "touch" + strings.Repeat(" "+strings.Repeat("a/", 2000), 250),
	}
}

func TestALinePastALimitAsks(t *testing.T) {
	for name, command := range excessive() {
		facts := Inspect(line(command), nowhere)
		for _, level := range []permission.Level{permission.Auto, permission.Bypass} {
			if v := Decide(Input{Facts: facts, Spec: at(level)}); outcome(v) != "protected" || len(v.Reason) > 500 {
				t.Errorf("%s at %s: got %s (%.200s)", name, level, outcome(v), v.Reason)
			}
		}
	}
}

func TestALongLineWithinTheLimitsIsRead(t *testing.T) {
	for name, command := range map[string]string{
		"heredoc": "cat > a <<'EOF'\n" + strings.Repeat("text $(x)\n", 100_000) + "EOF",
		"message": "git commit -m \"$(cat <<'EOF'\n" + strings.Repeat("some text\n", 100_000) + "EOF\n)\"",
		"chain":   strings.Repeat("ls | wc && ", 2000) + "ls",
		"nested":  nest("( ", "ls", " )", shell.MaxDepth-2),
		"range":   "echo {1..1000000000}",
	} {
		if v := Decide(Input{Facts: Inspect(line(command), nowhere), Spec: at(permission.Auto)}); v.Decision != permission.Allow {
			t.Errorf("%s: got %s (%.200s)", name, outcome(v), v.Reason)
		}
	}
}

func BenchmarkPastALimit(b *testing.B) {
	for name, command := range excessive() {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Decide(Input{Facts: Inspect(line(command), nowhere), Spec: at(permission.Auto)})
			}
		})
	}
}

// BenchmarkVerdict is Inspect and Decide, with 1,000 rules, in a workspace on disk.
func BenchmarkVerdict(b *testing.B) {
	rules := permission.Rules{Allow: []string{"npm test", "tail", "git status"}}
	for i := 0; len(rules.Allow)+len(rules.Ask)+len(rules.Deny) < 1000; i++ {
		switch i % 10 {
		case 0:
			rules.Deny = append(rules.Deny, fmt.Sprintf("npm run deploy%d", i))
		case 1:
			rules.Deny = append(rules.Deny, fmt.Sprintf("read:**/secret%d/**", i))
		case 2:
			rules.Ask = append(rules.Ask, fmt.Sprintf("git remote%d", i))
		case 3:
			rules.Allow = append(rules.Allow, fmt.Sprintf("edit:docs%d/**", i))
		default:
			rules.Allow = append(rules.Allow, fmt.Sprintf("tool%d run", i))
		}
	}
	in, place := Input{Spec: at(permission.Allowlist), Rules: compile(b, rules)}, onDisk(b)
	place.Workspace = strings.TrimSuffix(place.Workspace, "alias") + "app"
	for i := range 40 {
		place.Env = append(place.Env, fmt.Sprintf("VARIABLE_%d=value", i))
	}
	for _, c := range []struct {
		name, command string
		want          permission.Decision
	}{
		{"plain", "tool4 run target-12", permission.Allow},
		{"simple", "git status --short", permission.Allow},
		{"everyday", "cd web && CI=1 npm test -- --watch=false 2>&1 | tail -40", permission.Allow},
		{"wrapped", "/bin/bash -lc 'npm test && git status'", permission.Allow},
		{"card", "npm test && git push origin main", permission.Undecided},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if in.Facts = Inspect(line(c.command), place); Decide(in).Decision != c.want {
					b.Fatal(Decide(in))
				}
			}
		})
	}
}

func FuzzCommand(f *testing.F) {
	n := 0
	rows(f, "commands.txt", func(command, _ string, _ permission.Level, _ []string) {
		if n++; n%4 == 0 {
			f.Add(command)
		}
	})
	rules := compile(f, permission.Rules{Allow: []string{"npm test", "@inspect"}, Ask: []string{"git push"}, Deny: []string{"x y", "read:.env"}})
	f.Fuzz(func(t *testing.T, command string) {
		facts := Inspect(line(command), nowhere)
		for _, level := range []permission.Level{permission.ReadOnly, permission.Allowlist, permission.Auto} {
			in := Input{Facts: facts, Spec: at(level), Rules: rules}
			checkOptions(t, in, Decide(in))
		}
		if v := Decide(Input{Facts: Inspect(line("git reset --hard\n"+command), nowhere), Spec: at(permission.Auto)}); !v.Protected {
			t.Errorf("the text after a hard reset unprotected it")
		}
	})
}
