// Review has one agent implement each task in a git worktree of its own, and
// another review the result. Kill it at any moment and run it again: the agents
// go on meanwhile, and it picks up their turns without sending anything twice.
//
// It keeps no state of its own. Session ids and idempotency keys come from the
// tasks, so every run asks for the same work, and the hub knows how far that is.
//
//	go run ./examples/review -repo ~/project -work /tmp/trees "add a --quiet flag" "fix the flaky test"
package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"golang.org/x/sync/errgroup"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

var (
	author   = flag.String("author", "claude", "the agent that implements")
	reviewer = flag.String("reviewer", "codex", "the agent that reviews")
	repo     = flag.String("repo", ".", "the git repository")
	work     = flag.String("work", "../worktrees", "where to make the worktrees")
)

func main() {
	flag.Parse()
	if err := run(context.Background(), flag.Args()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, tasks []string) error {
	hub, err := supermux.Open(ctx, supermux.Options{})
	if err != nil {
		return err
	}
	defer hub.Close(ctx)

	var all errgroup.Group
	for _, task := range tasks {
		name := fmt.Sprintf("task-%.4x", sha256.Sum256([]byte(task)))
		tree, err := worktree(ctx, name)
		if err != nil {
			return err
		}
		all.Go(func() error {
			if _, err := ask(ctx, hub, name+"-author", *author, tree, permission.Auto, task); err != nil {
				return err
			}
			verdict, err := ask(ctx, hub, name+"-reviewer", *reviewer, tree, permission.ReadOnly,
				"Review the uncommitted change in this folder, which is meant to do this: "+task)
			if err == nil {
				fmt.Printf("%s reviewed: %s\n", tree, verdict)
			}
			return err
		})
	}
	return all.Wait()
}

func worktree(ctx context.Context, name string) (string, error) {
	tree, err := filepath.Abs(filepath.Join(*work, name))
	if _, missing := os.Stat(tree); err != nil || missing == nil {
		return tree, err
	}
	if out, err := exec.CommandContext(ctx, "git", "-C", *repo, "worktree", "add", "-B", name, tree).CombinedOutput(); err != nil {
		return "", fmt.Errorf("making a worktree: %w: %s", err, out)
	}
	return tree, nil
}

// ask has an agent answer a prompt once, however often the program is run.
func ask(ctx context.Context, hub *supermux.Hub, id, agent, dir string, level permission.Level, prompt string) (string, error) {
	_, err := hub.Create(ctx, supermux.SessionOptions{
		ID: id, Agent: agent, Dir: dir, Run: "review", Unattended: true, Permissions: permission.Portable{Level: level},
	})
	if err != nil && !errors.Is(err, api.ErrSessionExists) {
		return "", err
	}
	turn, err := hub.Session(id).SendMessage(ctx, api.Message{Text: prompt, Key: id})
	if err != nil {
		return "", err
	}
	result, err := turn.Wait(ctx)
	if err == nil && result.Reason != event.ReasonOK {
		err = fmt.Errorf("the turn of %s ended with %s; see `supermux events %[1]s`", id, result.Reason)
	}
	return result.Text, err
}
