package launch

import (
	"context"
	"errors"
	"math"
	"strings"
	"syscall"
	"time"

	"github.com/google/uuid"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/loop"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/core/internal/record"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/keeper"
)

// salvageBatch is how many entries of a dead keeper's journal are delivered at a time.
const salvageBatch = 256

// Process is a running launch, as the hub sees it. But for [Process.Read], it is
// used only in its session's rounds.
type Process struct {
	Number uint64
	// Dir is the launch's folder.
	Dir    string
	Config adapters.Config
	Driver adapters.Driver
	// Keeper is nil if it was dead before this hub came.
	Keeper *Keeper
	// Life ends with the agent, or with this hub's part in it.
	Life context.Context

	end  context.CancelFunc
	loop *loop.Loop
	// head is the last entry that an earlier hub can have written.
	head uint64
	// unechoed counts the notes that were committed and have not come back as entries.
	unechoed int
	watch    keeperWatch
	tasks    []*task
	stopping bool
	swept    time.Time
}

// Follow returns the process of a launch. Fresh says that this hub has just started it.
func (l *Launcher) Follow(rounds *loop.Loop, at record.Launch, k *Keeper, driver adapters.Driver, fresh bool) *Process {
	p := &Process{
		Number: at.Number, Dir: l.Folder.LaunchDir(at.Number), Config: at.Config, Driver: driver, Keeper: k, loop: rounds,
	}
	p.Life, p.end = context.WithCancel(rounds.Life)
	switch {
	case k == nil:
		p.head = math.MaxUint64
		return p
	case !fresh:
		p.head = k.Head
	}
	l.Track(at.Number, k.KeeperPID)
	return p
}

// TryCommit journals a note with its frames, unless they are too large or hold a
// newline. If the keeper has died, the launch's exit arrives in place of the echo.
func (p *Process) TryCommit(n projection.Note, frames ...adapters.Frame) error {
	note, _ := wire.Marshal(n) // every field has been through JSON or is a plain value
	lines := make([]keeper.Frame, len(frames))
	for i, f := range frames {
		lines[i] = keeper.Frame(f)
	}
	err := p.Keeper.Commit(note, lines...)
	if errors.Is(err, keeper.ErrUnfit) {
		return api.Errorf(api.ErrLimitExceeded, "%v; send less, or raise limits.max_line", err)
	}
	p.unechoed++
	return nil
}

// Commit is TryCommit for frames that the agent cannot go on without. If they do
// not fit, the session fails.
func (p *Process) Commit(n projection.Note, frames ...adapters.Frame) {
	err := p.TryCommit(n, frames...)
	if err == nil {
		return
	}
	for i := range frames {
		frames[i].Line = nil
	}
	_ = p.TryCommit(projection.Failure(err), frames...) // it is small
}

// CaughtUp reports whether a reader at that entry has seen every note that any hub has committed.
func (p *Process) CaughtUp(entry uint64) bool { return p.unechoed == 0 && entry >= p.head }

// Inherited reports whether an entry may have been written by an earlier hub.
func (p *Process) Inherited(entry uint64) bool { return entry <= p.head }

// Observe is told of each entry before it is projected.
func (p *Process) Observe(e *keeper.Entry) {
	isOwnNote := e.Kind == keeper.Commit && len(e.Note) > 0 && !p.Inherited(e.Seq)
	if isOwnNote {
		p.unechoed--
	}
	if e.Kind == keeper.Stdout {
		for _, t := range p.tasks {
			t.deliver(e.Line)
		}
	}
}

// Read delivers the journal after an entry, up to its exit. It reads from the
// keeper while that lives and then from the disk. If that has no exit either, it
// makes up one with no seq. Feed reports whether it wants more.
func (p *Process) Read(after uint64, feed func([]keeper.Entry) bool) {
	deliver := func(batch []keeper.Entry) (more bool) {
		more = feed(batch)
		for i := range batch {
			after = batch[i].Seq
			more = more && batch[i].Kind != keeper.Exit
		}
		return more
	}
	for p.Keeper != nil {
		batch, err := p.Keeper.Read()
		if err != nil {
			break
		}
		if !deliver(batch) {
			return
		}
	}
	if p.Life.Err() != nil {
		return
	}
	var batch []keeper.Entry
	for e, err := range keeper.Salvage(p.Dir, after) {
		if err != nil {
			break
		}
		batch = append(batch, e)
		if len(batch) == salvageBatch {
			if !deliver(batch) {
				return
			}
			batch = nil
		}
	}
	deliver(append(batch, keeper.Entry{Kind: keeper.Exit, Time: time.Now(), Status: "its keeper died"}))
}

// Interrupt commits a note with the frames that stop the agent's work. An agent
// that has no such frames is signalled if it is in a turn, and is then started again.
func (p *Process) Interrupt(n projection.Note, inTurn bool) {
	frames := p.Driver.Interrupt(uuid.NewString())
	mustSignal := len(frames) == 0 && inTurn
	if mustSignal && n.Ending == nil {
		n.Ending = projection.Relaunch().Ending
	}
	p.Commit(n, frames...)
	if mustSignal {
		p.Keeper.Signal(syscall.SIGINT)
	}
}

// Sweep ends the commands that were started since a time, once for each time.
func (p *Process) Sweep(since time.Time) {
	if since.IsZero() || since.Equal(p.swept) {
		return
	}
	p.swept = since
	var spare []string
	if d, ok := p.Driver.(adapters.Sparer); ok {
		spare = d.Helpers()
	}
	for _, server := range p.Config.MCPServers {
		spare = append(spare, strings.Join(server.Command, " "))
	}
	p.Keeper.KillCommands(since, spare)
}

// Stop has the keeper end the agent, however often it is called.
func (p *Process) Stop() {
	if !p.stopping {
		p.stopping = true
		p.Keeper.Stop()
	}
}

// Ack tells the keeper that the events of the entries up to this one are stored.
func (p *Process) Ack(entry uint64) {
	if p.Keeper != nil && p.Life.Err() == nil {
		p.Keeper.Ack(entry)
	}
}

// End ends Life once the agent has exited, and reports whether all its tasks have returned.
func (p *Process) End() (tasksDone bool) {
	p.end()
	return len(p.tasks) == 0
}

// Release lets the keeper go, once nothing in its journal is needed.
func (p *Process) Release() {
	if p.Keeper != nil {
		_ = p.Keeper.Release() // a dead keeper's folder goes when the launch is dropped
	}
}

// Detach leaves the keeper and the agent running for the next hub.
func (p *Process) Detach() {
	p.end()
	if p.Keeper != nil {
		_ = p.Keeper.Close() // the keeper treats a lost hub the same
	}
}

// keeperWatch counts the looks at which a keeper had sent nothing after the entry heard.
type keeperWatch struct {
	heard    uint64
	silences int
	nextLook time.Time
}

// WatchKeeper gives up on a keeper that owes an echo and has gone silent, which
// makes [Process.Read] end the launch. It counts looks and not time, so that a hub
// that was itself suspended does not blame the keeper.
func (p *Process) WatchKeeper(entry uint64, now time.Time) {
	const looks = 6
	w := &p.watch
	if w.heard != entry || w.nextLook.IsZero() {
		*w = keeperWatch{heard: entry, nextLook: now.Add(keeperPatience / looks)}
	}
	if !now.Before(w.nextLook) {
		w.nextLook = now.Add(keeperPatience / looks)
		w.silences++
		if w.silences == looks && p.Keeper != nil {
			_ = p.Keeper.Close()
		}
	}
	p.loop.WakeAt(w.nextLook)
}
