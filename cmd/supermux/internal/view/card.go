package view

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"mvdan.cc/sh/v3/syntax"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/permission"
)

// A command longer than this may have scrolled its start off the screen.
const (
	tallCommand = 12
	longCommand = 800
)

var cardTitles = map[permission.Card]string{
	permission.CardCommand:      "wants to run a command",
	permission.CardProtected:    "wants to make a protected call",
	permission.CardInstructions: "wants to change an instruction file",
	permission.CardFolder:       "wants to reach a folder outside the workspace",
	permission.CardHost:         "wants to contact a host",
	permission.CardOutsideWrite: "wants to write outside the workspace",
	permission.CardUnsandboxed:  "wants to leave its sandbox",
	permission.CardPlan:         "wants to carry out its plan",
}

// Card shows a pending request whole, without the ways to answer it.
func (s Style) Card(e event.Event) string {
	who := display.OneLine(e.Agent)
	if e.SubagentID != "" {
		who += "'s subagent"
	}
	if parent := e.Parent(); parent != nil {
		who += display.OneLine(", working for " + parent.Agent + " in session " + parent.SessionID + ",")
	}
	var title string
	var lines []string
	var expires time.Time
	switch b := e.Body.(type) {
	case event.PermissionRequest:
		title, lines, expires = cmp.Or(cardTitles[b.Card], "wants to use a tool"), s.call(b), b.ExpiresAt
		if b.Card == permission.CardTool && b.ToolCall.Category == permission.Edit {
			title = "wants to edit a file"
		}
	case event.UserQuestion:
		title, expires = "asks", b.ExpiresAt
	}
	facts := "session " + e.SessionID + " · request " + e.RequestID()
	if left := time.Until(expires).Round(time.Second); left > 0 {
		facts += " · expires in " + short(left)
	}
	return s.Yellow("╭ ") + s.Bold(who+" "+title) + "\n" + s.Frame(append([]string{s.Dim(display.OneLine(facts))}, lines...)...)
}

// Frame puts escaped lines behind a card's edge, and makes padding visible.
func (s Style) Frame(lines ...string) string {
	var b strings.Builder
	for _, line := range withoutPadding(lines) {
		b.WriteString(s.Yellow("│") + strings.TrimRight(" "+line, " ") + "\n")
	}
	return b.String()
}

// Foot is the start of a card's last line.
func (s Style) Foot() string { return s.Yellow("╰ ") }

func (s Style) call(r event.PermissionRequest) []string {
	c := r.ToolCall
	lines := []string{""}
	indent := func(paint func(string) string, more []string) {
		for _, line := range more {
			lines = append(lines, "  "+paint(line))
		}
	}
	indent(Style{}.Bold, linesOf(r.Sentence))
	what := linesOf(display.Call(c))
	indent(s.Bold, what)
	switch {
	case c.Diff != "":
		indent(Style{}.Bold, s.Diff(c.Diff))
	case c.Plan != "":
		indent(Style{}.Bold, linesOf(c.Plan))
	case c.Command == "":
		indent(Style{}.Bold, arguments(c.Input))
	}
	lines = append(lines, "")
	fact := func(name, text string) {
		if text != "" {
			lines = append(lines, s.Dim(name+": ")+display.OneLine(text))
		}
	}
	fact("In", c.Dir)
	if c.Command != "" {
		fact("Paths", strings.Join(c.Paths, ", "))
		fact("Host", c.Host)
	}
	fact("Sends data to", strings.Join(r.Destinations, ", "))
	fact("Why", r.Reason)
	if r.Protected {
		lines = append(lines, s.Red("This call is protected."))
	}
	if c.Incomplete {
		lines = append(lines, s.Red("The agent did not show this call's arguments."))
	}
	if len(what) > tallCommand || len(c.Command) > longCommand {
		lines = append(lines, s.Red(fmt.Sprintf("The command is long (%s, %d bytes): read it from its start.", Count(len(what), "line"), len(c.Command))))
	}
	return lines
}

func arguments(input json.RawMessage) []string {
	var indented bytes.Buffer
	if json.Indent(&indented, input, "", "  ") != nil || slices.Contains([]string{"{}", "null"}, indented.String()) {
		return nil
	}
	return linesOf(indented.String())
}

func short(d time.Duration) string {
	if d >= 2*time.Minute {
		return strings.TrimSuffix(d.Round(time.Minute).String(), "0s")
	}
	return d.String()
}

