package shell

import (
	"path"
	"slices"
	"strings"
)

// spot is one state that the shell's working folder may be in.
type spot struct {
	dir, old string
	// stack holds the folders of pushd, each after a newline.
	stack string
}

// spots is every such state at one point of a line. It is never changed in place.
type spots []spot

// maxSpots bounds the states that are told apart. Past it the folder is unknown.
const maxSpots = 24

// maxDirBytes bounds the length of a folder that is followed.
const maxDirBytes = 1024

func (s spots) union(more spots) spots {
	if len(s) == 0 {
		return more
	}
	for _, m := range more {
		if len(s) >= maxSpots {
			m = spot{dir: Unknown, old: Unknown}
		}
		if !slices.Contains(s, m) {
			s = append(slices.Clip(s), m)
		}
	}
	return s
}

// with adds folders of which nothing more is known.
func (s spots) with(dirs []string) spots {
	for _, dir := range dirs {
		s = s.union(spots{{dir: dir, old: Unknown}})
	}
	return s
}

// or keeps code that seems unreachable under review.
func (s spots) or(fallback spots) spots {
	if len(s) == 0 {
		return fallback
	}
	return s
}

func (s spots) dirs() []string {
	dirs := make([]string, 0, len(s))
	for _, at := range s {
		if !slices.Contains(dirs, at.dir) {
			dirs = append(dirs, at.dir)
		}
	}
	return dirs
}

// enter returns the states of a program that changes to target by itself.
func (s spots) enter(target Word) (out spots) {
	for _, at := range s {
		out = out.union(spots{{dir: join(at.dir, target), old: Unknown}})
	}
	return out
}

// join leaves ".." in place: past a symlink, only the disk tells where it leads.
func join(dir string, target Word) string {
	switch {
	case target.Pattern != "" || len(dir)+len(target.Text) > maxDirBytes:
		return Unknown
	case path.IsAbs(target.Text) || strings.HasPrefix(target.Text, Unknown):
		return target.Text
	}
	return dir + "/" + target.Text
}

// changeDir follows cd, pushd and popd.
func (w *walker) changeDir(c *invocation) flow {
	p := getopt(c.args[1:], "", true)
	var out flow
	w.spend(4 * len(c.at))
	for _, at := range c.at {
		next := spot{old: at.dir, stack: at.stack, dir: w.destination(c.name, p, at)}
		switch c.name {
		case "pushd":
			next.stack += "\n" + at.dir
		case "popd":
			next.stack = at.stack[:max(0, strings.LastIndexByte(at.stack, '\n'))]
		}
		if len(next.stack) > 4*maxDirBytes {
			w.tooDeep()
		}
		out.ok = out.ok.union(spots{next})
		if !w.canEnter(next.dir) {
			out.failed = out.failed.union(spots{at})
		}
		w.visited = append(w.visited, next.dir)
		w.use(c, Word{Text: next.dir}, Enter, false)
	}
	return out
}

func (w *walker) canEnter(dir string) bool {
	disk := w.env.Disk
	switch {
	case disk == nil || strings.Contains(dir, Unknown) || slices.Contains(w.removed, Unknown):
		return false
	case slices.Contains(w.Fresh, dir):
		return !slices.ContainsFunc(w.removed, func(gone string) bool { return strings.HasPrefix(dir, path.Clean(gone)) })
	case slices.Contains(w.made, dir) && disk.CanEnter(path.Dir(dir), w.removed):
		return disk.CanMake(dir)
	}
	return disk.CanEnter(dir, w.removed)
}

// takeAway notes a path that is removed. For a glob, that is the folder before its first wildcard.
func (w *walker) takeAway(file Word, dirs []string) {
	const most = 16
	text := file.Text
	if file.Pattern != "" {
		text = text[:strings.LastIndexByte(text[:max(0, strings.IndexAny(text, "*?["))], '/')+1]
	}
	for _, dir := range dirs {
		gone := join(dir, Word{Text: text})
		mayClimb := file.Pattern != "" && strings.Contains(file.Text, "..")
		if len(w.removed) >= most || strings.Contains(gone, Unknown) || mayClimb {
			gone = Unknown
		}
		if !slices.Contains(w.removed, gone) {
			w.removed = append(w.removed, gone)
		}
	}
}

// madeBy returns the folders that a plain mkdir makes.
func madeBy(args []Word, at spots) (dirs []string) {
	if args[0].Text != "mkdir" || len(at) != 1 {
		return nil
	}
	for _, arg := range args[1:] {
		switch {
		case arg.Text == "-p":
		case !arg.Literal() || strings.HasPrefix(arg.Text, "-") || strings.Contains(arg.Text, ".."):
			return nil
		default:
			dirs = append(dirs, path.Clean(join(at[0].dir, arg)))
		}
	}
	return dirs
}

func (w *walker) destination(name string, p parsed, at spot) string {
	target := Word{Text: w.home()}
	switch {
	case len(p.operands) > 1, name != "cd" && len(p.options) > 0, strings.Contains(at.dir, "\n"):
		return Unknown
	case name == "popd":
		if at.stack == "" && len(p.operands) == 0 {
			return at.dir
		} else if len(p.operands) > 0 {
			return Unknown
		}
		return at.stack[strings.LastIndexByte(at.stack, '\n')+1:]
	case len(p.operands) == 1:
		target = p.operands[0]
	case name == "pushd":
		return Unknown
	}
	switch {
	case w.reboundCDPath && !path.IsAbs(target.Text), w.reboundPWD && target.Text == "-", strings.HasPrefix(target.Text, "+"):
		return Unknown
	case target.Text == "-":
		return at.old
	}
	dir := join(at.dir, target)
	if p.has("-P") || strings.Contains(dir, Unknown) {
		return dir
	}
	return path.Clean(dir) // Unlike the kernel, cd reads ".." before it follows symlinks.
}

// rebinds reports whether text names a variable other than to expand it.
func rebinds(text, name string) bool {
	for {
		before, after, found := strings.Cut(text, name)
		if !found {
			return false
		}
		text = after
		expands := strings.HasSuffix(before, "$") || strings.HasSuffix(before, "${")
		goesOn := after != "" && isNameByte(after[0])
		startsEarlier := before != "" && isNameByte(before[len(before)-1]) && !strings.HasSuffix(before, "OLD")
		if !expands && !goesOn && !startsEarlier {
			return true
		}
	}
}

func isNameByte(c byte) bool {
	digit, lower, upper := '0' <= c && c <= '9', 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z'
	return c == '_' || digit || lower || upper
}
