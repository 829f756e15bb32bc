package cli

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
)

func (a *app) adoptCommand() *cobra.Command {
	var f runFlags
	var last bool
	cmd := &cobra.Command{
		Use: "adopt -a AGENT [NATIVE_ID | --last]", Short: "Take in a conversation that was begun in an agent's own CLI",
		Long: `Take in a conversation that was begun in an agent's own CLI, and print the new
session's id. The agent remembers all that was said; the session's log starts here.
With neither NATIVE_ID nor --last, list the conversations of the folder.

Quit the plain CLI first, as both would write to the same conversation.`,
		Example: "  supermux adopt -a claude\n  supermux attach \"$(supermux adopt -a claude --last --level auto)\"",
		Args:    cobra.MaximumNArgs(1),
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if err := cmp.Or(f.check(cmd), refuseTurnFlags(cmd, "ask", "detach")); err != nil {
			return err
		}
		if last && len(args) > 0 {
			return usagef("give NATIVE_ID or --last, not both")
		}
		if slices.Contains(args, "") {
			return usagef("NATIVE_ID is empty; give an id, or --last")
		}
		stored, err := a.config.SDK.Conversations(cmd.Context(), f.session.Agent, f.session.Dir)
		cannotList := errors.Is(err, api.ErrUnsupportedOperation)
		if err != nil && (!cannotList || len(args) == 0) {
			return err
		}
		return a.onHub(func(ctx context.Context, hub *supermux.Hub, args []string) error {
			return a.adopt(ctx, hub, &f, stored, args, last)
		})(cmd, args)
	}
	f.register(cmd)
	cmd.Flags().BoolVar(&last, "last", false, "take the folder's latest that is not a session yet")
	return cmd
}

func (a *app) adopt(ctx context.Context, hub *supermux.Hub, f *runFlags, stored []api.Conversation, args []string, last bool) error {
	sessions, err := hub.Sessions(ctx)
	if err != nil {
		return err
	}
	holders := map[string]string{}
	for _, s := range sessions {
		holders[s.NativeID] = s.ID
	}
	var chosen api.Conversation
	switch {
	case last:
		i := slices.IndexFunc(stored, func(c api.Conversation) bool { return holders[c.NativeID] == "" })
		if i < 0 {
			return api.Errorf(api.ErrSessionNotFound, "%s has no conversation that is not a session already; check -a and -C", realPath(f.session.Dir))
		}
		chosen = stored[i]
	case len(args) == 0:
		return a.listConversations(stored, holders)
	default:
		chosen, _, err = byPrefix(stored, func(c api.Conversation) string { return c.NativeID }, "conversation", args[0])
		if err != nil {
			return err
		}
		chosen.NativeID = cmp.Or(chosen.NativeID, args[0]) // the agent may know one that it does not list
	}
	if holder := holders[chosen.NativeID]; holder != "" {
		return api.Errorf(api.ErrSessionExists, "that conversation is already the session %s; go on with supermux attach %[1]s", holder)
	}
	f.session.Adopt, f.session.Title = chosen.NativeID, cmp.Or(f.session.Title, chosen.Title)
	s, err := a.createTarget(ctx, hub, f)
	if err != nil {
		return err
	}
	a.notef("Adopted %q. Go on with: supermux attach %s", cmp.Or(s.info.Title, chosen.NativeID), s.ID())
	a.noteWayOut(s.info)
	return a.print(s.info, "%s", s.ID())
}

func (a *app) listConversations(stored []api.Conversation, holders map[string]string) error {
	type listed struct {
		api.Conversation
		SessionID string `json:"sessionId,omitempty"`
	}
	list := a.list("NATIVE-ID", "USED", "SESSION", "TITLE")
	for _, c := range stored {
		list.add(listed{c, holders[c.NativeID]}, c.NativeID, view.Ago(c.UpdatedAt), holders[c.NativeID], c.Title)
	}
	return list.end("The agent has no conversation in this folder.")
}

func (a *app) ejectCommand() *cobra.Command {
	return &cobra.Command{
		Use: "eject ID", Short: "Close a session, and print the command that goes on in the agent's own CLI",
		Long: `Close a session, and print the command that goes on with its conversation in the
agent's own CLI. No gate, sandbox or checkpoint applies there. The session stays,
and send takes the conversation up again.`,
		Example: "  supermux eject s4k\n  eval \"$(supermux eject s4k)\"",
		Args:    takes("ID"), ValidArgsFunction: completeSessions,
		RunE: a.onSession(func(ctx context.Context, s target, _ []string) error {
			switch info := s.info; {
			case info.NativeID == "":
				return usagef("session %s has no conversation yet; send it a prompt first", s.ID())
			case info.ResumeCommand == "":
				return api.Errorf(api.ErrUnsupportedOperation, "%s has no CLI that is known to resume a conversation; its id for this one is %s", info.Agent, info.NativeID)
			case info.TurnID != "":
				return api.Errorf(api.ErrSessionBusy, "session %s is in a turn; wait for it, or interrupt it", s.ID())
			}
			if err := s.Close(ctx); err != nil {
				return err
			}
			return a.print(struct {
				ID      string `json:"id"`
				Command string `json:"resumeCommand"`
			}{s.ID(), s.info.ResumeCommand}, "%s", s.info.ResumeCommand)
		}),
	}
}
