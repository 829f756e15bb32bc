package antigravity

import (
	"github.com/supermux-go/supermux/adapters/internal/settings"
	"github.com/supermux-go/supermux/internal/vendors"
)

var _ vendors.FileKeeper = adapter{}

// Files adds to Gemini CLI's, whose folder Antigravity shares.
func (adapter) Files() vendors.Files {
	return vendors.Files{Plans: []string{"~/.gemini/antigravity/brain/**/*.md", "~/.gemini/antigravity-cli/brain/**/*.md"}}
}

func (adapter) WorkingFiles(l vendors.Launch) []vendors.WorkingFiles {
	return settings.Skills(l.Home(".gemini/antigravity/skills"), l.Home(".gemini/antigravity-cli/skills"))
}

// Plain describes the CLI without supermux. It asks for a login when it starts.
func (adapter) Plain() vendors.Plain {
	return vendors.Plain{Login: []string{}, Resume: []string{"--conversation"}}
}
