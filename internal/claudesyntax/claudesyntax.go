// Package claudesyntax turns a permission rule in Claude Code's syntax, such as
// Bash(npm test:*) or Read(./.env), into supermux's own rules.
//
// An allow rule never comes out wider than Claude Code reads it. An ask or deny
// rule may, where that is what its author is likely to have meant.
package claudesyntax

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/lazy"
)

// wholeTools maps a tool's bare name to the rules for all of its uses, on every agent.
var wholeTools = map[string]string{
	"Bash":      "all:commands",
	"Read":      "all:reads",
	"Edit":      "all:edits",
	"Write":     "all:edits",
	"MultiEdit": "all:edits",
	"WebFetch":  "all:fetches",
	"Agent":     "subagent:*",
	"Task":      "subagent:*",
	"Skill":     "skill:*",
	"WebSearch": "tool:WebSearch tool:web_search tool:websearch tool:google_web_search tool:search_web",
	"Glob":      "tool:Glob tool:glob",
	"Grep":      "tool:Grep tool:grep tool:grep_search",
	"LS":        "tool:LS tool:list tool:list_dir tool:list_directory",
	"TodoWrite": "tool:TodoWrite tool:todowrite tool:todo_write tool:write_todos",
}

// otherTools are the tools that only Claude Code has, or once had. A word that is
// in neither list stays a command, since programs such as Rscript have capitals too.
var otherTools = strings.Fields(`AskUserQuestion BashOutput CronCreate CronDelete CronList EnterPlanMode EnterWorktree
	ExitPlanMode ExitWorktree KillBash KillShell LSP ListAgents ListMcpResourcesTool MCPSearch Monitor NotebookEdit
	NotebookRead PowerShell PushNotification ReadMcpResourceTool RemoteTrigger ScheduleWakeup SendMessage SlashCommand
	TaskCreate TaskGet TaskList TaskOutput TaskStop TaskUpdate TeamCreate TeamDelete TodoRead ToolSearch Workflow`)

const mcpPrefix = "mcp__"

