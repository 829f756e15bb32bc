package gate

import (
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/shell"
	"github.com/supermux-go/supermux/permission"
)

// Covers reports whether second asks for nothing more than first, so that an
// answer to first holds for it. Some agents ask twice about one call.
func Covers(first, second *Facts) bool {
	if first == nil || second == nil {
		return false
	}
	a, b := first.call, second.call
	switch {
	case b.Unsandboxed && !a.Unsandboxed, b.LeavesPlan != a.LeavesPlan, second.host != "" && second.host != first.host:
		return false
	case slices.ContainsFunc(second.hazards, func(h hazard) bool { return !first.shows(h) }):
		return false
	case first.unknown || second.unknown:
		// Unseen arguments cannot be compared; only the very same request asks for no more.
		return first.unknown == second.unknown && a.CallID != "" && a.CallID == b.CallID && first.dir == second.dir &&
			a.Command == b.Command && slices.Equal(a.Paths, b.Paths) && first.sameTool(second)
	case second.category == permission.Execute:
		return first.category == permission.Execute && first.dir == second.dir && sameLine(a.Command, b.Command)
	case second.edits():
		return first.edits() && first.holdsPathsOf(second)
	case second.reads():
		return (first.reads() || first.edits()) && first.holdsPathsOf(second)
	}
	return first.sameTool(second) && first.holdsPathsOf(second)
}

func (f *Facts) shows(h hazard) bool {
	return slices.ContainsFunc(f.hazards, func(own hazard) bool { return own.kind == h.kind && own.path == h.path })
}

func (f *Facts) sameTool(other *Facts) bool {
	a, b := f.call, other.call
	return f.category == other.category && a.Tool == b.Tool && a.Plan == b.Plan &&
		(string(a.Input) == string(b.Input) || canonicalJSON(a.Input) != "" && canonicalJSON(a.Input) == canonicalJSON(b.Input))
}

func sameLine(a, b string) bool {
	if a == b {
		return true
	}
	innerA, innerB := shell.Inner(a), shell.Inner(b)
	return innerA == b || a == innerB || innerA == innerB
}

// holdsPathsOf reports whether f names each path of other, or a folder outside the workspace that holds it.
func (f *Facts) holdsPathsOf(other *Facts) bool {
	named := make(map[string]bool, len(f.paths))
	var folders []string
	for _, a := range f.paths {
		named[a.real] = true
		if dir, wild := strings.CutSuffix(a.real, "/*"); (wild || a.folder) && a.outside() {
			folders = append(folders, dir)
		}
	}
	return !slices.ContainsFunc(other.paths, func(b access) bool { return b.unknown || !named[b.real] && !below(b.real, folders) })
}
