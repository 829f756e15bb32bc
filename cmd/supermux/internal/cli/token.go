package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/internal/config"
)

func (a *app) tokenCommand() *cobra.Command {
	return parent("token", "Manage the tokens of the HTTP API", a.tokenCreateCommand(), a.tokenLsCommand(), a.tokenRevokeCommand())
}

func (a *app) tokenCreateCommand() *cobra.Command {
	var token api.Token
	var life config.Duration
	cmd := &cobra.Command{
		Use: "create NAME", Short: "Make a token, and print it this once",
		Example: "  supermux token create phone --role approver --user ada", Args: takes("NAME"),
		RunE: a.onHub(func(ctx context.Context, hub *supermux.Hub, args []string) error {
			token.Name = args[0]
			if life > 0 {
				token.ExpiresAt = time.Now().Add(time.Duration(life))
			}
			created, err := hub.CreateToken(ctx, token)
			if err != nil {
				return err
			}
			return a.printJSON(created)
		}),
	}
	choiceFlag(cmd, &token.Role, "role", "its `ROLE`: admin (the default), approver or viewer", api.Admin, api.Approver, api.Viewer)
	cmd.Flags().StringVar(&token.User, "user", "", "the `USER` whom it belongs to (default: its name)")
	durationFlag(cmd, &life, "expires", "how long it lasts, such as 30d (default: until it is revoked)")
	return cmd
}

func (a *app) tokenLsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "ls", Aliases: []string{"list"}, Short: "List the tokens, without their secrets",
		Example: "  supermux token ls", Args: takes(),
		RunE: a.onHub(func(ctx context.Context, hub *supermux.Hub, _ []string) error {
			tokens, err := hub.Tokens(ctx)
			if err != nil {
				return err
			}
			list := a.list("NAME", "ROLE", "USER", "CREATED", "EXPIRES")
			for _, t := range tokens {
				list.add(t, t.Name, string(t.Role), t.User, view.Time(t.CreatedAt), view.Time(t.ExpiresAt))
			}
			return list.end("There are no tokens.")
		}),
	}
}

func (a *app) tokenRevokeCommand() *cobra.Command {
	return &cobra.Command{
		Use: "revoke NAME", Short: "End a token at once, open streams included",
		Example: "  supermux token revoke phone", Args: takes("NAME"), ValidArgsFunction: completeTokens,
		RunE: a.onHub(func(ctx context.Context, hub *supermux.Hub, args []string) error {
			if err := hub.RevokeToken(ctx, args[0]); err != nil {
				return err
			}
			return a.printDone(args[0], "revoked")
		}),
	}
}
