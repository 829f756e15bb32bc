package claude

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/supermux-go/supermux/adapters/internal/plain"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/vendors"
)

// Plain describes Claude Code without supermux.
func (adapter) Plain() vendors.Plain {
	return vendors.Plain{Login: []string{"auth", "login"}, Resume: []string{"--resume"}, List: listConversations}
}

type storedLine struct {
	Type      string `json:"type"`
	Dir       string `json:"cwd"`
	Meta      bool   `json:"isMeta"`
	Sidechain bool   `json:"isSidechain"`
	Message   struct {
		Content plain.Content `json:"content"`
	} `json:"message"`
}

// listConversations reads the CLI's files, as it has no request for this.
func listConversations(_ context.Context, _ []string, l vendors.Launch) (found []api.Conversation, err error) {
	projects := filepath.Join(configDir(l), "projects")
	names, err := fs.Glob(os.DirFS(projects), projectGlob(l.Dir)+"/*.jsonl")
	for _, name := range names {
		path := filepath.Join(projects, name)
		info, gone := os.Stat(path)
		if title := firstPrompt(path, l.Dir); title != "" && gone == nil {
			id := strings.TrimSuffix(filepath.Base(name), ".jsonl")
			found = append(found, api.Conversation{NativeID: id, Title: title, UpdatedAt: info.ModTime().UTC()})
		}
	}
	return found, err
}

// firstPrompt is empty for a conversation that has none, or that began in another folder whose name is filed alike.
func firstPrompt(path, dir string) string {
	for line := range plain.Records[storedLine](path) {
		if line.Type != "user" || line.Meta {
			continue
		}
		if line.Sidechain || line.Dir != dir {
			return ""
		}
		if text := line.Message.Content.Typed(); text != "" {
			return text
		}
		// A conversation may begin with a slash command, which is stored in tags.
		if _, rest, found := strings.Cut(strings.Join(line.Message.Content, ""), "<command-name>"); found {
			name, _, _ := strings.Cut(rest, "<")
			return name
		}
	}
	return ""
}
