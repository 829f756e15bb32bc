package acp

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/supermux-go/supermux/adapters/internal/plain"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/vendors"
)

// Plain describes the agent's CLI without supermux.
func (v *vendor) Plain() vendors.Plain { return v.plain }

type listParams struct {
	Dir    string `json:"cwd"`
	Cursor string `json:"cursor,omitempty"`
}

type listResult struct {
	Sessions []struct {
		ID        string    `json:"sessionId"`
		Dir       string    `json:"cwd"`
		Title     string    `json:"title"`
		UpdatedAt time.Time `json:"updatedAt"`
	} `json:"sessions"`
	Next string `json:"nextCursor"`
}

// listByProtocol lists with session/list, from a CLI that speaks ACP when it is given those arguments.
func listByProtocol(arguments ...string) func(context.Context, []string, vendors.Launch) ([]api.Conversation, error) {
	return func(ctx context.Context, command []string, l vendors.Launch) (found []api.Conversation, err error) {
		err = plain.Ask(ctx, append(command, arguments...), l.Env, l.Dir, func(client *rpc.Client) error {
			if err := client.Call(ctx, methodInitialize, json.RawMessage(initializeParams), nil); err != nil {
				return err
			}
			for params := (listParams{Dir: l.Dir}); ; {
				var page listResult
				err := client.Call(ctx, "session/list", params, &page)
				for _, s := range page.Sessions {
					if s.Dir == l.Dir {
						found = append(found, api.Conversation{NativeID: s.ID, Title: s.Title, UpdatedAt: s.UpdatedAt.UTC()})
					}
				}
				if err != nil || page.Next == "" {
					return err
				}
				params.Cursor = page.Next
			}
		})
		return found, err
	}
}

// geminiLine is a line of one of Gemini's files. The first describes the conversation, and others are messages.
type geminiLine struct {
	SessionID   string        `json:"sessionId"`
	ProjectHash string        `json:"projectHash"`
	Kind        string        `json:"kind"`
	StartTime   time.Time     `json:"startTime"`
	Type        string        `json:"type"`
	Content     plain.Content `json:"content"`
}

// geminiChat is one file. A conversation has more than one once it has been loaded.
type geminiChat struct {
	api.Conversation
	began time.Time
}

// geminiChats reads the files of a folder's conversations that have a prompt, as Gemini has no session/list.
func geminiChats(l vendors.Launch) (chats []geminiChat) {
	dir := filepath.Join(l.Folder("GEMINI_CLI_HOME", ""), ".gemini", "tmp")
	sum := sha256.Sum256([]byte(l.Dir))
	names, _ := fs.Glob(os.DirFS(dir), "*/chats/session-*.jsonl") // the pattern is valid
	for _, name := range names {
		path := filepath.Join(dir, name)
		var head geminiLine
		for line := range plain.Records[geminiLine](path) {
			if head.SessionID == "" {
				head = line
			}
			if head.ProjectHash != hex.EncodeToString(sum[:]) || head.Kind == "subagent" {
				break
			}
			if line.Type != "user" || line.Content.Typed() == "" {
				continue
			}
			if info, err := os.Stat(path); err == nil {
				about := api.Conversation{NativeID: head.SessionID, Title: line.Content.Typed(), UpdatedAt: info.ModTime().UTC()}
				chats = append(chats, geminiChat{about, head.StartTime})
			}
			break
		}
	}
	return chats
}

func listGemini(_ context.Context, _ []string, l vendors.Launch) (found []api.Conversation, _ error) {
	for _, chat := range geminiChats(l) {
		i := slices.IndexFunc(found, func(c api.Conversation) bool { return c.NativeID == chat.NativeID })
		if i < 0 {
			found = append(found, chat.Conversation)
		} else if chat.UpdatedAt.After(found[i].UpdatedAt) {
			found[i].UpdatedAt = chat.UpdatedAt
		}
	}
	return found, nil
}

// geminiBegan is when the latest file of a conversation was begun, or now if it has none.
func geminiBegan(l vendors.Launch, id string) time.Time {
	var latest time.Time
	for _, chat := range geminiChats(l) {
		if chat.NativeID == id && chat.began.After(latest) {
			latest = chat.began
		}
	}
	if latest.IsZero() || latest.After(time.Now()) {
		return time.Now()
	}
	return latest
}
