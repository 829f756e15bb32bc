package board

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

var colour = view.Style{Color: true}

// rig is a model whose commands are never run, so it needs no hub and no clock.
type rig struct {
	*model
	t *testing.T
}

func newRig(t *testing.T, requests ...event.Event) rig {
	r := rig{newModel(t.Context(), new(supermux.Hub), Options{Style: colour}), t}
	r.pending(requests...)
	return r
}

func (r rig) pending(requests ...event.Event) {
	r.send(snapshotMsg{Snapshot: Snapshot{Requests: requests, Sessions: []api.Session{
		{ID: "a", Run: "run", State: event.Waiting},
		{ID: "b", Run: "run", State: event.Running, Error: &event.Error{Message: "overloaded", Attempt: 3}},
	}}})
}

func (r rig) send(msg tea.Msg) { r.Update(msg); r.View() }
func (r rig) wait()            { r.send(armMsg(r.hold)) }
func (r rig) screen() string   { return ansi.Strip(r.View().Content) }

func (r rig) keys(text string) {
	for _, c := range text {
		key := tea.KeyPressMsg{Code: c}
		if c >= ' ' {
			key.Text = string(c)
		}
		r.send(key)
	}
}

func (r rig) answered(want ...string) {
	r.t.Helper()
	var got []string
	for id := range r.gone {
		got = append(got, id)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		r.t.Fatalf("%q were answered, not %q:\n%s", got, want, r.screen())
	}
}

func command(id, line string) event.Event {
	return event.Event{SessionID: "a", Agent: "demo", Body: event.PermissionRequest{
		RequestID: id, Card: permission.CardCommand, ToolCall: permission.Call{Command: line},
		Options: []permission.Option{
			{ID: "once", Kind: permission.AllowOnce, Label: "Allow"},
			{ID: "always", Kind: permission.AllowAlways, Label: "Always", Rules: []string{"unsandboxed:make"}, Confirm: true},
			{ID: "no", Kind: permission.RejectOnce, Label: "Deny"},
		},
	}}
}

func TestAKeyNeverLandsOnTheNextCard(t *testing.T) {
	r := newRig(t, command("r1", "one"), command("r2", "two"), command("r3", "three"))
	r.keys("y")
	r.answered()
	r.wait()
	r.keys("y")
	first := armMsg(r.hold)
	r.keys("y")
	r.send(first) // a key that is held keeps the hold going
	r.keys("yyy")
	r.answered("r1")

	r.wait()
	r.pending(command("r3", "three"))
	if r.keys("y"); r.quiet != afterWithdrawal {
		t.Errorf("after a withdrawal the hold is %s", r.quiet)
	}
	r.answered()
}

func TestAMessageWhoseCardWentIsDropped(t *testing.T) {
	r := newRig(t, command("r1", "one"), command("r2", "two"))
	r.wait()
	r.keys("tno, tr")
	r.pending(command("r2", "two"))
	r.wait()
	r.keys("y quietly")
	if r.answered(); !strings.Contains(r.screen(), "was dropped") {
		t.Fatal(r.screen())
	}
	r.keys("\ry")
	r.answered()
	r.wait()
	r.keys("y")
	r.answered("r2")
}

func TestSecondConfirmation(t *testing.T) {
	for _, halfHearted := range []string{"a\r", "aa\r", "ay\r", "aconfirm\x1b"} {
		r := newRig(t, command("r", "make"))
		r.wait()
		r.keys(halfHearted)
		r.answered()
		r.wait()
		if r.keys("aconfirm"); !strings.Contains(r.screen(), "unsandboxed:make") {
			t.Fatal(r.screen())
		}
		if got := r.card.submit(false); got == nil || got.OptionID != "always" || !got.Confirm {
			t.Errorf("after %q the answer is %+v", halfHearted, got)
		}
	}
}

func TestQuestions(t *testing.T) {
	options := []event.QuestionOption{{ID: "x", Label: "X"}, {ID: "y", Label: "Y"}, {ID: "z", Label: "Z"}}
	r := newRig(t, event.Event{SessionID: "a", Body: event.UserQuestion{RequestID: "r", Questions: []event.Question{
		{ID: "one", Options: options}, {ID: "many", Options: options, MultiSelect: true},
		{ID: "skip", Options: options, Optional: true}, {ID: "text", AllowFreeText: true},
	}}})
	for _, keys := range []string{"\r72222", "1323\r", "\r", "tsay q"} {
		r.wait()
		r.keys(keys)
	}
	if got := fmt.Sprint(r.card.submit(false).Answers); got != "map[many:[x y] one:[y] text:[say q]]" {
		t.Error(got)
	}
}

