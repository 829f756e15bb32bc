// Package importer works out what an agent's own permission rules and MCP servers become in
// supermux's config, and adds them to it. An allow rule never comes out wider than it went in,
// and no secret's value is shown or written.
package importer

import (
	"cmp"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/acp"
	"github.com/supermux-go/supermux/adapters/claude"
	"github.com/supermux-go/supermux/adapters/codex"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/blackout"
	"github.com/supermux-go/supermux/internal/config"
	"github.com/supermux-go/supermux/internal/gate"
	"github.com/supermux-go/supermux/internal/mcpconfig"
	"github.com/supermux-go/supermux/internal/spell"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/permission"
)

var readers = map[string]func() adapters.Adapter{
	"claude": claude.New, "codex": codex.New, "gemini": acp.Gemini, "grok": acp.Grok, "opencode": acp.OpenCode,
}

type reader interface {
	vendors.RuleReader
	vendors.ServerReader
}

// Agents lists the agents whose settings can be read.
func Agents() []string { return slices.Sorted(maps.Keys(readers)) }

// Status says what becomes of an item.
type Status string

// The statuses.
const (
	// Add is for an item that goes into the config.
	Add Status = "add"
	// Present is for one that the config has already.
	Present Status = "present"
	// Untrusted is for a repository's allow rule or server, which is added only if the user says so.
	Untrusted Status = "untrusted"
	// Skipped is for one that cannot be carried over.
	Skipped Status = "skipped"
)

const kindServer = "mcp"

// Item is one rule or server that was found. It holds no secret.
type Item struct {
	// Kind is allow, ask, deny or mcp.
	Kind string `json:"kind"`
	// Found is the rule as its file has it, or the server's name.
	Found  string `json:"found"`
	Source string `json:"source"`
	// Project is the folder that it is for, or empty for all.
	Project string `json:"project,omitempty"`
	Status  Status `json:"status"`
	// Becomes holds supermux's rules, or the lines of the server's table.
	Becomes []string `json:"becomes,omitempty"`
	// Notes say why it is skipped, or what is left for the user to do.
	Notes []string `json:"notes,omitempty"`

	server api.MCPServer
}

func (item *Item) skip(reason string) {
	item.Status, item.Becomes, item.Notes = Skipped, nil, []string{reason}
}

// Plan is all that was found for one agent.
type Plan struct {
	Items []Item

	config *config.Config
	agent  string
	launch vendors.Launch
	filter *blackout.Filter
}

// Read finds the settings that the agent would load in dir. It changes nothing.
func Read(c *config.Config, agent, dir string) (*Plan, error) {
	base, env := lineage(c, agent)
	if readers[base] == nil {
		return nil, api.Errorf(api.ErrInvalidInput, "cannot import from %.80q; %s", agent, spell.Hint(agent, Agents()))
	}
	dir, err := filepath.Abs(dir)
	if info, missing := os.Stat(dir); err != nil || missing != nil || !info.IsDir() {
		return nil, api.Errorf(api.ErrInvalidInput, "%s is not a folder", dir)
	}
	p := &Plan{config: c, agent: agent, launch: vendors.Launch{Dir: dir, Project: gate.Project(dir), Env: env}}
	own := readers[base]().(reader)
	rules := own.OwnRules(p.launch)
	// An allow rule is safe to take only beside the deny rules that narrow it, and those may be in the damaged file.
	if i := slices.IndexFunc(rules, func(r vendors.Rule) bool { return r.Text == "" }); i >= 0 {
		return nil, unreadable(rules[i].Source + ": " + rules[i].Problem)
	}
	servers, err := own.OwnServers(p.launch)
	if err != nil {
		return nil, unreadable(err.Error())
	}
	for _, server := range servers {
		pairs := mcpconfig.Variables([]api.MCPServer{server.MCPServer})
		env = append(env, slices.DeleteFunc(pairs, reference().MatchString)...)
	}
	p.filter = blackout.New(blackout.FromEnv(env))
	p.addRules(append(rules, excludedTools(servers)...), servers)
	p.addServers(servers)
	return p, nil
}

func unreadable(problem string) error {
	return api.Errorf(api.ErrInvalidInput, "cannot read %s; correct the file, and import again", problem)
}

// lineage returns the built-in agent that a configured one extends, and the environment that it is started with.
func lineage(c *config.Config, agent string) (base string, env []string) {
	own := c.SDK.Agents[agent]
	base, env = agent, os.Environ()
	if own.Extends != "" && own.Extends != agent {
		base, env = lineage(c, own.Extends) // A config with a circle does not load.
	}
	for name, value := range own.Env {
		env = append(env, name+"="+value)
	}
	return base, env
}

// configured returns what the config already has for every folder, and for the project unless that is empty.
func (p *Plan) configured(project string) []api.Project {
	all := []api.Project{{Rules: p.config.SDK.Rules, MCPServers: p.config.SDK.MCPServers}}
	for _, listed := range p.config.SDK.Projects {
		if project != "" && p.isProject(listed.Dir) {
			all = append(all, listed)
		}
	}
	return all
}

func (p *Plan) isProject(dir string) bool {
	real, _ := filepath.EvalSymlinks(dir)
	return cmp.Or(real, dir) == p.launch.Project
}

// Count returns how many items have the status.
func (p *Plan) Count(status Status) (count int) {
	for _, item := range p.Items {
		if item.Status == status {
			count++
		}
	}
	return count
}

// TrustRepository has the repository's allow rules and servers added too.
func (p *Plan) TrustRepository() {
	for i := range p.Items {
		if p.Items[i].Status == Untrusted {
			p.Items[i].Status = Add
		}
	}
}

// Apply adds the items whose status is [Add], all of them or none.
func (p *Plan) Apply() error {
	draft := p.config.Draft()
	for _, project := range []string{"", p.launch.Project} {
		table := project
		if listed := p.configured(project); len(listed) > 1 {
			table = listed[1].Dir
		}
		for _, list := range []permission.Decision{permission.Allow, vendors.Ask, permission.Deny} {
			if rules := p.newRules(project, string(list)); len(rules) > 0 {
				draft.AddRules(table, string(list), rules)
			}
		}
		for _, item := range p.Items {
			if item.Status == Add && item.Project == project && item.Kind == kindServer {
				draft.AddServer(table, item.server)
			}
		}
	}
	return draft.Save()
}

// newRules returns the rules to add to one list, each once.
func (p *Plan) newRules(project, list string) (rules []string) {
	seen := p.listed(project, list)
	for _, item := range p.Items {
		if item.Status != Add || item.Project != project || item.Kind != list {
			continue
		}
		for _, rule := range item.Becomes {
			if !seen[rule] {
				seen[rule], rules = true, append(rules, rule)
			}
		}
	}
	return rules
}

// listed returns the rules that the config has in a list.
func (p *Plan) listed(project, list string) map[string]bool {
	rules := map[string]bool{}
	for _, table := range p.configured(project) {
		for _, rule := range map[string][]string{"allow": table.Rules.Allow, "ask": table.Rules.Ask, "deny": table.Rules.Deny}[list] {
			rules[rule] = true
		}
	}
	return rules
}
