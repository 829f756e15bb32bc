package gate

import (
	"os"
	"path"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/shell"
	"github.com/supermux-go/supermux/permission"
)

const (
	// maxPaths bounds the paths of one call, and maxListed the folder entries that its globs read.
	maxPaths  = 60_000
	maxListed = 50_000
	// maxWork bounds [disk.work].
	maxWork = 32 << 20
	// maxPathBytes is the kernel's own limit.
	maxPathBytes = 4096
)

// scriptUses resolves the paths of a line. If the line makes symlinks, it does
// so twice: as things are, and as they would be.
func (in *inspector) scriptUses() {
	uses := in.script.Uses
	for i := range uses {
		in.use(&uses[i])
	}
	if slices.ContainsFunc(uses, func(u shell.Use) bool { return u.Link }) {
		in.disk.planned = map[string]string{}
		for i := range uses {
			in.use(&uses[i])
		}
	}
}

func (in *inspector) use(u *shell.Use) {
	dirs := u.Dirs
	sameFromAnywhere := path.IsAbs(u.Path.Text) && u.Source == nil
	if sameFromAnywhere || len(dirs) == 0 {
		dirs = []string{""}
	}
	for _, dir := range dirs {
		if in.unread != "" {
			return
		}
		a := access{op: u.Op, tree: u.Tree, owner: u.Owner, moved: u.Op == shell.Remove && u.Tree}
		if u.Path.Pattern == "" && u.Source == nil {
			in.add(a, from(dir, u.Path.Text))
			continue
		}
		in.checkEmptying(u, dir)
		a.swept = u.Path.Dots && !strings.Contains(strings.ToLower(dir+"/"+u.Path.Text), "/.git/")
		files, whole := in.expand(u.Path, dir)
		for _, file := range files {
			a.optionLike = u.Path.Pattern != "" && strings.HasPrefix(file, "-") && !strings.HasPrefix(u.Path.Text, "-")
			if u.Source == nil {
				in.add(a, from(dir, file))
			} else {
				in.transfer(a, u, from(dir, file), dir)
			}
		}
		if !whole {
			in.tooMany(a)
		}
	}
}

func from(dir, file string) string {
	if strings.HasPrefix(file, shell.Unknown) {
		return file
	}
	return absoluteFrom(dir, file)
}

func (in *inspector) tooMany(a access) {
	if a.op.Changes() {
		in.giveUp()
	}
	in.add(a, shell.Unknown)
}

func (in *inspector) giveUp() {
	in.unread = "the call names more files than the gate can check"
	in.flag(shell.Opaque, in.unread, "")
}

// spent reports whether a limit has been passed.
func (in *inspector) spent() bool {
	if in.unread == "" && (len(in.paths) >= maxPaths || in.disk.work > maxWork) {
		in.giveUp()
	}
	return in.unread != ""
}

// transfer adds what a copy, a move or a link writes at dest.
func (in *inspector) transfer(a access, u *shell.Use, dest, dir string) {
	a.created = true
	exists, folder := in.disk.kind(dest)
	tidy := path.Clean(dest)
	into := u.Into || folder || strings.HasSuffix(dest, "/.") || strings.HasSuffix(dest, "/..") ||
		within(in.workspaceNamed, tidy) || within(in.place.Home, tidy)
	write := func(file, source string) {
		taken, isFolder := in.disk.kind(file)
		a.overwrites = taken && !isFolder
		if !u.Link || len(file) > maxPathBytes || in.spent() {
			in.add(a, file)
			return
		}
		at := in.disk.resolve(file, false)
		if in.disk.planned == nil {
			in.addResolved(a, file, at)
		} else {
			in.disk.planned[at] = source
		}
	}
	if !into {
		write(dest, u.Source.Text)
		// The line itself may make a folder of that name first.
		if exists || strings.Contains(path.Base(dest)[1:], ".") {
			return
		}
	}
	sources, whole := in.expand(*u.Source, dir)
	for _, source := range sources {
		write(dest+"/"+path.Base(source), source)
	}
	if !whole {
		in.tooMany(a)
	}
}

