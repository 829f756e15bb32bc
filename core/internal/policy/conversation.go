package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/internal/wire"
)

const (
	maxTitle  = 512
	maxLabels = 32
)

// CheckConversation checks a new session's title and labels, and the conversation that it is to adopt.
func CheckConversation(c wire.Caller, o api.NewSession, about api.Agent) error {
	for key, value := range o.Labels {
		if key == "" || strings.ContainsAny(key, "=, ") || len(key)+len(value) > maxTitle {
			return invalid("%.80q is not a label; give a key with no space, comma or =, and at most %d bytes with its value", key, maxTitle)
		}
	}
	switch {
	case len(o.Title) > maxTitle:
		return invalid("the title is over %d bytes; shorten it", maxTitle)
	case len(o.Labels) > maxLabels:
		return invalid("there are %d labels; give at most %d", len(o.Labels), maxLabels)
	case o.Adopt == "":
		return nil
	case !c.Local:
		return api.Errorf(api.ErrForbidden, "only a caller on the hub's machine may adopt a conversation that is stored there")
	case o.Worktree:
		return invalid("an adopted conversation stays in its folder, and so cannot have a worktree; leave that out")
	case strings.ContainsAny(o.Adopt, `/\`):
		return invalid("%.80q is a path; give the conversation's id", o.Adopt)
	}
	return cmp.Or(CheckName(o.Adopt), meets(about, need{true, about.Capabilities.Resume, "resuming a conversation"}))
}

// CLI is the agent's program, with the arguments that the config gives it.
func (a Agent) CLI() []string {
	if len(a.Command) > 0 {
		return slices.Clone(a.Command)
	}
	return []string{a.Adapter.Describe().Program}
}

// AccountFolders are those of the agent's own variables that say where its login and conversations are.
func (a Agent) AccountFolders() map[string]string {
	homes := vendors.FilesOf(a.Adapter).Homes
	folders := maps.Clone(a.Env)
	maps.DeleteFunc(folders, func(name, _ string) bool {
		movesHome := slices.ContainsFunc(homes, func(h vendors.Home) bool { return h.Variable == name })
		return !movesHome && name != "HOME" && !strings.HasPrefix(name, "XDG_")
	})
	return folders
}

// ResumeCommand is the shell line that goes on with a session in the agent's plain CLI, or empty.
func (s *Settings) ResumeCommand(session api.Session) string {
	agent := s.Agents[session.Agent]
	arguments := vendors.PlainOf(agent.Adapter).Resume
	if arguments == nil || session.NativeID == "" {
		return ""
	}
	quote := func(text string) string {
		word, _ := syntax.Quote(text, syntax.LangBash) // it fails only for a zero byte, which no path or argument has
		return word
	}
	words := []string{"cd", quote(session.Dir), "&&"}
	folders := agent.AccountFolders()
	for _, name := range slices.Sorted(maps.Keys(folders)) {
		words = append(words, name+"="+quote(folders[name]))
	}
	for _, word := range slices.Concat(agent.CLI(), arguments, []string{session.NativeID}) {
		words = append(words, quote(word))
	}
	return strings.Join(words, " ")
}
