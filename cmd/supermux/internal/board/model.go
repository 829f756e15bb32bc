package board

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	tea "charm.land/bubbletea/v2"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/permission"
)

// Keys that answer or stop work only once the screen has been still, and the
// keyboard quiet, for a while. So a key never lands on what it was not meant for.
const (
	// afterChange is longer than a keyboard's delay before a held key repeats.
	afterChange = 750 * time.Millisecond
	// afterWithdrawal is longer, since a person may have been about to answer the card that has just gone.
	afterWithdrawal = 1500 * time.Millisecond
	noticeLife      = 6 * time.Second
)

// Options configures [Watch].
type Options struct {
	Style view.Style
	// Closed starts with only the lines.
	Closed bool
	// Banner, if set, gives escaped lines to put on top.
	Banner func(Snapshot) []string
}

// ErrInterrupted is how [Watch] ends at Ctrl-C.
var ErrInterrupted = errors.New("interrupted")

// Watch shows the board on the terminal until the person quits or ctx ends.
func Watch(ctx context.Context, hub *supermux.Hub, o Options) error {
	var following sync.WaitGroup
	defer following.Wait()
	running, stop := context.WithCancel(ctx)
	defer stop()
	m := newModel(running, hub, o)
	program := tea.NewProgram(m, tea.WithoutSignalHandler(), tea.WithFPS(30))
	following.Go(func() {
		Follow(running, hub, func(s Snapshot, err error) bool {
			program.Send(snapshotMsg{s, err})
			return true
		}, func(e event.Event) { program.Send(resolvedMsg(e)) })
		program.Quit()
	})
	_, err := program.Run()
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case m.interrupted:
		return ErrInterrupted
	}
	return err
}

type (
	snapshotMsg struct {
		Snapshot
		err error
	}
	resolvedMsg event.Event
	// armMsg turns the answering keys on again, unless a later wait has begun. It holds the number of its
	// wait.
	armMsg int
	// doneMsg is the result of sending an answer or, if it names no request, of stopping a turn.
	doneMsg struct {
		request string
		err     error
	}
)

type model struct {
	Options
	ctx context.Context
	hub *supermux.Hub

	width, height int
	snapshot      Snapshot
	// agents are the sessions of the runs on the board, in its order.
	agents []api.Session
	// loaded is set from the first snapshot on, and trouble while the latest failed.
	loaded  bool
	trouble error

	selected string
	log      *agentLog
	card     *card
	// aside is set while the person has put the requests aside, to read a log.
	aside bool
	// gone holds the requests that have ended or been answered, but may still be in the snapshot.
	gone map[string]bool
	// orphan is set if a card went away while the person was typing a line for it. The rest of that line
	// is dropped.
	orphan bool

	armed bool
	hold  int
	quiet time.Duration

	notice      string
	noticedAt   time.Time
	interrupted bool
}

func newModel(ctx context.Context, hub *supermux.Hub, o Options) *model {
	return &model{Options: o, ctx: ctx, hub: hub, width: 80, height: 24, gone: map[string]bool{}}
}

func (m *model) Init() tea.Cmd { return nil }

func (m *model) Update(msg tea.Msg) (tea.Model, tea.Cmd) {
	var cmd tea.Cmd
	switch msg := msg.(type) {
	case tea.WindowSizeMsg:
		if msg.Width > 0 && msg.Height > 0 {
			m.width, m.height = msg.Width, msg.Height
		}
	case tea.KeyPressMsg:
		cmd = m.press(msg)
	case tea.PasteMsg:
		if m.card != nil && m.card.entry != nil {
			m.card.entry.text = append(m.card.entry.text, []rune(msg.Content)...)
		}
	case snapshotMsg:
		cmd = m.refresh(msg)
	case resolvedMsg:
		cmd = m.resolved(event.Event(msg))
	case logMsg:
		if msg.log == m.log {
			m.log.add(msg.events)
			cmd = m.log.next
		}
	case armMsg:
		if int(msg) == m.hold {
			m.armed, m.quiet = true, 0
		}
	case doneMsg:
		if msg.err != nil {
			m.notify(m.Style.Red(view.Brief(api.AsError(msg.err, api.ErrInternal).Message)))
			m.gone[msg.request] = errors.Is(msg.err, api.ErrRequestResolved)
			cmd = m.settle()
		}
	}
	return m, cmd
}

func (m *model) notify(escaped string) { m.notice, m.noticedAt = escaped, time.Now() }

