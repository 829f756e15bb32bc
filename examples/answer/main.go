// Answer runs one turn and answers its requests by option kind: edits are
// allowed, and commands are refused with a reason for the model.
//
//	go run ./examples/answer -agent claude -dir ~/project "fix the typo in the README"
package main

import (
	"context"
	"flag"
	"fmt"
	"log"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

func main() {
	agent := flag.String("agent", "demo", "the agent to run")
	dir := flag.String("dir", ".", "its workspace")
	flag.Parse()
	if err := run(context.Background(), *agent, *dir, flag.Arg(0)); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, agent, dir, prompt string) error {
	hub, err := supermux.Open(ctx, supermux.Options{})
	if err != nil {
		return err
	}
	defer hub.Close(ctx)

	s, err := hub.Create(ctx, supermux.SessionOptions{Agent: agent, Dir: dir})
	if err != nil {
		return err
	}
	turn, err := s.Send(ctx, prompt)
	if err != nil {
		return err
	}
	for e, err := range turn.Events(ctx) {
		switch b := e.Body.(type) {
		case event.AssistantMessage:
			fmt.Println(b.Text)
		case event.PermissionRequest:
			answer := permission.Answer{Kind: permission.AllowOnce}
			if b.Protected || b.ToolCall.Category == permission.Execute {
				answer = permission.Answer{Kind: permission.RejectOnce, Message: "Edit files, but run nothing."}
			}
			err = s.Respond(ctx, b.RequestID, answer)
		case event.UserQuestion:
			err = s.Respond(ctx, b.RequestID, permission.Answer{Decline: true})
		}
		if err != nil {
			return err
		}
	}
	return nil
}
