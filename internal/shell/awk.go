package shell

import (
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/lazy"
)

var (
	awkRedirect = lazy.Regexp(`print(?:[^;{}"\n]|"(?:[^"\\]|\\.)*")*?>\s*"([^"\n]+)"`)
	// awkReaches matches what runs a command, loads code, or reads the environment or further files.
	awkReaches = lazy.Regexp(`system|getline|ENVIRON|ARGV|ARGC|SYMTAB|extension|[@|]`)
	awkWrites  = lazy.Regexp(`print[^;}]*>`)
	// awkLiteral matches a string, or a regular expression that every awk ends at the same place.
	awkLiteral = lazy.Regexp(`^("([^"\\\n]|\\.)*"|/([^/\\\[\n]|\\.|\[\^?(\[:\w+:\]|\\[^/\]\[\n]|[^\]\[/\\\n^])(\[:\w+:\]|\\[^/\]\[\n]|[^\]\[/\\\n])*\])*/)`)
)

// awk notes the files that awk reads and writes, and reports whether it only prints.
func (w *walker) awk(c *invocation) (inspects bool) {
	p := getopt(c.args[1:], "-F -v -f -i -e --file --include --assign --source", true)
	w.useAll(c, p.values("-f --file"), Read, false)
	operands := p.operands
	if !p.has("-f -e --file --source") && len(operands) > 0 {
		program := operands[0]
		inspects = p.only("-F -v") && program.Literal() && awkOnlyPrints(program.Text)
		if code := program.Text; !inspects && strings.Contains(code, "print") {
			for _, match := range awkRedirect().FindAllStringSubmatch(code[:min(len(code), 1<<16)], 256) {
				w.use(c, Word{Text: match[1]}, Write, false)
			}
		}
		operands = operands[1:]
	}
	inPlace := slices.Contains(p.values("-i --include"), Word{Text: "inplace"})
	w.useAll(c, operands, pick(inPlace, Write, Read), false)
	// A glob in an option's value could put a file's name in the place of the program.
	return inspects && !slices.ContainsFunc(c.args[:len(c.args)-len(operands)], func(arg Word) bool { return arg.Pattern != "" })
}

// awkOnlyPrints reports whether a program does nothing but print to its output.
func awkOnlyPrints(program string) bool {
	const longest = 4096
	if len(program) > longest {
		return false
	}
	code, unread := awkCode(program)
	all := strings.ReplaceAll(code+unread, "||", " ")
	if awkReaches().MatchString(all) || awkWrites().MatchString(code) || strings.Contains(unread, "\\\n") {
		return false
	}
	mayRedirect := strings.Contains(unread, ">") && strings.Contains(all, "print")
	return !mayRedirect && !strings.Contains(code, `\`)
}

// awkCode returns a program without its strings, its regular expressions and the ">" inside parentheses, which only
// compares. It stops where awks may differ on what is code, and returns the rest as unread.
func awkCode(program string) (code, unread string) {
	var b strings.Builder
	last, depth := byte(';'), 0
	for i := 0; i < len(program); i++ {
		char := program[i]
		startsRegexp := char == '/' && strings.IndexByte(";{(,!~&|\n", last) >= 0
		switch {
		case char == '"' || startsRegexp:
			literal := awkLiteral().FindString(program[i:])
			if literal == "" {
				return b.String(), program[i:]
			}
			i += len(literal) - 1
			char = '"'
		case char == '/' && last == '}':
			// This starts a regular expression, as a new rule does.
			last, i = ';', i-1
			continue
		case char == '#' || char == '/':
			return b.String(), program[i:] // A slash may divide here, or start a regular expression.
		case char == '(':
			depth++
		case char == ')':
			depth--
		case char == '>' && depth > 0:
			char = '<'
		}
		b.WriteByte(char)
		if char != ' ' && char != '\t' {
			last = char
		}
	}
	return b.String(), ""
}
