package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/event"
)

func (a *app) lsCommand() *cobra.Command {
	var filter api.SessionFilter
	var here, wide bool
	var states []string
	cmd := &cobra.Command{
		Use: "ls", Aliases: []string{"list"}, Short: "List the sessions, open and closed",
		Long:    "List the sessions, open and closed. On a terminal the latest comes first.\nOtherwise, and with --json, the oldest does, and every column is there.",
		Example: "  supermux ls --here\n  supermux ls --state waiting,running\n  supermux ls --run docs --json | jq -r .id",
		Args:    takes(),
	}
	list := a.onHub(func(ctx context.Context, hub *supermux.Hub, _ []string) error {
		sessions, err := hub.Sessions(ctx)
		if err != nil {
			return err
		}
		none := "There are no sessions."
		if len(sessions) > 0 {
			none = "No session fits."
		}
		sessions = filter.Select(sessions)
		onTerminal := term.IsTerminal(int(os.Stdout.Fd())) && !a.json
		if onTerminal {
			slices.SortStableFunc(sessions, latestFirst)
		}
		if onTerminal && !wide {
			return a.listBriefly(sessions, none)
		}
		return a.listInFull(sessions, none)
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		for _, state := range states {
			filter.States = append(filter.States, event.State(strings.ToLower(strings.TrimSpace(state))))
		}
		if here {
			filter.Dir = realPath(".")
		}
		if err := filter.Validate(); err != nil {
			return err
		}
		return list(cmd, args)
	}
	flags := cmd.Flags()
	flags.BoolVar(&here, "here", false, "only those of this folder and the folders below it")
	flags.StringSliceVar(&states, "state", nil, "only those in a `STATE`: starting, idle, running, waiting, closed or failed; repeatable")
	flags.StringVar(&filter.Run, "run", "", "only those of the run with this `NAME`")
	flags.StringVarP(&filter.Agent, "agent", "a", "", "only those of this `AGENT`")
	flags.StringArrayVar(&filter.Labels, "label", nil, "only those with the label `KEY` or KEY=VALUE; repeatable")
	flags.BoolVar(&wide, "wide", false, "show every column on a terminal too")
	completeFlag(cmd, "agent", completeAgents)
	return cmd
}

func latestFirst(a, b api.Session) int { return lastUsed(b).Compare(lastUsed(a)) }

// lastUsed also serves for a hub of the first release, which does not say.
func lastUsed(s api.Session) time.Time { return cmp.Or(s.UpdatedAt, s.CreatedAt) }

// realPath is a folder as a hub on this machine knows it.
func realPath(dir string) string {
	if absolute, err := filepath.Abs(dir); err == nil {
		dir = absolute
	}
	if resolved, err := filepath.EvalSymlinks(dir); err == nil {
		return resolved
	}
	return dir
}

// listBriefly has what a person finds a conversation by.
func (a *app) listBriefly(sessions []api.Session, none string) error {
	list := a.list("ID", "AGENT", "STATE", "USED", "COST", "MODEL", "FOLDER", "TITLE")
	for _, s := range sessions {
		title := s.Title
		if len(s.Labels) > 0 {
			title += " [" + view.Labels(s.Labels) + "]"
		}
		list.add(s, s.ID, s.Agent, string(s.State), view.Ago(lastUsed(s)), view.Cost(s.Usage),
			cmp.Or(s.ActualModel, s.Model), filepath.Base(homeOf(s)), title)
	}
	return list.end(none)
}

// listInFull starts with the columns of the first release, which scripts count on.
func (a *app) listInFull(sessions []api.Session, none string) error {
	list := a.list("ID", "AGENT", "STATE", "PERMISSIONS", "RUN", "KEEPER", "PID", "DIR",
		"CREATED", "USED", "COST", "MODEL", "NATIVE-ID", "LABELS", "TITLE")
	for _, s := range sessions {
		list.add(s, s.ID, s.Agent, string(s.State), view.Spec(s.Permissions), s.Run, pid(s.KeeperPID), pid(s.AgentPID), s.Dir,
			view.Time(s.CreatedAt), view.Time(lastUsed(s)), view.Cost(s.Usage), cmp.Or(s.ActualModel, s.Model), s.NativeID,
			view.Labels(s.Labels), s.Title)
	}
	return list.end(none)
}

// homeOf is the folder that a person would say a session belongs to.
func homeOf(s api.Session) string {
	if s.Worktree == nil {
		return s.Dir
	}
	return filepath.Join(s.Worktree.Checkout, strings.TrimPrefix(s.Dir, s.Worktree.Path))
}

func pid(n int) string {
	if n == 0 {
		return ""
	}
	return strconv.Itoa(n)
}
