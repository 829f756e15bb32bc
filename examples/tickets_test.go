package examples

import (
	"os"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/internal/sandbox"
	"github.com/supermux-go/supermux/internal/verify/scripted"
)

func TestTicketsAreCheckedCommittedAndReviewed(t *testing.T) {
	if err := sandbox.Probe(t.Context()); err != nil {
		t.Skip(err)
	}
	u := newUser(t)
	check(scripted.WriteFiles(u.Home, map[string]string{".gitconfig": "[user]\nname = test\nemail = test@example.com\n"}))
	check(scripted.WriteFiles(u.Work, map[string]string{".claude/settings.json": `{"permissions":{"deny":["Bash(touch kept-out)"]}}`}))
	u.run("git", "init", "-q")
	u.run("git", "add", ".")
	u.run("git", "commit", "-qm", "start")
	approval := scripted.Say(`{"approved":true,"reason":"it does the job"}`)
	author := u.install("claude", scripted.Say("Done, surely."), scripted.Run("echo first >> change"), scripted.Say("Now it is."))
	reviewer := u.install("codex", approval)

	out := u.run("tickets", "-check", "test -e change", "the first ticket")
	u.expect(out, `by claude, refusals=0 approved=true "it does the job"`)
	branch, _, _ := strings.Cut(out, " ")
	u.expect(u.run("git", "show", branch), "the first ticket", "+first")
	u.expect(reviewer.Last().Text, "+first")

	// At Claude's limit Codex carries on, and is bound by Claude's own rule.
	check(author.Play(scripted.Outage(529)))
	check(reviewer.Play(scripted.Run("touch kept-out"), scripted.Run("echo second >> change"), scripted.Say("Done."), approval))
	out = u.run("tickets", "-check", "test -e change", "the second ticket")
	u.expect(out, "by codex, refusals=1 approved=true")
	branch, _, _ = strings.Cut(out, " ")
	if shown := u.run("git", "show", branch); !strings.Contains(shown, "+second") || strings.Contains(shown, "kept-out") {
		t.Errorf("the branch has:\n%s", shown)
	}
	u.files("change", "")
	if lines := strings.Count(string(must(os.ReadFile("tickets/main.go"))), "\n"); lines >= 80 {
		t.Errorf("the example has grown to %d lines", lines)
	}
}
