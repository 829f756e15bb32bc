package gate

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/supermux-go/supermux/internal/claudesyntax"
	"github.com/supermux-go/supermux/internal/lazy"
	"github.com/supermux-go/supermux/internal/shell"
	"github.com/supermux-go/supermux/permission"
)

const (
	ruleInspect     = "@inspect"
	ruleGitHubRead  = "@github-read"
	ruleAllCommands = "all:commands"
	ruleAllEdits    = "all:edits"
	ruleAllReads    = "all:reads"
	ruleAllFetches  = "all:fetches"
)

// RuleSet is compiled rules. Nil is empty.
type RuleSet struct{ allow, ask, deny *index }

// CompileRules merges and indexes rules. The error names the first malformed rule and its cure.
func CompileRules(sets ...permission.Rules) (*RuleSet, error) {
	r := &RuleSet{}
	for _, set := range sets {
		for _, list := range []struct {
			name  string
			rules []string
			into  **index
		}{{"allow", set.Allow, &r.allow}, {"ask", set.Ask, &r.ask}, {"deny", set.Deny, &r.deny}} {
			for _, rule := range list.rules {
				if *list.into == nil {
					*list.into = &index{restricts: list.name != "allow"}
				}
				if err := (*list.into).addRule(rule, list.name); err != nil {
					return nil, fmt.Errorf("%s rule %q: %w", list.name, rule, err)
				}
			}
		}
	}
	return r, nil
}

// HasDeny reports whether there is a deny rule.
func (r *RuleSet) HasDeny() bool { return r.denying() != nil }

func (r *RuleSet) denying() *index {
	if r == nil {
		return nil
	}
	return r.deny
}

// Grants is compiled remembered answers. Nil is empty.
type Grants struct {
	project, run, refused *index
	// next holds further grants, while an option is tried out.
	next *Grants
}

// CompileGrants indexes the grants that apply to a session. One whose rule this
// version cannot read allows nothing.
func CompileGrants(grants []permission.Grant) *Grants {
	if len(grants) == 0 {
		return nil
	}
	g := &Grants{}
	for _, grant := range grants {
		into := &g.project
		switch {
		case grant.Decision == permission.Deny:
			into = &g.refused
		case grant.Decision != permission.Allow:
			continue
		case grant.Scope == permission.ScopeRun:
			into = &g.run
		}
		if *into == nil {
			*into = &index{restricts: into == &g.refused, forRun: into == &g.run}
		}
		_ = (*into).add(grant.Rule)
	}
	return g
}

func (g *Grants) refuses() bool { return g != nil && g.refused != nil }

// index holds one list of rules. Each map leads to the rule as it was written.
type index struct {
	// restricts marks rules that ask or deny, which match as widely as they may be meant.
	restricts bool
	// forRun marks grants for a run, whose tools never cover a path outside the workspace.
	forRun bool

	commands, unsandboxed trie
	reads, edits          []glob
	// lines are the ask and deny rules that span more than one command.
	lines []linePattern
	// subagents and skills hold the patterns of their names.
	subagents, skills []like
	// hosts holds names, and patterns under the keys "*" and "*.suffix".
	hosts, tools map[string]string
	// toolPrefixes pairs the start of a name with its rule.
	toolPrefixes [][2]string
	// calls is keyed by a tool's name, a space and its canonical arguments.
	calls        map[string]string
	instructions map[string]string
	protected    map[string]string
	all          map[string]string
	inspect      bool
	githubRead   bool
	registries   bool
}

func put(m *map[string]string, key, rule string) {
	if *m == nil {
		*m = map[string]string{}
	}
	(*m)[key] = rule
}

