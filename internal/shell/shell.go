// Package shell works out, from its text alone, what a command line would do:
// the simple commands in it, the files that they name, and the steps that
// cannot be undone or cannot be known. It never runs anything.
package shell

import "strings"

// The limits. A line past one of them is not read: see [Script.Unread].
const (
	// MaxBytes is the length of a line.
	MaxBytes = 1 << 20
	// MaxDepth is the nesting of groups, substitutions, wrappers and shell strings.
	MaxDepth = 64
	// MaxWords is the number of words, after braces, loops and functions are expanded.
	MaxWords = 50_000
)

// Unknown stands in a word or a folder for text that only running the line
// would tell. No real argument can hold it.
const Unknown = "\x00"

// Env is the surroundings of a line.
type Env struct {
	// Dir is the absolute folder that the line starts in.
	Dir  string
	Home string
	// Workspace is the session's folder, and Temp the one in which mktemp makes its files. Either may be empty.
	Workspace, Temp string
	// Vars are KEY=VALUE pairs. They can add to what a line is thought to do,
	// and never make a word known.
	Vars []string
	// Disk may be nil. Any cd may then fail.
	Disk Disk
}

// Disk answers the few questions about files that reading a line depends on.
type Disk interface {
	// CanEnter reports whether dir is a folder, and stays one when the removed paths are gone.
	CanEnter(dir string, removed []string) bool
	// CanMake reports whether dir is sure to be a folder after mkdir, given that its parent is one.
	CanMake(dir string) bool
	// FindUp returns the nearest folder at or above dir that holds name, or "".
	FindUp(dir, name string) string
	// WorkTree returns the top of the git work tree around dir, or "".
	WorkTree(dir string) string
	// Locate reports whether an absolute path leads into the workspace, or into a temp folder.
	Locate(file string) (inside, temp bool)
}

// Script is everything that a line might do.
type Script struct {
	Commands []Command
	Uses     []Use
	Hazards  []Hazard
	// Unlistable describes the parts that no rule for a command covers, such as
	// an assignment to PATH. Redirections are among the Uses.
	Unlistable []string
	// Hosts are those that a download command names.
	Hosts []string
	// Fresh are the paths that stand for folders which the line makes with mktemp -d.
	Fresh []string
	// Discards marks a line that throws away edits in some other way than the removals among its Uses.
	Discards bool
	// Unread says which limit the line passed, if any. The rest is then partial.
	Unread string
}

// Role says what a command needs in order to be allowed.
type Role uint8

// The roles. Ask and deny rules see commands of every role.
const (
	// Listed needs a rule.
	Listed Role = iota
	// Free needs none as long as the folders that it enters are in the workspace.
	Free
	// Hidden is run by another command, such as sudo, whose rule speaks for both.
	Hidden
)

// Command is one simple command, or the command behind a wrapper.
type Command struct {
	Args []Word
	// Plain is Args without git's -C and --no-pager, when it has no other leading option.
	Plain []Word
	Role  Role
	// Owner is the index of the command whose rule speaks for this one: its own, unless Hidden.
	Owner int
	// Inspects marks a command that only reads, and names all that it reads.
	Inspects bool
	// ReadsGitHub marks a call of gh that only fetches.
	ReadsGitHub bool
	// Fed marks an interpreter whose program is not in its arguments.
	Fed bool
}

// Op is what a command does to a path.
type Op uint8

// The operations.
const (
	// Hint is a string inside a program's text that looks like a path.
	Hint Op = iota
	// Mention is an argument of a program that we know nothing about.
	Mention
	// Enter makes the path the working folder.
	Enter
	// List reads names and sizes, not contents.
	List
	Read
	Write
	// Remove takes the path away. It does not follow a final symlink.
	Remove
	// Erase is a recursive delete. It does not follow a final symlink.
	Erase
)

// Changes reports whether the operation alters the disk.
func (o Op) Changes() bool { return o >= Write }

// Redirection is the Owner of a use that the shell itself makes.
const Redirection = -1

// Use is one path that a line names.
type Use struct {
	Path Word
	// Dirs are the folders that a relative Path may start from.
	Dirs []string
	Op   Op
	// Tree marks a use of everything below Path too.
	Tree bool
	// Owner is the index of the command whose rule speaks for this use, or [Redirection].
	Owner int
	// Source is what is copied, moved or linked to Path, or into it if it is a folder.
	Source *Word
	// Into marks a Path that must be a folder. Link marks a new symlink to Source.
	Into, Link bool
}

// The kinds of hazard.
const (
	ForcePush = "force-push"
	Reset     = "reset"
	Clean     = "clean"
	Opaque    = "opaque"
)

// Hazard is a step that loses work, or whose effect cannot be known.
type Hazard struct {
	Kind, Reason string
	// Loss marks one of the kinds that a rule may spell out. Command is then the index of the command that causes it.
	Loss    bool
	Command int
}

// Word is one argument, with its quotes removed.
type Word struct {
	// Text holds [Unknown] in place of each expansion that cannot be known.
	Text string
	// Pattern is set for a glob. It is in the syntax of [path.Match].
	Pattern string
	// Dots marks a Pattern whose wildcards match a leading dot too.
	Dots bool
	// revision marks a word whose every unknown part is the id of a git commit.
	revision bool
}

func isUnknown(w Word) bool { return !w.Known() }

// Known reports whether the line's text tells the whole word.
func (w Word) Known() bool { return !strings.Contains(w.Text, Unknown) }

// Literal reports whether the program will get exactly Text.
func (w Word) Literal() bool { return w.Pattern == "" && w.Known() }

// Program returns the name of the program that w runs, without its folder and
// in lower case, since some file systems ignore case.
func (w Word) Program() string {
	name := w.Text[strings.LastIndexByte(w.Text, '/')+1:]
	return strings.ToLower(strings.TrimPrefix(name, "=")) // zsh expands =git to its path.
}

// Show writes words for a person to read, cut to fit a sentence.
func Show(words ...Word) string {
	const limit = 80
	var b strings.Builder
	for i, w := range words {
		if i > 0 {
			b.WriteByte(' ')
		}
		// Whole words only: half of a secret would get past the blackout.
		tooLong := b.Len()+len(w.Text) > limit && (i > 0 || len(w.Text) > 4*limit)
		if tooLong || strings.Contains(w.Text, "\n") {
			b.WriteString("...")
			break
		}
		b.WriteString(strings.ReplaceAll(w.Text, Unknown, "$?"))
	}
	return b.String()
}

// in reports whether name is one of the space-separated words of list.
func in(list, name string) bool {
	for from := 0; name != ""; {
		at := strings.Index(list[from:], name)
		if at < 0 {
			break
		}
		start, end := from+at, from+at+len(name)
		if (start == 0 || list[start-1] == ' ') && (end == len(list) || list[end] == ' ') {
			return !strings.Contains(name, " ")
		}
		from = start + 1
	}
	return false
}
