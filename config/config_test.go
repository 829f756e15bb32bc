package config_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/config"
	"github.com/supermux-go/supermux/permission"
)

func TestLoadGivesTheCommandsRules(t *testing.T) {
	t.Setenv("SUPERMUX_HOME", t.TempDir())
	if err := os.WriteFile(config.DefaultPath(), []byte("[rules]\ndeny = ['make deploy']\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	options, err := config.Load("")
	if err != nil {
		t.Fatal(err)
	}
	session := supermux.SessionOptions{Dir: t.TempDir(), Permissions: permission.Portable{Level: permission.Auto}}
	got, err := options.Explain(session, permission.Call{Category: permission.Execute, Command: "make deploy"})
	if err != nil || got.Decision != permission.Deny {
		t.Errorf("got %+v, %v; want deny", got, err)
	}
}

func TestLoadNamesTheLineOfAMistake(t *testing.T) {
	path := filepath.Join(t.TempDir(), "team.toml")
	if err := os.WriteFile(path, []byte("[rules]\ndney = ['make']\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := config.Load(path); err == nil || !strings.Contains(err.Error(), "team.toml:2:") {
		t.Errorf("got %v, want an error at line 2", err)
	}
}

func TestExplainWithNoPermissionsUsesTheAgentsDefault(t *testing.T) {
	options := supermux.Options{StateDir: t.TempDir(), Config: supermux.Config{Rules: permission.Rules{Deny: []string{"make deploy"}}}}
	for command, want := range map[string]permission.Decision{"make deploy": permission.Deny, "make": permission.Undecided} {
		got, err := options.Explain(supermux.SessionOptions{Dir: t.TempDir()}, permission.Call{Category: permission.Execute, Command: command})
		if err != nil || got.Decision != want {
			t.Errorf("%s: got %+v, %v; want %s", command, got, err, want)
		}
	}
}