// expand returns the paths that a word may stand for, relative to dir if the
// word is. A glob gives the files that it matches now, itself, and the
// protected names that it spells out in part.
func (in *inspector) expand(word shell.Word, dir string) (files []string, whole bool) {
	if word.Pattern == "" || len(word.Pattern) > maxPathBytes {
		return []string{word.Text}, true
	}
	files = []string{""}
	parts := strings.Split(word.Pattern, "/")
	for i, part := range parts {
		last := i == len(parts)-1
		var next []string
		for _, start := range files {
			if part == "**" && !last {
				next = append(next, start)
			}
			for _, name := range in.names(from(dir, start), part, word.Dots, last) {
				if !last {
					name += "/"
				}
				next = append(next, start+name)
			}
			in.disk.listed++
			if len(next) > maxListed || in.disk.listed > maxListed {
				return append(next, word.Text), false
			}
		}
		files = next
	}
	return files, true
}

// names returns the names in dir that one part of a glob may stand for.
func (in *inspector) names(dir, pattern string, dots, last bool) []string {
	literal, wild := unescapeGlob(pattern)
	names := []string{literal}
	if !wild {
		return names
	}
	matches := func(pattern, name string) bool {
		if name[0] == '.' && !dots && pattern[0] != '.' {
			return false
		}
		matched, err := path.Match(pattern, name)
		return matched || err != nil || strings.Contains(pattern, "[:") || strings.Contains(pattern, shell.Unknown)
	}
	if spellsOut(pattern) {
		lower := strings.ToLower(pattern)
		for _, name := range in.site.names {
			if matches(lower, name) {
				names = append(names, name)
			}
		}
	}
	if !last && !dots && pattern[0] == '.' && matches(pattern, "..") {
		names = append(names, "..")
	}
	for _, e := range in.list(dir) {
		// Neither find nor ** goes through a symlink.
		followsLink := e.Type()&os.ModeSymlink != 0 && (pattern != "**" || !dots)
		if !last && !e.IsDir() && !followsLink {
			continue
		}
		// The pattern of find may be that of -iname.
		inAnyCase := dots && matches(strings.ToLower(pattern), strings.ToLower(e.Name()))
		if inAnyCase || matches(pattern, e.Name()) {
			names = append(names, e.Name())
		}
	}
	return names
}

func (in *inspector) list(dir string) []os.DirEntry {
	if strings.Contains(dir, shell.Unknown) || in.spent() {
		return nil
	}
	// The final dot makes opening a named pipe fail instead of wait.
	folder, err := os.Open(in.disk.resolve(dir, true) + "/.")
	if err != nil {
		return nil
	}
	defer folder.Close()
	entries, _ := folder.ReadDir(max(1, maxListed+1-in.disk.listed))
	in.disk.listed += len(entries)
	return entries
}

func unescapeGlob(pattern string) (literal string, wild bool) {
	var b strings.Builder
	for i := 0; i < len(pattern); i++ {
		opensSet := pattern[i] == '[' && strings.Contains(pattern[i:], "]")
		if pattern[i] == '\\' && i+1 < len(pattern) {
			i++
		} else if pattern[i] == '*' || pattern[i] == '?' || opensSet {
			wild = true
		}
		b.WriteByte(pattern[i])
	}
	return b.String(), wild
}

// spellsOut reports whether a glob aims at a name, as AGENTS.* and .cl* do and *.md does not.
func spellsOut(pattern string) bool {
	if pattern[0] == '.' {
		return true
	}
	stem := strings.TrimSuffix(pattern, path.Ext(pattern))
	return len(stem)-strings.Count(stem, "*")-strings.Count(stem, "?") >= 3
}

// search adds the pattern of a search tool: the folder before its first wildcard, and the names that it spells out.
func (in *inspector) search(a access, pattern, dir string) {
	patterns := alternatives(pattern)
	for _, pattern := range patterns {
		pattern = in.absolute(pattern, shell.Unknown)
		rest, relative := strings.CutPrefix(pattern, shell.Unknown+"/")
		wild := strings.IndexAny(rest, "*?[{")
		start := rest
		if wild >= 0 {
			start = rest[:strings.LastIndexByte(rest[:wild], '/')+1]
		}
		at := func(file string) string {
			if relative {
				return dir + "/" + file
			}
			return file
		}
		// The brackets may be part of a real name, as in app/[id]/page.tsx.
		in.add(a, at(rest))
		if in.category == permission.Read && !strings.Contains(rest, "*") {
			continue
		}
		root := a
		readsAnyDepth := a.op == shell.Read && strings.Contains(rest, "**")
		root.tree = a.tree || readsAnyDepth
		in.add(root, at(start))
		if tail := rest[len(start):]; strings.Contains("/"+tail+"/", "/../") || strings.Contains(tail, "{") {
			in.add(a, shell.Unknown)
		} else if !strings.Contains(tail, "**") {
			files, _ := in.expand(shell.Word{Text: rest, Pattern: rest}, dir)
			for _, file := range files {
				in.add(a, at(file))
			}
		}
	}
}

