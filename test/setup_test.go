package test

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/claude"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/demo"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/permission"
)

// settled is the demo agent with Claude Code's settings for its own.
type settled struct {
	adapters.Adapter
	vendors.RuleReader
	vendors.ServerReader
	vendors.Customizer
}

func withOwnSettings(t *testing.T) map[string]supermux.Agent {
	own := claude.New()
	adapter := settled{demo.Adapter(), own.(vendors.RuleReader), own.(vendors.ServerReader), own.(vendors.Customizer)}
	return map[string]supermux.Agent{"settled": {Adapter: adapter, Env: map[string]string{"HOME": t.TempDir()}}}
}

func (r *rig) save(path, content string) {
	r.Helper()
	r.ok(os.MkdirAll(filepath.Dir(path), 0o700))
	r.ok(os.WriteFile(path, []byte(content), 0o600))
}

func (r *rig) warned(s *supermux.Session, code string) (messages []string) {
	for _, warning := range bodies[event.Warning](r.history(s)) {
		if warning.Code == code {
			messages = append(messages, warning.Message)
		}
	}
	return messages
}

// reconfigurable returns options whose config the function changes.
func reconfigurable(c supermux.Config) (supermux.Options, func(func(*supermux.Config))) {
	var next atomic.Pointer[supermux.Config]
	c.DefaultAgent = "demo"
	options := supermux.Options{Config: c, Reload: func() (*supermux.Config, error) { return next.Swap(nil), nil }}
	return options, func(change func(*supermux.Config)) {
		change(&c)
		next.Store(new(c))
	}
}

func TestAnAgentsOwnRuleHoldsFromTheNextTurnAndOnTheNextHub(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{Config: supermux.Config{Agents: withOwnSettings(t)}})
	s := r.create(supermux.SessionOptions{Agent: "settled", Permissions: level(permission.Bypass)})
	r.wait(r.script(s, "run touch before"), event.ReasonOK)

	r.save(r.dir+"/.claude/settings.json", `{"permissions":{"deny":["Bash(touch:*)"],"ask":["PowerShell(rm *)"]}}`)
	for range 2 {
		result := r.wait(r.script(s, "run touch after"), event.ReasonOK)
		equal(r, "the number of refusals", len(result.Refusals), 1)
		r.restart()
		s = r.hub.Session(s.ID())
	}
	r.onDisk(".claude", "before")
	equal(r, "the number of warnings", len(r.warned(s, "own_rule_lost")), 1)

	call := permission.Call{Category: permission.Execute, Command: "touch a"}
	for agent, want := range map[string]permission.Decision{"settled": permission.Deny, "demo": permission.Allow} {
		got := must(r.options.Explain(supermux.SessionOptions{Agent: agent, Dir: r.dir, Permissions: level(permission.Auto)}, call))
		equal(r, "the verdict for "+agent, got.Decision, want)
	}
}

func TestTheWarningOfWhatIsLeftOutNamesCuresThatWork(t *testing.T) {
	t.Parallel()
	options, change := reconfigurable(supermux.Config{Agents: withOwnSettings(t)})
	r := newRig(t, options)
	r.save(r.dir+"/.claude/settings.json", `{"permissions":{"allow":["Bash(make:*)"]}}`)
	r.save(r.dir+"/.claude/skills/deploy/SKILL.md", "Ship it.")
	r.save(r.dir+"/.mcp.json", `{"mcpServers":{"docs":{"command":"docs-server"}}}`)
	leftOut := func(o supermux.SessionOptions) string {
		o.Agent = "settled"
		return strings.Join(r.warned(r.create(o), "left_out"), "\n")
	}
	listed := supermux.SessionOptions{Permissions: level(permission.Allowlist)}

	text := leftOut(listed)
	for _, want := range []string{".claude/skills, .mcp.json", "trust = true", "--skills " + r.dir + "/.claude/skills", "supermux import"} {
		if !strings.Contains(text, want) {
			t.Errorf("the warning %q lacks %q", text, want)
		}
	}
	equal(r, "the warning under a native spec", leftOut(supermux.SessionOptions{}), "")
	listed.Rules.Allow = []string{"make"}
	equal(r, "the warning with each part brought along", leftOut(supermux.SessionOptions{
		Permissions: listed.Permissions, Rules: listed.Rules, Skills: []string{r.dir + "/.claude/skills"},
		MCPServers: []api.MCPServer{{Name: "docs", Command: []string{"docs-server"}}},
	}), "")
	change(func(c *supermux.Config) { c.Projects = []api.Project{{Dir: r.dir, Trust: true}} })
	equal(r, "the warning in a trusted project", leftOut(listed), "")
}

