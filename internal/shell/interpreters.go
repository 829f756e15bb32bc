package shell

import (
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/lazy"
)

// IsInterpreter reports whether a program, as [Word.Program] names it, runs
// whatever its arguments say, so that its first words tell nothing.
func IsInterpreter(name string) bool {
	l, launcher := launches[name]
	return language(name) != "" || launcher && l.after == "" || in(shells, name) ||
		in("awk gawk mawk sed gsed eval source . trap builtin xargs parallel ssh osascript pwsh java sqlite3 psql mysql expect tclsh", name)
}

// language returns the options by which an interpreter takes its program, if name is one.
func language(name string) string {
	switch strings.TrimRight(name, "0123456789.") {
	case "python", "pypy", "ipython":
		return "-c -m"
	case "node", "nodejs", "tsx", "ts-node":
		return "-e -p --eval --print"
	case "perl":
		return "-e -E"
	case "ruby", "lua", "luajit", "rscript", "julia":
		return "-e"
	case "php":
		return "-r"
	}
	return ""
}

var quotedPath = lazy.Regexp(`["'](~?/[^"'\n]+)["']`)

// interpreter follows python, perl, awk and their like, and reports whether c is one.
func (w *walker) interpreter(c *invocation) bool {
	args := c.args[1:]
	if in("awk gawk mawk", c.name) {
		w.awk(c)
		return true
	}
	inline := language(c.name)
	if inline == "" {
		return false
	}
	editor := strings.HasPrefix(c.name, "perl") || strings.HasPrefix(c.name, "ruby")
	inPlace := false
	if editor {
		args, inPlace = cutInPlace(args, "eEIMmFxr")
		inline += " -I -M -m -r"
	}
	p := getopt(args, inline, true)
	code, operands := p.values(language(c.name)), p.operands
	if len(code) == 0 && (len(operands) == 0 || operands[0].Text == "-" || isStream(operands[0].Text)) && !p.has("-V -v -h --version --help --test") {
		w.Commands[c.index].Fed = true
		code = []Word{{Text: w.stdin.text}}
		if w.stdin.piped && (w.stdin.text == "" || strings.Contains(w.stdin.text, Unknown)) || len(operands) > 0 && strings.HasPrefix(operands[0].Text, "/dev/fd/") {
			w.hazard(Opaque, Show(c.args...)+" runs whatever it is given as input")
		}
	} else if len(code) == 0 && inPlace {
		operands = operands[min(1, len(operands)):]
	}
	for _, text := range code {
		w.hints(c, text.Text)
	}
	module := slices.Index(args, Word{Text: "-m"}) + 1
	switch {
	case inPlace:
		w.useAll(c, operands, Write, false)
	case module > 0 && module < len(args) && module < len(args)-len(operands):
		w.tool(c, args[module].Text, args[module+1:])
	default:
		w.mentions(c, args[len(args)-len(operands):])
	}
	return true
}

// hints notes the quoted absolute paths in a program's text.
func (w *walker) hints(c *invocation, code string) {
	if !strings.Contains(code, "/") {
		return
	}
	for _, match := range quotedPath().FindAllStringSubmatch(code[:min(len(code), 1<<16)], 256) {
		if rest, ok := strings.CutPrefix(match[1], "~"); ok {
			match[1] = w.home() + rest
		}
		w.use(c, Word{Text: match[1]}, Hint, false)
	}
}

// cutInPlace removes -i and the suffix attached to it, which getopt would take for options.
// After one of the valued letters, the rest of a cluster is that option's value.
func cutInPlace(args []Word, valued string) (rest []Word, inPlace bool) {
	for i, arg := range args {
		text := arg.Text
		if at := strings.IndexAny(text, "i"+valued); len(text) > 1 && text[0] == '-' && text[1] != '-' && at > 0 && text[at] == 'i' {
			if inPlace = true; at > 1 {
				rest = append(rest, Word{Text: text[:at]})
			}
		} else if text != "" || i == 0 || args[i-1].Text != "-i" { // BSD sed takes the suffix apart: -i ''.
			rest = append(rest, arg)
		}
	}
	return rest, inPlace
}

var awkRedirect = lazy.Regexp(`print(?:[^;{}"\n]|"(?:[^"\\]|\\.)*")*?>\s*"([^"\n]+)"`)

func (w *walker) awk(c *invocation) {
	p := getopt(c.args[1:], "-F -v -f -i -e --file --include --assign --source", true)
	w.useAll(c, p.values("-f --file"), Read, false)
	operands := p.operands
	if !p.has("-f -e --file --source") && len(operands) > 0 {
		if code := operands[0].Text; strings.Contains(code, "print") {
			for _, match := range awkRedirect().FindAllStringSubmatch(code[:min(len(code), 1<<16)], 256) {
				w.use(c, Word{Text: match[1]}, Write, false)
			}
		}
		operands = operands[1:]
	}
	w.useAll(c, operands, pick(slices.Contains(p.values("-i --include"), Word{Text: "inplace"}), Write, Read), false)
}

const (
	sedAddress = `(\d+(~\d+)?|\$|[+~]\d+|/([^/\\\[\n]|\\.|\[[^\]/\\\n\[]+\])*/I?)`
	sedReplace = `s/([^/\\\[\n]|\\.|\[[^\]/\\\n\[]+\])*/([^/\\\n]|\\.)*/[gpI\d]*`
)

var (
	// sedPrints matches the scripts that only choose and rewrite lines on their way to the output.
	sedPrints = lazy.Regexp(`^(\s*(` + sedAddress + `(\s*,\s*` + sedAddress + `)?)?\s*!?\s*` +
		`([pdqn=l]|\{\s*([pdqn=]\s*;?\s*)+\}|` + sedReplace + `|` +
		strings.ReplaceAll(sedReplace, "/", "#") + `|` + strings.ReplaceAll(sedReplace, "/", `\|`) + `)\s*(;|$))+$`)
	sedWrites = lazy.Regexp(`(?m)(?:^|[;{\d$]|/[gpI\d]*)\s*[wW] +([^\s;}/][^\s;]*|/[^\s;]*[^\s;/])$`)
)

func (w *walker) sed(c *invocation) (inspects bool) {
	args, inPlace := cutInPlace(c.args[1:], "efl")
	p := getopt(args, "-e -f -l --expression --file", false)
	w.useAll(c, p.values("-f --file"), Read, false)
	scripts, files := p.values("-e --expression"), p.operands
	if !p.has("-e -f --expression --file") && len(files) > 0 {
		scripts, files = files[:1], files[1:]
	}
	inPlace = inPlace || p.has("--in-place")
	w.useAll(c, files, pick(inPlace, Write, Read), false)
	inspects = !inPlace && p.only("+nErsuze --quiet --silent --regexp-extended --expression")
	for _, script := range scripts {
		if len(script.Text) > 4096 {
			inspects = false
		} else if !script.Literal() || !isLineRange(script.Text) && !sedPrints().MatchString(script.Text) {
			inspects = false
			for _, match := range sedWrites().FindAllStringSubmatch(script.Text, -1) {
				w.use(c, Word{Text: match[1]}, Write, false)
			}
		}
	}
	return inspects
}

// isLineRange is the fast path for scripts such as 1,40p.
func isLineRange(script string) bool { return strings.TrimLeft(script, "0123456789,$") == "p" }