// alternatives expands the {a,b} lists of a pattern, as far as a bound allows.
func alternatives(pattern string) []string {
	const most = 64
	out := []string{pattern}
	for i := 0; i < len(out) && len(out) < most; {
		end := strings.IndexByte(out[i], '}')
		start := strings.LastIndexByte(out[i][:max(0, end)], '{')
		if start < 0 || len(out[i]) > maxPathBytes || !strings.Contains(out[i][start:end], ",") {
			i++
			continue
		}
		var choices []string
		for choice := range strings.SplitSeq(out[i][start+1:end], ",") {
			choices = append(choices, out[i][:start]+choice+out[i][end+1:])
		}
		out = slices.Replace(out, i, i+1, choices...)
	}
	return out
}

// removal adds where a removed symlink leads, and protects a whole folder outside the workspace.
func (in *inspector) removal(a access, file string) {
	real := in.disk.resolve(file, true)
	if real != in.disk.resolve(file, false) {
		in.addResolved(a, file, real)
	}
	if _, folder := in.disk.kind(real); folder && !a.moved && (real == in.workspace || !within(real, in.workspace)) {
		in.flag(kindDelete, "deleting the folder "+real+" reaches beyond the inside of the workspace", real)
	}
}

// add resolves a path, and notes what protects it.
func (in *inspector) add(a access, file string) {
	if len(in.paths) > 0 && in.spent() {
		return
	}
	if len(file) > maxPathBytes {
		if a.op <= shell.Mention {
			return
		}
		file = shell.Unknown + "/" + path.Base(file)
	}
	// These lead somewhere else for the agent than for us.
	if strings.HasPrefix(file, "/proc/") && (strings.Contains(file, "/cwd") || strings.Contains(file, "/fd/")) {
		file = shell.Unknown + file
	}
	at := strings.Index(file, shell.Unknown)
	if at < 0 {
		in.addResolved(a, file, in.disk.resolve(file, a.op < shell.Remove))
		return
	}
	a.unknown = true
	known := strings.LastIndexByte(file[:at], '/') + 1
	real := strings.TrimSuffix(in.disk.resolve(file[:known], true), "/") + "/" + file[known:]
	if known == 0 {
		real = file
	}
	in.addResolved(a, file, strings.ReplaceAll(strings.TrimSuffix(real, "/"), "/./", "/"))
}

func (in *inspector) addResolved(a access, file, real string) {
	a.real, a.named = real, withoutFirmlink(path.Clean(file))
	if within(a.named, in.workspaceNamed) && in.workspaceNamed != in.workspace {
		a.named = path.Join(in.workspace, a.named[len(in.workspaceNamed):])
	}
	// Whoever can replace the workspace's own folder with a symlink can make anything "inside".
	uproots := (a.op >= shell.Remove || a.created) && (within(in.workspace, real) || within(in.workspaceNamed, real))
	a.inside = path.IsAbs(real) && within(real, in.workspace) && !uproots
	if a.outside() && a.op != shell.Hint {
		_, a.folder = in.disk.kind(real)
		top, _, _ := strings.Cut(real[1:], "/")
		a.plausible = top != "" && !in.disk.lookup("/"+top, true).missing
		a.temp = a.op.Changes() && !uproots && in.disk.inTemp(real)
	}
	if a.outside() && !uproots && in.place.Working.hold(&a, real) {
		a.inside, a.working = true, true
	}
	if a.outside() && !uproots && in.inPrivateTemp(real) {
		a.inside = true
	}
	in.protect(&a)
	in.paths = append(in.paths, a)
}