// addRule adds a rule that a person wrote.
func (x *index) addRule(rule, list string) error {
	rule = strings.TrimSpace(rule)
	kind, _, _ := strings.Cut(rule, ":")
	isList := kind == ruleInspect || kind == ruleGitHubRead || kind == ruleRegistries
	switch {
	case kind == "protected" && list != "deny":
		return errors.New("only a deny rule can name a protected kind")
	case isList && list != "allow":
		return fmt.Errorf("only an allow rule can be %s; name the commands instead", kind)
	case kind == "instructions" && list == "allow":
		return errors.New(`no rule allows an instruction file; choose "Always here" on its request`)
	}
	if i := strings.IndexFunc(rule, isInvisible); i >= 0 {
		r, _ := utf8.DecodeRuneInString(rule[i:])
		return fmt.Errorf("it holds the invisible character %U; retype it with plain spaces, or with ? in a path", r)
	}
	if !claudesyntax.Is(rule) {
		return x.addTyped(rule, rule)
	}
	translated, err := claudesyntax.Translate(rule, x.restricts)
	if err != nil {
		return err
	}
	for _, text := range translated {
		if err := x.addTyped(text, rule); err != nil {
			return err
		}
	}
	return nil
}

// addTyped is addAs with a check for a word processor's dashes and quotes, with which a command would never match.
func (x *index) addTyped(text, rule string) error {
	if command := strings.TrimPrefix(text, "like:"); command != text || !strings.Contains(text, ":") {
		for word := range strings.FieldsSeq(command) {
			if r, _ := utf8.DecodeRuneInString(word); strings.ContainsRune("–—−‘“", r) {
				return fmt.Errorf("a word starts with the typographic %c; retype it with a plain dash or quote", r)
			}
		}
	}
	return x.addAs(text, rule)
}

func isInvisible(r rune) bool {
	return r > unicode.MaxASCII && (unicode.IsSpace(r) || unicode.Is(unicode.Cf, r))
}

var hostName = lazy.Regexp(`^(\*|(\*\.)?[\pL\pN_-]+(\.[\pL\pN_-]+)*|[0-9a-f]*:[0-9a-f]*:[0-9a-f:.]*)$`)

// add adds a rule in supermux's own syntax.
func (x *index) add(rule string) error {
	rule = strings.TrimSpace(rule)
	return x.addAs(rule, rule)
}

// addAs adds the rule text, which a reason will name as rule.
func (x *index) addAs(text, rule string) error {
	kind, rest := "", text
	before, after, hasColon := strings.Cut(text, ":")
	if hasColon && !strings.ContainsFunc(before, func(r rune) bool { return !unicode.IsLetter(r) }) {
		kind, rest = before, strings.TrimSpace(after)
	}
	switch kind {
	case "", "exact":
		switch text {
		case ruleInspect:
			x.inspect = true
		case ruleGitHubRead:
			x.githubRead = true
		case ruleRegistries:
			x.registries = true
		default:
			return x.addCommand(&x.commands, text, rule)
		}
	case "like":
		return x.addLike(rest, rule)
	case "subagent":
		return addName(&x.subagents, rest, rule)
	case "skill":
		return addName(&x.skills, rest, rule)
	case "unsandboxed":
		if rest == "*" {
			x.unsandboxed.prefix = rule
			return nil
		}
		return x.addCommand(&x.unsandboxed, rest, rule)
	case "read":
		return addGlob(&x.reads, rest, rule, x.restricts)
	case "edit":
		return addGlob(&x.edits, rest, rule, x.restricts)
	case "fetch":
		host := strings.Trim(strings.TrimSuffix(strings.ToLower(rest), "."), "[]")
		if !hostName().MatchString(host) {
			return errors.New("give only a host, with no scheme, port or path, such as fetch:example.com or fetch:*.example.com")
		}
		put(&x.hosts, host, rule)
	case "tool":
		return x.addTool(rest, rule)
	case "protected":
		if rest != "*" && !slices.Contains(protectedKinds, rest) {
			return fmt.Errorf("the protected kinds are %s and *", strings.Join(protectedKinds, ", "))
		}
		put(&x.protected, rest, rule)
	case "instructions":
		if !path.IsAbs(rest) {
			return errors.New("give the file's absolute path, or use protected:instructions for them all")
		}
		put(&x.instructions, path.Clean(rest), rule)
	case "all":
		if !slices.Contains([]string{ruleAllCommands, ruleAllEdits, ruleAllReads, ruleAllFetches}, text) {
			return errors.New("use all:commands, all:edits, all:reads or all:fetches")
		}
		put(&x.all, text, rule)
	default:
		return fmt.Errorf("there is no kind %q; use a command's first words, read:GLOB, edit:GLOB, "+
			"fetch:HOST, tool:NAME, like:PATTERN, unsandboxed:WORDS or protected:KIND", kind)
	}
	return nil
}

