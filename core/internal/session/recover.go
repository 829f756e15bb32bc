package session

import (
	"encoding/json"
	"errors"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/keeper"
)

// attach takes over the record's launch, with its agent's adapter unless given another.
func (a *agent) attach(adapter adapters.Adapter) {
	at := *a.journal.file.Launch
	if adapter == nil {
		configured, _, err := a.host.Config.Current().Agent(a.name())
		adapter, a.stranded = configured.Adapter, err
		if err != nil {
			return
		}
	}
	if !a.checkStreams(func() { a.attach(adapter) }) {
		return
	}
	a.journal.trouble.awaitKeeper(at.Entry)
	k, err := a.host.Launcher.Attach(a.loop.Life, at)
	cutShort := err != nil && a.loop.Life.Err() != nil
	if cutShort || errors.Is(err, keeper.ErrNewer) {
		a.stranded = api.Errorf(api.ErrUnsupportedOperation, "the keeper of session %s: %v", a.options().ID, err)
		return
	}
	// A dead keeper took the agent's environment with it. The hub's is the best guess.
	at.Config.Env = a.host.Launcher.Env
	if k != nil {
		at.Config.Env, a.env = k.Env, append([]string{}, k.Memo...)
	}
	a.follow(at, k, adapter, a.newFilter(at.Config.Env), false)
}

// replayOffline takes up the notes that an earlier hub left in the record.
func (a *agent) replayOffline() {
	j := a.journal
	if !a.checkStreams(a.replayOffline) {
		return
	}
	for _, note := range j.file.Offline {
		j.applyOffline(note, a.newFilter(a.env))
	}
}

// checkStreams strands the session if the store cannot be read, and arranges for again to be called when it can.
func (a *agent) checkStreams(again func()) (ok bool) {
	a.stranded, a.onceStoreIsBack = a.journal.outbox.CheckStreams(), nil
	if a.stranded != nil {
		a.onceStoreIsBack = again
	}
	return a.stranded == nil
}

// retryStranded goes on with what a store that was down had cut short.
func (a *agent) retryStranded(now time.Time) {
	if a.onceStoreIsBack != nil && a.host.Streams.Failure() == nil {
		a.onceStoreIsBack()
	}
	if a.onceStoreIsBack != nil {
		a.loop.WakeAt(now.Add(lookAtStoreEvery))
	}
}

// relistOnce gives the requests of a replayed journal the seq that they were stored with.
func (j *journal) relistOnce() {
	if j.relisted {
		return
	}
	j.relisted = true
	if j.view.Pending() == 0 {
		return
	}
	for _, e := range j.storedSinceQuietPoint([]event.Kind{event.KindPermissionRequest, event.KindUserQuestion}) {
		if j.view.Request(e.RequestID()) != nil {
			j.host.Requests.Open(e)
		}
	}
}

// prepareExit makes up for a journal that does not lead up to its exit: one that
// cannot be decoded, or one whose keeper died, so that the exit has no seq yet.
func (j *journal) prepareExit(exit *keeper.Entry) {
	if exit.Seq != 0 {
		if _, undecoded := j.process.Driver.(mute); undecoded {
			j.adoptStored()
		}
		return
	}
	exit.Seq = j.view.Entry + 1
	stored := j.outbox.Stored().Position
	endIsLost := stored.Launch == j.process.Number && stored.Entry >= exit.Seq
	neverStarted := j.process.Keeper == nil && j.view.Entry == 0
	switch {
	case endIsLost:
		j.adoptStored()
		// Once the session has failed, this exit's events are stored already.
		if j.view.State != event.Failed {
			exit.Seq = stored.Entry + 1
		}
	case neverStarted:
		j.view.NeverStarted(!j.file.EnvChosen)
	}
}

// adoptStored takes the session's state from its stored events.
func (j *journal) adoptStored() {
	stored := j.storedSinceQuietPoint(projection.AdoptedKinds)
	for _, e := range stored {
		if e.Body.Kind() == event.KindRequestResolved {
			j.share(&projection.Produced{Event: e})
		}
	}
	j.view.Adopt(stored)
}

func (j *journal) storedSinceQuietPoint(kinds []event.Kind) []event.Event {
	return j.host.Streams.Since(j.file.Options.ID, j.file.Stored.StreamSeq, kinds)
}

// mute stands in for the adapter of an agent that has left the config, so that its
// session can still be closed.
type mute struct{ adapters.Adapter }

func (m mute) Open(adapters.Config, json.RawMessage) (adapters.Decoder, adapters.Driver) { return m, m }

func (mute) Decode(_ adapters.Entry, out []adapters.Output) []adapters.Output { return out }
func (mute) Checkpoint() (json.RawMessage, bool)                              { return nil, false }
func (mute) Handshake() adapters.Task                                         { return nil }
func (mute) Prompt(adapters.Prompt) ([]adapters.Frame, error)                 { return nil, api.ErrUnknownAgent }
func (mute) Answer(adapters.Ask, adapters.Verdict) []adapters.Frame           { return nil }
func (mute) Interrupt(string) []adapters.Frame                                { return nil }
