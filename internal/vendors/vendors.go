// Package vendors describes what an agent has of its own: the permission rules in
// its settings, and the places where it keeps things. Each adapter fills these in
// for its vendor, and the gate applies them without knowing any vendor.
package vendors

import (
	"path/filepath"
	"slices"
	"strings"
)

// Launch is what an agent's rules and working files depend on.
type Launch struct {
	// Dir is the agent's working folder, and Project the main work tree of its repository, or else Dir.
	Dir, Project string
	Env          []string
	// Portable says that the spec is a level, and Veto that a native spec shows the gate every call.
	Portable, Veto bool
	TrustWorkspace bool
	// Conversation is the agent's id for it. It is empty where there is no session, as for explain.
	Conversation string
}

// Getenv returns a variable of the agent's environment. As for a process, the last one counts.
func (l Launch) Getenv(name string) string {
	for _, pair := range slices.Backward(l.Env) {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			return value
		}
	}
	return ""
}

// Home returns a path below the user's home.
func (l Launch) Home(below string) string { return filepath.Join(l.Getenv("HOME"), below) }

// Folder returns the folder that a variable names, or else its usual place below the user's home.
func (l Launch) Folder(variable, usual string) string {
	folder := l.Getenv(variable)
	switch {
	case folder == "":
		return l.Home(usual)
	case filepath.IsAbs(folder):
		return filepath.Clean(folder)
	}
	return filepath.Join(l.Dir, folder)
}

// Isolated reports whether the agent is kept from loading the repository's settings.
func (l Launch) Isolated() bool {
	gated := l.Portable || l.Veto
	return gated && !l.TrustWorkspace
}
