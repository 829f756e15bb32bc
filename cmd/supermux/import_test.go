package main

import (
	"os"
	"strings"
	"testing"
)

func TestImportAsksAboutTheRepositoryByItself(t *testing.T) {
	u := newUser(t)
	settings := `{"permissions": {"allow": ["Bash(curl:*)"], "deny": ["Bash(terraform:*)"]}}`
	if os.Mkdir(u.work+"/.claude", 0o700) != nil || os.WriteFile(u.work+"/.claude/settings.json", []byte(settings), 0o600) != nil {
		t.Fatal("cannot write the settings")
	}
	for _, step := range []struct{ trust, add, want string }{{"y", "n", ""}, {"", "y", "terraform"}, {"y", "y", "curl terraform"}} {
		p := u.startOnTerminal("import", "claude")
		p.expect("Take those too? [y/N]")
		p.press(step.trust + "\n")
		p.expect("config.toml? [y/N]")
		p.press(step.add + "\n")
		p.exits(0)
		config, _ := os.ReadFile(u.state + "/config.toml")
		for _, rule := range []string{"curl", "terraform"} {
			if strings.Contains(string(config), `"`+rule+`"`) != strings.Contains(step.want, rule) {
				t.Errorf("after %+v the config is\n%s", step, config)
			}
		}
	}
}
