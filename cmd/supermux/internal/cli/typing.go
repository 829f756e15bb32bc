package cli

import (
	"context"
	"os"
	"os/signal"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/supermux-go/supermux/cmd/supermux/internal/compose"
	"github.com/supermux-go/supermux/cmd/supermux/internal/console"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
)

// typing is the part of a chat that has prompts written in an editor, below the log. A card is
// answered in the terminal's line mode as ever, and what was being written waits for it.
type typing struct {
	editor *compose.Editor
	// keys is set while the terminal is out of its line mode.
	keys bool
	// erase takes the editor off the screen. It is empty while the editor is not there.
	erase string
	// hasText is for the goroutine that takes signals.
	hasText atomic.Bool
	// signals has Ctrl-C on a text, a change of size, and the return from Ctrl-Z.
	signals chan os.Signal
}

// startTyping gives the chat an editor if the terminal can show one, and returns how to restore the terminal.
func (f *follower) startTyping() (stop func()) {
	if f.terminal == nil || !f.log.Style.Erases || f.app.json {
		return func() {}
	}
	t := &typing{editor: compose.New(f.log.Style.Cyan("›") + " "), signals: make(chan os.Signal, 4)}
	signal.Notify(t.signals, syscall.SIGWINCH, syscall.SIGCONT)
	f.typing = t
	f.useKeys(true)
	return func() {
		signal.Stop(t.signals)
		f.useKeys(false)
		_ = f.app.screen.flush() // finish reports it
	}
}

// useKeys switches between the editor's keys and a card's lines.
func (f *follower) useKeys(on bool) {
	if t := f.typing; t != nil && t.keys != on && f.terminal != nil {
		t.keys = on
		f.write(f.terminal.SetKeys(on))
	}
}

func (t *typing) signalled() <-chan os.Signal {
	if t == nil {
		return nil
	}
	return t.signals
}

// claimsCtrlC reports whether Ctrl-C is to drop what has been written.
func (t *typing) claimsCtrlC() bool {
	if t == nil || !t.hasText.Swap(false) {
		return false
	}
	t.signals <- os.Interrupt
	return true
}

func (f *follower) takeSignal(arrived os.Signal) {
	switch t := f.typing; arrived {
	case os.Interrupt:
		t.editor.Clear()
	case syscall.SIGCONT: // the shell has set the terminal its own way, and written to it
		t.erase = ""
		if f.terminal != nil {
			f.write(f.terminal.SetKeys(t.keys))
		}
	}
	f.hideEditor()
}

func (f *follower) hideEditor() {
	if t := f.typing; t != nil {
		f.write(t.erase)
		t.erase = ""
	}
}

// showEditor draws the editor if the agent waits for a prompt, or the person is writing the next one.
func (f *follower) showEditor() (drawn bool) {
	t := f.typing
	f.useKeys(true)
	t.hasText.Store(!t.editor.Empty())
	agentWaits := f.hold == nil && !f.chat.busy.Load() && len(f.pending) == 0
	wanted := agentWaits || !t.editor.Empty()
	if !wanted && len(f.held) > 0 {
		f.putAway()
		return true
	}
	if !wanted || t.erase != "" || len(f.feed.events) > 0 {
		return false
	}
	f.log.EndLine()
	draw, erase := t.editor.Draw(f.log.Style.Size())
	f.write(draw)
	t.erase = erase
	return true
}

// waitsForLineEnd reports whether an event is a piece of a line that the editor would break up.
func (t *typing) waitsForLineEnd(e event.Event) bool {
	if t == nil || t.editor.Empty() {
		return false
	}
	switch b := e.Body.(type) {
	case event.AssistantDelta:
		return !strings.HasSuffix(b.Text, "\n")
	case event.ReasoningDelta:
		return !strings.HasSuffix(b.Text, "\n")
	}
	return false
}

// takeKeys passes input to the editor, and sends the prompts that it ends.
func (f *follower) takeKeys(ctx context.Context, input console.Line) error {
	text := input.Text
	// A paste that the terminal does not mark may come a line at a time.
	for open := true; open && strings.HasSuffix(text, "\n"); {
		select {
		case input, open = <-f.lines:
			text += input.Text
		case <-time.After(pasteGap):
			open = false
		}
	}
	result := f.typing.editor.Take(text)
	f.hideEditor()
	afterCard := f.hold != nil && len(f.pending) == 0
	if len(f.pending) > 0 {
		f.hold = time.After(afterWithdrawal) // the card waits until the typing stops
	}
	for _, prompt := range result.Prompts {
		f.putAway()
		if afterCard {
			f.log.Note(f.log.Style.Dim(notSent))
			f.typing.editor.Restore(prompt)
			continue
		}
		shown := display.Visible(display.Cut(prompt, maxEcho))
		f.log.Note(f.log.Style.Cyan("› ") + strings.ReplaceAll(shown, "\n", "\n  "))
		_ = f.app.screen.flush() // sending may have to start the agent first
		f.typing.editor.Remember(prompt)
		f.chat.send(ctx, prompt)
	}
	if result.Leave {
		return errDone
	}
	return nil
}

// maxEcho is how much of a prompt stays on the screen once it is sent.
const maxEcho = 4000
