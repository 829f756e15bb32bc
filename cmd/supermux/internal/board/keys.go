package board

import (
	"math"
	"slices"

	tea "charm.land/bubbletea/v2"

	"github.com/supermux-go/supermux/event"
)

// far is a distance that scrolls any view to its end.
const far = math.MaxInt32 / 2

func (m *model) press(msg tea.KeyPressMsg) tea.Cmd {
	key := msg.String()
	switch {
	case key == "ctrl+c":
		m.interrupted = true
		return tea.Quit
	case key == "ctrl+z":
		return tea.Suspend
	case m.orphan:
		m.orphan = key != "enter" && key != "esc"
		return m.settle()
	case m.card != nil && m.card.entry != nil:
		return m.typed(msg)
	case key == "q":
		return tea.Quit
	case key == "o", m.Closed && (key == "enter" || key == "tab"):
		m.Closed, m.card, m.aside = !m.Closed, nil, false
		return m.settle()
	case m.Closed:
		return nil
	}
	switch key {
	case "up", "k":
		return m.move(-1)
	case "down", "j":
		return m.move(1)
	case "tab":
		return m.nextRequest()
	case "esc":
		m.card, m.aside = nil, len(m.waiting()) > 0
		return nil
	}
	if m.scroll(key) {
		return m.settle()
	}
	return m.act(key)
}

// act takes the keys that change something in the hub.
func (m *model) act(key string) tea.Cmd {
	switch {
	case !m.armed:
		return m.disarm(0)
	case key == "s":
		return m.stopAgent()
	case m.card == nil:
		return nil
	}
	left := len(m.card.questions)
	if answer := m.card.press(key); answer != nil || len(m.card.questions) == left {
		return m.respond(answer)
	}
	return m.disarm(afterChange) // the card now shows its next question
}

func (m *model) typed(msg tea.KeyPressMsg) tea.Cmd {
	entry := m.card.entry
	switch key := msg.String(); key {
	case "enter", "esc":
		return tea.Batch(m.respond(m.card.submit(key == "esc")), m.disarm(afterChange))
	case "backspace", "ctrl+h":
		entry.text = entry.text[:max(0, len(entry.text)-1)]
	case "ctrl+u":
		entry.text = nil
	case "pgup", "pgdown":
		m.scroll(key)
	default:
		entry.text = append(entry.text, []rune(msg.Text)...)
	}
	return nil
}

// move selects a neighbour, with its request if it has one.
func (m *model) move(by int) tea.Cmd {
	i := m.indexOf(m.selected) + by
	if i < 0 || i >= len(m.agents) {
		return nil
	}
	waiting := m.waiting()
	if own := slices.IndexFunc(waiting, func(e event.Event) bool { return e.SessionID == m.agents[i].ID }); own >= 0 {
		return m.present(waiting[own])
	}
	m.card, m.aside = nil, len(waiting) > 0
	return m.selectAgent(m.agents[i].ID)
}

func (m *model) nextRequest() tea.Cmd {
	waiting := m.waiting()
	if len(waiting) == 0 {
		return nil
	}
	shown := slices.IndexFunc(waiting, func(e event.Event) bool { return m.card != nil && e.RequestID() == m.card.request.RequestID() })
	return m.present(waiting[(shown+1)%len(waiting)])
}

// scroll moves the card, or with none the log, and reports whether the key is one for that.
func (m *model) scroll(key string) bool {
	page := max(1, m.height/2)
	if m.card != nil {
		page = max(1, m.card.page-1)
	}
	down, scrolls := map[string]int{"pgdown": page, "space": page, "pgup": -page, "b": -page, "end": far, "G": far, "home": -far, "g": -far}[key]
	if m.card != nil {
		m.card.top, m.card.hint = max(0, min(far, m.card.top+down)), ""
	} else if m.log != nil {
		m.log.back = max(0, min(far, m.log.back-down))
	}
	return scrolls
}
