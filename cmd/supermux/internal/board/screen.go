package board

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
)

const maxName = 24

// Nothing is what the board says when no run is on it.
const Nothing = "No agents are running."

func (m *model) View() tea.View {
	v := tea.NewView(strings.Join(m.rows(time.Now()), "\n"))
	v.AltScreen, v.WindowTitle = true, "supermux"
	if n := len(m.waiting()); n > 0 {
		v.WindowTitle = fmt.Sprintf("(%d) supermux", n)
	}
	return v
}

// rows is the whole screen, never wider or taller than the terminal.
func (m *model) rows(now time.Time) []string {
	footer := m.footer(now)
	footer = footer[:min(len(footer), max(1, m.height/5))]
	room := m.height - len(footer)
	rows := m.banner()
	if len(rows) > room/3 {
		rows = nil
	}
	problems := m.problems()
	rows = append(rows, problems[:min(len(problems), room/3)]...)
	switch {
	case len(m.agents) == 0 && len(problems) > 0:
	case len(m.agents) == 0 && m.loaded:
		rows = append(rows, Nothing, m.Style.Dim(`Start one with: supermux run -d "PROMPT"`))
	case m.Closed:
		rows = append(rows, m.closed(now, room-len(rows))...)
	case m.log != nil:
		rows = append(rows, m.open(now, room-len(rows))...)
	}
	rows = append(rows, make([]string, room)...)[:room]
	rows = append(rows, footer...)
	for i, row := range rows {
		rows[i] = clip(row, m.width)
	}
	return rows
}

func (m *model) banner() (rows []string) {
	if m.Banner == nil {
		return nil
	}
	for _, line := range m.Banner(m.snapshot) {
		rows = append(rows, breakAtWords(line, m.width)...)
	}
	return append(rows, "")
}

func (m *model) problems() (rows []string) {
	for _, p := range m.snapshot.Problems {
		rows = append(rows, hang(breakAtWords(m.Style.Yellow(display.OneLine(p.Message)), m.width-2), m.Style.Yellow("! "), "  ")...)
	}
	return rows
}

func (m *model) closed(now time.Time, height int) (rows []string) {
	for _, run := range (Snapshot{Sessions: m.snapshot.Sessions, Requests: m.waiting()}).Runs(now) {
		for _, line := range run.Lines(m.Style) {
			rows = append(rows, hang(breakAtWords(line, m.width-4), "", "    ")...)
		}
	}
	return m.around(rows, 0, height)
}

// open shares the height out: the card first, then the list, and the rest to the log.
func (m *model) open(now time.Time, height int) []string {
	list, at := m.list(now)
	listRoom := max(3, height/3)
	var card []string
	if m.card != nil {
		least := max(0, min(len(list), 5, (height-10)/2))
		card = m.card.window(m.width, min(m.card.height(m.width), height-least), m.armed, now)
	}
	list = m.around(list, at, min(max(listRoom, (height-len(card))*2/3), height-len(card)))
	var log []string
	if room := height - len(list) - len(card); room > 1 {
		log = append([]string{""}, m.log.window(m.width, room-1)...)
		log[0] = m.rule()
	}
	return slices.Concat(list, log, make([]string, height-len(list)-len(log)-len(card)), card)
}

// around cuts rows to the height so that rows[at] stays in view, and says how many were left out.
func (m *model) around(rows []string, at, height int) []string {
	if len(rows) <= height {
		return rows
	}
	shown := max(0, height)
	if height > 3 {
		shown--
	}
	top := max(0, min(at-shown+1, len(rows)-shown))
	cut := slices.Clone(rows[top : top+shown])
	if shown < height {
		cut = append(cut, m.Style.Dim("  … "+view.Count(len(rows)-shown, "more row")))
	}
	return cut
}

// list gives each run's line and agents, and the row of the selected one.
func (m *model) list(now time.Time) (rows []string, at int) {
	var idWidth, agentWidth int
	for _, s := range m.agents {
		idWidth, agentWidth = max(idWidth, min(len(s.ID), maxName)), max(agentWidth, min(len(s.Agent), maxName))
	}
	waiting := m.waiting()
	for _, run := range m.snapshot.Runs(now) {
		rows = append(rows, run.heading(m.Style))
		for _, s := range run.Sessions {
			pointer, id := "  ", pad(s.ID, idWidth)
			if s.ID == m.selected {
				pointer, id, at = m.Style.Cyan("❯ "), m.Style.Bold(id), len(rows)
			}
			mark, doing := m.doing(s, waiting)
			if m.width >= 60 {
				id += "  " + m.Style.Dim(pad(s.Agent, agentWidth))
			}
			rows = append(rows, pointer+mark+" "+id+"  "+doing)
		}
		for _, failure := range run.Errors {
			rows = append(rows, hang(breakAtWords(m.Style.Red(failure), m.width-4), m.Style.Red("  ✗ "), "    ")...)
		}
	}
	return rows, at
}

func (m *model) doing(s api.Session, waiting []event.Event) (mark, doing string) {
	style := m.Style
	if i := slices.IndexFunc(waiting, func(e event.Event) bool { return e.SessionID == s.ID }); i >= 0 {
		return style.Yellow("◆"), style.Yellow("waits: ") + view.Brief(subject(waiting[i]))
	}
	switch state := display.OneLine(string(s.State)); s.State {
	case event.Failed:
		return style.Red("✗"), style.Red(state)
	case event.Idle, event.Closed:
		return style.Dim("○"), style.Dim(state)
	}
	return style.Green("●"), cmp.Or(view.Brief(s.Activity), "Working")
}

// rule is the line above the log, with the session's id, level and folder.
func (m *model) rule() string {
	s := m.agents[m.indexOf(m.selected)]
	facts := " · " + view.Spec(s.Permissions) + " · " + s.Dir
	if m.log.back > 0 {
		facts = " · scrolled up; End follows" + facts
	}
	title := clip(m.Style.Dim("── ")+m.Style.Bold(s.ID)+m.Style.Dim(display.OneLine(facts)), m.width-2)
	return title + m.Style.Dim(" "+strings.Repeat("─", max(0, m.width-widthOf(title)-1)))
}

func (m *model) footer(now time.Time) []string {
	style, waiting := m.Style, len(m.waiting())
	var items []string
	add := func(key, does string) { items = append(items, style.Cyan(key)+" "+style.Dim(does)) }
	switch {
	case m.orphan:
		return breakAtWords(style.Yellow("That request has ended, so your text was dropped. Press Enter.")+" "+m.notice, m.width)
	case m.card != nil && m.card.entry != nil:
		add("enter", "send")
		add("esc", "back")
	case m.Closed:
		add("o", "open")
		add("q", "quit")
	default:
		outOfView := waiting
		if m.card != nil {
			outOfView--
		}
		if outOfView > 0 {
			items = append(items, style.Cyan("tab")+" "+style.Yellow(fmt.Sprintf("%d waiting", waiting)))
		}
		add("↑↓", "agent")
		if m.card != nil {
			add("esc", "log")
		} else {
			add("pgup", "scroll")
		}
		add("s", "stop")
		add("o", "close")
		add("q", "quit")
	}
	notice := ""
	if m.trouble != nil {
		notice = style.Red("The hub does not answer; trying again.")
	} else if now.Sub(m.noticedAt) < noticeLife {
		notice = m.notice
	}
	if notice == "" {
		return flow(items, m.width)
	}
	return append([]string{notice}, flow(items, m.width)...)
}
