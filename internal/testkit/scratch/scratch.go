// Package scratch makes folders and git repositories for tests, and reads them back.
package scratch

import (
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Folder is one that is removed when its test ends.
type Folder struct {
	t testing.TB
	// Dir has no symlink in it.
	Dir string
}

// New makes an empty folder.
func New(t testing.TB) Folder {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return At(t, dir)
}

// At is a folder that something else made.
func At(t testing.TB, dir string) Folder { return Folder{t: t, Dir: dir} }

// Repository makes a git repository on the branch main, and commits what a shell script makes there.
func Repository(t testing.TB, script string) Folder {
	t.Helper()
	f := New(t)
	f.Sh("git init -q -b main --template=\n" + script + "\ngit add -A; git commit -q --allow-empty -m first")
	return f
}

// Path is that of something in the folder.
func (f Folder) Path(name string) string { return filepath.Join(f.Dir, name) }

// Sh runs a shell script in the folder, stops the test if any line fails, and
// returns the output without its last newline. Git reads no user's settings there.
func (f Folder) Sh(script string) string {
	f.t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = f.Dir
	cmd.Env = []string{
		"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull,
		"GIT_AUTHOR_NAME=test", "GIT_AUTHOR_EMAIL=test@localhost", "GIT_COMMITTER_NAME=test", "GIT_COMMITTER_EMAIL=test@localhost",
	}
	out, err := cmd.CombinedOutput()
	if err != nil {
		f.t.Fatalf("%s: %v\n%s", script, err, out)
	}
	return strings.TrimSuffix(string(out), "\n")
}

// Write makes a file, and the folders above it.
func (f Folder) Write(name, content string) {
	f.t.Helper()
	if err := os.MkdirAll(filepath.Dir(f.Path(name)), 0o777); err != nil {
		f.t.Fatal(err)
	}
	if err := os.WriteFile(f.Path(name), []byte(content), 0o666); err != nil {
		f.t.Fatal(err)
	}
}

// Contents maps each path to a file's bytes, "exec " and the bytes, "link " and a target, or "folder".
type Contents map[string]string

// Contents reads all that is in the folder, but for any .git.
func (f Folder) Contents() Contents {
	f.t.Helper()
	contents := Contents{}
	err := filepath.WalkDir(f.Dir, func(path string, entry fs.DirEntry, err error) error {
		name := strings.TrimPrefix(path, f.Dir+"/")
		switch {
		case err != nil || path == f.Dir:
		case entry.Name() == ".git" && entry.IsDir():
			return fs.SkipDir
		case entry.Name() != ".git":
			contents[name], err = describe(path)
		}
		return err
	})
	if err != nil {
		f.t.Fatal(err)
	}
	return contents
}

func describe(path string) (string, error) {
	info, err := os.Lstat(path)
	switch {
	case err != nil:
		return "", err
	case info.IsDir():
		return "folder", nil
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := os.Readlink(path)
		return "link " + target, err
	}
	data, err := os.ReadFile(path)
	if info.Mode()&0o100 != 0 {
		return "exec " + string(data), err
	}
	return string(data), err
}

// Expect stops the test unless the folder holds exactly this.
func (f Folder) Expect(want Contents) {
	f.t.Helper()
	got := f.Contents()
	all := maps.Clone(got)
	maps.Copy(all, want)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		have, isThere := got[name]
		wanted, isWanted := want[name]
		if have != wanted || isThere != isWanted {
			f.t.Errorf("%q: got %.200q (there: %t), want %.200q (there: %t)", name, have, isThere, wanted, isWanted)
		}
	}
	if !maps.Equal(got, want) {
		f.t.FailNow()
	}
}
