package main

import (
	"strings"
	"testing"
)

const (
	ctrlC     = "\x03"
	ctrlD     = "\x04"
	cardReady = "then Enter"
)

func TestAskingInPlace(t *testing.T) {
	u := newUser(t)
	p := u.startOnTerminal("run", "-a", "demo", "script: run touch yes ;; run touch no ;; run mkdir a ;; run mkdir b ;; ask-many Which? | Lint | Test | Build")
	p.expect("wants to run a command", "touch yes", "Why", "remembers", cardReady)
	p.press("\n")
	p.expect(cardReady)
	if u.has("yes") {
		t.Fatal("Enter alone approved it")
	}
	p.press("y\n")
	p.expect("touch no", cardReady)
	p.press("n use the other file\n")
	p.expect("did not do it. use the other file", "mkdir a", cardReady)
	p.press("a\n")
	p.expect("allowed by grant", "Which?", "/decline")
	p.press("1,3\n")
	p.expect("You answered: Lint, Build")
	p.exits(0)
	if !u.has("yes") || u.has("no") || !u.has("b") {
		t.Errorf("the disk does not match the answers:\n%s", p.output())
	}
	if !strings.Contains(p.output(), "\x1b[1m") {
		t.Error("there is no colour")
	}
}

func TestTypeAheadAnswersNothing(t *testing.T) {
	u := newUser(t)
	p := u.startOnTerminal("run", "-a", "demo", "script: run touch zero ;; run touch first ;; run touch second")
	p.expect("touch zero", cardReady)
	// One answer, then a whole line and half a line for cards that are still to come.
	p.press("n\ny\ny")
	p.expect("touch first", cardReady)
	p.press("\n")
	p.expect(cardReady)
	p.press("n\ny\ny\n")
	p.expect("touch second", cardReady)
	p.press(ctrlD)
	p.exits(0)
	if u.has("first") || u.has("second") {
		t.Errorf("a card was answered before it was shown:\n%s", p.output())
	}
}

func TestTypingBeforeTheFirstCardAnswersNothing(t *testing.T) {
	u := newUser(t)
	p := u.startOnTerminal("run", "-a", "demo", "script: sleep 300ms ;; run touch x")
	p.press("y\ny\ny")
	p.expect(cardReady)
	p.press("\n")
	p.expect(cardReady)
	p.press("n\n")
	p.exits(0)
	if u.has("x") {
		t.Errorf("a card was answered before it was shown:\n%s", p.output())
	}
}

func TestAPromptGoesWhenSomeoneElseAnswers(t *testing.T) {
	u := newUser(t)
	u.env = append(u.env, "NO_COLOR=1")
	p := u.startOnTerminal("run", "-a", "demo", "script: run touch first ;; run touch second")
	p.expect("touch first", cardReady)
	p.press("y")
	u.run("approve", u.pending())
	p.expect("\r\x1b[K", "allowed by", "touch second", cardReady)
	p.press("\n")
	p.expect(cardReady)
	p.press("n\n")
	p.exits(0)
	if !u.has("first") || u.has("second") {
		t.Errorf("an answer went to the wrong card:\n%s", p.output())
	}
	if strings.Contains(p.output(), "\x1b[0m") {
		t.Error("there is colour under NO_COLOR")
	}
}

func TestCtrlCAtACard(t *testing.T) {
	for state, flags := range map[string][]string{"closed": nil, "idle": {"--keep"}} {
		t.Run(state, func(t *testing.T) {
			u := newUser(t)
			p := u.startOnTerminal(append([]string{"run", "-a", "demo", "script: run touch x"}, flags...)...)
			p.expect(cardReady)
			p.press(ctrlC)
			p.expect("cancelled", "interrupted")
			p.exits(130)
			if listed := u.run("ls", "--json"); !strings.Contains(listed, `"state":"`+state+`"`) || u.has("x") || u.run("requests", "--json") != "" {
				t.Errorf("afterwards: %s", listed)
			}
		})
	}
}

func TestAttachOnATerminal(t *testing.T) {
	u := newUser(t)
	u.run("run", "-a", "demo", "--id", "s", "-d", "script: run touch old ;; run touch waiting")
	u.run("deny", u.pending())
	u.pending()
	p := u.startOnTerminal("attach", "s")
	p.expect("denied by", "touch waiting", cardReady)
	p.press("y\n")
	p.expect("— done", "›")
	p.press("script: say second turn ;; wait\n")
	p.expect("second turn", "second turn")
	p.press(ctrlC)
	p.expect("— interrupted", "›")
	p.press(ctrlD)
	p.exits(0)
	if strings.Count(p.output(), "wants to run") != 1 || !u.has("waiting") || !strings.Contains(u.run("ls"), "idle") {
		t.Errorf("the output is:\n%s", p.output())
	}
}

func TestACardTallerThanTheScreenSaysSo(t *testing.T) {
	const warning = "scroll up and read it from its start"
	u := newUser(t)
	// Each gap is too narrow to count as padding, and the command too short to count as long.
	gaps := strings.Repeat(strings.Repeat("\t", 7)+":;", 40)
	p := u.startOnTerminal("run", "-a", "demo", "script: run touch a ;; run touch hidden;"+gaps+" ls -la")
	p.expect(cardReady)
	if strings.Contains(p.output(), warning) {
		t.Errorf("a short card has the warning:\n%s", p.output())
	}
	p.press("n\n")
	p.expect("touch hidden", "ls -la", "Deny", warning, cardReady)
	p.press("n\n")
	p.exits(0)
}

func TestTheParentsTerminalAsksForItsChild(t *testing.T) {
	u := newUser(t)
	p := u.startOnTerminal("run", "-a", "demo", "--id", "top", "--level", "ask", "--delegate", "demo",
		`script: mcp supermux delegate {"agent":"demo","prompt":"script: run touch made"}`)
	p.expect("demo, working for demo in session top, wants to run a command", "touch made", cardReady)
	p.press("y\n")
	p.exits(0)
	if !u.has("made") {
		t.Errorf("the child's command did not run:\n%s", p.output())
	}
}

func TestThePromptEditsRecallsAndLeavesACardPending(t *testing.T) {
	const left, up = "\x1b[D", "\x1b[A"
	u := newUser(t)
	s := u.startFullScreen("run", "-a", "demo", "--id", "s", "--level", "ask")
	s.shows("Ctrl-D leaves", "›")
	s.press("dropped")
	s.shows("› dropped")
	s.press(ctrlC)
	if !eventually(func() bool { return !strings.Contains(s.text(), "dropped") }) {
		t.Fatal("Ctrl-C left the text")
	}
	s.press("script: say helo" + left + "l\r")
	s.shows("\nhello", "— done")
	s.press(up + " ;;\x1b\rrun touch x")
	s.shows("› script: say hello ;;", "\n  run touch x")
	s.press("\r")
	s.shows(cardReady)
	s.press(ctrlD)
	s.exits(0)
	u.run("approve", u.pending())
	if !eventually(func() bool { return u.has("x") }) {
		t.Errorf("the card did not outlast the prompt:\n%s", s.text())
	}
}
