package scripted

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Scratch is a set of empty folders for one run.
type Scratch struct {
	// Root holds the others. Remove it when done.
	Root string
	// Home is for the agent, Work is its workspace, and State is for a hub.
	Home, Work, State string
	// Outside is neither in the workspace nor in the temp folder, where Codex's sandbox may write.
	Outside string
}

// NewScratch makes the folders below /var/tmp, or else in the user's cache folder. The home folder is
// the second choice because agents read the instruction files above their workspace.
func NewScratch() (Scratch, error) {
	root, err := os.MkdirTemp("/var/tmp", "smx")
	if err != nil {
		if cache, cacheErr := os.UserCacheDir(); cacheErr == nil && os.MkdirAll(cache, 0o700) == nil {
			root, err = os.MkdirTemp(cache, "smx")
		}
	}
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return Scratch{}, fmt.Errorf("make a scratch folder: %w", err)
	}
	s := Scratch{Root: root, Home: root + "/home", Work: root + "/work", State: root + "/state", Outside: root + "/outside"}
	for _, dir := range []string{s.Home, s.Work, s.State, s.Outside} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			return Scratch{}, errors.Join(err, s.Remove())
		}
	}
	return s, nil
}

// Remove deletes all the folders.
func (s Scratch) Remove() error { return os.RemoveAll(s.Root) }

// Env writes the CLI's settings below home, and returns its whole environment. Nothing is inherited
// but the places of a few programs, and the keys are dummies. It leaves permissions to the adapter.
func (m *Model) Env(home string) ([]string, error) {
	files, env := m.dialect.setup(m.url, home)
	files["tmp/.keep"] = ""
	files[".gitconfig"] = "[user]\nname = Scripted\nemail = scripted@example.invalid\n[init]\ndefaultBranch = main\n"
	if err := WriteFiles(home, files); err != nil {
		return nil, err
	}
	return append(env, "HOME="+home, "TMPDIR="+home+"/tmp", "PATH="+searchPath(), "SHELL=/bin/bash",
		"LANG=C.UTF-8", "NO_PROXY=127.0.0.1,localhost"), nil
}

// WriteFiles writes files by their paths below dir, and makes the folders that they need.
func WriteFiles(dir string, files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			return err
		}
	}
	return nil
}

func searchPath() string {
	var dirs []string
	for _, program := range []string{"node", "git", "rg"} {
		if path, err := exec.LookPath(program); err == nil {
			dirs = append(dirs, filepath.Dir(path))
		}
	}
	return strings.Join(slices.Compact(append(dirs, "/usr/bin", "/bin")), ":")
}
