package test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

func shell(line string) supermux.Agent {
	return supermux.Agent{Family: permission.FamilyACP, Command: []string{"/bin/sh", "-c", line}}
}

func TestABadSessionLeavesNothingBehind(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{Config: supermux.Config{Limits: api.Limits{Handshake: 3 * time.Second}, Agents: map[string]supermux.Agent{
		"claude": {Env: map[string]string{"PATH": ".:" + t.TempDir()}},
		"dies":   shell("echo no licence >&2; exit 9"),
		"silent": shell("echo thinking >&2; cat >/dev/null"),
	}}})
	r.ok(os.WriteFile(filepath.Join(r.dir, "claude"), []byte("#!/bin/sh\ntouch ran\n"), 0o700))
	taken := r.create(supermux.SessionOptions{ID: "taken"})
	for _, c := range []struct {
		options supermux.SessionOptions
		code    api.Code
		words   string
	}{
		{supermux.SessionOptions{Agent: "cluade"}, api.ErrUnknownAgent, "claude, codex"},
		{supermux.SessionOptions{Agent: "claude"}, api.ErrAgentNotInstalled, "npm install"},
		{supermux.SessionOptions{Agent: "dies"}, api.ErrAgentFailed, "no licence"},
		{supermux.SessionOptions{Agent: "silent"}, api.ErrAgentFailed, "did not shake hands"},
		{supermux.SessionOptions{Dir: "/no/such/folder"}, api.ErrInvalidInput, "does not exist"},
		{supermux.SessionOptions{Dir: self}, api.ErrInvalidInput, "is a file"},
		{supermux.SessionOptions{ID: "../up"}, api.ErrInvalidInput, "session id"},
		{supermux.SessionOptions{ID: "taken"}, api.ErrSessionExists, "another id"},
		{supermux.SessionOptions{Hub: "nowhere"}, api.ErrInvalidInput, "no hub"},
		{supermux.SessionOptions{Permissions: level("yolo")}, api.ErrInvalidInput, "read-only, ask"},
		{supermux.SessionOptions{Permissions: permission.Claude{}}, api.ErrInvalidInput, "kind acp"},
		{supermux.SessionOptions{Rules: permission.Rules{Deny: []string{"protected:everything"}}}, api.ErrInvalidInput, "protected:everything"},
		{supermux.SessionOptions{Model: "--dangerous"}, api.ErrInvalidInput, "start with -"},
		{supermux.SessionOptions{Effort: "high"}, api.ErrUnsupportedOperation, "effort"},
		{supermux.SessionOptions{Tools: []string{"none"}}, api.ErrInvalidInput, "host tool"},
		{supermux.SessionOptions{Agent: "antigravity", Permissions: level(permission.Ask)}, api.ErrUnsupportedOperation, "cannot ask"},
		{supermux.SessionOptions{Agent: "codex", Budget: api.Budget{CostUSD: 1}}, api.ErrUnsupportedOperation, "cost"},
	} {
		if c.options.Dir == "" {
			c.options.Dir = r.dir
		}
		_, err := r.hub.Create(r.ctx, c.options)
		r.fails(err, c.code, c.words)
	}
	equal(r, "the sessions", len(must(r.hub.Sessions(r.ctx))), 1)
	r.ok(taken.Remove(r.ctx))
	for _, folder := range []string{"sessions", "launches"} {
		equal(r, "the files in "+folder, len(must(os.ReadDir(filepath.Join(r.options.StateDir, folder)))), 0)
	}
	r.onDisk("claude")
	r.fails(taken.Close(r.ctx), api.ErrSessionNotFound, "taken")
}

func TestOneHubHasAStateFolder(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{Config: supermux.Config{Limits: api.Limits{MaxSessions: 1}}})
	_, err := supermux.Open(r.ctx, r.options)
	r.fails(err, api.ErrStateLocked, r.options.StateDir)
	_, err = supermux.Connect(r.ctx, supermux.ConnectOptions{StateDir: t.TempDir()})
	r.fails(err, api.ErrHubUnavailable, "no hub")

	joined := must(supermux.Connect(r.ctx, supermux.ConnectOptions{StateDir: r.options.StateDir, Env: r.options.Env}))
	s := must(joined.Create(r.ctx, supermux.SessionOptions{Dir: r.dir}))
	_, err = joined.Create(r.ctx, supermux.SessionOptions{Dir: r.dir})
	r.fails(err, api.ErrLimitExceeded, "max_sessions")
	r.ok(joined.Close(r.ctx))
	equal(r, "the state after its client left", r.info(r.hub.Session(s.ID())).State, event.Idle)
}

func TestADeepStateFolderAndIdleExit(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	r.ok(r.hub.Close(r.ctx))
	r.options.StateDir = filepath.Join(t.TempDir(), strings.Repeat("deep ", 40))
	r.options.IdleExit = 2 * time.Second
	r.open()
	joined := must(supermux.Connect(r.ctx, supermux.ConnectOptions{StateDir: r.options.StateDir, Env: r.options.Env}))
	s := must(joined.Create(r.ctx, supermux.SessionOptions{Dir: r.dir}))
	r.wait(r.script(s, "say hello"), event.ReasonOK)
	r.ok(s.Close(r.ctx))
	r.ok(joined.Close(r.ctx))
	<-r.hub.Done()
	r.open()
}

func TestBadConfigs(t *testing.T) {
	t.Parallel()
	for words, config := range map[string]supermux.Config{
		"extends itself":  {Agents: map[string]supermux.Agent{"a": {Extends: "b"}, "b": {Extends: "a"}}},
		"not an agent":    {Agents: map[string]supermux.Agent{"a": {Extends: "nobody"}}},
		"needs a command": {Agents: map[string]supermux.Agent{"a": {Family: permission.FamilyACP}}},
		"or a family":     {Agents: map[string]supermux.Agent{"a": {Command: []string{"a"}}}},
		"agent name":      {Agents: map[string]supermux.Agent{"a b": {Extends: "claude"}}},
		"default agent":   {DefaultAgent: "nobody"},
		"negative":        {Limits: api.Limits{MaxPending: -1}},
		"absolute":        {RemoteDirs: []string{"here"}},
		"vault:x":         {Secrets: []string{"vault:x"}},
	} {
		(&rig{T: t}).fails(config.Validate(), api.ErrInvalidInput, words)
	}
}

func TestExtendsAndTTY(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{Config: supermux.Config{Agents: map[string]supermux.Agent{
		"work":   {Extends: "demo", Env: map[string]string{"ACCOUNT": "work", "TEAM": "red"}},
		"second": {Extends: "work", Env: map[string]string{"TEAM": "blue"}},
		"picky":  {Family: permission.FamilyACP, TTY: true, Command: []string{"/bin/sh", "-c", `test -t 0 && test -t 1 && exec "$0" play-load`, self}},
	}}})
	r.wait(r.script(r.create(supermux.SessionOptions{Agent: "second", Permissions: level(permission.Bypass)}), "run touch $ACCOUNT-$TEAM"), event.ReasonOK)
	r.onDisk("work-blue")
	text := r.wait(must(r.create(supermux.SessionOptions{Agent: "picky"}).Send(r.ctx, "stream 3 9000")), event.ReasonOK).Text
	equal(r, "the text over a pty whole", text == streamText(3, 9000), true)
}
