package main

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/config"
)

func TestRunOnAProgramsHubAppliesTheConfigOrRefuses(t *testing.T) {
	for name, c := range map[string]struct {
		file  string
		loads bool
		code  int
		says  string
	}{
		"ignored":          {"rules.deny = ['touch']", false, 2, "config.Load"},
		"loaded":           {"rules.deny = ['touch']", true, 3, "deny rule"},
		"nothing to apply": {"# rules.deny = ['touch']", false, 0, "done"},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUser(t)
			path := filepath.Join(u.state, "config.toml")
			_ = os.MkdirAll(u.state, 0o700)
			err := os.WriteFile(path, []byte(c.file), 0o600)
			var options supermux.Options
			if err == nil && c.loads {
				options, err = config.Load(path)
			}
			if err != nil {
				t.Fatal(err)
			}
			options.StateDir = u.state
			hub, err := supermux.Open(t.Context(), options)
			if err != nil {
				t.Fatal(err)
			}
			defer hub.Close(context.Background())
			out, err := u.command("run", "-a", "demo", "--level", "auto", "script: run touch x").CombinedOutput()
			if exitCode(err) != c.code || !strings.Contains(string(out), c.says) || u.has("x") != (c.code == 0) {
				t.Errorf("%v, and x made: %v\n%s", err, u.has("x"), out)
			}
			u.run("requests")
		})
	}
}
