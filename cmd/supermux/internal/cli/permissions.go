package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/permission"
)

func (a *app) permissionsCommand() *cobra.Command {
	var f specFlags
	cmd := &cobra.Command{
		Use: "permissions ID --level LEVEL | --permissions JSON", Short: "Change a session's permissions",
		Long:    "Change a session's permissions, and print when that applies: now or next-turn.\nAfter a change that applies now, pending requests go through the gate again.",
		Example: "  supermux permissions s4k --level auto\n  supermux permissions s4k --permissions '{\"kind\":\"claude\",\"permissionMode\":\"plan\"}'",
		Args:    takes("ID"), ValidArgsFunction: completeSessions,
		RunE: a.onSession(func(ctx context.Context, s target, _ []string) error {
			when, err := s.SetPermissions(ctx, f.form())
			if err != nil {
				return err
			}
			return a.printJSON(applied{when})
		}),
	}
	f.register(cmd)
	exactlyOne(cmd, "level", "permissions")
	return cmd
}

func (a *app) grantsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "grants", Short: "List the remembered answers",
		Example: "  supermux grants\n  supermux grants revoke g2c",
		Args:    takes(),
		RunE: a.onHub(func(ctx context.Context, hub *supermux.Hub, _ []string) error {
			grants, err := hub.Grants(ctx)
			if err != nil {
				return err
			}
			list := a.list("ID", "DECISION", "RULE", "SCOPE", "FOR", "BY", "SINCE")
			for _, g := range grants {
				list.add(g, g.ID, string(g.Decision), g.Rule, string(g.Scope), cmp.Or(g.Run, g.Project), g.By, view.Time(g.CreatedAt))
			}
			return list.end("No answer is remembered.")
		}),
	}
	cmd.AddCommand(&cobra.Command{
		Use: "revoke ID", Short: "Forget a remembered answer",
		Example: "  supermux grants revoke g2c",
		Args:    takes("ID"), ValidArgsFunction: completeGrants,
		RunE: a.onHub(func(ctx context.Context, hub *supermux.Hub, args []string) error {
			grants, err := hub.Grants(ctx)
			if err != nil {
				return err
			}
			grant, _, err := byPrefix(grants, func(g permission.Grant) string { return g.ID }, "grant", args[0])
			if err != nil {
				return err
			}
			id := cmp.Or(grant.ID, args[0])
			if err := hub.RevokeGrant(ctx, id); err != nil {
				return err
			}
			return a.printDone(id, "revoked")
		}),
	})
	return cmd
}

func (a *app) auditCommand() *cobra.Command {
	var session, text string
	cmd := &cobra.Command{
		Use: "audit [ID]", Short: "List every decision, with who or what made it",
		Long:    "List every decision, oldest first, with who or what made it. The audit outlives\nits sessions; give a removed one's whole id.",
		Example: "  supermux audit\n  supermux audit --session s4k --json\n  supermux audit --grep 'git push'",
		Args:    cobra.MaximumNArgs(1), ValidArgsFunction: completeSessions,
		RunE: a.onHub(func(ctx context.Context, hub *supermux.Hub, args []string) error {
			if len(args) > 0 && session != "" {
				return usagef("name the session once, as ID or with --session")
			}
			return a.audit(ctx, hub, append(args, session)[0], text)
		}),
	}
	cmd.Flags().StringVar(&session, "session", "", "only the decisions of the session with this `ID`")
	cmd.Flags().StringVar(&text, "grep", "", "only the decisions that show this `TEXT`, in either case")
	completeFlag(cmd, "session", completeMoreSessions)
	return cmd
}

func (a *app) audit(ctx context.Context, hub *supermux.Hub, session, text string) error {
	list := a.list("TIME", "SESSION", "DECISION", "BY", "WHAT", "DETAILS")
	read := func(id string) (found bool, err error) {
		for entry, err := range hub.Audit(ctx, supermux.AuditFilter{SessionID: id, Text: text}) {
			if err != nil {
				return found, err
			}
			found = true
			shown := display.DecisionOf(entry)
			list.add(entry, view.Time(entry.Time), entry.SessionID, cmp.Or(verdict(entry), shown.Label), entry.By,
				display.Cut(shown.What, 2000), display.Cut(strings.Join(shown.Notes, "; "), 2000))
		}
		return found, nil
	}
	found, err := read(session)
	// The id is tried as a prefix only now, because it may be the whole id of a removed session.
	if err == nil && !found && session != "" && !hasDecisions(ctx, hub, session) {
		var s target
		s, err = findSession(ctx, hub, session)
		if err == nil && s.ID() != session {
			_, err = read(s.ID())
		}
	}
	if err != nil {
		_ = list.table.Flush() // the first error matters more
		return err
	}
	if text != "" {
		return list.end("No decision matches.")
	}
	return list.end("There are no decisions.")
}

