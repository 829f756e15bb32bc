package settings

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/supermux-go/supermux/internal/slash"
	"github.com/supermux-go/supermux/internal/vendors"
)

// InRepository returns those of the named files and folders that the repository has, and that
// hold more than permission rules. The gate applies such rules, so they are never left out.
func InRepository(l vendors.Launch, names ...string) (paths []string) {
	for _, folder := range ProjectFolders(l) {
		for _, name := range names {
			if path := filepath.Join(folder, name); holdsMoreThanRules(path) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func holdsMoreThanRules(path string) bool {
	switch filepath.Ext(path) {
	case ".json", ".jsonc":
		var keys map[string]json.RawMessage
		return ReadJSON(File{Path: path}, &keys) != nil || hasOtherKey(keys)
	case ".toml":
		var keys map[string]any
		return ReadTOML(File{Path: path}, &keys) != nil || hasOtherKey(keys)
	}
	entries, _ := os.ReadDir(path) // Most repositories have no such folder.
	return len(entries) > 0
}

func hasOtherKey[Value any](keys map[string]Value) bool {
	for key := range keys {
		if key != "$schema" && key != "permission" && key != "permissions" {
			return true
		}
	}
	return false
}

// Commands returns a source like the given one for each of the user's patterns, which are
// absolute. If the repository is trusted its patterns follow, from the innermost folder up.
func Commands(l vendors.Launch, like slash.Source, user, repository []string) (sources []slash.Source) {
	if l.TrustWorkspace {
		for _, folder := range slices.Backward(ProjectFolders(l)) {
			for _, pattern := range repository {
				user = append(user, filepath.Join(folder, pattern))
			}
		}
	}
	for _, pattern := range user {
		like.Pattern = pattern
		sources = append(sources, like)
	}
	return sources
}
