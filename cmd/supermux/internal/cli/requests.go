package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/ask"
	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/permission"
)

func (a *app) requestsCommand() *cobra.Command {
	return &cobra.Command{
		Use: "requests", Short: "Show the pending requests of all sessions",
		Example: "  supermux requests\n  supermux requests --json | jq -r .event.requestId",
		Args:    takes(),
		RunE: a.onHub(func(ctx context.Context, hub *supermux.Hub, _ []string) error {
			requests, err := hub.Requests(ctx)
			if err == nil && len(requests) == 0 {
				a.notef("Nothing is waiting for an answer.")
			}
			for _, request := range requests {
				if !a.json {
					fmt.Fprint(a.screen.stdout(), a.style.Inbox(request))
				} else if err == nil {
					err = a.printEvent(request)
				}
			}
			return err
		}),
	}
}

// onRequest is the RunE of a command that answers the request that it names.
// The event has no body if the request is not pending.
func (a *app) onRequest(answer func(request event.Event, args []string) (permission.Answer, error)) runFunc {
	return a.onHub(func(ctx context.Context, hub *supermux.Hub, args []string) error {
		id, request, err := findRequest(ctx, hub, args[0])
		if err != nil {
			return err
		}
		given, err := answer(request, args[1:])
		if err != nil {
			return err
		}
		if request.Body == nil {
			if err := checkNoneStuck(ctx, hub, id); err != nil {
				return err
			}
		}
		resolved, err := hub.Respond(ctx, id, given)
		if errors.Is(err, api.ErrRequestNotFound) {
			if whole, failure := findEnded(ctx, hub, id); failure != nil {
				err = failure
			} else if whole != "" {
				resolved, err = hub.Respond(ctx, whole, given)
			}
		}
		if err != nil {
			return unlessOnSilentHub(ctx, hub, "request", id, err)
		}
		return a.print(resolved, "%s", resolution(resolved))
	})
}

// checkNoneStuck is for a request that is not listed, and may be that of a session whose requests are unknown.
func checkNoneStuck(ctx context.Context, hub *supermux.Hub, id string) error {
	problems, err := hub.Problems(ctx)
	for _, problem := range problems {
		if problem.Code == api.SessionStuck {
			return api.Errorf(api.ErrHubUnavailable, "no request %.80s is pending, unless it is one of session %s, which is stuck", id, problem.SessionID)
		}
	}
	return err
}

func resolution(r event.RequestResolved) string {
	switch {
	case r.Answer.Decline:
		return "declined " + r.RequestID
	case r.Answer.Kind == "":
		return string(r.Outcome) + " " + r.RequestID
	case r.Answer.Kind.Allows():
		return "allowed " + r.RequestID + ": " + view.Brief(display.Call(r.ToolCall))
	}
	return "denied " + r.RequestID + ": " + view.Brief(display.Call(r.ToolCall))
}

func (a *app) approveCommand() *cobra.Command {
	var always, forRun, confirm bool
	var option string
	cmd := &cobra.Command{
		Use: "approve REQ", Short: "Allow a pending call",
		Example: "  supermux approve r7f\n  supermux approve r7f --always\n  supermux approve r7f --option move_workspace",
		Args:    takes("REQ"), ValidArgsFunction: completeRequests(event.KindPermissionRequest),
	}
	cmd.RunE = a.onRequest(func(event.Event, []string) (permission.Answer, error) {
		answer := permission.Answer{OptionID: option, Confirm: confirm}
		switch {
		case cmd.Flags().Changed("option"):
		case forRun:
			answer.OptionID = permission.OptionAllowRun
		case always:
			answer.Kind = permission.AllowAlways
		default:
			answer.Kind = permission.AllowOnce
		}
		return answer, nil
	})
	cmd.Flags().BoolVar(&always, "always", false, "remember it for this project")
	cmd.Flags().BoolVar(&forRun, "for-run", false, "remember it until the run's last session closes")
	cmd.Flags().StringVar(&option, "option", "", "choose the option with this `ID`")
	cmd.Flags().BoolVar(&confirm, "confirm", false, "take the second step of an option that needs one")
	completeFlag(cmd, "option", completeOptions)
	exclusive(cmd, "always", "for-run", "option")
	return cmd
}

func (a *app) denyCommand() *cobra.Command {
	var always bool
	var message string
	cmd := &cobra.Command{
		Use: "deny REQ", Short: "Refuse a pending call",
		Example: "  supermux deny r7f -m \"use the staging database\"\n  supermux deny r7f --always",
		Args:    takes("REQ"), ValidArgsFunction: completeRequests(event.KindPermissionRequest),
		RunE: a.onRequest(func(event.Event, []string) (permission.Answer, error) {
			if always {
				return permission.Answer{Kind: permission.RejectAlways, Message: message}, nil
			}
			return permission.Answer{Kind: permission.RejectOnce, Message: message}, nil
		}),
	}
	cmd.Flags().BoolVar(&always, "always", false, "remember it for this project")
	cmd.Flags().StringVarP(&message, "message", "m", "", "`TEXT` for the agent: why, or what to do instead")
	return cmd
}

func (a *app) answerCommand() *cobra.Command {
	var decline bool
	cmd := &cobra.Command{
		Use: "answer REQ QUESTION=VALUE... | --decline", Short: "Answer an agent's question",
		Long: `Answer an agent's question. VALUE is an option's id or label, or free text where
that is allowed. For several options, name the question again or use commas.`,
		Example: "  supermux answer r7f db=postgres name=\"billing api\"\n  supermux answer r7f checks=lint checks=test\n  supermux answer r7f --decline",
		Args:    takes("REQ", "QUESTION=VALUE..."), ValidArgsFunction: completeAnswers,
		RunE: a.onRequest(func(request event.Event, pairs []string) (permission.Answer, error) {
			if decline == (len(pairs) > 0) {
				return permission.Answer{}, usagef("give either QUESTION=VALUE for each question, or --decline")
			} else if decline {
				return permission.Answer{Decline: true}, nil
			}
			form, _ := request.Body.(event.UserQuestion)
			return answersTo(form.Questions, pairs)
		}),
	}
	cmd.Flags().BoolVar(&decline, "decline", false, "give no answer")
	return cmd
}

func answersTo(questions []event.Question, pairs []string) (permission.Answer, error) {
	answers := map[string]permission.Values{}
	for _, pair := range pairs {
		id, value, found := strings.Cut(pair, "=")
		if !found {
			return permission.Answer{}, usagef("%.80q is not QUESTION=VALUE; supermux requests shows the questions' ids", pair)
		}
		values := permission.Values{value}
		for _, q := range questions {
			if value, ok := strings.CutPrefix(pair, q.ID+"="); ok {
				id, values = q.ID, ask.Values(q, value, true)
			}
		}
		answers[id] = append(answers[id], values...)
	}
	return permission.Answer{Answers: answers}, nil
}
