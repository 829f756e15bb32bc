package supermux_test

import (
	"context"
	"fmt"
	"os"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// The demo agent plays the script in its prompt. Errors are left out for brevity.
func Example() {
	ctx := context.Background()
	state, _ := os.MkdirTemp("", "state")
	defer os.RemoveAll(state)
	hub, _ := supermux.Open(ctx, supermux.Options{StateDir: state, Env: []string{"PATH=/usr/bin:/bin", "HOME=" + state}})
	defer hub.Close(ctx)

	s, _ := hub.Create(ctx, supermux.SessionOptions{Agent: "demo"})
	turn, _ := s.Send(ctx, "script: run echo hello")
	for e := range turn.Events(ctx) {
		switch b := e.Body.(type) {
		case event.PermissionRequest:
			fmt.Println("asks to run:", b.ToolCall.Command)
			_ = s.Respond(ctx, b.RequestID, permission.Answer{Kind: permission.RejectOnce})
		case event.TurnComplete:
			fmt.Println("ends:", b.Reason, "with", len(b.Refusals), "refusal")
		}
	}
	// Output:
	// asks to run: echo hello
	// ends: ok with 1 refusal
}

func ExampleNewTool() {
	type pair struct {
		A int `json:"a"`
		B int `json:"b"`
	}
	add := supermux.NewTool("add", "Adds two numbers.", func(_ context.Context, in pair) (string, error) {
		fmt.Println("adding", in.A, "and", in.B)
		return fmt.Sprint(in.A + in.B), nil
	})

	ctx := context.Background()
	state, _ := os.MkdirTemp("", "state")
	defer os.RemoveAll(state)
	hub, _ := supermux.Open(ctx, supermux.Options{StateDir: state, Env: []string{"HOME=" + state}, Tools: []supermux.Tool{add}})
	defer hub.Close(ctx)

	s, _ := hub.Create(ctx, supermux.SessionOptions{
		Agent: "demo", Unattended: true,
		Permissions: permission.Portable{Level: permission.Allowlist},
		Rules:       permission.Rules{Allow: []string{"tool:mcp__supermux__add"}},
	})
	turn, _ := s.Send(ctx, `script: mcp supermux add {"a":2,"b":3}`)
	result, _ := turn.Wait(ctx)
	fmt.Println(result.Reason)
	// Output:
	// adding 2 and 3
	// ok
}

func ExampleOptions_Explain() {
	options := supermux.Options{Config: supermux.Config{Rules: permission.Rules{Allow: []string{"npm test"}}}}
	session := supermux.SessionOptions{Dir: "/workspace/app", Permissions: permission.Portable{Level: permission.Allowlist}}
	for _, line := range []string{"cd api && npm test", "npm test; git push --force"} {
		verdict, _ := options.Explain(session, permission.Call{Category: permission.Execute, Command: line})
		fmt.Println(verdict.Decision, "by", verdict.By)
	}
	// Output:
	// allow by rule
	// ask by protected
}
