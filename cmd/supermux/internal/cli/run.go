package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/shell"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/config"
	"github.com/supermux-go/supermux/internal/wire"
)

type runFlags struct {
	turnFlags
	specFlags
	session   supermux.SessionOptions
	goOn      bool
	labels    []string
	keep      bool
	ephemeral bool
	mcp       []string
}

func (a *app) runCommand() *cobra.Command {
	var f runFlags
	cmd := &cobra.Command{
		Use:   "run [flags] PROMPT",
		Short: "Create a session, show one turn, and close it",
		Long: `Create a session, show one turn, and close it. A PROMPT of - is read from stdin.
With no PROMPT, on a terminal, it opens a prompt to write in, as attach does.

The agent's messages go to stdout, and all else to stderr. With --json, stdout
gets the session's events. It waits for the subagents and follow-up turns that
the prompt causes. Ctrl-C interrupts them all.`,
		Example: `  supermux run -a demo "hello"
  supermux run --continue
  supermux run -a claude --level accept-edits --allow "npm test" "fix the failing test"
  git diff | supermux run -a codex --level read-only --ask nobody --json -
  supermux run -d --run docs --max-cost 2 --timeout 20m "update the docs"`,
		Args: promptUnlessOnTerminal,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) == 0:
				return a.converse(cmd, &f)
			case f.goOn:
				return a.reporting(&f.report, func() error { return a.continueLatest(cmd, &f, args[0]) })
			}
			return a.reporting(&f.report, func() error { return a.run(cmd, &f, args[0]) })
		},
	}
	f.register(cmd)
	cmd.Flags().BoolVarP(&f.goOn, "continue", "c", false, "go on with this folder's latest conversation")
	return cmd
}

// register adds the flags that run and adopt have in common.
func (f *runFlags) register(cmd *cobra.Command) {
	o, flags := &f.session, cmd.Flags()
	flags.SortFlags = false
	agentFlag(cmd, &o.Agent)
	dirFlag(cmd, &o.Dir)
	f.specFlags.register(cmd)
	ruleFlags(cmd, &o.Rules)
	f.turnFlags.register(cmd)
	flags.BoolVar(&f.keep, "keep", false, "leave the session open")
	flags.BoolVar(&f.ephemeral, "ephemeral", false, "use a private hub that stores nothing, and ends with this command")
	flags.StringArrayVar(&o.Delegates, "delegate", nil, "let the agent hand tasks to `AGENT`; repeatable")
	completeFlag(cmd, "delegate", completeAgents)
	flags.StringVar(&o.ID, "id", "", "the session's `ID` (default: a random one)")
	flags.StringVar(&o.Title, "title", "", "the session's `TITLE` (default: the start of its first prompt)")
	flags.StringArrayVar(&f.labels, "label", nil, "give it a label, as `KEY=VALUE` or KEY; repeatable")
	f.registerSettings(cmd)
	workspaceFlags(cmd, o)
	flags.StringVar(&o.Hub, "hub", "", "the `NAME` of the cluster's hub that is to run it, or * for the least busy")
}

// registerSettings adds the flags that run and acp have in common.
func (f *runFlags) registerSettings(cmd *cobra.Command) {
	o, flags := &f.session, cmd.Flags()
	sandboxFlags(cmd, o)
	flags.StringVar(&o.Run, "run", "", "the `NAME` of the run that groups the session with others")
	flags.StringVar(&o.Model, "model", "", "the `MODEL`, by the agent's name for it")
	flags.StringVar(&o.Effort, "effort", "", "the reasoning `EFFORT`, by the agent's name for it")
	flags.StringVar(&o.Instructions, "instructions", "", "`TEXT` to add to the agent's own instructions")
	flags.StringArrayVar(&f.mcp, "mcp", nil, "offer an MCP server, as `NAME=COMMAND`; repeatable")
	flags.StringArrayVar(&o.Skills, "skills", nil, "offer the skills in a `DIR`: folders with a SKILL.md; repeatable")
	completeFlag(cmd, "skills", cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs))
	durationFlag(cmd, (*config.Wait)(&o.Wait), "wait",
		`how long a request stays open, or "turn" (default: approvals.wait)`)
	allBudgetFlags(cmd, &o.Budget, &o.TurnBudget, &o.RunBudget)
	durationFlag(cmd, (*config.Duration)(&o.MaxSilence), "max-silence", "how long the agent may wait for its model with no word")
	flags.StringArrayVar(&o.Fallback, "fallback", nil,
		"an `AGENT` to carry on with at a limit, an overload or a missing login; repeatable")
	completeFlag(cmd, "fallback", completeAgents)
	choiceFlag(cmd, &o.OnLimit, "on-limit", "`WHAT` to do at a limit with no fallback left: fail (the default) or wait",
		api.FailOnLimit, api.WaitOnLimit)
}

