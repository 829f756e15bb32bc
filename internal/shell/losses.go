package shell

import (
	_ "embed"
	"slices"
	"strings"
	"sync"

	"github.com/supermux-go/supermux/internal/lazy"
)

// The kinds of loss. Unlike other hazards, a loss may be allowed by a rule that spells it out.
const (
	DiscardWork    = "discard-work"
	DropSavedWork  = "drop-saved-work"
	WipeRepository = "wipe-repository"
	RemoteDelete   = "remote-delete"
	DataWipe       = "data-wipe"
	InfraDestroy   = "infra-destroy"
	KillByName     = "kill-by-name"
)

// lossEffects completes a sentence that starts with the command.
var lossEffects = map[string]string{
	DiscardWork:    "discards the uncommitted edits of a whole tree",
	DropSavedWork:  "drops work that git had saved",
	WipeRepository: "empties the workspace",
	RemoteDelete:   "deletes something on a remote",
	DataWipe:       "wipes a database or a volume",
	InfraDestroy:   "destroys infrastructure",
	KillByName:     "may end processes that the agent did not start",
}

//go:embed losses.txt
var lossTable string

// lossPattern is one line of losses.txt, which explains the notation. Each inner list holds alternatives.
type lossPattern struct {
	kind              string
	operands, options [][]string
	excluded          []string
	wipes, ends       bool
}

// lossPatterns holds the table by program.
var lossPatterns = sync.OnceValue(func() map[string][]lossPattern {
	table, kind := map[string][]lossPattern{}, ""
	for line := range strings.Lines(lossTable) {
		words := strings.Fields(line)
		switch {
		case len(words) == 0 || strings.HasPrefix(line, "#"):
		case strings.HasPrefix(line, "["):
			kind = strings.Trim(words[0], "[]")
		default:
			pattern := readLossPattern(kind, words[1:])
			for program := range strings.SplitSeq(words[0], "|") {
				table[program] = append(table[program], pattern)
			}
		}
	}
	return table
})

func readLossPattern(kind string, words []string) lossPattern {
	p := lossPattern{kind: kind}
	for _, word := range words {
		switch {
		case word == "<wipe>":
			p.wipes = true
		case word == "<end>":
			p.ends = true
		case word[0] == '!':
			p.excluded = append(p.excluded, strings.Split(word[1:], "|")...)
		case word[0] == '-':
			p.options = append(p.options, strings.Split(word, "|"))
		default:
			p.operands = append(p.operands, strings.Split(word, "|"))
		}
	}
	return p
}

// loss notes that c destroys something of the given kind.
func (w *walker) loss(c *invocation, kind string) {
	w.Discards = w.Discards || kind == DiscardWork || kind == DropSavedWork
	w.Hazards = append(w.Hazards, Hazard{Kind: kind, Reason: Show(c.args...) + " " + lossEffects[kind], Loss: true, Command: c.index})
}

// lookUpLoss notes a loss if the table lists the program with these arguments.
func (w *walker) lookUpLoss(c *invocation, program string, args []Word) {
	if kind := lossKind(program, args, w.stdin.text); kind != "" {
		w.loss(c, kind)
	}
}

func lossKind(program string, args []Word, input string) string {
	patterns := lossPatterns()[program]
	for i := range patterns {
		if patterns[i].matches(args, input) && !onlyRehearses(args) {
			return patterns[i].kind
		}
	}
	return ""
}

// Loses reports whether these words, run as a whole command, are a loss of the given kind, or of any if kind is empty.
func Loses(words []Word, kind string, env Env) bool {
	return slices.ContainsFunc(Parse(Quote(words), env).Hazards, func(h Hazard) bool {
		return h.Loss && (kind == "" || h.Kind == kind)
	})
}

func (p *lossPattern) matches(args []Word, input string) bool {
	if !p.matchesOperands(args) {
		return false
	}
	given := func(option string) bool { return hasOption(args, option) }
	for _, alternatives := range p.options {
		if !slices.ContainsFunc(alternatives, given) {
			return false
		}
	}
	for _, word := range p.excluded {
		isOperand := func(arg Word) bool { return operandMatches(word, arg) }
		if word[0] == '-' && given(word) {
			return false
		}
		if word[0] != '-' && slices.ContainsFunc(args, isOperand) {
			return false
		}
	}
	return !p.wipes || wipesData(input) || slices.ContainsFunc(args, func(arg Word) bool { return wipesData(arg.Text) })
}

// matchesOperands reports whether the arguments start with the pattern's operands. We do not know which options
// take a value, so the word after an option is tried both ways. Bit n of reached says that n operands can have matched.
func (p *lossPattern) matchesOperands(args []Word) bool {
	reached, done := uint(1), uint(1)<<len(p.operands)
	mayBeValue := false
	for _, arg := range args {
		isMatch := reached&done != 0 && !p.ends
		if reached == 0 || isMatch {
			break
		}
		if strings.HasPrefix(arg.Text, "-") {
			mayBeValue = !strings.Contains(arg.Text, "=")
			continue
		}
		next := uint(0)
		if mayBeValue {
			next = reached
		}
		for n, alternatives := range p.operands {
			switch {
			case reached&(1<<n) == 0:
			case alternatives[0] == "...":
				next |= 1 << n
				reached |= 2 << n
			case slices.ContainsFunc(alternatives, func(word string) bool { return operandMatches(word, arg) }):
				next |= 2 << n
			}
		}
		reached, mayBeValue = next, false
	}
	return reached&done != 0
}