// disarm turns the answering keys off for a while. It never shortens a wait that has already begun.
func (m *model) disarm(quiet time.Duration) tea.Cmd {
	m.armed, m.hold, m.quiet = false, m.hold+1, max(m.quiet, quiet)
	hold := armMsg(m.hold)
	return tea.Tick(m.quiet, func(time.Time) tea.Msg { return hold })
}

func (m *model) refresh(msg snapshotMsg) tea.Cmd {
	m.trouble = msg.err
	if msg.err != nil {
		return nil
	}
	m.snapshot, m.agents, m.loaded = msg.Snapshot, nil, true
	for _, run := range m.snapshot.Runs(time.Now()) {
		m.agents = append(m.agents, run.Sessions...)
	}
	for id := range m.gone {
		if !slices.ContainsFunc(msg.Requests, func(e event.Event) bool { return e.RequestID() == id }) {
			delete(m.gone, id)
		}
	}
	return m.settle()
}

func (m *model) resolved(e event.Event) tea.Cmd {
	b := e.Body.(event.RequestResolved)
	outcome := string(b.Outcome)
	if b.Answer.Kind.Allows() {
		outcome = "allowed"
	} else if b.Answer.Kind != "" {
		outcome = "denied"
	} else if b.Answer.Decline {
		outcome = "declined"
	}
	if b.Outcome != event.Expired {
		outcome += " by " + b.By
	}
	m.notify(display.OneLine(e.SessionID + ": " + outcome))
	m.gone[b.RequestID] = true
	return m.settle()
}

// waiting gives the requests that can still be answered, the oldest first.
func (m *model) waiting() []event.Event {
	return slices.DeleteFunc(slices.Clone(m.snapshot.Requests), func(e event.Event) bool {
		return m.gone[e.RequestID()] || m.indexOf(e.SessionID) < 0
	})
}

func (m *model) indexOf(session string) int {
	return slices.IndexFunc(m.agents, func(s api.Session) bool { return s.ID == session })
}

// settle keeps a card that is still pending, and else brings up the next one.
func (m *model) settle() tea.Cmd {
	waiting := m.waiting()
	var cmds []tea.Cmd
	if m.card != nil {
		if slices.ContainsFunc(waiting, func(e event.Event) bool { return e.RequestID() == m.card.request.RequestID() }) {
			return nil
		}
		m.orphan, m.card = m.card.entry != nil, nil
		cmds = append(cmds, m.disarm(afterWithdrawal))
	}
	m.aside = m.aside && len(waiting) > 0
	scrolledUp := m.log != nil && m.log.back > 0
	reading := m.aside || scrolledUp
	switch {
	case len(waiting) > 0 && !m.Closed && !reading && !m.orphan:
		cmds = append(cmds, m.present(waiting[0]))
	case m.indexOf(m.selected) < 0 && len(m.agents) > 0:
		cmds = append(cmds, m.selectAgent(m.agents[0].ID), m.disarm(afterChange))
	case m.indexOf(m.selected) < 0 && m.log != nil:
		m.log.stop()
		m.selected, m.log = "", nil
	}
	return tea.Batch(cmds...)
}

func (m *model) present(request event.Event) tea.Cmd {
	m.card, m.aside = newCard(m.Style, request), false
	return tea.Batch(m.selectAgent(request.SessionID), m.disarm(afterChange))
}

func (m *model) selectAgent(id string) tea.Cmd {
	if id == m.selected {
		return nil
	}
	if m.log != nil {
		m.log.stop()
	}
	m.selected, m.log = id, newLog(m.Style, id)
	return m.log.follow(m.ctx, m.hub, m.agents[m.indexOf(id)])
}

// respond sends the card's answer, if that is whole, and moves on.
func (m *model) respond(answer *permission.Answer) tea.Cmd {
	if answer == nil {
		return nil
	}
	id := m.card.request.RequestID()
	m.gone[id], m.card = true, nil
	send := func() tea.Msg {
		_, err := m.hub.Respond(m.ctx, id, *answer)
		return doneMsg{id, err}
	}
	return tea.Batch(send, m.disarm(afterChange), m.settle())
}

func (m *model) stopAgent() tea.Cmd {
	if m.selected == "" {
		return nil
	}
	session := m.hub.Session(m.selected)
	if m.agents[m.indexOf(m.selected)].TurnID == "" && m.card == nil {
		m.notify(m.selected + " has no turn to stop")
		return nil
	}
	m.notify("Stopping " + m.selected)
	return tea.Batch(func() tea.Msg { return doneMsg{err: session.Interrupt(m.ctx)} }, m.disarm(afterChange))
}
