package gate

import (
	"testing"

	"github.com/supermux-go/supermux/permission"
)

func TestConfigExtendsProtection(t *testing.T) {
	place := nowhere
	place.Protected = permission.Protected{Commands: []string{"terraform apply"}, Paths: []string{"~/keys"}, Instructions: []string{"RULES.md", ".windsurf/"}}
	if err := CheckProtected(place.Protected); err != nil {
		t.Fatal(err)
	}
	for _, command := range []string{"sudo terraform apply", "cat ~/keys/a", "touch a/rules.md", "touch .windsurf/x"} {
		for want, place := range map[string]Place{"protected": place, "allow": nowhere} {
			if got := outcome(Decide(Input{Facts: Inspect(line(command), place), Spec: at(permission.Auto)})); got != want {
				t.Errorf("%q: got %s, want %s", command, got, want)
			}
		}
	}
	for _, bad := range []permission.Protected{{Commands: []string{"a; b"}}, {Paths: []string{"keys"}}, {Instructions: []string{"*.md"}}, {Instructions: []string{""}}} {
		if CheckProtected(bad) == nil {
			t.Errorf("%v was accepted", bad)
		}
	}
}

func TestWorkspaceBelowAProtectedFolder(t *testing.T) {
	for _, workspace := range []string{"/workspace/app/.claude/worktrees/x", "/home/user/.local/state/supermux/demo"} {
		place := nowhere
		place.Workspace = workspace
		for name, want := range map[string]string{"main.go": "allow", "AGENTS.md": "protected", "../x.json": "protected"} {
			if got := outcome(Decide(Input{Facts: Inspect(file(permission.Edit, name), place), Spec: at(permission.Auto)})); got != want {
				t.Errorf("%s in %s: got %s, want %s", name, workspace, got, want)
			}
		}
	}
}

func TestToolsThroughSymlinks(t *testing.T) {
	place := onDisk(t)
	spec := permission.Portable{Level: permission.AcceptEdits, ReadableRoots: []string{place.Workspace + "/../tmp"}}.Spec()
	for _, c := range []struct {
		call permission.Call
		want string
	}{
		{file(permission.Edit, "lib/new.go"), "allow"},
		{file(permission.Edit, "out/new"), "ask"},
		{file(permission.Edit, "dangling"), "ask"},
		{file(permission.Edit, "notes.txt"), "protected"},
		{file(permission.Read, "out/data/notes.txt"), "ask"},
		{file(permission.Read, "../tmp/x"), "allow"},
		{file(permission.Read, "links/secret"), "protected"},
		{file(permission.Search, "o*/data"), "ask"},
		{file(permission.Delete, "web"), "allow"},
		{file(permission.Delete, "."), "protected"},
		{file(permission.Delete, "out/data"), "protected"},
	} {
		v := Decide(Input{Facts: Inspect(c.call, place), Spec: spec, Rules: compile(t, permission.Rules{Allow: []string{"edit:out/**"}})})
		if got := outcome(v); got != c.want {
			t.Errorf("%s %v: got %s (%s), want %s", c.call.Category, c.call.Paths, got, v.Reason, c.want)
		}
	}
}

func TestARootMayBeASymlink(t *testing.T) {
	place := onDisk(t)
	place.Roots = []string{place.Workspace + "/out"}
	spec := permission.Portable{Level: permission.Ask, ReadableRoots: place.Roots}.Spec()
	if v := Decide(Input{Facts: Inspect(file(permission.Read, "../other/data/notes.txt"), place), Spec: spec}); v.By != permission.ByRule {
		t.Errorf("got %s by %s (%s)", v.Decision, v.By, v.Reason)
	}
}