// localAddress matches the addresses at which people try out the server that they are writing.
var localAddress = lazy.Regexp(`^(\w+://)?([^/@\s]*@)?(\x00|:\d|(([\w.-]+\.)?localhost|127\.[\d.]+|0\.0\.0\.0|\[::1\]|[\w.-]+\.test)($|[:/]))`)

func operandMatches(word string, arg Word) bool {
	text := arg.Text
	switch word {
	case "<unknown>":
		return !arg.Known()
	case "<all>":
		return strings.HasSuffix(text, "/*") || strings.HasSuffix(text, "/**")
	case "<local>":
		return localAddress().MatchString(text)
	}
	if start, wild := strings.CutSuffix(word, "*"); wild {
		return len(text) >= len(start) && strings.EqualFold(text[:len(start)], start)
	}
	return strings.EqualFold(text, word)
}

// hasOption reports whether an option, written as in the table, is among the arguments before any "--".
func hasOption(args []Word, option string) bool {
	name, value, needsValue := strings.Cut(option, "=")
	for i, arg := range args {
		if arg.Text == "--" {
			break
		}
		given, givenValue, joined := strings.Cut(arg.Text, "=")
		switch {
		case !needsValue:
			if spellsOption(given, name) && givenValue != "false" {
				return true
			}
		case joined || len(given) <= len(name):
			if !joined && i+1 < len(args) {
				givenValue = args[i+1].Text
			}
			if spellsOption(given, name) && strings.EqualFold(givenValue, value) {
				return true
			}
		case len(name) == 2 && strings.HasPrefix(given, name) && strings.EqualFold(given[2:], value):
			return true
		}
	}
	return false
}

// spellsOption reports whether a word is the option, a long one cut short, or a cluster that holds a short one.
func spellsOption(word, option string) bool {
	const shortestAbbreviation = len("--de")
	switch {
	case word == option:
		return true
	case strings.HasPrefix(word, "--"):
		return len(word) >= shortestAbbreviation && strings.HasPrefix(option, word)
	case len(option) != 2 || !strings.HasPrefix(word, "-"):
		return false
	}
	return strings.Contains(word[1:], option[1:]) && strings.Trim(word[1:], anyLetter) == ""
}

// onlyRehearses reports whether the arguments ask for help or for a dry run, and do not take that back.
func onlyRehearses(args []Word) (rehearses bool) {
	for _, arg := range args {
		switch {
		case arg.Text == "--":
			return rehearses
		case in("--help -help --dry-run --dryrun --dry-run=client --dry-run=server --dry-run=true --preview-only", arg.Text):
			rehearses = true
		case arg.Text == "--no-dry-run" || strings.HasPrefix(arg.Text, "--dry-run="):
			rehearses = false
		}
	}
	return rehearses
}

// wipingStatement matches SQL, and the shells of MongoDB and Redis. A DELETE counts only with no condition.
var wipingStatement = lazy.Regexp(`(?i)(^|[;\n]|^-[ce]|^--\w+=)\s*(` +
	`drop\s+(database|schema|table|keyspace|owned)\b|truncate\s|flush(all|db)\b|delete\s+from\s+[^\s;]+(\s+where\s+(true|1|1\s*=\s*1))?\s*(;|$))` +
	`|\.(dropDatabase|drop)\(\s*\)|\.(deleteMany|remove)\(\s*(\{\s*\})?\s*\)`)

func wipesData(text string) bool { return text != "" && wipingStatement().MatchString(text) }

// lookInContainer notes a database that is wiped by the command which docker exec, ssh or the like is given.
// The data is as lost as if the command ran here. Its files are another machine's, so nothing else is read.
func (w *walker) lookInContainer(c *invocation) {
	const furthest = 32
	args := c.args[1:]
	start := slices.IndexFunc(args, func(arg Word) bool { return in("exec run", arg.Text) })
	if c.name == "ssh" {
		start = 0
	}
	for i := start + 1; start >= 0 && i < min(len(args), furthest); i++ {
		program, rest := args[i].Program(), args[i+1:]
		afterShell := i > 1 && args[i-1].Text == "-c" && in(shells, args[i-2].Program())
		if afterShell || (c.name == "ssh" && len(rest) == 0) {
			if words, err := split(args[i].Text, ""); err == nil && len(words) > 0 {
				program, rest = words[0].Program(), words[1:]
			}
		}
		if lossKind(program, rest, w.stdin.text) == DataWipe {
			w.loss(c, DataWipe)
			return
		}
	}
}

// kill notes a signal for every process, or for those that the line has looked up by name.
func (w *walker) kill(c *invocation) {
	args := c.args[1:]
	if len(args) == 0 || in("-0 -l -L", args[0].Text) {
		return
	}
	everyProcess := slices.Contains(args[1:], Word{Text: "-1"}) // As the first word, -1 is a signal.
	lookedUp := w.capturedProcesses || w.stdin.processes
	if everyProcess || (lookedUp && slices.ContainsFunc(args, isUnknown)) {
		w.loss(c, KillByName)
	}
}

// findsProcesses reports whether one of the commands prints processes that it did not choose by their id or parent.
func findsProcesses(commands []Command) bool {
	return slices.ContainsFunc(commands, func(c Command) bool {
		byID := func(arg Word) bool { return in("-p -P --pid --ppid --parent", arg.Text) }
		listsContainers := len(c.Args) > 1 && in("docker podman", c.Args[0].Text) && c.Args[1].Text == "ps"
		return (listsContainers || in("pgrep pidof ps", c.Args[0].Program())) && !slices.ContainsFunc(c.Args, byID)
	})
}
