// Parallel gives one task to different agents at once, each in a folder of its
// own and all at the same portable level.
//
//	go run ./examples/parallel -agents claude,codex -dir /tmp/race "write a Go program that prints primes"
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/permission"
)

func main() {
	agents := flag.String("agents", "claude,codex", "the agents to run")
	dir := flag.String("dir", ".", "where to make their folders")
	flag.Parse()
	if err := run(context.Background(), strings.Split(*agents, ","), *dir, flag.Arg(0)); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, agents []string, dir, task string) error {
	hub, err := supermux.Open(ctx, supermux.Options{})
	if err != nil {
		return err
	}
	defer hub.Close(ctx)

	var all errgroup.Group
	for _, agent := range agents {
		all.Go(func() error { return attempt(ctx, hub, agent, filepath.Join(dir, agent), task) })
	}
	return all.Wait()
}

func attempt(ctx context.Context, hub *supermux.Hub, agent, dir, task string) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	s, err := hub.Create(ctx, supermux.SessionOptions{
		Agent: agent, Dir: dir, Run: "parallel", Unattended: true,
		Permissions: permission.Portable{Level: permission.Auto},
	})
	if err != nil {
		return err
	}
	turn, err := s.Send(ctx, task)
	if err != nil {
		return err
	}
	result, err := turn.Wait(ctx)
	if err == nil {
		fmt.Printf("%s: %s, %d tokens: %s\n", agent, result.Reason, result.Usage.Tokens(), result.Text)
	}
	return err
}