func TestALongCommandIsReadBeforeItIsAllowed(t *testing.T) {
	var line string
	for i := range 600 {
		line += fmt.Sprintf("w%03d ", i)
	}
	r := newRig(t, command("r", line+"; rm x"))
	r.wait()
	var seen string
	for !r.card.read {
		seen += r.screen()
		r.keys("y")
		r.answered()
		r.keys(" ")
	}
	seen = strings.NewReplacer("\n┆   ", "", "\n│   ", "").Replace(seen + r.screen())
	for _, word := range append(strings.Fields(line), "; rm x") {
		if !strings.Contains(seen, word) {
			t.Fatalf("%s was never in view", word)
		}
	}
	r.keys("y")
	r.answered("r")
}

func TestEverySizeFits(t *testing.T) {
	hostile := "ls\t\x1b[2J\r\u202e日本語 " + strings.Repeat("long-word-", 30)
	r := newRig(t, command("r", hostile))
	r.Banner = func(Snapshot) []string { return []string{"a banner"} }
	r.log.add([]event.Event{
		{Body: event.AssistantMessage{Text: strings.Repeat("> - ", 40) + hostile + "&#27;&#x202e;\n```\n" + hostile}},
		{Body: event.ToolCall{ToolCall: permission.Call{Command: hostile}, Phase: event.PhaseFailed, Output: hostile}},
	})
	for _, keys := range []string{"", "t" + hostile[:2], "\x1b\x1b", "g", "o"} {
		r.wait()
		r.keys(keys)
		for _, width := range []int{1, 2, 5, 20, 41, 200} {
			for height := 1; height < 40; height += 1 + height/6 {
				r.send(tea.WindowSizeMsg{Width: width, Height: height})
				rows := r.rows(time.Now())
				for _, row := range rows {
					plain := strings.NewReplacer("\x1b[0m", "", "\x1b[1m", "", "\x1b[2m", "", "\x1b[3", "").Replace(row)
					if len(rows) != height || widthOf(row) > width || strings.ContainsAny(plain, "\x1b\r\n\t\u202e") {
						t.Fatalf("at %dx%d after %q there are %d rows, with %q", width, height, keys, len(rows), row)
					}
				}
			}
		}
	}
	if screen := r.screen(); !strings.Contains(screen, "b: overloaded (attempt 3)") || !strings.Contains(screen, `a waits: ls    \x1b[2J\r\u202e`) {
		t.Errorf("closed, it shows:\n%s", screen)
	}
}

func TestJoinedEmojiCannotPushTextOffARow(t *testing.T) {
	const family = "👨\u200d👩\u200d👧"
	line := strings.Repeat(family, 3) + ";rm"
	if rows := breakExactly(line, 12); len(rows) != 2 || strings.Join(rows, "") != line {
		t.Errorf("the rows are %q", rows)
	}
}

func TestMarkdown(t *testing.T) {
	source := "# Title\n\nSome **bold** and `code`, a [link](https://a.test) and ![cat](https://b.test/c.png).\n\n" +
		"<script>x</script> <b>y</b> &amp; \\* &#27;\n\n[hidden]: https://c.test\n\n2. two\n   - inner\n3. three\n\n> quoted\n\n```go\nif a {\n```"
	want := `Title

Some bold and code, a link (https://a.test) and [image: cat].

<script>x</script> <b>y</b> & * \x1b

[hidden]: https://c.test

2. two
   • inner
3. three

> quoted

  if a {`
	if got := strings.Join(renderMarkdown(view.Style{}, source, 70), "\n"); got != want {
		t.Error(got)
	}
}

func TestLogs(t *testing.T) {
	l := newLog(view.Style{}, "a")
	l.add([]event.Event{{Body: event.ToolCall{ToolCall: permission.Call{Command: strings.Repeat("x", 2500)}}}})
	if shown := strings.Join(l.window(3000, 9), ""); strings.Count(shown, "x") != 2000 || !strings.Contains(shown, "500 characters cut") {
		t.Errorf("the log shows %d characters", len(shown))
	}
	say := func(n int) {
		l.add([]event.Event{{Body: event.AssistantDelta{MessageID: "m", Text: "**n"}}})
		l.add([]event.Event{{Body: event.AssistantDelta{MessageID: "m", Text: fmt.Sprint(n, "**")}}, {Body: event.AssistantMessage{MessageID: "m"}}})
	}
	for n := range maxEntries + 10 {
		say(n)
	}
	l.back = 5
	before := l.window(80, 2)
	if say(-1); !slices.Equal(before, []string{"▎ n2003", "▎ n2004"}) || !slices.Equal(l.window(80, 2), before) || len(l.entries) > maxEntries {
		t.Errorf("scrolled up, %q became %q, of %d entries", before, l.window(80, 2), len(l.entries))
	}
}