// Choice is an option, and the key that chooses it.
type Choice struct {
	Key string
	permission.Option
}

var optionKeys = map[string]string{
	string(permission.AllowOnce): "y", string(permission.AllowAlways): "a", permission.OptionAllowRun: "r",
	permission.OptionMoveWorkspace: "m", string(permission.RejectOnce): "n", string(permission.RejectAlways): "d",
}

// Choices gives each option a key: y, a, r, m, n or d, or else its number.
func Choices(options []permission.Option) []Choice {
	var choices []Choice
	for i, option := range options {
		key := optionKeys[string(option.Kind)]
		if option.ID == permission.OptionAllowRun || option.ID == permission.OptionMoveWorkspace {
			key = optionKeys[option.ID]
		}
		if key == "" || slices.ContainsFunc(choices, func(c Choice) bool { return c.Key == key }) {
			key = strconv.Itoa(i + 1)
		}
		choices = append(choices, Choice{key, option})
	}
	return choices
}

// Option is an option's label, and what it would remember.
func (s Style) Option(o permission.Option) string {
	text := display.OneLine(o.Label)
	switch {
	case o.Workspace != "":
		text += s.Dim(" · the workspace becomes ") + display.OneLine(o.Workspace)
	case len(o.Rules) == 1 && strings.HasPrefix(o.Rules[0], "all:"): // the label says so
	case len(o.Rules) > 0:
		text += s.Dim(" · remembers ") + display.OneLine(strings.Join(o.Rules, ", ")) + s.Dim(display.OneLine(" for this "+string(o.Scope)))
	}
	return text
}

// Keys lists the choices of a card that is answered in place.
func (s Style) Keys(choices []Choice) string {
	lines := []string{""}
	for _, c := range choices {
		line := s.Cyan(c.Key) + "  " + s.Option(c.Option)
		if c.Kind == permission.RejectOnce {
			line += s.Dim(" · or " + c.Key + " and a message for the agent")
		}
		lines = append(lines, line)
	}
	return s.Frame(lines...)
}

// Question shows one question, with its options numbered.
func (s Style) Question(q event.Question) string {
	lines := []string{""}
	for _, line := range linesOf(q.Prompt) {
		lines = append(lines, s.Bold(line))
	}
	if q.Minimum != nil {
		lines = append(lines, s.Dim(fmt.Sprint("At least ", *q.Minimum)))
	}
	if q.Maximum != nil {
		lines = append(lines, s.Dim(fmt.Sprint("At most ", *q.Maximum)))
	}
	if len(q.Default) > 0 {
		lines = append(lines, s.Dim("Suggested: "+display.OneLine(strings.Join(q.Default, ", "))))
	}
	for i, option := range q.Options {
		line := s.Cyan(strconv.Itoa(i+1)) + "  " + display.OneLine(option.Label)
		if option.Description != "" {
			line += s.Dim(" · " + display.OneLine(option.Description))
		}
		lines = append(lines, line)
	}
	return s.Frame(lines...)
}

// Inbox is a [Style.Card] with the commands that answer it.
func (s Style) Inbox(e event.Event) string {
	text, id := s.Card(e), display.OneLine(e.RequestID())
	switch b := e.Body.(type) {
	case event.PermissionRequest:
		text += s.Frame("")
		for _, c := range Choices(b.Options) {
			text += s.Frame(s.Option(c.Option), "  "+s.Cyan(commandFor(id, c)))
		}
	case event.UserQuestion:
		command := "supermux answer " + id
		for _, q := range b.Questions {
			text += s.Question(q)
			command += " " + ShellWord(q.ID) + "=VALUE"
		}
		text += s.Frame("", s.Cyan(command), s.Cyan("supermux answer "+id+" --decline"))
	}
	return text + s.Overflow(text) + s.Yellow("╰") + "\n"
}

func commandFor(id string, c Choice) string {
	flags, known := map[string]string{"y": "", "n": "", "a": " --always", "d": " --always", "r": " --for-run"}[c.Key]
	if !known {
		flags = " --option " + ShellWord(c.ID)
	}
	if c.Confirm {
		flags += " --confirm"
	}
	if c.Kind.Allows() {
		return "supermux approve " + id + flags
	}
	return "supermux deny " + id + flags
}

// ShellWord quotes text for a command that a person may paste, and escapes it.
func ShellWord(text string) string {
	word, err := syntax.Quote(text, syntax.LangBash)
	if err != nil { // no shell word can hold a zero byte
		return "''"
	}
	return display.OneLine(word)
}
