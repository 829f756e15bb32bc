package vendors

// FileKeeper is an adapter that knows where its agent keeps things.
type FileKeeper interface {
	// Files returns what must be protected in every session, whichever agent runs.
	Files() Files
	// WorkingFiles returns what this agent uses in its ordinary work outside the workspace.
	WorkingFiles(Launch) []WorkingFiles
}

// Files are the settings and logins of one agent or of several. Paths start with "~/".
type Files struct {
	// Instructions are the names of files that instruct or configure an agent
	// wherever they lie, and of such folders, which end in "/".
	Instructions []string
	Credentials  []string
	// Plans are globs for the plans that an agent writes among its settings, which instruct nobody.
	Plans []string
	// Worktrees are the folders of a repository in which an agent makes git worktrees.
	Worktrees []string
	Homes     []Home
}

// Home is a folder that a variable moves.
type Home struct {
	// Variable holds the folder's new place, or the place of the folder above it if Below is set.
	Variable string
	Folder   string
	// Below is the folder's name within the variable's.
	Below string
}

// FilesOf gathers the files of those adapters that know them.
func FilesOf[Adapter any](adapters ...Adapter) *Files {
	all := &Files{}
	for _, adapter := range adapters {
		keeper, ok := any(adapter).(FileKeeper)
		if !ok {
			continue
		}
		files := keeper.Files()
		all.Instructions = append(all.Instructions, files.Instructions...)
		all.Credentials = append(all.Credentials, files.Credentials...)
		all.Plans = append(all.Plans, files.Plans...)
		all.Worktrees = append(all.Worktrees, files.Worktrees...)
		all.Homes = append(all.Homes, files.Homes...)
	}
	return all
}

// WorkingFiles are files that count as the workspace's own for one session.
type WorkingFiles struct {
	// Folder is absolute, and Glob picks the files below it.
	Folder, Glob string
	// Writable lets them be changed as well as read.
	Writable bool
}
