package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/ask"
	"github.com/supermux-go/supermux/cmd/supermux/internal/console"
	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

const (
	// afterTyping and afterWithdrawal keep the next card back, so that a second
	// Enter, or an answer to a card that has just gone, cannot land on it.
	afterTyping     = 300 * time.Millisecond
	afterWithdrawal = 1200 * time.Millisecond
	// maxHeld bounds the events that wait behind a card. Then they are shown, and the card again.
	maxHeld = 2000
	notSent = "That was not sent, as it may have been meant for a request."
)

// asker is the part of a follower that shows requests. A card is the last thing
// on the screen while it waits, and only what is typed after it can answer it.
type asker struct {
	// terminal is nil if requests are left for other clients.
	terminal *console.Console
	lines    <-chan console.Line
	// unattended is set if the hub settles every request by itself.
	unattended bool

	// pending are the requests to show. If form is set, it is for the first.
	pending []event.Event
	form    *ask.Form
	held    []event.Event
	// hold is set while no card may be shown.
	hold <-chan time.Time
	// prompting is set while the cursor is on a prompt's line.
	prompting bool
}

func (f *follower) track(e event.Event) {
	switch b := e.Body.(type) {
	case event.PermissionRequest, event.UserQuestion:
		printsCards := !f.app.json && !f.unattended
		if f.terminal != nil || printsCards {
			f.pending = append(f.pending, e)
		}
	case event.RequestResolved:
		i := slices.IndexFunc(f.pending, func(p event.Event) bool { return p.RequestID() == b.RequestID })
		if i == 0 && f.form != nil {
			f.terminal.Discard()
			f.hold = time.After(afterWithdrawal)
			f.putAway()
			if f.app.json {
				f.log.Event(e)
			}
		}
		if i >= 0 {
			f.pending = slices.Delete(f.pending, i, i+1)
		}
	}
}

// present shows the next card or prompt if it is time to, and reports whether it did.
func (f *follower) present() bool {
	switch {
	case f.form != nil, f.seq < f.past:
		return false
	case len(f.pending) == 0:
		return f.offerPrompt()
	case f.terminal == nil:
		f.log.EndLine()
		for _, request := range f.pending {
			f.write(f.log.Style.Inbox(request))
		}
		f.pending = nil
		return true
	case f.hold != nil:
		return f.typing != nil && f.showEditor()
	}
	request := f.pending[0]
	f.putAway()
	f.useKeys(false)
	if f.typing != nil {
		f.typing.hasText.Store(false) // at a card, Ctrl-C interrupts
	}
	f.log.EndLine()
	f.form = ask.New(f.log.Style, request)
	card := f.log.Style.Card(request)
	f.write(card)
	if b, ok := request.Body.(event.PermissionRequest); ok {
		f.log.Asked(b.ToolCall)
	}
	opening := f.form.Opening()
	f.prompt(opening + f.log.Style.Overflow(card+opening))
	return true
}

// prompt asks for the form's next line. It flushes the card to the screen first, and then discards what
// was typed, since that was typed before the person could read the card.
func (f *follower) prompt(before string) {
	_ = f.app.screen.flush() // the follower's own flush reports it
	f.terminal.Discard()
	f.write(before + f.form.Prompt())
	f.prompting = true
}

func (f *follower) write(text string) { fmt.Fprint(f.log.Notes, text) }

func (f *follower) endPrompt() {
	f.hideEditor()
	if f.prompting {
		f.write(f.log.Style.Withdraw())
		f.prompting = false
	}
}

func (f *follower) holdBack(e event.Event) {
	f.held = append(f.held, e)
	if len(f.held) > maxHeld {
		f.putAway()
	}
}

// putAway drops the form, and shows the events that came meanwhile.
func (f *follower) putAway() {
	f.endPrompt()
	for _, e := range f.held {
		f.log.Event(e)
	}
	f.form, f.held = nil, nil
}

func (f *follower) entered(ctx context.Context, line console.Line, open bool) error {
	switch {
	case !open:
		f.putAway()
		f.terminal, f.lines = nil, nil
		return nil
	case line.End && f.chat != nil:
		return errDone // any card stays pending, for another client or the next attach
	case line.Keys && f.form == nil:
		return f.takeKeys(ctx, line)
	case f.form == nil:
		return f.enteredUnasked(ctx, line)
	case !f.terminal.Fresh(line):
		return nil
	case line.End:
		f.write("\n")
		f.prompting = false
		return f.respond(ctx, f.form.Refusal())
	}
	f.prompting = false
	answer, more := f.form.Take(line.Text)
	if answer == nil {
		f.prompt(more + f.log.Style.Overflow(more))
		return nil
	}
	return f.respond(ctx, *answer)
}

func (f *follower) enteredUnasked(ctx context.Context, line console.Line) error {
	if f.chat != nil && f.hold == nil && len(f.pending) == 0 {
		return f.chat.takeTyped(ctx, line)
	}
	f.hold = time.After(afterTyping)
	if f.chat != nil {
		f.log.Note(f.log.Style.Dim(notSent))
	}
	return nil
}

func (f *follower) respond(ctx context.Context, answer permission.Answer) error {
	err := f.answer(ctx, f.pending[0], answer)
	f.putAway()
	f.hold = time.After(afterTyping)
	if err == nil || errors.Is(err, api.ErrRequestResolved) || errors.Is(err, api.ErrRequestNotFound) {
		f.pending = f.pending[1:]
	}
	if err != nil {
		f.log.Note(f.log.Style.Red(view.Brief(err.Error())))
	}
	return context.Cause(ctx)
}
