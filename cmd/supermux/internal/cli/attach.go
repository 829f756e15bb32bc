package cli

import (
	"bufio"
	"context"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/console"
	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/event"
)

// pasteGap is shorter than anyone takes to type a line, so lines that come within it were pasted.
const pasteGap = 30 * time.Millisecond

func (a *app) attachCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "attach ID",
		Short: "Follow a session, answer its requests and send it prompts",
		Long: `Show a session from its start, and follow it.

On a terminal its requests are asked in place, and you write further prompts.
Enter sends; Alt-Enter, or \ and Enter, adds a line; Up recalls earlier prompts.
Ctrl-C drops what you wrote, or else interrupts the turn. Ctrl-D leaves, also at a
card, which stays pending; the session goes on.

Otherwise each line of stdin is a prompt, and attach ends with the last of those
turns. If there are none, it ends when the session closes.`,
		Example: "  supermux attach s4k",
		Args:    takes("ID"), ValidArgsFunction: completeSessions,
		RunE: a.onSession(a.attach),
	}
}

func (a *app) attach(ctx context.Context, s target, _ []string) error {
	past, err := s.historyAfter(ctx, 0)
	if err == nil && s.info.Pending > 0 {
		past.waiting, err = s.Requests(ctx)
	}
	if err != nil {
		return err
	}
	events := startFeed(ctx, func(ctx context.Context) eventSeq { return s.Events(ctx, 0) })
	defer events.stop()
	c := &chat{unfinished: map[string]bool{}}
	var terminal *console.Console
	if console.Usable(os.Stdin) {
		terminal, _ = console.Open() // it only fails for want of a terminal
	} else {
		c.stdin = pipedLines()
	}
	f := a.newFollower(s.Session, events, terminal)
	f.chat, c.follower = c, f
	f.showPast(past)
	if terminal != nil {
		a.notef("Attached to %s (%s in %s). Alt-Enter adds a line. Ctrl-D leaves.", s.ID(), s.info.Agent, s.info.Dir)
		defer f.startTyping()()
		a.signals.onCtrlC.Store(new(func() bool {
			if f.typing.claimsCtrlC() {
				return true
			}
			if !c.busy.Swap(false) {
				return false
			}
			go func() { _ = s.Interrupt(ctx) }() // the events show whether it worked
			return true
		}))
	}
	defer f.followChildren(s.hub, s.info.Delegates)()
	if err := f.follow(ctx, func(event.Event) bool { return c.over() }); err != nil {
		return err
	}
	return c.result
}

// chat is the part of a follower that takes further prompts.
type chat struct {
	follower *follower
	// stdin is nil on a terminal, and once it has ended.
	stdin <-chan string
	// unfinished holds the turns that were sent from a pipe, and sent counts them.
	unfinished map[string]bool
	sent       int
	// result is the outcome of the first of those that went wrong.
	result error
	busy   atomic.Bool
	closed bool
}

func pipedLines() <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for stdin := bufio.NewReader(os.Stdin); ; {
			line, err := stdin.ReadString('\n')
			line = strings.TrimSpace(line)
			if line != "" {
				lines <- line
			}
			if err != nil {
				return
			}
		}
	}()
	return lines
}

func (c *chat) piped() <-chan string {
	if c == nil {
		return nil
	}
	return c.stdin
}

func (c *chat) track(e event.Event) {
	switch b := e.Body.(type) {
	case event.TurnStart:
		c.busy.Store(true)
		if f := c.follower; f.typing != nil && f.seq <= f.past {
			f.typing.editor.Remember(b.Prompt)
		}
	case event.TurnComplete:
		c.busy.Store(false)
		if c.unfinished[e.TurnID] && c.result == nil {
			c.result = outcome(b)
		}
		delete(c.unfinished, e.TurnID)
	case event.SessionState:
		c.closed = !b.State.Open()
	}
}

// over reports whether an attach that has no terminal is done.
func (c *chat) over() bool {
	f := c.follower
	if f.terminal != nil || f.seq < f.past || len(c.unfinished) > 0 {
		return false
	}
	closedMeanwhile := c.closed && f.seq > f.past && c.sent == 0
	nothingToWaitFor := c.sent > 0 || c.closed
	inputIsDone := c.stdin == nil && nothingToWaitFor
	return closedMeanwhile || inputIsDone
}

func (c *chat) takePiped(ctx context.Context, line string, open bool) error {
	if !open {
		c.stdin = nil
		if c.over() {
			return errDone
		}
		return nil
	}
	turn, err := c.follower.session.Send(ctx, line)
	if err == nil {
		c.unfinished[turn.ID()] = true
		c.sent++
	}
	return err
}

func (c *chat) takeTyped(ctx context.Context, line console.Line) error {
	f := c.follower
	f.prompting = false
	text, leaving := c.withPasted(line.Text)
	if text != "" {
		c.send(ctx, text)
	}
	if leaving {
		return errDone
	}
	return nil
}

// send sends a prompt that is on the screen already. A failure is shown, and the chat goes on.
func (c *chat) send(ctx context.Context, prompt string) {
	f := c.follower
	turn, err := f.session.SendMessage(ctx, api.Message{Text: prompt, Unattended: new(false)})
	switch {
	case err != nil:
		f.log.Note(f.log.Style.Red(view.Brief(err.Error())))
	case c.busy.Swap(true):
		f.log.Note(f.log.Style.Dim("Queued."))
	default:
		f.log.Typed = turn.ID()
	}
}

// withPasted joins the lines of a paste into one prompt.
func (c *chat) withPasted(first string) (text string, leaving bool) {
	for text = first; ; {
		select {
		case line, open := <-c.follower.lines:
			if !open || line.End {
				return strings.TrimSpace(text), true
			}
			text += "\n" + line.Text
		case <-time.After(pasteGap):
			return strings.TrimSpace(text), false
		}
	}
}

// offerPrompt shows that a prompt can be typed, once no turn or request is open.
func (f *follower) offerPrompt() bool {
	if f.typing != nil && f.terminal != nil {
		return f.showEditor()
	}
	if f.chat == nil || f.terminal == nil || f.prompting || f.hold != nil || f.chat.busy.Load() || len(f.feed.events) > 0 {
		return false
	}
	f.log.EndLine()
	f.write(f.log.Style.Cyan("› "))
	f.prompting = true
	return true
}
