package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/supermux-go/supermux/api"
)

func TestTheCommandWorksThroughAServerThatRestarts(t *testing.T) {
	host := newUser(t)
	var token api.Token
	_ = json.Unmarshal([]byte(host.run("token", "create", "ada", "--role", "admin")), &token)
	serve := func(listen string) (*process, string) {
		p := host.start("serve", "--listen", listen, "--json")
		p.expect("\n")
		var started struct{ URL string }
		_ = json.Unmarshal([]byte(p.output()), &started)
		return p, started.URL
	}
	server, url := serve("127.0.0.1:0")

	guest := *host
	unused := filepath.Join(t.TempDir(), "state")
	guest.env = append(guest.env[:len(guest.env):len(guest.env)], "SUPERMUX_HOME="+unused, "SUPERMUX_TOKEN="+token.Secret)
	run := guest.start("--server", url, "run", "-a", "demo", "--id", "far", "--ask", "inbox", "--json", "script: run touch made ;; say finished")
	run.expect(`"permission-request"`)

	server.signal(syscall.SIGKILL)
	server.exits(-1)
	serve(strings.TrimPrefix(url, "http://"))

	guest.env = append(guest.env, "SUPERMUX_URL="+url)
	guest.run("approve", guest.pending())
	run.exits(0)
	if strings.Count(run.output(), `"permission-request"`) != 1 || !host.has("made") {
		t.Errorf("the command was not asked for once and run: %s", run.output())
	}
	if audit := guest.run("audit", "--json"); !strings.Contains(audit, `"by":"ada"`) {
		t.Errorf("the answer is not the token's user's: %s", audit)
	}
	if _, err := os.Stat(unused); err == nil {
		t.Error("a local hub was started")
	}
	guest.state = unused
	guest.writeConfig("rules.deny = ['touch']")
	guest.says(3, "run -a demo hello", "do not hold on a server") // nobody is there to approve its one command
	if out, err := guest.command("--server", url, "hub", "stop").CombinedOutput(); exitCode(err) != 2 {
		t.Errorf("hub stop gave %v: %s", err, out)
	}
}
