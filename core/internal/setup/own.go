package setup

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/gate"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/permission"
)

// Own is what an agent had of its own when its files were last read. It does not change.
type Own struct {
	Rules   *gate.OwnRules
	Working gate.WorkingFiles

	adapter adapters.Adapter
	launch  vendors.Launch
	// skills are folders, and servers the session's MCP servers.
	skills  []string
	servers []api.MCPServer
	// inherited are the rules of the agents whose work this one does.
	inherited []vendors.Rule
	// rules and working are as the adapter gave them, and lost words the rules that do not hold.
	rules   []vendors.Rule
	working []vendors.WorkingFiles
	lost    []string
}

// Read looks at the files of the agent that a launch runs.
func Read(adapter adapters.Adapter, c adapters.Config, conversation string, inherited ...vendors.Rule) *Own {
	blank := &Own{adapter: adapter, inherited: inherited, skills: c.Skills, servers: c.MCPServers, launch: vendors.Launch{
		Dir: c.Dir, Project: gate.Project(c.Dir), Env: c.Env,
		Portable: c.Spec.Kind == permission.FamilyPortable, Veto: c.Veto, TrustWorkspace: c.TrustWorkspace,
	}}
	return blank.Again(conversation)
}

// Conversation is the one whose working files were looked for.
func (o *Own) Conversation() string { return o.launch.Conversation }

// Again reads the files once more. It returns o itself if nothing has changed.
func (o *Own) Again(conversation string) *Own {
	now := &Own{adapter: o.adapter, launch: o.launch, skills: o.skills, servers: o.servers, inherited: o.inherited}
	now.launch.Conversation = conversation
	if reader, ok := o.adapter.(vendors.RuleReader); ok {
		now.rules = reader.OwnRules(now.launch)
	}
	if keeper, ok := o.adapter.(vendors.FileKeeper); ok {
		now.working = keeper.WorkingFiles(now.launch)
	}
	for _, skill := range o.skills {
		now.working = append(now.working, vendors.WorkingFiles{Folder: skill, Glob: "**"})
	}
	if o.Rules != nil && conversation == o.Conversation() && slices.Equal(now.working, o.working) && reflect.DeepEqual(now.rules, o.rules) {
		return o
	}
	now.Rules, now.lost = gate.CompileOwn(slices.Concat(now.rules, now.inherited))
	now.Working = gate.ResolveWorkingFiles(now.working)
	return now
}

// HandOn returns the rules that must also bind another agent that does this one's work. From names the session.
func (o *Own) HandOn(from string) []vendors.Rule {
	handed := slices.Clone(o.inherited)
	for _, rule := range o.rules {
		if rule.Base == o.launch.Dir {
			rule.Base = "" // the other agent may work in a copy of this folder
		}
		rule.From, rule.Kept = from, false
		if rule.Restricts() || rule.Priority > 0 {
			handed = append(handed, rule)
		}
	}
	return handed
}

// maxLost bounds the warnings about rules, as a repository's file may hold thousands.
const maxLost = 20

// Warnings name the rules that do not hold, but for those that an earlier reading named. Earlier may be nil.
func (o *Own) Warnings(earlier *Own) (warnings []event.Warning) {
	told := map[string]bool{}
	if earlier != nil {
		for _, text := range earlier.lost {
			told[text] = true
		}
	}
	fresh := slices.DeleteFunc(slices.Clone(o.lost), func(text string) bool { return told[text] })
	if more := len(fresh) - maxLost; more > 1 {
		fresh = append(fresh[:maxLost], fmt.Sprintf("%d more of the agent's own rules do not hold in this session", more))
	}
	for _, text := range fresh {
		warnings = append(warnings, event.Warning{Code: "own_rule_lost", Message: text})
	}
	return warnings
}
