package importer

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/supermux-go/supermux/internal/config"
	"github.com/supermux-go/supermux/internal/testkit/pinned"
)

var update = flag.Bool("update", false, "rewrite the plans in testdata")

func TestMain(m *testing.M) {
	os.Exit(pinned.Main(m, pinned.Claude, pinned.Codex, pinned.Gemini, pinned.Grok, pinned.OpenCode))
}

// scratch makes a home, and a repository in the folder app.
func scratch(t *testing.T, files ...txtar.File) (root string) {
	root, _ = filepath.EvalSymlinks(t.TempDir())
	for _, name := range strings.Fields("CLAUDE_CONFIG_DIR CODEX_HOME GROK_HOME GEMINI_CLI_HOME XDG_CONFIG_HOME OPENCODE_CONFIG OPENCODE_CONFIG_DIR") {
		t.Setenv(name, "")
	}
	t.Setenv("HOME", root+"/home")
	for _, f := range append(files, txtar.File{Name: "app/.git/HEAD"}, txtar.File{Name: "home/.codex/empty"}) {
		path, text := filepath.Join(root, f.Name), strings.ReplaceAll(string(f.Data), "ROOT", root)
		if os.MkdirAll(filepath.Dir(path), 0o700) != nil || os.WriteFile(path, []byte(text), 0o600) != nil {
			t.Fatal("cannot write", path)
		}
	}
	return root
}