func hasDecisions(ctx context.Context, hub *supermux.Hub, session string) bool {
	for _, err := range hub.Audit(ctx, supermux.AuditFilter{SessionID: session}) {
		return err == nil
	}
	return false
}

func verdict(entry api.AuditEntry) string {
	if entry.Decision != "" && entry.Outcome != "" && entry.Outcome != "answered" {
		return string(entry.Decision) + " (" + string(entry.Outcome) + ")"
	}
	if entry.Scope != "" {
		return string(entry.Decision) + " (for the " + string(entry.Scope) + ")"
	}
	return cmp.Or(string(entry.Decision), string(entry.Outcome))
}

func (a *app) explainCommand() *cobra.Command {
	var f specFlags
	var o supermux.SessionOptions
	var command, edit, read, fetch, tool string
	cmd := &cobra.Command{
		Use:   "explain --level LEVEL --command TEXT | --edit PATH | --read PATH",
		Short: "Show what the gate would do with a call",
		Long: `Show what the gate would do with a call, under the config's rules, the agent's
own and the remembered answers. It starts no hub and changes nothing, runs no
hook or judge, and DIR need not exist.`,
		Example: `  supermux explain --level auto --command "git push --force"
  supermux explain --level allowlist --allow "npm test" --command "npm test && git push"
  supermux explain --level accept-edits -C ~/src/app --edit AGENTS.md`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error {
			calls := map[string]permission.Call{
				"command": {Tool: "command", Category: permission.Execute, Command: command},
				"edit":    {Tool: "edit", Category: permission.Edit, Paths: []string{edit}},
				"read":    {Tool: "read", Category: permission.Read, Paths: []string{read}},
				"fetch":   {Tool: "fetch", Category: permission.Fetch, Host: fetch},
				"tool":    {Tool: tool, Category: permission.MCP},
			}
			o.Permissions = f.form()
			if o.Permissions == nil && !setsALevel(a.config.SDK) {
				return usagef("give --level or --permissions")
			}
			a.noteIdleRules(f, o.Rules)
			for name, call := range calls {
				if flag := cmd.Flags().Lookup(name); flag.Changed && strings.TrimSpace(flag.Value.String()) != "" {
					return a.explain(o, call)
				}
			}
			return usagef("the call is empty; give a command, a path, a host or a tool")
		},
	}
	cmd.Flags().SortFlags = false
	f.register(cmd)
	agentFlag(cmd, &o.Agent)
	dirFlag(cmd, &o.Dir)
	ruleFlags(cmd, &o.Rules)
	cmd.Flags().StringVar(&command, "command", "", "judge running this `TEXT` in a shell")
	cmd.Flags().StringVar(&edit, "edit", "", "judge writing this `PATH`, which may be relative to DIR")
	cmd.Flags().StringVar(&read, "read", "", "judge reading this `PATH`, which may be relative to DIR")
	cmd.Flags().StringVar(&fetch, "fetch", "", "judge contacting this `HOST`")
	cmd.Flags().StringVar(&tool, "tool", "", "judge calling the MCP tool of this `NAME`, such as mcp__github__create_issue")
	exactlyOne(cmd, "command", "edit", "read", "fetch", "tool")
	return cmd
}

func setsALevel(c supermux.Config) bool {
	return c.DefaultLevel != "" || slices.ContainsFunc(c.Projects, func(p api.Project) bool { return p.Level != "" })
}

func (a *app) explain(o supermux.SessionOptions, call permission.Call) error {
	verdict, err := supermux.Options{Config: a.config.SDK}.Explain(o, call)
	if err != nil {
		return err
	}
	text := "decision:  " + string(verdict.Decision) + "\nprotected: " + map[bool]string{true: "yes", false: "no"}[verdict.Protected] +
		"\nby:        " + verdict.By + "\nreason:    " + display.OneLine(verdict.Reason)
	if verdict.Managed != "" {
		text += "\nmanaged:   " + verdict.Managed
	}
	for _, option := range verdict.Options {
		text += "\noption:    " + view.Style{}.Option(option)
	}
	return a.print(verdict, "%s", text)
}
