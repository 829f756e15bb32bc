package gate

import (
	"slices"
	"testing"

	"github.com/supermux-go/supermux/permission"
)

func TestWhatASandboxHoldsNeedsARuleAtEveryLevel(t *testing.T) {
	folder, private := Held{Grant: "/data/out"}, Held{Host: "10.1.2.3", Private: true}
	for _, c := range []struct {
		held        Held
		allow, deny string
		want        string
	}{
		{folder, "all:edits", "", "ask"},
		{folder, "tool:sandbox", "", "ask"},
		{folder, "edit:/data/out/*", "", "ask"},
		{folder, "edit:/data/**", "", "allow"},
		{folder, "edit:/data/**", "edit:/data/out/**", "deny"},
		{Held{Grant: nowhere.Home}, "edit:/**", "", "deny"},
		{Held{Host: "a.example.com"}, "fetch:*.example.com", "", "allow"},
		{Held{Host: "a.example.com"}, "@registries", "", "ask"},
		{Held{Host: "a.example.com", Registry: true}, "@registries", "", "allow"},
		{Held{Host: "a.example.com", Registry: true}, "@registries", "fetch:*.example.com", "deny"},
		{private, "fetch:*", "", "ask"},
		{private, "fetch:10.1.2.3", "", "allow"},
		{Held{Host: "::1", Private: true}, "fetch:localhost", "", "allow"},
		{Held{Host: "::1", Private: true}, "fetch:::1", "fetch:localhost", "deny"},
	} {
		call := permission.Call{Tool: "sandbox", Category: permission.Fetch, Host: c.held.Host}
		if c.held.Host == "" {
			call = permission.Call{Tool: "sandbox", Category: permission.Edit, Paths: []string{c.held.Grant + "/file"}}
		}
		rules := permission.Rules{Allow: []string{c.allow}}
		if c.deny != "" {
			rules.Deny = []string{c.deny}
		}
		for _, level := range []permission.Level{permission.Ask, permission.Bypass} {
			v := Decide(Input{Facts: InspectHeld(c.held, call, nowhere), Spec: at(level), Rules: compile(t, rules)})
			if got := outcome(v); got != c.want || (got == "ask" && len(v.Options) != 5) {
				t.Errorf("%+v with %v at %s: got %s (%s) with %d options, want %s", c.held, rules, level, got, v.Reason, len(v.Options), c.want)
			}
		}
	}
}

func TestASandboxsTempFolderIsInside(t *testing.T) {
	for command, want := range map[string]string{"rm -rf /tmp/build": "allow", "rm -rf /tmp": "protected", "rm -rf /tmp/repo/x": "protected", "rm -rf /data": "protected"} {
		place := nowhere
		place.Confined, place.Project = true, "/tmp/repo"
		if got := outcome(Decide(Input{Facts: Inspect(line(command), place), Spec: at(permission.Auto)})); got != want {
			t.Errorf("%s: got %s, want %s", command, got, want)
		}
	}
}

func TestRulesBecomePaths(t *testing.T) {
	lists := ListsFor(nowhere, compile(t, permission.Rules{
		Allow: []string{`edit:/data/a\*b/**`, "edit:~/notes/", "edit:/data/*.md", "edit:docs/**"},
		Deny:  []string{"edit:/data/keys/**/*.pem", "edit:go.mod", "read:~/letters"},
	}), nil)
	for _, c := range [][2][]string{
		{lists.Writable, {"/data/a*b", nowhere.Home + "/notes"}},
		{lists.Frozen, {"/data/keys", nowhere.Workspace + "/go.mod"}},
		{lists.Unreadable, {nowhere.Home + "/letters"}},
	} {
		if !slices.Equal(c[0], c[1]) {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
