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
	alwaysLaunches := launcher && l.after == ""
	return language(name) != "" || alwaysLaunches || in(shells, name) ||
		in("awk gawk mawk nawk sed gsed eval source . trap builtin xargs parallel ssh osascript pwsh java sqlite3 psql mysql expect tclsh", name)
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

// interpreter follows python, perl and their like, and reports whether c is one.
func (w *walker) interpreter(c *invocation) bool {
	args := c.args[1:]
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
		unseenPipe := w.stdin.piped && (w.stdin.text == "" || strings.Contains(w.stdin.text, Unknown))
		fromCommand := len(operands) > 0 && strings.HasPrefix(operands[0].Text, "/dev/fd/")
		if unseenPipe || fromCommand {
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
		w.lookUpLoss(c, args[module].Text, args[module+1:])
	default:
		if len(code) == 0 && len(operands) > 0 {
			w.lookUpLoss(c, operands[0].Program(), operands[1:]) // As in python manage.py flush.
		}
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
			inPlace = true
			if at > 1 {
				rest = append(rest, Word{Text: text[:at]})
			}
		} else if text != "" || i == 0 || args[i-1].Text != "-i" { // BSD sed takes the suffix apart: -i ''.
			rest = append(rest, arg)
		}
	}
	return rest, inPlace
}

const (
	sedAddress = `(\d+(~\d+)?|\$|[+~]\d+|/([^/\\\[\n]|\\.|\[[^\]/\\\n\[]+\])*/I?)`
	sedLines   = `\s*(` + sedAddress + `(\s*,\s*` + sedAddress + `)?)?\s*!?\s*`
	sedReplace = `s/([^/\\\[\n]|\\.|\[[^\]/\\\n\[]+\])*/([^/\\\n]|\\.)*/[gpI\d]*`
)

var (
	// sedPrints matches the scripts that only choose and rewrite lines on their way to the output.
	sedPrints = lazy.Regexp(`^(` + sedLines + `(` + sedCommand + `|\{(` + sedLines + sedCommand + `\s*;?)+\s*\})\s*(;|$))+$`)
	// sedWithClasses is sedReplace with sets such as [[:space:]].
	sedWithClasses = strings.Replace(sedReplace, `|\[`, `|\[\^?(\[:\w+:\]|[\w .-])+\]|\[`, 1)
	// sedCommand matches one command of such a script, with the usual delimiters of s.
	sedCommand = `([pdqn=lNPDhHgGx]|` + sedWithClasses + `|` + strings.ReplaceAll(sedReplace, "/", "#") + `|` +
		strings.ReplaceAll(sedReplace, "/", `\|`) + `|` + strings.ReplaceAll(sedReplace, "/", "@") + `|` +
		strings.ReplaceAll(sedReplace, "/", ",") + `|` + strings.ReplaceAll(sedReplace, "/", ":") + `)`
	sedWrites = lazy.Regexp(`(?m)(?:^|[;{\d$]|/[gpI\d]*)\s*[wW] +([^\s;}/][^\s;]*|/[^\s;]*[^\s;/])$`)
)

func (w *walker) sed(c *invocation) (inspects bool) {
	args := slices.Clone(c.args[1:])
	for i, arg := range args {
		// BSD sed edits in place with -I too.
		if letters, suffix, found := strings.Cut(arg.Text, "I"); found && strings.TrimRight(letters, "nErsuza") == "-" {
			args[i].Text = letters + "i" + suffix
		}
	}
	args, inPlace := cutInPlace(args, "efl")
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
		} else if !script.Literal() || !sedOnlyPrints(script.Text) {
			inspects = false
			for _, match := range sedWrites().FindAllStringSubmatch(script.Text, -1) {
				w.use(c, Word{Text: match[1]}, Write, false)
			}
		}
	}
	return inspects
}

func sedOnlyPrints(script string) bool {
	isLineRange := strings.TrimLeft(script, "0123456789,$") == "p" // The commonest scripts, such as 1,40p, need no regexp.
	return isLineRange || sedPrints().MatchString(script)
}
