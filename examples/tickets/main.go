// Tickets takes each ticket to a reviewed branch of the repository in the working folder.
//
//	go run ./examples/tickets -check "go test ./..." "add a --quiet flag" "fix the flaky test"
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"

	"golang.org/x/sync/errgroup"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/permission"
)

var check = flag.String("check", "go test ./...", "the command that must pass")

type verdict struct {
	Approved bool   `json:"approved"`
	Reason   string `json:"reason" jsonschema:"one sentence"`
}

func main() {
	flag.Parse()
	ctx := context.Background()
	prices := map[string]api.Price{api.AnyModel: {Input: 5, Output: 30}} // dollars for a million tokens
	hub, err := supermux.Open(ctx, supermux.Options{Config: supermux.Config{Prices: prices}})
	if err != nil {
		log.Fatal(err)
	}
	var group errgroup.Group
	for _, ticket := range flag.Args() {
		group.Go(func() error { return deliver(ctx, hub, ticket) })
	}
	if err := errors.Join(group.Wait(), hub.Close(ctx)); err != nil {
		log.Fatal(err)
	}
}

func deliver(ctx context.Context, hub *supermux.Hub, ticket string) error {
	author, err := hub.Create(ctx, supermux.SessionOptions{
		Agent: "claude", Fallback: []string{"codex"}, Worktree: true, Sandbox: true, Unattended: true,
		Permissions: permission.Portable{Level: permission.Auto}, Budget: api.Budget{CostUSD: 5},
	})
	if err != nil {
		return err
	}
	result, err := author.Do(ctx, api.Message{Text: ticket, Checks: []string{*check}})
	if err != nil {
		return fmt.Errorf("%s: %w", ticket, err)
	}
	commit, commitErr := author.Commit(ctx, api.CommitOptions{Message: ticket})
	diff, diffErr := author.Diff(ctx, api.DiffOptions{})
	reviewer, err := hub.Create(ctx, supermux.SessionOptions{
		Agent: "codex", Sandbox: true, Unattended: true, Permissions: permission.Portable{Level: permission.ReadOnly},
	})
	if err := errors.Join(commitErr, diffErr, err); err != nil {
		return err
	}
	review, err := supermux.Ask[verdict](ctx, reviewer, "Review this patch for the ticket: "+ticket+"\n\n"+diff.Patch)
	if err == nil {
		fmt.Printf("%s by %s, refusals=%d approved=%t %q\n", commit.Branch, result.Agent, len(result.Refusals), review.Approved, review.Reason)
	}
	return err
}
