package gate

import (
	"path"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/shell"
)

// The kinds of protected call, beside those of package shell.
const (
	kindDelete       = "delete"
	kindPath         = "path"
	kindInstructions = "instructions"
	// kindCommand is supermux itself and the config's commands. Only protected:* names it.
	kindCommand = "command"
)

var protectedKinds = []string{
	shell.ForcePush, shell.Reset, shell.Clean, kindDelete, shell.Opaque, kindPath, kindInstructions,
	shell.DiscardWork, shell.DropSavedWork, shell.WipeRepository, shell.RemoteDelete, shell.DataWipe,
	shell.InfraDestroy, shell.KillByName,
}

// hazard is one reason why a call is protected.
type hazard struct {
	kind, reason, path string
	// loss marks a hazard that a rule may spell out, and command then indexes the command that causes it.
	loss    bool
	command int
}

// maxHazards bounds the hazards that are told apart. Past it only a new kind is added.
const maxHazards = 64

func (f *Facts) flag(kind, reason, file string) {
	f.addHazard(hazard{kind: kind, reason: reason, path: file})
}

func (f *Facts) addHazard(h hazard) {
	if len(f.hazards) >= maxHazards {
		h = hazard{kind: h.kind, reason: h.reason, path: shell.Unknown} // No grant or rule lifts it.
	}
	same := func(old hazard) bool {
		return old.kind == h.kind && old.path == h.path && old.loss == h.loss && old.command == h.command
	}
	if !slices.ContainsFunc(f.hazards, same) {
		f.hazards = append(f.hazards, h)
	}
}

func (f *Facts) has(kind string) bool {
	return slices.ContainsFunc(f.hazards, func(h hazard) bool { return h.kind == kind })
}

func (f *Facts) hazardReason() string {
	if len(f.hazards) == 0 {
		return ""
	}
	return f.hazards[0].reason
}

// protect notes each protection that covers a.
func (in *inspector) protect(a *access) {
	switch {
	case a.op != shell.Erase:
	case a.unknown:
		const reason = "the target of a recursive delete cannot be known from the command's text"
		in.flag(shell.Opaque, reason, "")
		in.flag(kindDelete, reason, "")
	case !a.inside && !in.inFreshFolder(a.real):
		in.flag(kindDelete, "the recursive delete of "+in.show(a)+" is not strictly inside the workspace", a.real)
	}
	for i, file := range [...]string{a.real, a.named} {
		if i == 1 && file == a.real {
			break
		}
		lower := strings.ToLower(file)
		if what := in.guarded(a, lower); what != "" {
			in.flag(kindPath, in.show(a)+" "+what, a.real)
		}
		// Working files lie among the agent's settings, but a link to one may have any name.
		working := a.working && in.place.Working.hold(a, file)
		if !a.op.Changes() || working {
			continue
		}
		part := in.gitPart(a, file, lower)
		if part == gitRecords {
			in.wipes(a.owner, a.real, "the call changes "+in.showFile(file)+", where git keeps the repository's history")
		}
		if part == gitSettings || in.instructs(a, file, lower) {
			granted := a.real
			if a.unknown {
				granted = shell.Unknown
			}
			effect := ", which instructs or configures agents"
			if part == gitSettings {
				effect = ", which configures git"
			}
			in.flag(kindInstructions, "the call changes "+in.showFile(file)+effect, granted)
		}
	}
}

