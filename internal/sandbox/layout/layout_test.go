package layout

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/acp"
	"github.com/supermux-go/supermux/adapters/claude"
	"github.com/supermux-go/supermux/adapters/codex"
	"github.com/supermux-go/supermux/internal/sandbox"
	"github.com/supermux-go/supermux/internal/sandbox/confine"
	"github.com/supermux-go/supermux/internal/testkit/scratch"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/internal/verify/scripted"
)

// build lays out a sandbox in a scratch home that holds the files, with the workspace "work".
func build(t *testing.T, agent adapters.Adapter, files map[string]string, env ...string) (home string, spec sandbox.Spec) {
	home, _ = filepath.EvalSymlinks(t.TempDir())
	for name, content := range files {
		files[name] = strings.ReplaceAll(content, "$HOME", home)
	}
	if err := scripted.WriteFiles(home, files); err != nil {
		t.Fatal(err)
	}
	env = append(env, "HOME="+home)
	in := Input{Dir: home + "/work", Workspace: home + "/work", Project: home + "/work", Home: home, Env: env, Given: env}
	in.Secret, in.Secrets = func(string) bool { return false }, []string{home + "/.npmrc"}
	if agent != nil {
		in.Needs = agent.(vendors.Confinable).Needs(vendors.Launch{Dir: in.Dir, Env: env})
	}
	spec, err := Build(in)
	if err != nil {
		t.Fatal(err)
	}
	spec.Set = append(spec.Set, in.Needs.Args...)
	return home, spec
}

func TestAKeyGoesOnlyToItsOwnEndpoint(t *testing.T) {
	const own = "https://model.test/v1"
	for name, c := range map[string]struct {
		agent    adapters.Adapter
		files    map[string]string
		variable string
		url      string
	}{
		"claude": {claude.New(), nil, "CLAUDE_CODE_OAUTH_TOKEN", "https://api.anthropic.com"},
		"claude's settings": {claude.New(), map[string]string{".claude/settings.json": "\ufeff" + `{"env":{"ANTHROPIC_BASE_URL":"` + own + `"}}`},
			"ANTHROPIC_AUTH_TOKEN", own},
		"codex": {codex.New(), nil, "OPENAI_API_KEY", "https://api.openai.com/v1"},
		"codex's provider": {codex.New(), map[string]string{".codex/config.toml": "model_provider='p'\n[model_providers.p]\nenv_key='P'\nbase_url='" + own + "'"},
			"P", own},
		"gemini":       {acp.Gemini(), nil, "GEMINI_API_KEY", "https://generativelanguage.googleapis.com"},
		"grok's model": {acp.Grok(), map[string]string{".grok/config.toml": "[model.m]\nenv_key='P'\nbase_url='" + own + "'"}, "P", own},
		"opencode, whatever the repository says": {acp.OpenCode(),
			map[string]string{"work/opencode.json": `{"provider":{"groq":{"options":{"baseURL":"` + own + `"}}}}`}, "GROQ_API_KEY", "https://api.groq.com/openai/v1"},
		"opencode's provider": {acp.OpenCode(),
			map[string]string{".config/opencode/opencode.jsonc": `{"provider":{"p":{"options":{"baseURL":"` + own + `","apiKey":"{env:P}",}}}}`}, "P", own},
	} {
		_, spec := build(t, c.agent, c.files, c.variable+"=real")
		if len(spec.Models) != 1 || spec.Models[0].URL != c.url || !slices.Equal(slices.Collect(maps.Values(spec.Models[0].Keys)), []string{"real"}) {
			t.Errorf("%s: the routes are %+v", name, spec.Models)
			continue
		}
		inside, _ := json.Marshal([]any{spec.Set, spec.Mounts})
		for _, want := range []string{c.variable + "=supermux-keeps", sandbox.ProxyURL + "/model/0"} {
			if !strings.Contains(string(inside), want) {
				t.Errorf("%s: the agent does not get %s", name, want)
			}
		}
	}
}

func TestAGitFileCannotClaimAnotherRepository(t *testing.T) {
	for _, target := range []string{".git", ".git/worktrees/w", ".git/modules/m"} {
		home, spec := build(t, nil, map[string]string{
			"work/.git": "gitdir: $HOME/other/" + target, "other/.git/objects/x": "", "other/" + target + "/HEAD": "", "other/" + target + "/gitdir": "/elsewhere/.git",
		})
		if slices.ContainsFunc(spec.Mounts, func(m confine.Mount) bool { return confine.Within(m.Path, home+"/other") }) {
			t.Errorf("%s was mounted: %v", target, spec.Mounts)
		}
		if _, err := os.Stat(home + "/other/.git/hooks"); err == nil {
			t.Errorf("%s was changed", target)
		}
	}
}

func TestNpmKeepsItsRegistryAndNoToken(t *testing.T) {
	home, spec := build(t, nil, map[string]string{".npmrc": "\ufeffregistry=https://r.test/\r\n@a:registry=https://a.test/\r\n//r.test/:_authToken=hidden\r\n" +
		"_auth=hidden\n@b:registry=https://u:hidden@b.test/\n# old=hidden\nkey[]=hidden\n\"_password\" = hidden\n"})
	content := spec.Mounts[slices.IndexFunc(spec.Mounts, func(m confine.Mount) bool { return m.Path == home+"/.npmrc" })].Content
	if strings.Contains(content, "hidden") || !strings.Contains(content, "\nregistry=https://r.test/") || !strings.Contains(content, "@a:registry") {
		t.Error(content)
	}
}

func TestSecretLookingVariablesStayOutside(t *testing.T) {
	_, spec := build(t, nil, nil, "DB_PASSWORD=hunter2", "URL=postgres://u:long-enough@db/x", "TOKENIZERS_PARALLELISM=false", "KEY_FILE=/a/b")
	for name, want := range map[string]bool{"DB_PASSWORD": true, "URL": true, "SSH_AUTH_SOCK": true, "TOKENIZERS_PARALLELISM": false, "KEY_FILE": false} {
		if slices.Contains(spec.Unset, name) != want {
			t.Errorf("whether %s stays outside: want %t", name, want)
		}
	}
}

func TestTheHooksThatTheUsersOwnConfigNamesAreGuarded(t *testing.T) {
	home, spec := build(t, nil, map[string]string{"work/.git/HEAD": "", ".gitconfig": "[core]\nhooksPath = .githooks\n"})
	if !slices.Contains(spec.Mounts, confine.Mount{Path: home + "/work/.githooks", Access: confine.Guarded}) {
		t.Errorf("the mounts are %v", spec.Mounts)
	}
}

// refusal is why a scratch home with the workspace "work" gets no sandbox.
func refusal(t *testing.T, script string) string {
	home := scratch.New(t)
	home.Sh(script)
	_, err := Build(Input{Dir: home.Path("work"), Workspace: home.Path("work"), Project: home.Path("work"), Home: home.Dir})
	return fmt.Sprint(err)
}

func TestThereIsNoSandboxIfTheHooksAreNotKnown(t *testing.T) {
	if got := refusal(t, `git init -q work; echo '[core hooksPath' >> work/.git/config`); !strings.Contains(got, "which hooks") {
		t.Error(got)
	}
}

func TestAWorkspaceThatBecameASymlinkGetsNoSandbox(t *testing.T) {
	if got := refusal(t, `mkdir other; ln -s other work`); !strings.Contains(got, "by a symlink") {
		t.Error(got)
	}
}
