package demo

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/acpwire"
)

const (
	scriptPrefix   = "script:"
	scriptVariable = "SUPERMUX_DEMO_SCRIPT"
	turnSeparator  = "---"
)

// action is one step, ready to play. An error fails the turn.
type action func(*turn) error

// verb reads a step's argument, and gives nil if it does not fit the usage.
type verb struct {
	usage string
	parse func(arg string) action
}

var verbs = map[string]verb{
	"say":      {"say TEXT", withText(func(t *turn, text string) error { return t.say(unescape(text)) })},
	"think":    {"think TEXT", withText(func(t *turn, text string) error { return t.think(unescape(text)) })},
	"run":      {"run COMMAND", withText(func(t *turn, command string) error { _, err := t.run(command); return err })},
	"read":     {"read PATH", withText((*turn).read)},
	"write":    {"write PATH TEXT", parseWrite},
	"fetch":    {"fetch https://HOST/PATH", parseFetch},
	"mcp":      {`mcp SERVER TOOL {"argument":"value"}`, parseMCP},
	"plan":     {"plan [x] DONE | [>] CURRENT | NEXT", parsePlan},
	"propose":  {"propose PLAN", withText(func(t *turn, plan string) error { return t.propose(unescape(plan)) })},
	"ask":      {"ask QUESTION | CHOICE | CHOICE", func(arg string) action { return parseAsk(arg, false) }},
	"ask-many": {"ask-many QUESTION | CHOICE | CHOICE", func(arg string) action { return parseAsk(arg, true) }},
	"usage":    {"usage INPUT_TOKENS OUTPUT_TOKENS DOLLARS", parseUsage},
	"sleep":    {"sleep 1.5s", parseSleep},
	"wait":     {"wait", bare(func(t *turn) error { <-t.ctx.Done(); return t.ctx.Err() })},
	"recall":   {"recall", bare((*turn).recall)},
	"fail":     {"fail MESSAGE", parseFail},
	"exit":     {"exit 1", parseExit},

	"near-limit":   {"near-limit 95 2h", parseNearLimit},
	"usage-limit":  {"usage-limit 2h", failsWith(event.CauseUsageLimit)},
	"rate-limit":   {"rate-limit 30s", failsWith(event.CauseRateLimit)},
	"overloaded":   {"overloaded", failsWith(event.CauseOverloaded)},
	"signed-out":   {"signed-out", failsWith(event.CauseSignedOut)},
	"context-full": {"context-full", failsWith(event.CauseContextFull)},
}

// scriptIn finds the script in a prompt. The hub may put paragraphs of its own
// before the prompt, and one in angle brackets after it.
func scriptIn(prompt string) (script string, found bool) {
	_, script, found = strings.Cut("\n\n"+strings.TrimSpace(prompt), "\n\n"+scriptPrefix)
	script, _, _ = strings.Cut(script, "\n\n<")
	return script, found
}

// scriptFor returns the steps of a conversation's turn, counted from 0.
func scriptFor(prompt string, turnIndex int) ([]action, error) {
	if text, ok := scriptIn(prompt); ok {
		turns, err := parseScript("script", text)
		if err != nil {
			return nil, err
		}
		if len(turns) > 1 {
			return nil, fmt.Errorf("a prompt is one turn; %s belongs in the file that %s names", turnSeparator, scriptVariable)
		}
		return turns[0], nil
	}
	if path := os.Getenv(scriptVariable); path != "" {
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", scriptVariable, err)
		}
		turns, err := parseScript(path, strings.TrimPrefix(string(data), "\ufeff"))
		if err != nil {
			return nil, err
		}
		if turnIndex < len(turns) {
			return turns[turnIndex], nil
		}
	}
	return []action{(*turn).unscripted}, nil
}

// parseScript reads all of a script first, so that a bad one does nothing.
func parseScript(name, text string) ([][]action, error) {
	turns := [][]action{nil}
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == turnSeparator {
			turns = append(turns, nil)
			continue
		}
		if strings.HasPrefix(line, "#") {
			continue
		}
		for step := range strings.SplitSeq(line+" ", " ;; ") {
			if strings.TrimSpace(step) == "" {
				continue
			}
			act, err := parseStep(step)
			if err != nil {
				return nil, fmt.Errorf("%s, line %d: %w", name, i+1, err)
			}
			turns[len(turns)-1] = append(turns[len(turns)-1], act)
		}
	}
	return turns, nil
}

