package codex

import (
	"cmp"
	"context"
	"time"

	"github.com/supermux-go/supermux/adapters/internal/plain"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/vendors"
)

// Plain describes Codex without supermux.
func (adapter) Plain() vendors.Plain {
	// A thread remembers the permission profile that supermux gave it, and Codex alone
	// refuses to resume it unless another is named.
	resume := []string{"resume", "-c", "sandbox_mode=workspace-write"}
	return vendors.Plain{Login: []string{"login"}, Resume: resume, List: listConversations}
}

type listParams struct {
	Dir    string `json:"cwd"`
	Cursor string `json:"cursor,omitempty"`
	// Sources is needed because the default leaves out the threads of codex exec.
	Sources []string `json:"sourceKinds"`
}

type listResult struct {
	Threads []struct {
		ID        string `json:"id"`
		Name      string `json:"name"`
		Preview   string `json:"preview"`
		UpdatedAt int64  `json:"updatedAt"`
	} `json:"data"`
	Next string `json:"nextCursor"`
}

func listConversations(ctx context.Context, command []string, l vendors.Launch) (found []api.Conversation, err error) {
	// It starts outside the workspace, so that nothing of the repository's is loaded.
	err = plain.Ask(ctx, append(command, "app-server"), l.Env, "/", func(client *rpc.Client) error {
		if err := (handshake{client: client}).initialize(ctx); err != nil {
			return err
		}
		for params := (listParams{Dir: l.Dir, Sources: []string{"cli", "vscode", "exec", "appServer"}}); ; {
			page, err := call[listResult](ctx, client, "thread/list", params)
			for _, t := range page.Threads {
				found = append(found, api.Conversation{NativeID: t.ID, Title: cmp.Or(t.Name, t.Preview), UpdatedAt: time.Unix(t.UpdatedAt, 0).UTC()})
			}
			if err != nil || page.Next == "" {
				return err
			}
			params.Cursor = page.Next
		}
	})
	return found, err
}
