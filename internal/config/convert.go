package config

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/review"
	"github.com/supermux-go/supermux/internal/spell"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/permission"
)

// convert fills c.SDK from c.File, and checks it.
func (c *Config) convert() error {
	f := c.File
	c.SDK = supermux.Config{
		Rules: permission.Rules(f.Rules), Secrets: plain(f.Secrets), RemoteDirs: plain(f.Server.Dirs), Skills: plain(f.Skills),
		Protected: permission.Protected{Commands: f.Protected.Commands, Paths: plain(f.Protected.Paths), Instructions: f.Protected.Instructions},
		Sandbox:   api.Sandbox(f.Sandbox),
		Approvals: api.Approvals{
			Wait: max(0, time.Duration(f.Approvals.Wait)), KeepAsking: !f.Approvals.StopAsking, LocalOnly: f.Approvals.LocalOnly,
			UnattendedGrantAge: time.Duration(f.Approvals.UnattendedGrantAge), NoToolSentences: !f.Approvals.DescribeTools,
		},
		WorktreeDir: string(f.Worktrees.Dir),
		Checkpoints: api.Checkpoints{
			Enabled: f.Checkpoints.Enabled, Keep: f.Checkpoints.Keep, MaxFiles: f.Checkpoints.MaxFiles,
			MaxSize: int64(f.Checkpoints.MaxSize), MaxFileSize: int64(f.Checkpoints.MaxFileSize),
		},
		Limits: api.Limits{
			MaxPending: f.Limits.MaxPending, MaxSessions: f.Limits.MaxSessions, MaxQueue: f.Limits.MaxQueue,
			MaxPrompt: int64(f.Limits.MaxPrompt), MaxLine: int64(f.Limits.MaxLine), MaxJournal: int64(f.Limits.MaxJournal),
			ParkedDeadline: time.Duration(f.Limits.ParkedDeadline), Handshake: time.Duration(f.Limits.Handshake), Hook: time.Duration(f.Limits.Hook),
			IdleClose: time.Duration(f.Limits.IdleClose), MaxDepth: f.Limits.MaxDepth, MaxChildren: f.Limits.MaxChildren,
		},
	}
	if len(c.data) == 0 {
		return nil
	}
	steps := []func() error{c.checkSecrets, c.convertAgents, c.convertProjects, c.convertHooks, c.convertJudge, c.checkBus, c.checkHub}
	steps = append(steps, c.convertMCP, c.convertPrices, c.convertDefaultLevel)
	for _, step := range steps {
		if err := step(); err != nil {
			return err
		}
	}
	if err := c.SDK.Validate(); err != nil {
		return c.locate(err)
	}
	return nil
}

func (c *Config) checkSecrets() error {
	for i, secret := range c.File.Secrets {
		if !secret.isReference() {
			return c.Errorf("secrets."+strconv.Itoa(i), `item %d is neither "env:NAME" nor "file:PATH"`, i+1)
		}
	}
	n := c.File.Notify
	for _, secret := range []Secret{c.File.Judge.Key, c.File.Bus.Token, n.Webhook.Secret, n.Slack.AppToken, n.Slack.BotToken} {
		if secret.isReference() {
			c.SDK.Secrets = append(c.SDK.Secrets, string(secret))
		}
	}
	return nil
}

func (c *Config) convertProjects() error {
	for _, name := range slices.Sorted(maps.Keys(c.File.Projects)) {
		var dir Path
		if err := dir.read(name, filepath.Dir(c.Path)); err != nil {
			return c.Errorf("projects."+name, "%v", err)
		}
		if !filepath.IsAbs(expandHome(strings.TrimSpace(name))) {
			return c.Errorf("projects."+name, `name the project by its whole path, like [projects."~/src/app"]`)
		}
		p := c.File.Projects[name]
		level, badLevel := c.level("projects."+name+".level", p.Level)
		servers, badServer := c.servers("projects."+name+".mcp", p.MCP)
		if err := cmp.Or(badLevel, badServer); err != nil {
			return err
		}
		c.SDK.Projects = append(c.SDK.Projects, api.Project{
			Dir: string(dir), Rules: p.rules(), LocalOnly: p.LocalOnly, Sandbox: api.Sandbox(p.Sandbox),
			Worktree: api.WorktreeSetup(p.Worktree),
			Level:    level, Trust: p.Trust, Skills: plain(p.Skills), MCPServers: servers,
		})
	}
	return nil
}

func (c *Config) convertDefaultLevel() (err error) {
	c.SDK.DefaultLevel, err = c.level("default_level", c.File.DefaultLevel)
	return err
}

func (c *Config) level(key, text string) (permission.Level, error) {
	level, err := c.choose(key, text, plain(permission.Levels())...)
	return permission.Level(level), err
}

