package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/config"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/internal/wire"
)

const completionPatience = 2 * time.Second

func (a *app) completionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "completion SHELL", Short: "Print the completion script for bash, zsh, fish or powershell",
		Long: "Print a shell's completion script. It completes the ids of sessions, requests and\ngrants while a hub is running, and never starts one.",
		Example: `  source <(supermux completion bash)
  supermux completion zsh > "${fpath[1]}/_supermux"
  supermux completion fish > ~/.config/fish/completions/supermux.fish`,
		ValidArgs: []string{"bash", "zsh", "fish", "powershell"}, Args: cobra.MatchAll(takes("SHELL"), cobra.OnlyValidArgs),
		Annotations: map[string]string{noConfig: "yes"},
		RunE: func(cmd *cobra.Command, args []string) error {
			switch root, out := cmd.Root(), a.screen.stdout(); args[0] {
			case "bash":
				return root.GenBashCompletionV2(out, true)
			case "zsh":
				return root.GenZshCompletion(out)
			case "fish":
				return root.GenFishCompletion(out, true)
			default:
				return root.GenPowerShellCompletionWithDesc(out)
			}
		},
	}
}

// offer adds one completion.
type offer func(word, description string)

// fromHub completes from a hub that is running already. If asking it fails,
// there is simply nothing to offer.
func fromHub(list func(ctx context.Context, hub *supermux.Hub, args []string, add offer)) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (words []cobra.Completion, _ cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
		defer cancel()
		if hub, err := supermux.Connect(ctx, supermux.ConnectOptions{}); err == nil {
			defer hub.Close(ctx)
			list(ctx, hub, args, func(word, description string) {
				if strings.HasPrefix(word, typed) && !slices.Contains(args, word) {
					words = append(words, cobra.CompletionWithDesc(word, display.OneLine(display.Cut(description, 80))))
				}
			})
		}
		return words, cobra.ShellCompDirectiveNoFileComp
	}
}

func firstArgument(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

var (
	completeSessions     = firstArgument(completeMoreSessions)
	completeMoreSessions = fromHub(func(ctx context.Context, hub *supermux.Hub, _ []string, add offer) {
		sessions, _ := hub.Sessions(ctx)
		for _, s := range sessions {
			add(s.ID, s.Agent+", "+string(s.State)+", in "+s.Dir)
		}
	})
	completeGrants = firstArgument(fromHub(func(ctx context.Context, hub *supermux.Hub, _ []string, add offer) {
		grants, _ := hub.Grants(ctx)
		for _, g := range grants {
			add(g.ID, string(g.Decision)+" "+g.Rule)
		}
	}))
	completeTokens = firstArgument(fromHub(func(ctx context.Context, hub *supermux.Hub, _ []string, add offer) {
		tokens, _ := hub.Tokens(ctx)
		for _, t := range tokens {
			add(t.Name, string(t.Role))
		}
	}))
	completeOptions = fromHub(func(ctx context.Context, hub *supermux.Hub, args []string, add offer) {
		_, e, _ := findRequest(ctx, hub, append(args, "")[0])
		request, _ := e.Body.(event.PermissionRequest)
		for _, option := range request.Options {
			if isPlain(option.ID) {
				add(option.ID, option.Label)
			}
		}
	})
	completeAnswers = fromHub(func(ctx context.Context, hub *supermux.Hub, args []string, add offer) {
		if len(args) == 0 {
			offerRequests(ctx, hub, event.KindUserQuestion, add)
			return
		}
		_, e, _ := findRequest(ctx, hub, args[0])
		form, _ := e.Body.(event.UserQuestion)
		for _, q := range form.Questions {
			for _, option := range q.Options {
				if isPlain(q.ID) && isPlain(option.ID) {
					add(q.ID+"="+option.ID, option.Label)
				}
			}
		}
	})
)

// isPlain keeps an agent's own words off the user's command line, unless no shell would act on them.
func isPlain(word string) bool { return wire.CheckID("word", word) == nil }

func completeRequests(kind event.Kind) cobra.CompletionFunc {
	return firstArgument(fromHub(func(ctx context.Context, hub *supermux.Hub, _ []string, add offer) {
		offerRequests(ctx, hub, kind, add)
	}))
}

func offerRequests(ctx context.Context, hub *supermux.Hub, kind event.Kind, add offer) {
	requests, _ := hub.Requests(ctx)
	for _, e := range requests {
		if e.Body.Kind() == kind {
			add(e.RequestID(), e.Agent+" in session "+e.SessionID)
		}
	}
}

func completeAgents(*cobra.Command, []string, string) (names []cobra.Completion, _ cobra.ShellCompDirective) {
	if c, err := config.Load(config.DefaultPath()); err == nil {
		agents, _ := c.SDK.ListAgents() // Load has checked them
		for _, agent := range agents {
			names = append(names, agent.Name)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}
