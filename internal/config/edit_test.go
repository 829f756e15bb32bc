package config

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/api"
)

func TestAddingKeepsEveryLayout(t *testing.T) {
	const odd = "like:echo \"a\\b\" 'é\x7f' *"
	server := api.MCPServer{Name: "db-2", Command: []string{"/my programs/db", "-v"}, Env: map[string]string{"A B": "c"}}
	for name, text := range map[string]string{
		"empty":            "",
		"only a comment":   "# mine",
		"no list":          "[rules] # mine\ndeny = ['a']\n[limits]\nmax_queue = 3",
		"header last":      "[projects.'/src/app']\n[rules]",
		"empty list":       "[rules]\nallow = [] # mine\n",
		"commented list":   "[rules]\nallow = [ # mine ]\n  # \"old\",\n]\n",
		"one line":         "[rules]\nallow = [\"a\", 'b'] # mine\n",
		"no last comma":    "[rules]\nallow = [\n  \"a\", # first\n  \"\"\"b\"\"\" # mine, ]\n  ]\n",
		"last comma":       "[rules]\nallow = [\n  \"a\", # mine\n]\n",
		"single text":      "[rules]\nallow = \"a\" # mine\n",
		"loose spelling":   "[Rules]\nALLOW = ['a']\n[MCP.x]\ncommand = 'x'\n[Projects.'/src/app/']\nlocal-only = true\n",
		"dotted":           "rules.deny = ['a'] # mine\nmcp.x.command = 'x'\nprojects.'/src/app'.ask = ['a']\n[limits]\nmax_queue = 3\n",
		"dotted in a name": "[projects]\n'/src/app'.ask = ['a']\n[mcp]\nx = { command = 'x' }\n",
		"inline":           "rules = { allow = ['a'] }\nmcp = {}\nprojects = { '/src/app' = { ask = ['a'] } } # mine\n",
		"dotted inline":    "rules = {}\nprojects = { '/src/app'.ask = ['a'] }\n",
		"table below":      "[projects.'/src/app'.mcp.x]\ncommand = 'x'\n",
		"from Windows":     "\ufeff# caf\xe9\r\n[rules]\r\nallow = [\"a\"]\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "config.toml")
			before, err := Parse(path, []byte(text))
			if err != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
				t.Fatal(err)
			}
			draft := before.Draft()
			draft.AddRules("", "allow", []string{"npm test", odd})
			draft.AddRules("/src/app", "deny", []string{"git push"})
			draft.AddServer("", server)
			draft.AddServer("/src/app", server)
			if err := draft.Save(); err != nil {
				t.Fatalf("%v\n%s", err, draft.text)
			}
			after, _ := Load(path)
			if want := append(before.SDK.Rules.Allow, "npm test", odd); !slices.Equal(after.SDK.Rules.Allow, want) {
				t.Errorf("allow is %q, want %q", after.SDK.Rules.Allow, want)
			}
			project := after.SDK.Projects[0]
			if len(after.SDK.Projects) != 1 || !slices.Equal(project.Rules.Deny, []string{"git push"}) {
				t.Errorf("the projects are %+v", after.SDK.Projects)
			}
			if !reflect.DeepEqual(after.SDK.MCPServers[0], server) || !reflect.DeepEqual(project.MCPServers[0], server) {
				t.Errorf("the servers are %+v and %+v", after.SDK.MCPServers, project.MCPServers)
			}
			rest := text
			for _, b := range after.data {
				rest = strings.TrimPrefix(rest, string([]byte{b}))
			}
			if rest != "" || strings.Contains(text, "\r") && strings.Count(string(after.data), "\n") != strings.Count(string(after.data), "\r\n") {
				t.Errorf("the file did not only gain text, in its own line ends:\n%q", after.data)
			}
		})
	}
}

func TestSavingFollowsALinkAndLosesNoEdit(t *testing.T) {
	dir := t.TempDir()
	link, real := dir+"/config.toml", dir+"/dotfiles.toml"
	if os.WriteFile(real, []byte("# mine\n"), 0o640) != nil || os.Symlink(real, link) != nil {
		t.Fatal("cannot set up")
	}
	c, _ := Load(link)
	first, second := c.Draft(), c.Draft()
	first.AddRules("", "deny", []string{"a"})
	second.AddRules("", "deny", []string{"b"})
	if err := first.Save(); err != nil {
		t.Fatal(err)
	}
	if err := second.Save(); err == nil || !strings.Contains(err.Error(), "has changed since") {
		t.Errorf("saving over a later edit gave %v", err)
	}
	data, _ := os.ReadFile(real)
	info, _ := os.Stat(link)
	if _, err := os.Readlink(link); err != nil || info.Mode() != 0o640 || string(data) != "# mine\n\n[rules]\ndeny = [\n  \"a\",\n]\n" {
		t.Errorf("the link is %v, the mode %v and the text %q", err, info.Mode(), data)
	}
}
