package event

import "fmt"

// FileStatus is what became of a file.
type FileStatus string

// The statuses. A file that was moved is one deleted and one added.
const (
	FileAdded    FileStatus = "added"
	FileModified FileStatus = "modified"
	FileDeleted  FileStatus = "deleted"
)

// FileChange is one changed file.
type FileChange struct {
	// Path is from the top of the repository, or of the workspace if it is in
	// none. A name that is not UTF-8 is quoted, with Go's escapes.
	Path   string     `json:"path"`
	Status FileStatus `json:"status"`
	// Added and Removed count lines, and are zero for a binary file.
	Added   int  `json:"added"`
	Removed int  `json:"removed"`
	Binary  bool `json:"binary,omitempty"`
	// Ignored marks a file that git ignores. Remote callers never get its contents.
	Ignored bool `json:"ignored,omitempty"`
}

// Changes is what changed in a workspace, whether by a file tool or a command.
type Changes struct {
	// Count is the number of changed files. In an event, Files has only the first 100.
	Count   int          `json:"count"`
	Added   int          `json:"added"`
	Removed int          `json:"removed"`
	Files   []FileChange `json:"files"`
	// NotCovered names what came, went or changed but is in no checkpoint, such as
	// an ignored folder or a very large file. Each entry is a path and the reason.
	NotCovered []string `json:"notCovered,omitempty"`
}

// String gives the totals, such as "3 files changed, +12 -4".
func (c Changes) String() string {
	switch c.Count {
	case 0:
		return "no files changed"
	case 1:
		return fmt.Sprintf("1 file changed, +%d -%d", c.Added, c.Removed)
	}
	return fmt.Sprintf("%d files changed, +%d -%d", c.Count, c.Added, c.Removed)
}