var (
	toolWithParenthesis = lazy.Regexp(`^[A-Za-z]\w* ?\(`)
	// secondRule finds the seam in "Bash(ls), Bash(pwd)", as Claude Code's flags take them.
	secondRule = lazy.Regexp(`\)[, ]+([A-Z][A-Za-z]+\(|mcp__)`)
	mcpName    = lazy.Regexp(`^[\w.-]+\*?$`)
	unescape   = strings.NewReplacer(`\(`, "(", `\)`, ")", `\\`, `\`)
)

func isTool(name string) bool {
	return wholeTools[name] != "" || slices.Contains(otherTools, name) || strings.HasPrefix(name, mcpPrefix)
}

func listed(rule string) []string {
	return strings.FieldsFunc(rule, func(r rune) bool { return r == ',' || r == ' ' })
}

// Is reports whether rule is written in Claude Code's syntax, well or badly.
func Is(rule string) bool {
	rule = strings.TrimSpace(rule)
	if rule == "*" || strings.HasPrefix(rule, mcpPrefix) || toolWithParenthesis().MatchString(rule) {
		return true
	}
	beforeParenthesis, _, _ := strings.Cut(rule, "(")
	names := listed(beforeParenthesis)
	return len(names) > 0 && !slices.ContainsFunc(names, func(name string) bool { return !isTool(name) })
}

// Translate returns the rules that together mean what rule does. Restricts is true
// for an ask or deny rule. The error says what to write instead. The gate may
// still refuse a result, such as a glob whose brackets do not balance.
func Translate(rule string, restricts bool) ([]string, error) {
	rule = strings.TrimSpace(rule)
	tool, rest, hasPattern := strings.Cut(rule, "(")
	tool = strings.TrimSpace(tool)
	pattern, closed := strings.CutSuffix(rest, ")")
	pattern = strings.TrimSpace(unescape.Replace(pattern))
	switch {
	case len(listed(tool)) > 1, secondRule().MatchString(rule):
		return nil, errors.New("it is a list; give each rule by itself")
	case rule == "*" && restricts:
		return []string{"tool:*"}, nil
	case rule == "*":
		return nil, errors.New("no rule allows everything; use level auto or bypass")
	case !isTool(tool):
		return nil, unknownTool(tool)
	case hasPattern && !closed:
		return nil, fmt.Errorf("it must end with its closing parenthesis; write one rule, as %s(PATTERN)", tool)
	case hasPattern && pattern == "":
		return nil, fmt.Errorf("the parentheses are empty; write %s for every use of the tool", tool)
	case !hasPattern, pattern == "*", pattern == "*:*":
		return wholeTool(tool)
	}
	return withPattern(tool, pattern, restricts)
}

func unknownTool(tool string) error {
	for name := range wholeTools {
		if strings.EqualFold(name, tool) {
			return fmt.Errorf("a tool's name has capitals; write %s", name)
		}
	}
	return fmt.Errorf("there is no tool %q; write Bash(COMMAND), Read(PATH), Edit(PATH), WebFetch(domain:HOST), "+
		"mcp__SERVER__TOOL, or tool:NAME for any other tool", tool)
}

func wholeTool(tool string) ([]string, error) {
	if rules := wholeTools[tool]; rules != "" {
		return strings.Fields(rules), nil
	}
	name, isMCP := strings.CutPrefix(tool, mcpPrefix)
	switch {
	case !isMCP, name == "*":
	case !mcpName().MatchString(name), strings.HasSuffix(name, "__"):
		return nil, errors.New("write mcp__SERVER for a whole server, or mcp__SERVER__TOOL; a * may stand only at the end")
	case !strings.Contains(name, "__") && !strings.HasSuffix(name, "*"):
		tool += "__*"
	}
	return []string{"tool:" + tool}, nil
}

func withPattern(tool, pattern string, restricts bool) ([]string, error) {
	switch tool {
	case "Bash":
		return commandRules(pattern, restricts), nil
	case "Read", "Grep":
		return pathRules("read:", pattern, restricts)
	case "Edit", "Write", "MultiEdit":
		return pathRules("edit:", pattern, restricts)
	case "Glob", "LS", "NotebookRead":
		outside := strings.HasPrefix(pattern, "//") || strings.HasPrefix(pattern, "~")
		if outside && !restricts {
			return nil, fmt.Errorf("no rule allows only %s on a path; write Read(%s) to allow reading there", tool, pattern)
		}
		return pathRules("read:", pattern, restricts)
	case "NotebookEdit":
		if !restricts && !strings.HasSuffix(pattern, ".ipynb") {
			return nil, fmt.Errorf("no rule allows only %s on a path; write Edit(%s) to allow editing there", tool, pattern)
		}
		return pathRules("edit:", pattern, restricts)
	case "WebFetch":
		return fetchRules(pattern)
	case "Agent", "Task":
		return []string{"subagent:" + pattern}, nil
	case "Skill", "SlashCommand":
		return skillRules(pattern)
	case "PowerShell":
		return nil, errors.New("PowerShell commands are not read; write Bash(COMMAND), or PowerShell for the whole tool")
	}
	if pattern == "**" {
		return wholeTool(tool)
	}
	return nil, fmt.Errorf("%s takes no pattern; write %[1]s alone, or tool:%[1]s and a JSON object of its exact arguments", tool)
}

func fetchRules(pattern string) ([]string, error) {
	host, isDomain := strings.CutPrefix(pattern, "domain:")
	host = strings.TrimSpace(host)
	switch {
	case host == "*", host == "**":
		return wholeTool("WebFetch")
	case !isDomain, strings.Contains(host, "/"):
		return nil, errors.New("a fetch is matched by its host alone; write WebFetch(domain:example.com)")
	}
	return []string{"fetch:" + host}, nil
}

// skillRules reads "name", "name *" and "name:*". The last also names the skills of a plugin.
func skillRules(pattern string) ([]string, error) {
	name := strings.TrimSuffix(strings.TrimPrefix(pattern, "/"), " *")
	if strings.Contains(name, " ") {
		return nil, errors.New("a skill is matched by its name alone; write Skill(NAME)")
	}
	if plugin, found := strings.CutSuffix(name, ":*"); found {
		return []string{"skill:" + plugin, "skill:" + name}, nil
	}
	return []string{"skill:" + name}, nil
}
