package gate

import (
	"encoding/json"
	"os"
	"slices"
	"testing"

	"github.com/supermux-go/supermux/permission"
)

func TestCovers(t *testing.T) {
	otherMail := mcp
	otherMail.Input = json.RawMessage(`{"to":"b@example.com","n":1}`)
	unseen := incomplete(mcp)
	unseen.CallID = "c1"
	for i, c := range []struct {
		first, second permission.Call
		want          bool
	}{
		{line("echo 'a b'"), inDir("/workspace/app", line(`/bin/bash -lc "echo 'a b'"`)), true},
		{line("bash -c ls"), line("/bin/zsh -lc 'bash -c ls'"), true},
		{line("git push -f"), line("/bin/bash -lc 'git push -f'"), true},
		{unsandboxed("make"), line("make"), true},
		{line("make"), unsandboxed("make"), false},
		{line("make"), inDir("web", line("make")), false},
		{line("make"), line("make install"), false},
		{line("make"), line("bash -lc make > log"), false},
		{line("make"), line("./bash -lc make"), false},
		{line("make"), line("BASH_ENV=x bash -lc make"), false},
		{line(""), line("make"), false},
		{file(permission.Edit, "a", "b"), file(permission.Edit, "/workspace/app/a"), true},
		{file(permission.Edit, "a"), file(permission.Edit, "a", "b"), false},
		{file(permission.Edit, "/srv/a"), file(permission.Read, "/srv/a"), true},
		{file(permission.Read, "/srv/a"), file(permission.Edit, "/srv/a"), false},
		{file(permission.Edit, "/srv/*"), file(permission.Edit, "/srv/a"), true},
		{file(permission.Edit, "/srv/*"), file(permission.Edit, "/srv/AGENTS.md"), false},
		{file(permission.Edit, "a"), file(permission.Edit), false},
		{mcp, mcp, true},
		{mcp, otherMail, false},
		{unseen, unseen, true},
		{unseen, mcp, false},
		{fetch, fetch, true},
		{plan, plan, true},
	} {
		if got := Covers(Inspect(c.first, nowhere), Inspect(c.second, nowhere)); got != c.want {
			t.Errorf("case %d: got %t", i, got)
		}
	}
}

func TestDescribe(t *testing.T) {
	sentence, destinations := Describe(permission.Call{Tool: "mcp__team_chat__postMessage", Input: json.RawMessage(
		`{"channelId":7,"text":"hi","total":2,"options":{"cc":["a","b"],"link":"https://example.com/x"},"files":[{"upload_url":"u"}]}`)})
	if want := `The agent wants to use "post message" on the team chat server.`; sentence != want {
		t.Errorf("sentence is %q, want %q", sentence, want)
	}
	if want := []string{"channelId", "options.cc", "options.link", "files.upload_url"}; !slices.Equal(destinations, want) {
		t.Errorf("destinations are %q, want %q", destinations, want)
	}
	if sentence, destinations := Describe(permission.Call{Input: json.RawMessage(`{"a":[{`)}); sentence == "" || destinations != nil {
		t.Errorf("broken arguments gave %q, %q", sentence, destinations)
	}
}

func TestProject(t *testing.T) {
	root := tree(t, "repo/.git/worktrees/wt/", "repo/.git/HEAD", ".git/", "repo/src/", "repo/.git/modules/sub/", "repo/sub/", "wt/src/", "relative/", "repo/.git/worktrees/relative/",
		"thief/", "forger/fake/worktrees/x/", "linker/.git -> ../wt/.git", "plain/", "alias -> repo/src")
	for name, text := range map[string]string{
		"wt/.git":                             "gitdir: " + root + "/repo/.git/worktrees/wt",
		"repo/.git/worktrees/wt/gitdir":       root + "/wt/.git",
		"relative/.git":                       "gitdir: ../repo/.git/worktrees/relative",
		"repo/.git/worktrees/relative/gitdir": "../../../../relative/.git",
		"repo/sub/.git":                       "gitdir: ../.git/modules/sub",
		"thief/.git":                          "gitdir: " + root + "/repo/.git/worktrees/wt",
		"forger/.git":                         "gitdir: fake/worktrees/x",
		"forger/fake/worktrees/x/gitdir":      root + "/forger/.git",
		"forger/fake/worktrees/x/commondir":   root + "/repo/.git",
	} {
		if err := os.WriteFile(root+"/"+name, []byte(text+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	for dir, want := range map[string]string{
		"repo/src": "repo", "alias": "repo", "wt/src": "repo", "relative": "repo", "repo/sub": "repo/sub",
		"thief": "thief", "forger": "forger", "linker": "linker", "plain": "plain", "missing/x": "missing/x",
	} {
		if got := Project(root + "/" + dir); got != root+"/"+want {
			t.Errorf("the project of %s is %s, want %s", dir, got, want)
		}
	}
}
