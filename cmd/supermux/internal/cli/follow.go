package cli

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"os"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/cmd/supermux/internal/console"
	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/event"
)

// feedDepth is small, since one event can be many megabytes.
const feedDepth = 64

type eventSeq = iter.Seq2[event.Event, error]

// feed reads events ahead, so that its reader can tell when no more are waiting.
type feed struct {
	events chan event.Event
	// err is why events was closed.
	err  error
	stop context.CancelFunc
}

func startFeed(ctx context.Context, open func(context.Context) eventSeq) *feed {
	ctx, stop := context.WithCancel(ctx)
	f := &feed{events: make(chan event.Event, feedDepth), stop: stop}
	go func() {
		defer close(f.events)
		for e, err := range open(ctx) {
			if err != nil {
				f.err = err
				return
			}
			select {
			case f.events <- e:
			case <-ctx.Done():
				f.err = context.Cause(ctx)
				return
			}
		}
	}()
	return f
}

// follower shows a session's events, and asks its requests if it has a terminal.
type follower struct {
	app     *app
	session *supermux.Session
	feed    *feed
	log     *view.Log
	asker
	// seq is that of the latest event. The events up to past are history, so
	// a request among them may have been answered long ago.
	seq, past uint64
	signalled bool
	// history is set while the past is being shown.
	history *history

	// onOutputLost is called when stdout takes no more. If nil, that ends following.
	onOutputLost func()
	// draft holds text back from a file or a pipe, if it is set.
	draft *draft
	// children has the requests of the sessions that it delegates to, which hub answers. Both may be nil.
	children <-chan event.Event
	hub      *supermux.Hub
	// chat takes further prompts, if it is set.
	chat *chat
	// typing is set if those are written in an editor.
	typing *typing
}

// errDone ends following, and is no failure.
var errDone = errors.New("done")

func (a *app) newFollower(s *supermux.Session, events *feed, terminal *console.Console) *follower {
	log := &view.Log{Text: a.screen.stdout(), Notes: a.screen.stderr(), Style: view.StyleOf(os.Stderr)}
	return &follower{
		app: a, session: s, feed: events, log: log,
		asker: asker{terminal: terminal, lines: terminal.Lines()},
	}
}

// follow goes on until the feed ends, or until last says that an event was the last.
func (f *follower) follow(ctx context.Context, last func(event.Event) bool) (err error) {
	for err == nil {
		f.endPast()
		if f.present() || len(f.feed.events) == 0 || f.app.screen.failure != nil {
			err = f.flush()
			if err != nil {
				break
			}
		}
		select {
		case e, ok := <-f.feed.events:
			if !ok {
				err = cmp.Or(f.feed.err, errDone)
				break
			}
			err = f.take(e)
			if err == nil && last(e) {
				err = errDone
			}
		case e, ok := <-f.children:
			f.takeFromChild(e, ok)
		case line, ok := <-f.lines:
			err = f.entered(ctx, line, ok)
		case line, ok := <-f.chat.piped():
			err = f.chat.takePiped(ctx, line, ok)
		case arrived := <-f.typing.signalled():
			f.takeSignal(arrived)
		case <-f.hold:
			f.hold = nil
		}
	}
	f.putAway()
	f.showAll(f.draft.release())
	f.log.EndLine()
	_ = f.app.screen.flush() // finish reports it
	if errors.Is(err, errDone) {
		return nil
	}
	return err
}

func (f *follower) flush() error {
	err := f.app.screen.flush()
	if err != nil && f.onOutputLost != nil {
		f.onOutputLost()
		return nil
	}
	return err
}

func (f *follower) take(e event.Event) error {
	f.takePast(e)
	f.seq = e.Seq
	f.log.Cards = !f.unattended && f.seq > f.past
	if f.terminal != nil && f.typing == nil && !f.signalled && f.app.signals.ctx.Err() != nil {
		f.signalled, f.prompting = true, true // the terminal has echoed ^C
		f.log.EndLine()
	}
	f.track(e)
	if f.chat != nil {
		f.chat.track(e)
	}
	if f.app.json {
		return f.app.printEvent(e)
	}
	if !f.draft.holds(e) {
		if settlesText(e) {
			f.showAll(f.draft.release())
		}
		f.show(e)
	}
	return nil
}

func (f *follower) showAll(events []event.Event) {
	for _, e := range events {
		f.show(e)
	}
}

func (f *follower) show(e event.Event) {
	if f.form != nil || f.typing.waitsForLineEnd(e) {
		f.holdBack(e)
		return
	}
	f.putAway()
	f.log.Event(e)
}
