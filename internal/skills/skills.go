// Package skills finds the skills in a folder, and lists them for an agent that
// cannot load them by itself. A skill is a folder with a SKILL.md, and has that folder's name.
package skills

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/textfile"
)

// File is the file that makes a folder a skill.
const File = "SKILL.md"

// maxAbout bounds what a listing says of one skill. A description has at most 1,024 characters.
const maxAbout = 1500

// In returns the folder if it is a skill, and otherwise the skills that it holds.
func In(folder string) (found []string, err error) {
	if !filepath.IsAbs(folder) {
		return nil, fmt.Errorf("the skills folder %q is relative; give an absolute path", folder)
	}
	if isSkill(folder) {
		return []string{filepath.Clean(folder)}, nil
	}
	entries, err := os.ReadDir(folder)
	if err != nil {
		return nil, fmt.Errorf("cannot read the skills folder: %w; name a folder that exists", err)
	}
	for _, entry := range entries {
		if skill := filepath.Join(folder, entry.Name()); isSkill(skill) {
			found = append(found, skill)
		}
	}
	if found == nil {
		return nil, fmt.Errorf("%s holds no skill; it needs a %s, or folders that have one", folder, File)
	}
	return found, nil
}

func isSkill(folder string) bool {
	info, err := os.Stat(filepath.Join(folder, File))
	return err == nil && info.Mode().IsRegular()
}

// Add appends skills to a list. One takes the place of an earlier one of the same name.
func Add(list []string, skills ...string) []string {
	for _, skill := range skills {
		sameName := func(other string) bool { return filepath.Base(other) == filepath.Base(skill) }
		list = append(slices.DeleteFunc(list, sameName), skill)
	}
	return list
}

// Listing tells a model of the skills. It is empty if there are none.
func Listing(skills []string) string {
	if len(skills) == 0 {
		return ""
	}
	var text strings.Builder
	text.WriteString("You have the skills below. When a task fits one, first read its file, and then follow it. " +
		"The paths in a skill start from that file's folder.")
	for _, skill := range skills {
		path := filepath.Join(skill, File)
		content, _ := textfile.Read(path) // The model learns what is wrong when it reads the file.
		about, body := SplitHeader(string(content))
		if about == "" {
			about, _, _ = strings.Cut(body, "\n")
		}
		about = strings.ToValidUTF8(about[:min(len(about), maxAbout)], "")
		fmt.Fprintf(&text, "\n\nSkill %s, in %s\n%s", filepath.Base(skill), path, about)
	}
	return text.String()
}

// SplitHeader parts a Markdown file into the header between its two lines of dashes, if it has one, and its body.
func SplitHeader(text string) (header, body string) {
	text = strings.TrimSpace(strings.ReplaceAll(text, "\r\n", "\n"))
	rest, opened := strings.CutPrefix(text, "---")
	header, body, closed := strings.Cut(rest, "\n---")
	if !opened || !closed {
		return "", text
	}
	return strings.TrimSpace(header), strings.TrimSpace(body)
}
