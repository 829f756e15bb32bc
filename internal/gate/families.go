package gate

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/permission"
)

// toolFamily is a tool that each agent has under its own name, and whose rules name one of its arguments.
type toolFamily struct{ tools, arguments []string }

var (
	subagentTools = toolFamily{
		tools:     []string{"Agent", "Task", "task", "spawn_agent", "spawn_subagent", "invoke_agent"},
		arguments: []string{"subagent_type", "agent_type", "agent_name"},
	}
	skillTools = toolFamily{
		tools:     []string{"Skill", "skill", "activate_skill"},
		arguments: []string{"skill", "name"},
	}
)

func addName(into *[]like, name, rule string) error {
	if name == "" {
		return errors.New("give a name, or * for any")
	}
	*into = append(*into, like{rule: rule, pattern: strings.Split(strings.ToLower(name), "*")})
	return nil
}

// match returns the rule for the name in the call. If the call is of the
// family but shows no name, possible is a rule that it might match.
func (t toolFamily) match(rules []like, f *Facts) (rule, possible string) {
	if len(rules) == 0 || !slices.Contains(t.tools, f.call.Tool) {
		return "", ""
	}
	var input map[string]json.RawMessage
	_ = json.Unmarshal(f.call.Input, &input) // Anything but an object has no arguments.
	name := ""
	for _, argument := range t.arguments {
		if name == "" {
			_ = json.Unmarshal(input[argument], &name) // Anything but a string counts as missing.
		}
	}
	for _, l := range rules {
		if l.pattern.matches(strings.ToLower(strings.TrimPrefix(name, "/"))) {
			return l.rule, ""
		}
	}
	if f.unknown || input == nil {
		return "", rules[0].rule
	}
	return "", ""
}

// family returns the subagent:, skill: or all:fetches rule that the call matches.
func (x *index) family(f *Facts) string {
	if f.category == permission.Fetch {
		isWebSearch := f.host == "" && strings.Contains(strings.ToLower(f.call.Tool), "search")
		if isWebSearch {
			return ""
		}
		return x.all[ruleAllFetches]
	}
	rule, _ := subagentTools.match(x.subagents, f)
	if rule == "" {
		rule, _ = skillTools.match(x.skills, f)
	}
	return rule
}

// unseenArguments returns a rule about a tool's arguments that the call might match, since it does not show them.
func (x *index) unseenArguments(f *Facts) string {
	_, rule := subagentTools.match(x.subagents, f)
	if rule == "" {
		_, rule = skillTools.match(x.skills, f)
	}
	if !f.unknown {
		return rule
	}
	for call, other := range x.calls {
		isLeast := rule == "" || other < rule
		if isLeast && strings.HasPrefix(call, toolKey(f.call.Tool)+" ") {
			rule = other
		}
	}
	return rule
}