func TestTheConfigsLevelIsForASessionThatGivesNone(t *testing.T) {
	t.Parallel()
	options, change := reconfigurable(supermux.Config{DefaultLevel: permission.Auto})
	r := newRig(t, options)
	r.ok(os.MkdirAll(r.dir+"/outer/inner/deep", 0o700))
	change(func(c *supermux.Config) {
		c.Projects = []api.Project{
			{Dir: r.dir + "/outer/inner", Level: permission.ReadOnly}, {Dir: r.dir + "/outer", Level: permission.Ask}, {Dir: r.dir + "/outer/inner/deep"},
		}
	})
	for dir, want := range map[string]permission.Level{"": permission.Auto, "/outer": permission.Ask, "/outer/inner/deep": permission.ReadOnly} {
		equal(r, "the level in "+dir, r.info(r.create(supermux.SessionOptions{Dir: r.dir + dir})).Permissions.Level, want)
	}
	equal(r, "a level that is given", r.info(r.create(supermux.SessionOptions{Permissions: level(permission.Smart)})).Permissions.Level, permission.Smart)
	r.fails(supermux.Config{DefaultLevel: "careful"}.Validate(), api.ErrInvalidInput, "careful")
}

func TestSkillsAndServersOnAnAgentThatLoadsNeither(t *testing.T) {
	t.Parallel()
	skills := t.TempDir()
	r := newRig(t, supermux.Options{Config: supermux.Config{
		Skills: []string{skills + "/gone"},
		MCPServers: []api.MCPServer{
			{Name: "keyless", Command: []string{"server"}, Env: map[string]string{"KEY": "env:NOT_SET"}},
			{Name: "remote", URL: "https://mcp.example.invalid"},
		},
	}})
	r.save(skills+"/deploy/SKILL.md", "---\ndescription: Ships the app\n---\nShip $ARGUMENTS.")
	s := r.create(supermux.SessionOptions{Skills: []string{skills}, Unattended: true})
	r.wait(must(s.Send(r.ctx, "/deploy on Monday")), event.ReasonOK)
	heard := r.wait(r.script(s, "recall"), event.ReasonOK).Text
	for _, want := range []string{"Ship on Monday.", "Ships the app", skills + "/deploy/SKILL.md"} {
		if !strings.Contains(heard, want) {
			t.Errorf("the agent was sent %q, which lacks %q", heard, want)
		}
	}
	equal(r, "the prompt in the log", bodies[event.TurnStart](r.history(s))[0].Prompt, "/deploy on Monday")
	equal(r, "the number of warnings about skills", len(r.warned(s, "skills_missing")), 1)
	if got := strings.Join(r.warned(s, "mcp_server_failed"), "\n"); !strings.Contains(got, "NOT_SET") || !strings.Contains(got, "remote") {
		t.Errorf("the warnings about servers are %q", got)
	}

	_, err := r.hub.Create(r.ctx, supermux.SessionOptions{Dir: r.dir, Skills: []string{r.dir}})
	r.fails(err, api.ErrInvalidInput, "holds no skill")
	_, err = r.hub.As("bo", api.Admin).Create(r.ctx, supermux.SessionOptions{Dir: r.dir, Skills: []string{skills}})
	r.fails(err, api.ErrForbidden, "only a local caller")
	_, err = s.Compact(r.ctx)
	r.fails(err, api.ErrUnsupportedOperation, "compact")
}
