package shell

import (
	"path"
	"slices"
	"strings"
)

const (
	// findNarrowing are the tests, each with a value, after which find no longer takes everything.
	findNarrowing = "-name -iname -path -ipath -wholename -iwholename -regex -iregex -lname -size -mtime -mmin -atime -amin " +
		"-ctime -cmin -newer -newermt -perm -user -group -links -inum -anewer -cnewer -newerat -newerct -samefile -uid -gid -ilname"
	findValued = "-type -xtype -maxdepth -mindepth -printf -regextype"
	findFlags  = "-print -print0 -ls -prune -quit -depth -empty -readable -writable -executable -true -false -xdev -mount " +
		"-daystart -nouser -nogroup -noleaf -not -and -or -a -o ! ( ) ,"
)

// finder follows a find expression from left to right.
type finder struct {
	roots []Word
	// names are the patterns of -name since the last alternative.
	names []string
	// narrowed marks a test that leaves out some files; belowRoot, one that leaves out the roots.
	narrowed, belowRoot, minDepth, follows bool
}

func (w *walker) find(c *invocation) (inspects bool) {
	var f finder
	args := f.readRoots(c.args[1:])
	w.useAll(c, f.roots, List, false)
	inspects = !f.follows
	parens, negated := 0, false
	for i := 0; i < len(args) && w.spend(len(f.roots)/16); i++ {
		switch word := args[i].Text; {
		case word == "-delete":
			w.useAll(c, f.found(w), Erase, true)
			inspects = false
		case in("-exec -execdir -ok -okdir", word):
			i += w.findExec(c, &f, args[i+1:], strings.HasSuffix(word, "dir"))
			// The command is judged for itself, but only in the folder that we know.
			inspects = inspects && word == "-exec" && w.Commands[c.index].Role == Listed
		case in("-fprint -fprint0 -fprintf -fls", word) && i+1 < len(args):
			i++
			w.use(c, args[i], Write, false)
			inspects = false
		case (in(findNarrowing, word) || in(findValued, word)) && i+1 < len(args):
			i++
			f.test(word, args[i], negated)
		case word == "-empty":
			f.narrowed, f.belowRoot = true, f.belowRoot || !negated
		case word == "(":
			parens++
		case word == ")":
			parens--
		case parens == 0 && in("-o -or ,", word):
			f.names, f.narrowed, f.belowRoot = nil, false, false
		case word == "-follow" || word == "-files0-from":
			f.follows, inspects = true, false
		case !in(findFlags, word):
			inspects = false
		}
		negatedGroup := negated && args[i].Text == "("
		negated = negatedGroup || in("! -not", args[i].Text)
	}
	return inspects
}

func (f *finder) readRoots(args []Word) []Word {
	for len(args) > 0 && (in("-H -L -P -E -X -d -x -s --", args[0].Text) || strings.HasPrefix(args[0].Text, "-O")) {
		f.follows = f.follows || in("-H -L", args[0].Text)
		args = args[1:]
	}
	end := slices.IndexFunc(args, func(a Word) bool { return strings.HasPrefix(a.Text, "-") || in("( !", a.Text) })
	if end < 0 {
		end = len(args)
	}
	f.roots = args[:end]
	if end == 0 {
		f.roots = []Word{{Text: "."}}
	}
	return args[end:]
}

func (f *finder) test(name string, value Word, negated bool) {
	switch {
	case name == "-mindepth":
		f.minDepth = value.Text != "0"
	case in("-type -xtype", name) && !negated:
		f.belowRoot = f.belowRoot || !strings.Contains(value.Text, "d")
		f.narrowed = f.narrowed || !strings.ContainsAny(value.Text, "df")
	case negated || in(findValued, name):
	case in("-name -iname -path -ipath -wholename", name):
		pattern := path.Base(value.Text)
		if pattern == "*" && strings.Contains(value.Text, "/") {
			pattern = path.Base(path.Dir(value.Text))
		}
		f.names, f.narrowed = append(f.names, pattern), true
		f.belowRoot = f.belowRoot || !slices.ContainsFunc(f.roots, func(root Word) bool {
			matched, _ := path.Match(pattern, path.Base(root.Text))
			return matched
		})
	default:
		f.narrowed, f.belowRoot = true, true
	}
}