func agentFlag(cmd *cobra.Command, into *string) {
	cmd.Flags().StringVarP(into, "agent", "a", "", "the `AGENT` (default: default_agent, or else claude)")
	completeFlag(cmd, "agent", completeAgents)
}

// check refuses, before a hub is started, what no hub would take.
func (f *runFlags) check(cmd *cobra.Command) error {
	o, given := &f.session, cmd.Flags().Changed
	if err := checkBudgetFlags(cmd); err != nil {
		return err
	}
	switch {
	case o.RunBudget != (api.Budget{}) && o.Run == "":
		return usagef("a run's budget needs --run NAME; for this session alone use --max-cost or --max-tokens")
	case given("agent") && o.Agent == "":
		return usagef("--agent is empty; name one, or leave the flag out for the default")
	case slices.Contains(o.Skills, ""):
		return usagef("--skills is empty; name a folder")
	case o.Dir == "":
		return usagef("--dir is empty; name a folder")
	}
	for _, text := range f.mcp {
		name, line, _ := strings.Cut(text, "=")
		argv, err := shell.Fields(line, nil)
		if err != nil || len(argv) == 0 || name == "" {
			return usagef(`--mcp %.80q is not NAME=COMMAND; write it like --mcp "docs=docs-server --stdio"`, text)
		}
		o.MCPServers = append(o.MCPServers, api.MCPServer{Name: name, Command: argv})
	}
	for _, label := range f.labels {
		if o.Labels == nil {
			o.Labels = map[string]string{}
		}
		key, value, _ := strings.Cut(label, "=")
		o.Labels[key] = value
	}
	if given("id") {
		return wire.CheckID("session id", o.ID)
	}
	return nil
}

// hubFor returns the hub that is to run the session, and how to let go of it.
func (a *app) hubFor(ctx context.Context, f *runFlags) (hub *supermux.Hub, end func() error, err error) {
	switch needsSharedHub := f.detach || f.keep || f.ask == askInbox || f.session.Hub != "" || a.server != ""; {
	case f.ephemeral && needsSharedHub:
		return nil, nil, usagef("--ephemeral has a hub that nothing else can reach, " +
			"and so does not go with --detach, --keep, --ask inbox, --hub or a server; leave one out")
	case f.ephemeral:
		return a.openPrivateHub(ctx)
	}
	hub, err = a.connect(ctx)
	return hub, func() error {
		_ = hub.Close(a.life) // it only disconnects
		return nil
	}, err
}

func (a *app) run(cmd *cobra.Command, f *runFlags, prompt string) (err error) {
	ctx := cmd.Context()
	if err := f.check(cmd); err != nil {
		return err
	}
	message, err := a.turnMessage(cmd, &f.turnFlags, prompt)
	if err != nil {
		return err
	}
	terminal, err := f.settleAsking(prompt)
	if err != nil {
		return err
	}
	hub, end, err := a.hubFor(ctx, f)
	if err != nil {
		return err
	}
	defer func() { err = cmp.Or(err, end()) }()
	if f.artifacts != "" {
		f.session.Checkpoints = cmp.Or(f.session.Checkpoints, new(true)) // the patch comes from them
	}
	if !f.session.Sandbox && !a.config.SDK.Sandbox.Enabled { // a sandbox takes its lists from them at every level
		a.noteIdleRules(f.specFlags, f.session.Rules)
	}
	f.session.Permissions, f.session.Unattended = f.form(), f.ask == askNobody
	s, asked, err := a.createAsking(ctx, hub, f.session, terminal)
	if err != nil {
		return err
	}
	a.noteUnreadInput(&f.turnFlags, prompt)
	a.noteWorktree(s, f.session)
	var events *feed
	if !f.detach {
		events = startFeed(a.life, func(ctx context.Context) eventSeq { return s.Events(ctx, 0) })
		defer events.stop()
	}
	turn, err := s.SendMessage(a.life, message)
	if err != nil {
		_ = s.Remove(a.life) // it has no history to keep, and the first error matters more
		return err
	}
	if f.detach {
		return a.printAccepted(s, turn)
	}
	follower := a.newFollower(s, events, terminal)
	follower.unattended, follower.past = f.ask == askNobody, asked
	follower.draft = a.newDraft(hub)
	follower.keepStdoutFor(&f.report)
	defer follower.followChildren(hub, f.session.Delegates)()
	return a.collect(&f.report, s, turn, a.showTurn(ctx, hub, follower, turn, !f.keep))
}

func (a *app) printAccepted(s *supermux.Session, turn *supermux.Turn) error {
	return a.print(struct {
		ID        string `json:"id"`
		SessionID string `json:"sessionId"`
		TurnID    string `json:"turnId"`
	}{s.ID(), s.ID(), turn.ID()}, "%s", s.ID())
}