// guarded says what protected path lower is, or lies above.
func (in *inspector) guarded(a *access, lower string) string {
	s := in.site
	if !a.inside {
		own := s.asOwnHome(lower)
		changesStartup := a.op.Changes() && below(own, s.startups)
		if own != "" && (changesStartup || below(own, s.secrets)) {
			return "is a credential store or a shell start-up file"
		}
	}
	for _, dir := range s.private {
		// A workspace or a skill that is kept in supermux's folders is still the agent's to use.
		inOwnWorkspace := a.inside && len(in.workspace) > len(dir)
		if within(lower, dir) && !inOwnWorkspace && !a.working {
			return "belongs to supermux's own state or config"
		}
	}
	switch {
	case below(lower, s.secrets):
		return "is a credential store or another protected path"
	case a.op.Changes() && below(lower, s.startups):
		return "is a shell start-up file"
	case !a.tree && !a.created, a.unknown:
		return ""
	}
	holds := func(store string) bool {
		if !within(store, lower) {
			return false
		}
		exists, _ := in.disk.kind(s.trueCase[store])
		return exists || !a.inside
	}
	changesStartup := a.op.Changes() && slices.ContainsFunc(s.startups, holds)
	if changesStartup || slices.ContainsFunc(s.secrets, holds) || slices.ContainsFunc(s.private, holds) {
		return "holds a credential store or another protected path"
	}
	return ""
}

func below(file string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return within(file, dir) })
}

// asOwnHome maps a path in another user's home, or in an unknown folder, to the same path in ours.
func (s *site) asOwnHome(lower string) string {
	top, rest, _ := strings.Cut(strings.TrimPrefix(lower, "/"), "/")
	switch {
	case s.home == "":
		return ""
	case top == "home" || top == "users":
		_, rest, _ = strings.Cut(rest, "/")
	case top != "root" && top != shell.Unknown:
		return ""
	}
	return strings.ToLower(s.home) + "/" + rest
}

// instructs reports whether changing file changes what agents are told or may do.
func (in *inspector) instructs(a *access, file, lower string) bool {
	s := in.site
	if strings.HasSuffix(lower, ".md") && s.isPlan(lower) {
		return false
	}
	// Agents keep the worktrees that they work in below their own folders.
	if a.inside && within(file, in.workspace) && strings.Contains(in.workspace, "/worktrees/") {
		lower = strings.ToLower(file[len(in.workspace):])
	} else if slices.ContainsFunc(s.agentHomes, func(dir string) bool { return within(lower, dir) && (!a.inside || len(in.workspace) <= len(dir)) }) {
		return true
	}
	if s.namesInstructions(in.withoutWorktreeFolder(a, lower)) {
		return true
	}
	if a.op < shell.Remove && !a.created {
		return false
	}
	// .git and .github go as a whole, with the protected files in them.
	for _, name := range s.instructions {
		if dir := path.Dir(strings.TrimSuffix(name, "/")); dir != "/" && strings.HasSuffix(lower, dir) {
			if exists, _ := in.disk.kind(file + name[len(dir):]); exists || dir == "/.git" {
				return true
			}
		}
	}
	return false
}

func (s *site) namesInstructions(lower string) bool {
	return slices.ContainsFunc(s.instructions, func(name string) bool {
		dir, isFolder := strings.CutSuffix(name, "/")
		inFolder := isFolder && strings.Contains(lower, name)
		return inFolder || strings.HasSuffix(lower, dir)
	})
}

func (s *site) isPlan(lower string) bool {
	return slices.ContainsFunc(s.plans, func(plans planFiles) bool {
		return matchesBelow(plans.folder, plans.glob, lower) && !s.namesInstructions(lower[len(plans.folder):])
	})
}

// offerable reports whether a file or folder may be offered as a grant or as a new workspace.
func (s *site) offerable(file string) bool {
	lower := strings.ToLower(file)
	if !path.IsAbs(file) || strings.ContainsAny(file, shell.Unknown+"\n") || file != strings.TrimSpace(file) ||
		strings.Contains(lower+"/", "/.vscode/") || strings.Contains(lower+"/", "/.idea/") {
		return false
	}
	for _, form := range [...]string{lower, strings.TrimSuffix(s.asOwnHome(lower), "/")} {
		for _, list := range [...][]string{s.secrets, s.private, s.startups, s.settings} {
			if slices.ContainsFunc(list, func(dir string) bool { return within(form, dir) || within(dir, form) }) {
				return false
			}
		}
	}
	return true
}