func (p project) rules() permission.Rules {
	return permission.Rules{Allow: p.Allow, Ask: p.Ask, Deny: p.Deny}
}

// argv resolves a program that is given as a path.
func (c *Config) argv(key string, words command) ([]string, error) {
	if words == nil {
		return nil, nil
	}
	argv := plain(words)
	if len(argv) == 0 || strings.TrimSpace(argv[0]) == "" {
		return nil, c.Errorf(key, "it names no program; give one, or leave the key out")
	}
	if strings.ContainsAny(argv[0], `/\`) {
		var program Path
		if err := program.read(argv[0], filepath.Dir(c.Path)); err != nil {
			return nil, c.Errorf(key, "%v", err)
		}
		argv[0] = string(program)
	}
	return argv, nil
}

func (c *Config) hook(key string, words command, into *permission.Hook) error {
	argv, err := c.argv(key, words)
	if argv != nil {
		*into = review.Command(argv)
	}
	return err
}

func (c *Config) convertHooks() error {
	return cmp.Or(
		c.hook("hooks.before_tool", c.File.Hooks.BeforeTool, &c.SDK.BeforeTool),
		c.hook("hooks.before_approval", c.File.Hooks.BeforeApproval, &c.SDK.BeforeApproval),
		c.hook("judge.command", c.File.Judge.Command, &c.SDK.Judge))
}

func (c *Config) convertJudge() error {
	j := c.File.Judge
	switch {
	case j.API+j.URL+j.Model+string(j.Key)+j.Instructions == "":
		return nil
	case j.Command != nil:
		return c.Errorf("judge.command", "the judge is a command or a model, not both; remove this key or the others")
	case j.API == "":
		return c.Errorf("judge", `add api = "openai" or api = "anthropic"`)
	}
	dialect, err := spell.Choose(j.API, "openai", "anthropic")
	if err != nil {
		return c.Errorf("judge.api", "%v", err)
	}
	model := review.Model{API: dialect, URL: j.URL, Name: j.Model, Instructions: j.Instructions}
	if _, err := review.Judge(model); err != nil && j.Model != "" {
		return c.Errorf("judge.url", "%v", err)
	} else if err != nil {
		return c.Errorf("judge.model", "%v", err)
	}
	// Only the hub needs the key, so a command that lacks it still works.
	c.SDK.Judge = func(ctx context.Context, r permission.Review) (ruling permission.Ruling, err error) {
		keyed := model
		if keyed.Key, err = j.Key.Value(); err != nil {
			return ruling, c.Errorf("judge.key", "%v", err)
		}
		ask, err := review.Judge(keyed)
		if err != nil {
			return ruling, err
		}
		ruling, err = ask(ctx, r)
		// The error is shown on the card, and the URL's query may hold a key.
		if failure, ok := errors.AsType[*url.Error](err); ok {
			err = failure.Err
		}
		return ruling, err
	}
	return nil
}

func (c *Config) checkBus() error {
	b := c.File.Bus
	_, port, _ := net.SplitHostPort(b.Listen)
	_, badPort := strconv.ParseUint(port, 10, 16)
	switch {
	case b.Listen != "" && b.URL != "":
		return c.Errorf("bus.listen", "bus.url is set too; on a cluster, subscribers connect to the cluster, so keep one of them")
	case b.Listen != "" && badPort != nil:
		return c.Errorf("bus.listen", `%.80q is not an address; write HOST:PORT, like "127.0.0.1:4222"`, b.Listen)
	case b.Listen != "" && b.Token == "":
		return c.Errorf("bus.listen", `it needs bus.token, since a subscriber can answer requests; add token = "env:NAME", "file:PATH" or the token itself`)
	case b.Replicas > 1 && b.URL == "":
		return c.Errorf("bus.replicas", "it needs bus.url, since the embedded server is one node")
	case (b.TLSCert == "") != (b.TLSKey == ""):
		return c.Errorf("bus", "tls_cert and tls_key go together; give both")
	}
	return nil
}

func (c *Config) checkHub() error {
	r := c.File.Retention
	if err := wire.CheckID("name", cmp.Or(c.File.Hub.Name, "any")); err != nil {
		return c.Errorf("hub.name", "%s", message(err))
	}
	for key, age := range map[string]Duration{"events": r.Events, "audit": r.Audit} {
		if age != 0 && time.Duration(age) < time.Second {
			return c.Errorf("retention."+key, "it must be at least 1s")
		}
	}
	for key, size := range map[string]Size{"event_bytes": r.EventBytes, "audit_bytes": r.AuditBytes} {
		if size != 0 && size < 2<<20 {
			return c.Errorf("retention."+key, "it must be at least 2MiB")
		}
	}
	return nil
}

func message(err error) string { return api.AsError(err, api.ErrInvalidInput).Message }
