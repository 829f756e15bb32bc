package gate

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/permission"
)

func hasSecret(text string) bool { return strings.Contains(text, `hunter"2`) }

// offers sums up a card: its sort, then each option that is not once or a refusal.
func offers(v Verdict) string {
	out := string(v.Card)
	for _, o := range v.Options {
		if o.Kind == permission.AllowAlways {
			out += " | " + strings.TrimPrefix(o.ID, "allow_") + " " + strings.Join(o.Rules, ", ") + o.Workspace
		}
	}
	return out
}

func TestCards(t *testing.T) {
	const run = " | run all:commands"
	secretMCP := mcp
	secretMCP.Input = json.RawMessage(`{"key":"hunter\"2"}`)
	for _, c := range []struct {
		call permission.Call
		want string
	}{
		{line("npm test -- -u && git -C web status -s | tail -5"), "command | always npm test, git status, tail" + run},
		{line("timeout 9 npm run build --watch"), "command | always npm run build" + run},
		{line("gh pr view 12"), "command | always gh pr view" + run},
		{line("touch a"), "command | always touch" + run},
		{line("./gradlew test --info"), "command | always ./gradlew test" + run},
		{line("git -c a=b status"), "command | always exact:git -c a=b status" + run},
		{line("npm"), "command | always exact:npm" + run},
		{line("python3 x.py 'a b'"), "command | always exact:python3 x.py 'a b'" + run},
		{line("bash x.sh"), "command | always exact:bash x.sh" + run},
		{line("sudo make"), "command | always exact:sudo make" + run},
		{line("yarn rimraf dist"), "command | always exact:yarn rimraf dist" + run},
		{line("rm -rf dist/*"), "command | always exact:rm -rf dist/*" + run},
		{line("cd /srv && make"), "command | always exact:cd /srv, make"},
		{inDir("/srv", line("make")), "command | always make, exact:cd /srv"},
		{line(`python3 "$X"`), "command" + run},
		{line("python3 <<EOF\n1\nEOF"), "command" + run},
		{line(`python3 x.py 'hunter"2'`), "command" + run},
		{line("make > log"), "command" + run},
		{line("A=1 make"), "command" + run},
		{line("git push -f"), "protected"},
		{line("git push -f; touch AGENTS.md"), "protected"},
		{unsandboxed("npm ci"), "unsandboxed | always unsandboxed:npm ci"},
		{unsandboxed("npm ci > log"), "unsandboxed"},
		{unsandboxed("git push -f"), "protected"},
		{plan, "plan"},
		{file(permission.Edit, "app/[id].tsx"), `tool | always edit:app/\[id\].tsx | run all:edits`},
		{file(permission.Edit, ".vscode/tasks.json"), "tool | run all:edits"},
		{file(permission.Edit), "tool"},
		{file(permission.Edit, "AGENTS.md"), "instructions | always instructions:/workspace/app/AGENTS.md"},
		{line("echo x | tee -a AGENTS.md"), "instructions | always instructions:/workspace/app/AGENTS.md, echo, exact:tee -a AGENTS.md"},
		{line("echo x >> AGENTS.md; git push"), "instructions"},
		{line("echo x >> $D/AGENTS.md"), "instructions"},
		{file(permission.Read, "/srv/data/a"), "folder | run read:/srv/data/** | always read:/srv/data/**"},
		{file(permission.Read, "~/notes.txt"), "folder | run read:/home/user/notes.txt | always read:/home/user/notes.txt"},
		{file(permission.Read, "~/.bashrc"), "folder"},
		{file(permission.Read, "~/Library/Application Support/x/a"), "folder"},
		{file(permission.Read, "~/.config"), "folder"},
		{file(permission.Read, "~/.ssh/id"), "protected"},
		{file(permission.Edit, "/srv/site/a", "/srv/site/b/c"), "outside-write | move_workspace /srv/site"},
		{file(permission.Edit, "~/a"), "outside-write"},
		{file(permission.Edit, "/a"), "outside-write"},
		{file(permission.Edit, "~/Library/LaunchAgents/a.plist"), "outside-write"},
		{file(permission.Edit, "~/.config/systemd/user/a.service"), "outside-write"},
		{file(permission.Edit, "~/.claude/plans/a.md"), "outside-write"},
		{fetch, "host | run fetch:docs.example.com | always fetch:docs.example.com"},
		{permission.Call{Tool: "Web search", Category: permission.Fetch}, `tool | always tool:"Web search" | run tool:"Web search"`},
		{mcp, `tool | always tool:mcp__mail__send {"n":1,"to":"a@example.com"} | run tool:mcp__mail__send`},
		{secretMCP, "tool | run tool:mcp__mail__send"},
		{incomplete(mcp), "tool"},
	} {
		in := Input{Facts: Inspect(c.call, nowhere), Spec: at(permission.Ask), HasSecret: hasSecret}
		v := Decide(in)
		if got := offers(v); got != c.want {
			t.Errorf("%q %q:\n got %s\nwant %s", c.call.Command, c.call.Paths, got, c.want)
		}
		has := func(id string) bool {
			return slices.ContainsFunc(v.Options, func(o permission.Option) bool { return o.ID == id })
		}
		if has("allow_always") != has("reject_always") {
			t.Errorf("%q %q: reject_always does not go with Always: %v", c.call.Command, c.call.Paths, v.Options)
		}
		checkOptions(t, in, v)
	}
}

