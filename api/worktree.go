package api

import "github.com/supermux-go/supermux/event"

// Worktree is the git worktree that a session has to itself.
type Worktree struct {
	// Path is its top, and Checkout the top of the checkout that it was made from.
	Path     string `json:"path"`
	Checkout string `json:"checkout"`
	Branch   string `json:"branch"`
	// Base is the commit that the branch began at.
	Base string `json:"base"`
}

// WorktreeSetup is what a project's new worktrees are given.
type WorktreeSetup struct {
	// Copy names files and folders to copy in from the checkout, such as ".env".
	// Each is a path from the project's folder, and may have the wildcards of [path.Match].
	Copy []string
	// Command is a shell command that runs in the project's folder in the new
	// worktree, before the agent starts. It runs in the session's sandbox, if it has one.
	Command string
}

// CommitOptions describes a commit of a worktree's work.
type CommitOptions struct {
	Message string `json:"message"`
}

// Commit is one that was made on a worktree's branch.
type Commit struct {
	// ID is the branch's latest commit. It is an earlier one if Count is 0.
	ID     string `json:"commit"`
	Branch string `json:"branch"`
	event.Changes
	Notes []string `json:"notes,omitempty"`
}

// ApplyOptions says how to bring a worktree's work into its checkout.
type ApplyOptions struct {
	// DryRun reports what would change, and changes nothing.
	DryRun bool `json:"dryRun,omitempty"`
}