func (x *index) addCommand(t *trie, text, rule string) error {
	text, exact := strings.CutPrefix(text, "exact:")
	words, err := commandWords(text, exact)
	if err != nil {
		return err
	}
	x.addWords(t, words, exact, rule)
	return nil
}

func (x *index) addWords(t *trie, words []shell.Word, exact bool, rule string) {
	if !x.restricts {
		t.insert(shell.Unwrap(words), exact, rule)
		return
	}
	words[0] = shell.Word{Text: programKey(words[0])}
	if hasOptions(words) {
		t.addForm(words, exact, rule)
	} else {
		t.insert(words, exact, rule)
	}
}

const commandCure = `; write a command's first words, such as "npm test", with one rule for each command`

func commandWords(text string, exact bool) ([]shell.Word, error) {
	if strings.HasPrefix(text, "@") {
		return nil, errors.New("the built-in lists are @inspect, @github-read and @registries")
	}
	words, err := shell.Words(text)
	if err != nil {
		return nil, fmt.Errorf("%w"+commandCure, err)
	}
	if slices.ContainsFunc(words, func(w shell.Word) bool { return w.Pattern != "" }) && !exact {
		return nil, errors.New("a rule for a command takes no wildcard: it covers any further words already; " +
			"quote one that is meant literally, or put like: before the rule")
	}
	return words, nil
}

func (x *index) addTool(text, rule string) error {
	name, arguments, _ := strings.Cut(text, " ")
	quoted, err := strconv.QuotedPrefix(text)
	if err == nil {
		name, _ = strconv.Unquote(quoted)
		arguments = text[len(quoted):]
	}
	prefix, wild := strings.CutSuffix(name, "*")
	wild, arguments = wild && quoted == "", strings.TrimSpace(arguments)
	needsQuotes := quoted == "" && strings.ContainsAny(prefix, "*?()\"\n\t")
	switch {
	case name == "", needsQuotes, wild && arguments != "":
		return errors.New("give a tool's name, such as tool:WebSearch, or its start and a final *, such as tool:mcp__github__*")
	case wild:
		x.toolPrefixes = append(x.toolPrefixes, [2]string{toolKey(prefix), rule})
	case arguments == "":
		put(&x.tools, toolKey(name), rule)
	default:
		canonical := canonicalJSON([]byte(arguments))
		if !strings.HasPrefix(canonical, "{") {
			return errors.New(`only a JSON object of arguments may follow the tool's name; put a name with spaces in "quotes"`)
		}
		put(&x.calls, toolKey(name)+" "+canonical, rule)
	}
	return nil
}

var toolPunctuation = strings.NewReplacer("-", "_", ".", "_")

// toolKey is the same on every agent, though some turn the punctuation in an MCP tool's name into "_".
func toolKey(name string) string {
	if strings.HasPrefix(name, "mcp__") {
		return toolPunctuation.Replace(name)
	}
	return name
}

// CheckProtected reports the first malformed entry, and its cure.
func CheckProtected(p permission.Protected) error {
	for _, command := range p.Commands {
		if _, err := commandWords(command, false); err != nil {
			return fmt.Errorf("protected command %q: %w", command, err)
		}
	}
	for _, entry := range p.Paths {
		anchored := path.IsAbs(entry) || strings.HasPrefix(entry, "~/")
		if !anchored || strings.ContainsAny(entry, "*?\x00") {
			return fmt.Errorf(`protected path %q: give a file or folder that starts with "/" or "~/", with no wildcard`, entry)
		}
	}
	for _, entry := range p.Instructions {
		name := strings.TrimSuffix(entry, "/")
		isName := name == path.Clean(name) && name != "." && !path.IsAbs(name) && !strings.HasPrefix(name, "..")
		if !isName || strings.ContainsAny(name, "*?~\x00") {
			return fmt.Errorf(`protected instructions %q: give a file's name, such as "RULES.md", or a folder's, such as ".windsurf/", with no wildcard`, entry)
		}
	}
	return nil
}
