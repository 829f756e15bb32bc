package gate

import (
	"path"
	"strings"

	"github.com/supermux-go/supermux/internal/shell"
)

// gitPart says what a changed path is to git.
type gitPart uint8

const (
	// gitNothing is a path outside git's folder, or a lock or a message that git can do without.
	gitNothing gitPart = iota
	// gitRecords hold the history: objects, refs, their logs and the index.
	gitRecords
	// gitSettings is all the rest. Much of it can make git run a program, or look elsewhere for its config and hooks.
	// Each release of git adds such files, so it is the others that are listed.
	gitSettings
)

var (
	recordNames = set("objects refs logs index packed-refs reftable lfs")
	// leftovers are what an interrupted command leaves behind, and what agents remove to go on.
	leftovers = set("rebase-merge rebase-apply sequencer gc.log gc.pid auto_merge merge_mode")
	// bareNames are the files that betray a repository's folder with another name than .git.
	bareNames = set("config config.worktree commondir gitdir head")
)

// gitPart classifies a path that the call changes. lower is file in lower case.
func (in *inspector) gitPart(a *access, file, lower string) gitPart {
	at := strings.LastIndex(lower+"/", "/.git/")
	workspaceBelow := a.inside && at+len("/.git") < len(in.workspace)
	if at < 0 || workspaceBelow {
		return in.barePart(file, lower)
	}
	// find . -name x -delete is taken to reach into every folder, but git's holds no x unless we see one.
	if a.swept {
		if exists, _ := in.disk.kind(file); !exists {
			return gitNothing
		}
	}
	return partOfGitFolder(strings.TrimPrefix(lower[at+len("/.git"):], "/"), a.op >= shell.Remove)
}

// partOfGitFolder classifies a path from the top of git's folder. An empty one is the folder, or the file that points to it.
func partOfGitFolder(rest string, removes bool) gitPart {
	top, below, _ := strings.Cut(rest, "/")
	if top == "worktrees" || top == "modules" {
		// Each folder in these is laid out like git's own.
		_, inner, _ := strings.Cut(below, "/")
		top, below, _ = strings.Cut(inner, "/")
	}
	isLeftover := leftovers[top] || strings.HasSuffix(top, "_head") || strings.HasSuffix(rest, ".lock")
	switch {
	case below == "" && strings.HasSuffix(top, "msg"), removes && isLeftover:
		return gitNothing
	case top == "objects" && strings.HasPrefix(below, "info"):
		return gitSettings // It names further stores of objects.
	case recordNames[top] && !strings.Contains(below, "hooks") && !strings.HasPrefix(path.Base(below), "config"):
		return gitRecords
	}
	return gitSettings
}

// barePart finds the settings of a bare repository, or of a git folder that a .git file points to.
func (in *inspector) barePart(file, lower string) gitPart {
	folder := ""
	for _, inner := range [...]string{"/hooks/", "/info/", "/objects/info/"} {
		if at := strings.LastIndex(lower, inner); at >= 0 && len(lower) == len(file) {
			folder = file[:at]
		}
	}
	name := path.Base(lower)
	if folder == "" && bareNames[name] {
		folder = path.Dir(file)
	}
	if folder == "" {
		return gitNothing
	}
	holds := func(entry string) bool {
		exists, _ := in.disk.kind(folder + "/" + entry)
		return exists
	}
	// Git takes any folder with these for a repository, so writing the last of them makes one.
	hasHead := name == "head" || holds("HEAD")
	if hasHead && (name == "commondir" || holds("commondir") || holds("objects") || holds("config")) {
		return gitSettings
	}
	return gitNothing
}
