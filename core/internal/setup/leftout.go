package setup

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/skills"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/permission"
)

// LeftOut says what the launch lacks that the agent alone would have, and the cure. It is nil if
// that is nothing. Allowed are the session's allow rules, which may stand in for the agent's own.
func (o *Own) LeftOut(agent string, level permission.Level, allowed []string) *event.Warning {
	parts := slices.DeleteFunc([]string{o.unloadedFiles(), o.idleAllowRules(agent, level, allowed)}, func(part string) bool { return part == "" })
	if len(parts) == 0 {
		return nil
	}
	return &event.Warning{Code: "left_out", Message: "this session leaves out " + strings.Join(parts, ". It also leaves out ")}
}

func (o *Own) unloadedFiles() string {
	customizer, ok := o.adapter.(vendors.Customizer)
	if !ok {
		return ""
	}
	var names []string
	skillsCure := ""
	for _, path := range customizer.LeftOut(o.launch) {
		if filepath.Base(path) == ".mcp.json" && o.hasServersOf(path) {
			continue
		}
		found, _ := skills.In(path) // Most are no folder of skills.
		missing := slices.ContainsFunc(found, func(skill string) bool { return !o.hasSkill(filepath.Base(skill)) })
		if missing {
			skillsCure = "; for the skills alone, give --skills " + path
		}
		if missing || found == nil {
			names = append(names, o.shown(path))
		}
	}
	if names == nil {
		return ""
	}
	return fmt.Sprintf("the repository's %s, since a repository's agent settings can run commands unasked. "+
		"If you trust it, set trust = true under [projects.%q] in config.toml%s", strings.Join(names, ", "), o.launch.Project, skillsCure)
}

// hasServersOf reports whether the session has a server by each name in a file, as it does after an import.
func (o *Own) hasServersOf(path string) bool {
	reader, ok := o.adapter.(vendors.ServerReader)
	if !ok {
		return false
	}
	own, err := reader.OwnServers(o.launch)
	lacking := func(theirs vendors.Server) bool {
		return theirs.Source == path && !slices.ContainsFunc(o.servers, func(s api.MCPServer) bool { return s.Name == theirs.Name })
	}
	return err == nil && !slices.ContainsFunc(own, lacking)
}

func (o *Own) hasSkill(name string) bool {
	return slices.ContainsFunc(o.skills, func(skill string) bool { return filepath.Base(skill) == name })
}

// idleAllowRules is empty at the levels that allow all that such a rule would.
func (o *Own) idleAllowRules(agent string, level permission.Level, allowed []string) string {
	if level == "" || level == permission.Auto || level == permission.Bypass {
		return ""
	}
	carried := map[string]bool{}
	for _, rule := range allowed {
		carried[rule] = true
	}
	var sources []string
	for _, rule := range o.rules {
		lacking := slices.ContainsFunc(rule.Rules, func(text string) bool { return !carried[text] })
		if !rule.Restricts() && lacking && !carried[rule.Text] && !slices.Contains(sources, o.shown(rule.Source)) {
			sources = append(sources, o.shown(rule.Source))
		}
	}
	if sources == nil {
		return ""
	}
	return fmt.Sprintf("the allow rules in %s, since at a level only supermux's own allow anything; "+
		"supermux import %s carries them over, or says why it cannot", strings.Join(sources, ", "), agent)
}

// shown shortens a path in the agent's folder.
func (o *Own) shown(path string) string { return strings.TrimPrefix(path, o.launch.Dir+"/") }