// found returns globs that stand for what find has selected so far.
func (f *finder) found(w *walker) (paths []Word) {
	if f.follows {
		return []Word{{Text: Unknown}}
	}
	names := f.names
	if len(names) == 0 && f.narrowed {
		names = []string{"..."} // Some file, of which we know only where it is.
	} else if len(names) == 0 {
		names = []string{"*"}
	}
	if !w.spend(len(f.roots) * len(names)) {
		return nil
	}
	for _, root := range f.roots {
		if !f.belowRoot && !f.minDepth {
			paths = append(paths, root)
		}
		for _, name := range names {
			paths = append(paths, below(root, "**/"+name))
		}
	}
	return paths
}

// findNamed returns a path for each name that find is asked to print, for the command that reads its output.
func findNamed(args []Word) (paths []string) {
	var f finder
	args = f.readRoots(args)
	negated := 0 // The depth of parentheses inside a negation.
	for i := 0; i < len(args) && len(paths) < maxGuesses; i++ {
		afterNot := i > 0 && in("! -not", args[i-1].Text)
		excluded := negated > 0 || afterNot
		switch word := args[i].Text; {
		case word == "(" && excluded:
			negated++
		case word == ")" && negated > 0:
			negated--
		case word == "-prune" && i+1 < len(args) && in("-o -or", args[i+1].Text):
			paths = nil
		case in("-name -iname", word) && i+1 < len(args) && !excluded:
			for _, root := range f.roots[:min(len(f.roots), maxGuesses)] {
				paths = append(paths, root.Text+"/"+args[i+1].Text)
			}
		}
	}
	return paths
}

// below returns a glob under dir that matches hidden names too.
func below(dir Word, pattern string) Word {
	if dir.Pattern == "" {
		dir.Pattern = EscapeGlob(dir.Text)
	}
	return Word{Text: dir.Text + "/" + pattern, Pattern: dir.Pattern + "/" + pattern, Dots: true}
}

// findExec follows the command of -exec, and returns how many arguments it took.
func (w *walker) findExec(c *invocation, f *finder, args []Word, inFolder bool) int {
	end := 0
	for end < len(args) && args[end].Text != ";" && (args[end].Text != "+" || end == 0 || args[end-1].Text != "{}") {
		end++
	}
	next := c.behind(w.replace(args[:end], "{}", f.found(w)))
	if w.Commands[c.index].Role == Listed {
		next.owner = -1 // It needs a rule of its own.
	}
	if inFolder {
		for _, root := range f.roots {
			next.at = next.at.union(c.at.enter(root))
		}
	}
	w.run(next)
	return min(end+1, len(args))
}

// fd follows the program of that name, a find with another syntax.
func (w *walker) fd(c *invocation) (inspects bool) {
	const valued = "-e -t -E -d -S -c --extension --type --exclude --max-depth --min-depth --size --color --max-results --changed-within"
	args, command := c.args[1:], []Word(nil)
	if i := slices.IndexFunc(args, func(a Word) bool { return in("-x -X --exec --exec-batch", a.Text) }); i >= 0 {
		args, command = args[:i], args[i+1:]
	}
	p := getopt(args, valued, false)
	roots := p.operands
	if len(roots) > 0 && roots[0].Pattern == "" {
		roots = roots[1:]
	}
	if len(roots) == 0 {
		roots = []Word{{Text: "."}}
	}
	w.useAll(c, roots, List, false)
	if len(command) > 0 {
		if !strings.Contains(joinWords(command), "{}") {
			command = append(slices.Clip(command), Word{Text: "{}"})
		}
		found := finder{roots: roots, narrowed: true, belowRoot: true}
		w.findExec(c, &found, command, false)
	}
	return command == nil && p.only("+aFgHiIpsu --hidden --no-ignore --glob --fixed-strings --full-path --absolute-path --ignore-case", valued)
}
