package vendors

import (
	"context"
	"strings"
	"time"

	"github.com/supermux-go/supermux/api"
)

// PlainRunner is an adapter that knows how a person uses its CLI without supermux.
type PlainRunner interface {
	Plain() Plain
}

// Plain is the CLI as a person runs it. What is not known of it is nil.
type Plain struct {
	// Login are the arguments that sign in. They are empty, but not nil, for a CLI that asks when it starts.
	Login []string
	// Resume are the arguments that go on with a conversation, whose id follows them.
	Resume []string
	// List finds the conversations of the launch's folder. Command is the CLI.
	List func(ctx context.Context, command []string, l Launch) ([]api.Conversation, error)
}

// PlainOf returns what an adapter knows of its plain CLI.
func PlainOf[Adapter any](adapter Adapter) Plain {
	if runner, ok := any(adapter).(PlainRunner); ok {
		return runner.Plain()
	}
	return Plain{}
}

// BeganMark may follow the agent's own id in what an adapter resumes by, with when the conversation began.
const BeganMark = "@began-"

// NativeID is the agent's own id for the conversation that an adapter resumes by that name.
func NativeID(conversation string) string {
	id, _, _ := strings.Cut(conversation, BeganMark)
	return id
}

// ListPatience bounds a listing that has to start the CLI.
const ListPatience = 2 * time.Minute