func parseStep(step string) (action, error) {
	name, arg := firstWord(step)
	v, ok := verbs[name]
	if !ok {
		return nil, fmt.Errorf("unknown step %.40q; the steps are %s", name, strings.Join(slices.Sorted(maps.Keys(verbs)), ", "))
	}
	if act := v.parse(arg); act != nil {
		return act, nil
	}
	return nil, fmt.Errorf("cannot read %.80q; write it like: %s", strings.TrimSpace(step), v.usage)
}

func firstWord(s string) (word, rest string) {
	s = strings.TrimSpace(s)
	if i := strings.IndexAny(s, " \t"); i >= 0 {
		return s[:i], strings.TrimSpace(s[i:])
	}
	return s, ""
}

func unescape(s string) string {
	return strings.NewReplacer(`\n`, "\n", `\t`, "\t", `\\`, `\`).Replace(s)
}

// list splits at each "|". It is nil if an item is empty.
func list(arg string) []string {
	items := strings.Split(arg, "|")
	for i, item := range items {
		items[i] = strings.TrimSpace(item)
		if items[i] == "" {
			return nil
		}
	}
	return items
}

func withText(do func(*turn, string) error) func(string) action {
	return func(arg string) action {
		if arg == "" {
			return nil
		}
		return func(t *turn) error { return do(t, arg) }
	}
}

func bare(do action) func(string) action {
	return func(arg string) action {
		if arg != "" {
			return nil
		}
		return do
	}
}

func parseWrite(arg string) action {
	path, text := firstWord(arg)
	if path == "" {
		return nil
	}
	return func(t *turn) error { return t.write(path, unescape(text)) }
}

func parseFetch(arg string) action {
	if u, err := url.Parse(arg); err != nil || u.Host == "" {
		return nil
	}
	return func(t *turn) error { return t.fetch(arg) }
}

func parseMCP(arg string) action {
	server, rest := firstWord(arg)
	tool, arguments := firstWord(rest)
	arguments = cmp.Or(arguments, "{}")
	if tool == "" || arguments[0] != '{' || !json.Valid([]byte(arguments)) {
		return nil
	}
	return func(t *turn) error { return t.mcp(server, tool, json.RawMessage(arguments)) }
}

func parsePlan(arg string) action {
	var entries []acpwire.PlanEntry
	for _, item := range list(arg) {
		entry := acpwire.PlanEntry{Content: strings.TrimPrefix(item, "[ ] "), Priority: "medium", Status: "pending"}
		if text, ok := strings.CutPrefix(item, "[x] "); ok {
			entry.Content, entry.Status = text, "completed"
		} else if text, ok := strings.CutPrefix(item, "[>] "); ok {
			entry.Content, entry.Status = text, "in_progress"
		}
		entries = append(entries, entry)
	}
	if entries == nil {
		return nil
	}
	// With no marks at all, the first step is the current one.
	if !slices.ContainsFunc(entries, func(e acpwire.PlanEntry) bool { return e.Status != "pending" }) {
		entries[0].Status = "in_progress"
	}
	return func(t *turn) error { return t.notify(acpwire.Plan{Update: "plan", Entries: entries}) }
}

func parseAsk(arg string, many bool) action {
	items := list(arg)
	nothingToPick := many && len(items) == 1
	if len(items) == 0 || nothingToPick {
		return nil
	}
	return func(t *turn) error { return t.ask(items[0], items[1:], many) }
}

func parseUsage(arg string) action {
	fields := append(strings.Fields(arg), "0")
	if len(fields) < 3 || len(fields) > 4 {
		return nil
	}
	input, inputErr := strconv.ParseUint(fields[0], 10, 40)
	output, outputErr := strconv.ParseUint(fields[1], 10, 40)
	dollars, costErr := strconv.ParseFloat(strings.TrimPrefix(fields[2], "$"), 64)
	if sane := dollars >= 0 && dollars < 1e9; !sane || errors.Join(inputErr, outputErr, costErr) != nil {
		return nil
	}
	return func(t *turn) error { return t.spend(int64(input), int64(output), dollars) }
}

func parseSleep(arg string) action {
	d, err := time.ParseDuration(arg)
	if err != nil || d < 0 {
		return nil
	}
	return func(t *turn) error {
		select {
		case <-time.After(d):
		case <-t.ctx.Done():
		}
		return t.ctx.Err()
	}
}

func parseFail(arg string) action {
	return func(*turn) error { return errors.New(cmp.Or(arg, "the script failed this turn")) }
}

func parseExit(arg string) action {
	code, err := strconv.ParseUint(cmp.Or(arg, "1"), 10, 8)
	if err != nil {
		return nil
	}
	return func(*turn) error {
		fmt.Fprintf(os.Stderr, "demo: the script exits with code %d\n", code)
		os.Exit(int(code))
		return nil
	}
}
