package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/internal/sandbox"
)

// slowStarter adds the agent "writer", which cannot start until it has written the returned file.
func (u *user) slowStarter() (file string) {
	if err := sandbox.Probe(u.Context()); err != nil {
		u.Skip(err)
	}
	outside, err := os.MkdirTemp("/var/tmp", "smx") // a sandbox has /tmp to itself
	if err != nil {
		u.Fatal(err)
	}
	u.Cleanup(func() { _ = os.RemoveAll(outside) })
	file = filepath.Join(outside, "started")
	script := fmt.Sprintf("echo > %s; exec supermux __supermux-demo-agent", file)
	config := fmt.Sprintf("[agents.writer]\nfamily = \"acp\"\ncommand = [\"sh\", \"-c\", %q]\n", script)
	if err := os.MkdirAll(u.state, 0o700); err != nil {
		u.Fatal(err)
	}
	if err := os.WriteFile(filepath.Join(u.state, "config.toml"), []byte(config), 0o600); err != nil {
		u.Fatal(err)
	}
	return file
}

func TestACardThatHoldsTheStartIsAskedInPlace(t *testing.T) {
	u := newUser(t)
	file := u.slowStarter()
	p := u.startOnTerminal("run", "-a", "writer", "--sandbox", "--level", "auto", "script: say ready")
	p.expect(filepath.Dir(file), cardReady)
	p.press("y\n")
	p.expect("ready")
	p.exits(0)
	if _, err := os.Stat(file); err != nil || strings.Count(p.output(), cardReady) != 1 {
		t.Errorf("the write gave %v, and the output is:\n%s", err, p.output())
	}
}

func TestACardThatHoldsTheStartIsShownForAnotherClient(t *testing.T) {
	u := newUser(t)
	file := u.slowStarter()
	p := u.startOnTerminal("run", "-a", "writer", "--sandbox", "--level", "auto", "--ask", "inbox", "script: say ready")
	p.expect(filepath.Dir(file), "supermux deny")
	u.run("deny", u.pending())
	p.expect("ready")
	if _, err := os.Stat(file); err == nil {
		t.Errorf("the refused write was made:\n%s", p.output())
	}
}
