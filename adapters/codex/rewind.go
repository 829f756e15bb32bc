package codex

import (
	"context"
	"slices"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/api"
)

// turnsPage is a part of a thread's turns, the latest first.
type turnsPage struct {
	Data []struct {
		ID    string        `json:"id"`
		Items []messageItem `json:"items"`
	} `json:"data"`
	Next string `json:"nextCursor"`
}

type messageItem struct {
	ClientID string `json:"clientId"`
}

// Rewind reverts the thread to before the turn that the first of the prompts began.
func (d *driver) Rewind(promptIDs []string) adapters.Task {
	thread := d.seen.Thread
	return func(ctx context.Context, conn adapters.Conn) error {
		client := rpc.NewClient(conn)
		turnID, err := findTurn(ctx, client, thread, promptIDs[0])
		if err != nil {
			return err
		}
		return client.Call(ctx, "thread/revert", struct {
			ThreadID string `json:"threadId"`
			Before   string `json:"beforeTurnId"`
		}{thread, turnID}, new(struct{}))
	}
}

func findTurn(ctx context.Context, client *rpc.Client, thread, promptID string) (string, error) {
	request := struct {
		ThreadID string `json:"threadId"`
		Limit    int    `json:"limit"`
		View     string `json:"itemsView"`
		Cursor   string `json:"cursor,omitempty"`
	}{ThreadID: thread, Limit: 10, View: "full"}
	for {
		var page turnsPage
		if err := client.Call(ctx, "thread/turns/list", request, &page); err != nil {
			return "", err
		}
		for _, turn := range page.Data {
			if slices.Contains(turn.Items, messageItem{ClientID: promptID}) {
				return turn.ID, nil
			}
		}
		if page.Next == "" || len(page.Data) == 0 {
			return "", api.Errorf(api.ErrAgentFailed, "Codex no longer has that turn in its conversation")
		}
		request.Cursor = page.Next
	}
}
