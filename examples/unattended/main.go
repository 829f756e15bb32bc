// Unattended runs its arguments as the steps of a pipeline, with nobody present.
// The ACP policy auto-approve allows every call but those that a deny rule names.
//
//	go run ./examples/unattended -agent opencode -dir ~/project "update the dependencies" "run the tests"
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

func main() {
	agent := flag.String("agent", "demo", "an ACP agent")
	dir := flag.String("dir", ".", "its workspace")
	flag.Parse()
	if err := run(context.Background(), *agent, *dir, flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, agent, dir string, steps []string) error {
	hub, err := supermux.Open(ctx, supermux.Options{})
	if err != nil {
		return err
	}
	defer hub.Close(ctx)

	s, err := hub.Create(ctx, supermux.SessionOptions{
		Agent: agent, Dir: dir, Unattended: true,
		Permissions: permission.ACP{Policy: permission.PolicyAutoApprove},
		Rules:       permission.Rules{Deny: []string{"git push", "protected:*"}},
		Budget:      api.Budget{Time: api.Duration(30 * time.Minute)},
	})
	if err != nil {
		return err
	}
	for i, step := range steps {
		turn, err := s.Send(ctx, step)
		if err != nil {
			return err
		}
		result, err := turn.Wait(ctx)
		if err != nil {
			return err
		}
		fmt.Printf("step %d: %s\n", i+1, result.Reason)
		for _, refusal := range result.Refusals {
			fmt.Printf("  refused by %s: %s\n", refusal.By, refusal.Reason)
		}
		if result.Reason != event.ReasonOK {
			return fmt.Errorf("the pipeline stopped at step %d", i+1)
		}
	}
	return nil
}
