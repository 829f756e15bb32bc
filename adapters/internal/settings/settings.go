// Package settings reads the files in which agents keep their own permission
// rules, and holds what the readers of several agents have in common.
package settings

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/pelletier/go-toml/v2"
	"github.com/tailscale/hujson"

	"github.com/supermux-go/supermux/internal/textfile"
	"github.com/supermux-go/supermux/internal/vendors"
	"github.com/supermux-go/supermux/permission"
)

// File is a settings file, which need not exist.
type File struct {
	Path string
	// Repository says that it is the repository's and not the user's.
	Repository bool
	// Base is the folder where the relative paths in its rules start.
	Base string
}

// Rule begins a rule that was found in the file.
func (f File) Rule(decision permission.Decision, text string) vendors.Rule {
	return vendors.Rule{Decision: decision, Text: text, Source: f.Path, Repository: f.Repository, Base: f.Base}
}

// Unreadable stands for the rules that the file may hold.
func (f File) Unreadable(err error) []vendors.Rule {
	rule := f.Rule(permission.Deny, "")
	rule.Problem = err.Error()
	return []vendors.Rule{rule}
}

// Text returns the file as UTF-8 with no byte order mark. A missing file is empty.
func (f File) Text() ([]byte, error) {
	text, err := textfile.Read(f.Path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err // The caller names the file.
	}
	return text, err
}

// ReadJSON decodes the file, which may have comments and trailing commas. A missing or empty one leaves into as it is.
func ReadJSON[T any](f File, into *T) error {
	text, err := f.Text()
	if err != nil || len(bytes.TrimSpace(text)) == 0 {
		return err
	}
	// The parser has no limit of its own on nesting, and wants a line's end after a comment.
	if bytes.Count(text, []byte("["))+bytes.Count(text, []byte("{")) > 20_000 {
		return errors.New("it has over 20,000 lists and objects")
	}
	text, err = hujson.Standardize(append(text, '\n'))
	if err != nil {
		return fmt.Errorf("it is not valid JSON (%s)", strings.TrimPrefix(err.Error(), "hujson: "))
	}
	err = json.Unmarshal(text, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%q cannot be a JSON %s", wrong.Field, wrong.Value)
	}
	return err
}

// ReadTOML decodes the file. A missing one leaves into as it is.
func ReadTOML[T any](f File, into *T) error {
	text, err := f.Text()
	if err != nil {
		return err
	}
	err = toml.Unmarshal(text, into)
	if wrong, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := wrong.Position()
		return fmt.Errorf("line %d is not valid (%s)", line, strings.TrimPrefix(err.Error(), "toml: "))
	}
	return err
}

// In lists the files of a folder whose names end so, in order.
func In(folder, suffix string) (paths []string) {
	entries, _ := os.ReadDir(folder) // most users have no such folder
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), suffix) {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}

// ProjectFolders lists the folders from the top of the repository down to the
// agent's, or only that one outside a repository. The user's home is never among
// them, as the settings there are the user's own.
func ProjectFolders(l vendors.Launch) []string {
	folders := []string{Resolved(l.Dir)}
	for dir := folders[0]; !isTop(dir); dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			folders = folders[:1]
			break
		}
		folders = append(folders, filepath.Dir(dir))
	}
	slices.Reverse(folders)
	home := Resolved(l.Home(""))
	return slices.DeleteFunc(folders, func(folder string) bool { return folder == home })
}

// isTop passes over an empty .git folder, which a sandbox can leave behind.
func isTop(dir string) bool {
	_, err := os.Lstat(filepath.Join(dir, ".git", "HEAD"))
	return err == nil || errors.Is(err, syscall.ENOTDIR)
}

// Resolved returns a path with its symlinks resolved, or as it is if it does not exist.
func Resolved(path string) string {
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	}
	return path
}

// Skills returns folders of skills as working files. People often link a skill in
// from a repository of their own, so where such a link leads counts too.
func Skills(folders ...string) (files []vendors.WorkingFiles) {
	for _, folder := range folders {
		files = append(files, vendors.WorkingFiles{Folder: folder, Glob: "**"})
		entries, _ := os.ReadDir(folder) // most users have no such folder
		for _, entry := range entries {
			skill := filepath.Join(folder, entry.Name())
			if _, err := os.Stat(skill + "/SKILL.md"); err == nil && !entry.IsDir() {
				files = append(files, vendors.WorkingFiles{Folder: skill, Glob: "**"})
			}
		}
	}
	return files
}

// EscapeGlob returns the glob that matches only text.
func EscapeGlob(text string) string { return globEscaper.Replace(text) }

var globEscaper = strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "]", `\]`, "{", `\{`, "}", `\}`)