// checkOptions holds for any verdict: a card can be answered, and each lasting answer works.
func checkOptions(t testing.TB, in Input, v Verdict) {
	t.Helper()
	if v.Decision != permission.Undecided {
		return
	}
	var ids []string
	for _, o := range v.Options {
		if slices.Contains(ids, o.ID) || o.Confirm != (v.Card == permission.CardUnsandboxed && o.Kind == permission.AllowAlways) {
			t.Errorf("%q: bad option %+v", in.Facts.call.Command, o)
		}
		if ids = append(ids, o.ID); o.Scope == "" {
			continue
		}
		want := permission.Deny
		if o.Kind.Allows() {
			want = permission.Allow
		}
		var grants []permission.Grant
		for _, rule := range o.Rules {
			grants = append(grants, permission.Grant{Rule: rule, Scope: o.Scope, Decision: want})
		}
		// Grants are stored as JSON.
		stored, _ := json.Marshal(grants)
		if err := json.Unmarshal(stored, &grants); err != nil {
			t.Fatal(err)
		}
		next := in
		next.Grants = CompileGrants(grants)
		if after := Decide(next); after.Decision != want {
			t.Errorf("%q %q: after %s %q, got %s (%s)", in.Facts.call.Command, in.Facts.call.Paths, o.ID, o.Rules, after.Decision, after.Reason)
		}
	}
	if !slices.Contains(ids, "allow_once") || !slices.Contains(ids, "reject_once") || v.Card == "" || v.Reason == "" {
		t.Errorf("%q: incomplete card %+v", in.Facts.call.Command, v)
	}
}

func TestOptionsTakeTheAgentsIDs(t *testing.T) {
	for want, agents := range map[string][]permission.Option{
		"once always allow_run reject reject_always": {
			{ID: "always", Kind: permission.AllowAlways}, {ID: "once", Kind: permission.AllowOnce}, {ID: "reject", Kind: permission.RejectOnce},
		},
		"reject_always allow_always allow_run reject_once reject_always_": {
			{ID: "reject_always", Kind: permission.AllowOnce}, {ID: "allow_run", Kind: permission.AllowAlways}, {ID: "reject_always", Kind: permission.RejectOnce},
		},
	} {
		var ids []string
		for _, o := range Decide(Input{Facts: Inspect(line("make"), nowhere), Spec: at(permission.Ask), AgentOptions: agents}).Options {
			ids = append(ids, o.ID)
		}
		if got := strings.Join(ids, " "); got != want {
			t.Errorf("ids are %q, want %q", got, want)
		}
	}
}

func TestRefusingAFileRefusesNoOther(t *testing.T) {
	for refused, other := range map[string]permission.Call{"README.md": file(permission.Edit, "docs/README.md"), "../notes.txt": file(permission.Read, "a")} {
		options := Decide(Input{Facts: Inspect(file(other.Category, refused), nowhere), Spec: at(permission.Ask)}).Options
		grants := remembered("!" + options[len(options)-1].Rules[0])
		if v := Decide(Input{Facts: Inspect(other, nowhere), Spec: at(permission.Auto), Grants: grants}); v.Decision != permission.Allow {
			t.Errorf("after refusing %s: %s", refused, v.Reason)
		}
	}
}

func TestAlwaysIsNotOfferedForTargetsFromInput(t *testing.T) {
	for command, want := range map[string]bool{"ls | xargs rm": false, "ls | xargs python3": false, "ls | xargs wc -l": true} {
		v := Decide(Input{Facts: Inspect(line(command), nowhere), Spec: at(permission.Allowlist)})
		got := slices.ContainsFunc(v.Options, func(o permission.Option) bool { return o.Scope == permission.ScopeProject })
		if got != want {
			t.Errorf("%q: Always offered = %v, want %v", command, got, want)
		}
	}
}
