package policy

import (
	"path/filepath"
	"sync"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/worktree"
)

// Origins knows the checkout that each of the hub's worktrees was made from. A
// worktree's own .git file would not do: the agent could rewrite it to shed a
// project's rules, and it goes with the folder. It is safe for concurrent use.
type Origins struct{ checkouts sync.Map }

// Add notes a worktree.
func (o *Origins) Add(w api.Worktree) { o.checkouts.Store(w.Path, o.of(w.Checkout)) }

// Remove forgets one.
func (o *Origins) Remove(w api.Worktree) { o.checkouts.Delete(w.Path) }

func (o *Origins) of(dir string) string {
	for top := dir; top != filepath.Dir(top); top = filepath.Dir(top) {
		if checkout, found := o.checkouts.Load(top); found {
			return checkout.(string) + dir[len(top):]
		}
	}
	return dir
}

// Origin returns the folder of the checkout that a folder in one of the hub's
// worktrees stands for. Any other folder stands for itself.
func (s *Settings) Origin(dir string) string {
	if s.origins == nil {
		return dir
	}
	// Any other path stays as it is, since cleaning changes where one with a symlink and .. leads.
	clean := filepath.Clean(dir)
	if origin := s.origins.of(clean); origin != clean {
		return origin
	}
	return dir
}

// WorktreeSetup returns that of the innermost project which holds the folder and has one.
func (s *Settings) WorktreeSetup(dir string) (projectDir string, setup api.WorktreeSetup) {
	for _, project := range s.Projects {
		hasSetup := len(project.Worktree.Copy) > 0 || project.Worktree.Command != ""
		if hasSetup && within(dir, project.Dir) && len(Resolved(project.Dir)) > len(projectDir) {
			projectDir, setup = Resolved(project.Dir), project.Worktree
		}
	}
	return projectDir, setup
}

func (s *Settings) checkWorkspaces() error {
	if c := s.Checkpoints; min(c.Keep, c.MaxFiles) < 0 || min(c.MaxSize, c.MaxFileSize) < 0 {
		return invalid("a limit of the checkpoints is negative; leave it out for the default")
	}
	if s.WorktreeDir != "" && !filepath.IsAbs(s.WorktreeDir) {
		return invalid("the folder for worktrees, %q, is relative; give an absolute path", s.WorktreeDir)
	}
	for _, project := range s.Projects {
		for _, pattern := range project.Worktree.Copy {
			if err := worktree.CheckPattern(pattern); err != nil {
				return invalid("project %s: %v", project.Dir, err)
			}
		}
	}
	return nil
}
