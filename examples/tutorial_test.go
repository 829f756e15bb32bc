package examples

import (
	"context"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"
)

// TestTheTutorial types each "$ " line of docs/tutorial.md into a shell on a terminal. The lines
// below a command must be in its output in that order, where "…" stands for any text.
func TestTheTutorial(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the command and a program")
	}
	u := newUser(t)
	u.env = append(u.env, "GOBIN="+u.Outside, "GOFLAGS=-buildvcs=false", "NO_COLOR=1", "TERM=xterm",
		"PATH="+u.Outside+":"+filepath.Join(goEnv("GOROOT"), "bin")+":/usr/bin:/bin",
		"GOCACHE="+goEnv("GOCACHE"), "GOMODCACHE="+goEnv("GOMODCACHE"))
	// Each command gets a shell of its own, which first repeats the earlier cd and export lines.
	var setting string
	t.Cleanup(func() { _ = u.shell(context.Background(), setting+"supermux hub stop").Run() })
	tutorial := string(must(os.ReadFile("../docs/tutorial.md")))
	for _, block := range regexp.MustCompile("(?s)```(console|go)(\n.*?)```").FindAllStringSubmatch(tutorial, -1) {
		if block[1] == "go" {
			check(os.WriteFile(filepath.Join(u.Home, "supermux-tutorial/work/main.go"), []byte(block[2]), 0o600))
			continue
		}
		for _, step := range strings.Split(block[2], "\n$ ")[1:] {
			command, want, _ := strings.Cut(step, "\n")
			got := u.onTerminal(setting+command, strings.Contains(want, "› y\n"))
			if !outputPattern(want).MatchString(got) {
				t.Fatalf("$ %s\nprinted:\n%s\nbut the tutorial says:\n%s", command, got, want)
			}
			if strings.HasPrefix(command, "cd ") || strings.HasPrefix(command, "export ") {
				setting += command + "\n"
			}
		}
	}
}

func goEnv(name string) string {
	return strings.TrimSpace(string(must(exec.Command("go", "env", name).Output())))
}

func outputPattern(want string) *regexp.Regexp {
	var lines []string
	for line := range strings.Lines(want) {
		quoted := regexp.QuoteMeta(strings.TrimSpace(line))
		lines = append(lines, regexp.MustCompile(` ?… ?`).ReplaceAllString(quoted, `.*`))
	}
	return regexp.MustCompile(strings.Join(lines, `(?s:.*)`))
}

func (u *user) shell(ctx context.Context, script string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", script)
	cmd.Dir, cmd.Env = must(filepath.Abs("..")), u.env
	return cmd
}

// onTerminal returns all that a script prints. With answer, it types y at the first card.
func (u *user) onTerminal(script string, answer bool) string {
	cmd := u.shell(u.ctx, script)
	terminal := must(pty.Start(cmd))
	defer terminal.Close()
	typing, stopTyping := context.WithCancel(u.ctx)
	defer stopTyping()
	var screen strings.Builder
	for {
		if n, _ := io.CopyN(&screen, terminal, 1); n == 0 {
			break
		}
		if answer && strings.HasSuffix(screen.String(), "then Enter › ") {
			answer = false
			go keepTyping(typing, terminal, "y\n")
		}
	}
	if err := cmd.Wait(); err != nil {
		u.Fatalf("%s: %v\n%s", script, err, &screen)
	}
	return screen.String()
}

// keepTyping repeats a line, because one that is typed just as a card appears is thrown away.
func keepTyping(ctx context.Context, terminal io.Writer, line string) {
	for ticks := time.Tick(200 * time.Millisecond); ; {
		select {
		case <-ticks:
			_, _ = io.WriteString(terminal, line)
		case <-ctx.Done():
			return
		}
	}
}
