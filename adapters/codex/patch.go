package codex

import (
	"cmp"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/internal/lazy"
	"github.com/supermux-go/supermux/permission"
)

const devNull = "/dev/null"

// change is one file of a patch.
type change struct {
	Path string `json:"path"`
	Kind struct {
		// Type is add, delete or update.
		Type   string `json:"type"`
		MoveTo string `json:"move_path"`
	} `json:"kind"`
	// Diff is hunks for an update, and otherwise the file's content.
	Diff string `json:"diff"`
}

func (c change) target() string { return cmp.Or(c.Kind.MoveTo, c.Path) }

func (c change) unified() string {
	switch {
	case c.Kind.Type == "add" && c.Diff != "":
		return common.Diff(c.Path, "", c.Diff)
	case c.Kind.Type == "delete" && c.Diff != "":
		return common.Diff(c.Path, c.Diff, "")
	case c.Kind.Type == "add":
		return "--- " + devNull + "\n+++ " + c.Path + "\n"
	case c.Kind.Type == "delete":
		return "--- " + c.Path + "\n+++ " + devNull + "\n"
	}
	return "--- " + c.Path + "\n+++ " + c.target() + "\n" + strings.TrimSuffix(c.Diff, "\n\nMoved to: "+c.Kind.MoveTo)
}

func changesCall(id string, changes []change) permission.Call {
	described := permission.Call{CallID: id, Tool: toolPatch, Category: permission.Edit, Incomplete: len(changes) == 0}
	var diff strings.Builder
	deletes := 0
	for _, c := range changes {
		described.Paths = append(described.Paths, c.Path, c.target())
		diff.WriteString(c.unified())
		if c.Kind.Type == "delete" {
			deletes++
		}
	}
	slices.Sort(described.Paths)
	described.Paths, described.Diff = slices.Compact(described.Paths), diff.String()
	verb := "Edit "
	if deletes > 0 && deletes == len(changes) {
		described.Category, verb = permission.Delete, "Delete "
	}
	described.Title = firstLine(verb + strings.Join(described.Paths, ", "))
	return described
}

// patchHeader is looser than Codex's parser, so that it may find a file too
// many but never one too few.
var patchHeader = lazy.Regexp(`^\*\*\* (Add File|Delete File|Update File|Move to):(.*)$`)

// patchCall describes a patch in Codex's own format, which is all that the
// hook gets. Its hunks have no line numbers.
func patchCall(id, dir, patch string) permission.Call {
	var changes []change
	var body strings.Builder
	flush := func() {
		if len(changes) > 0 {
			changes[len(changes)-1].Diff += body.String()
		}
		body.Reset()
	}
	for line := range strings.Lines(patch) {
		header := patchHeader().FindStringSubmatch(strings.TrimSpace(line))
		switch {
		case header != nil:
			flush()
			changes = addHeader(changes, header[1], resolve(dir, strings.TrimSpace(header[2])))
		case len(changes) == 0 || strings.HasPrefix(line, "*** "):
		case changes[len(changes)-1].Kind.Type == "add":
			body.WriteString(strings.TrimPrefix(line, "+"))
		default:
			body.WriteString(line)
		}
	}
	flush()
	return changesCall(id, changes)
}

func addHeader(changes []change, header, path string) []change {
	last := len(changes) - 1
	if header == "Move to" && last >= 0 && changes[last].Kind.Type == "update" && changes[last].Kind.MoveTo == "" {
		changes[last].Kind.MoveTo = path
		return changes
	}
	c := change{Path: path}
	c.Kind.Type = cmp.Or(map[string]string{"Add File": "add", "Delete File": "delete"}[header], "update")
	return append(changes, c)
}

// shellPatch matches `[cd DIR &&] apply_patch <<'END'`, then the document and its last line.
var shellPatch = lazy.Regexp(`\A\s*(?:cd +(?:([\w./][\w./-]*)|'([^'\n]+)'|"([^"$\\\x60\n]+)") *&& *)?apply_?patch *<< *` +
	`(?:'(\w+)'|"(\w+)"|(\w+)) *\n((?s:.*)\n)(\w+)\n*\z`)

// patchInShell recognises a shell line that is nothing but a patch. Codex
// applies that as an edit, so it must be judged as one.
func patchInShell(command string) (patch, dir string, ok bool) {
	m := shellPatch().FindStringSubmatch(command)
	if m == nil {
		return "", "", false
	}
	patch, end := m[7], m[8]
	endsEarly := strings.Contains("\n"+patch, "\n"+end+"\n")
	expands := m[6] != "" && strings.ContainsAny(patch, "$`\\")
	return patch, m[1] + m[2] + m[3], end == m[4]+m[5]+m[6] && !endsEarly && !expands
}