func read(t *testing.T, root, agent string) *Plan {
	t.Helper()
	c, err := config.Load(root + "/config.toml")
	if err != nil {
		t.Fatal(err)
	}
	plan, err := Read(c, agent, root+"/app")
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

// Each archive holds an agent's settings, and last the plan that they give. Every secret in it has s3cr3t in its text.
func TestPlans(t *testing.T) {
	for _, agent := range Agents() {
		t.Run(agent, func(t *testing.T) {
			path := "testdata/" + agent + ".txtar"
			archive, err := txtar.ParseFile(path)
			if err != nil {
				t.Fatal(err)
			}
			root := scratch(t, archive.Files...)
			plan, got := read(t, root, agent), ""
			for _, item := range plan.Items {
				got += fmt.Sprintf("%s %s %s%s\n", item.Status, item.Kind, item.Found, strings.Replace(item.Project, root+"/", " for ", 1))
				for _, line := range append(item.Becomes, item.Notes...) {
					got += "    " + strings.ReplaceAll(line, root, "ROOT") + "\n"
				}
			}
			if want := &archive.Files[len(archive.Files)-1]; *update {
				want.Data = []byte(got)
				_ = os.WriteFile(path, txtar.Format(archive), 0o644)
			} else if got != string(want.Data) {
				t.Errorf("the plan is\n%s", got)
			}

			plan.TrustRepository()
			if err := plan.Apply(); err != nil {
				t.Fatal(err)
			}
			written, _ := os.ReadFile(root + "/config.toml")
			if shown, _ := json.Marshal(plan.Items); strings.Contains(string(shown)+string(written), "s3cr3t") {
				t.Errorf("a secret got out:\n%s\n%s", shown, written)
			}
			if again := read(t, root, agent); again.Count(Present) != plan.Count(Add)+plan.Count(Present) {
				t.Errorf("a second run finds %+v", again.Items)
			}
		})
	}
}

// imported returns what an import makes of a server's arguments.
func imported(t *testing.T, arguments ...string) []string {
	t.Helper()
	settings, _ := json.Marshal(map[string]any{"mcpServers": map[string]any{"db": map[string]any{"command": "db", "args": arguments}}})
	root := scratch(t, txtar.File{Name: "home/.claude.json", Data: settings})
	return read(t, root, "claude").Items[0].server.Command[1:]
}

func TestASecretInsideAnArgumentIsNotCopied(t *testing.T) {
	for argument, isSecret := range map[string]bool{
		`{"apiKey":"s3cr3t"}`:                       true,
		`--config={"db": {"password": "s3cr3t"}}`:   true,
		`"{\"token\":\"s3cr3t\"}"`:                  true,
		`{"Authorization":"Bearer s3cr3t"}`:         true,
		`Server=db;Uid=app;Pwd=s3cr3t`:              true,
		`app:s3cr3t@tcp(db:3306)/shop`:              true,
		`--source=app:s3cr3t@db:5432/shop`:          true,
		`{"region":"eu","apiKey":"${KEY}"}`:         false,
		`{"Authorization":"Bearer ${KEY}"}`:         false,
		`Server=db;Uid=app`:                         false,
		`postgres:16@sha256:0123456789abcdef012345`: false,
		`npm:db-server@1.2.3`:                       false,
	} {
		if got := imported(t, argument)[0]; strings.Contains(got, "s3cr3t") || (!isSecret && got != argument) {
			t.Errorf("%s became %s", argument, got)
		}
	}
}

func TestAPasswordAfterAShortOptionIsNotCopied(t *testing.T) {
	for line, isSecret := range map[string]bool{
		"-p s3cr3t": true, "-P s3cr3t": true, "-p 123456": true, "-p s3cr3t@1": true, "-u app:s3cr3t": true, "--user app:s3cr3t": true,
		"-p 5432": false, "-p 127.0.0.1:80:8080": false, "-p 3.12": false, "-p @db/server": false, "-p db@1.2.3": false, "-p ./app": false,
		"-p ${PASSWORD}": false, "-u app": false, "-u 1000:1000": false, "-u http://db": false,
	} {
		arguments := strings.Fields(line)
		if got := imported(t, arguments...)[1]; (got != arguments[1]) != isSecret {
			t.Errorf("the value of %s became %s", line, got)
		}
	}
}

func TestADamagedFileStopsTheImport(t *testing.T) {
	for agent, name := range map[string]string{
		"claude": "home/.claude.json", "codex": "app/.codex/rules/a.rules", "gemini": "home/.gemini/policies/a.toml",
		"grok": "home/.grok/config.toml", "opencode": "app/opencode.json",
	} {
		root := scratch(t, txtar.File{Name: name, Data: []byte("{ [")})
		if _, err := Read(&config.Config{}, agent, root+"/app"); err == nil || !strings.Contains(err.Error(), name) {
			t.Errorf("%s: got %v, which does not name %s", agent, err, name)
		}
	}
}

func TestAConfiguredAgentIsReadFromItsOwnFolder(t *testing.T) {
	root := scratch(t,
		txtar.File{Name: "config.toml", Data: []byte("[agents.work]\nextends = 'claude'\nenv.CLAUDE_CONFIG_DIR = 'ROOT/work'\n")},
		txtar.File{Name: "work/settings.json", Data: []byte(`{"permissions":{"deny":["Bash(git push:*)"]}}`)})
	if work, plain := read(t, root, "work"), read(t, root, "claude"); len(work.Items) != 1 || len(plain.Items) != 0 {
		t.Errorf("work has %+v, and claude %+v", work.Items, plain.Items)
	}
}

func TestServersThatTheRealCLIsAdded(t *testing.T) {
	const address = "http://127.0.0.1:9/mcp"
	for agent, commands := range map[string][]string{
		"claude":   {"-s user db -e DB_TOKEN=s3cr3t -- db-server ro", "-t http docs " + address},
		"codex":    {"db --env DB_TOKEN=s3cr3t -- db-server ro", "docs --url " + address},
		"gemini":   {"-s user -e DB_TOKEN=s3cr3t db db-server ro", "-s user -t http docs " + address},
		"grok":     {"db -e DB_TOKEN=s3cr3t -- db-server ro", "-t http docs " + address},
		"opencode": {"db --env DB_TOKEN=s3cr3t -- db-server ro", "docs --url " + address},
	} {
		t.Run(agent, func(t *testing.T) {
			program := pinned.Require(t, pinned.Agents[agent])
			root := scratch(t)
			for _, arguments := range commands {
				add := exec.CommandContext(t.Context(), program, strings.Fields("mcp add "+arguments)...)
				add.Dir, add.Env = root+"/app", []string{"HOME=" + root + "/home", "PATH=" + os.Getenv("PATH")}
				if out, err := add.CombinedOutput(); err != nil {
					t.Fatalf("%v: %s", err, out)
				}
			}
			if err := read(t, root, agent).Apply(); err != nil {
				t.Fatal(err)
			}
			written, _ := os.ReadFile(root + "/config.toml")
			for _, want := range []string{"[mcp.db]\ncommand = [\"db-server\", \"ro\"]\nenv.DB_TOKEN = \"${DB_TOKEN}\"\n", "mcp.docs]\nurl = \"" + address} {
				if !strings.Contains(string(written), want) {
					t.Errorf("the config lacks %q:\n%s", want, written)
				}
			}
		})
	}
}
