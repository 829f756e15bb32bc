// Package launch starts an agent under a keeper, and is the hub's end of that
// keeper for as long as the agent runs. A launch is one run of one agent's process.
package launch

import (
	"context"
	"maps"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/policy"
	"github.com/supermux-go/supermux/internal/state"
	"github.com/supermux-go/supermux/keeper"
)

// ErrLeaving is the error for work that the hub's own ending cut short.
var ErrLeaving = api.Errorf(api.ErrHubUnavailable, "the hub is stopping; try again")

// Launcher starts the agents of one hub, and counts those that run. It is safe for concurrent use.
type Launcher struct {
	Folder *state.Folder
	Config *policy.Config
	// Grants are the remembered answers, which a sandbox starts with.
	Grants *state.Grants
	// ConfigFile is hidden in a sandbox.
	ConfigFile string
	// Env is the hub's environment, which an agent starts from unless it is given another.
	Env []string
	// BusSecrets and BusFiles are the bus's credentials, which no agent may get.
	BusSecrets, BusFiles []string
	KeeperBinary         string
	Keepers              Keepers

	mu sync.Mutex
	// keepers has the process id of each launch's keeper, or 0 while that is starting.
	keepers map[uint64]int
	// number is the latest that named a record or a launch.
	number uint64
}

// NextNumber returns a name for a record or a launch. It comes from the clock, so
// that a session's positions keep rising even if its id is used again after it was removed.
func (l *Launcher) NextNumber() uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.number = max(l.number+1, uint64(time.Now().UnixMicro()))
	return l.number
}

// SawNumber keeps later numbers above one that an earlier hub gave out.
func (l *Launcher) SawNumber(number uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.number = max(l.number, number)
}

// Track counts a launch as running under the keeper with that process id.
func (l *Launcher) Track(number uint64, keeperPID int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.track(number, keeperPID)
}

func (l *Launcher) track(number uint64, keeperPID int) {
	if l.keepers == nil {
		l.keepers = map[uint64]int{}
	}
	l.keepers[number] = keeperPID
}

// Reserve counts a launch that is about to start, if the hub has room for it.
func (l *Launcher) Reserve(number uint64) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if limit := l.Config.Current().Limits.MaxSessions; len(l.keepers) >= limit {
		return api.Errorf(api.ErrLimitExceeded, "the hub has %d open sessions; close one, or raise limits.max_sessions", limit)
	}
	l.track(number, 0)
	return nil
}

// Drop forgets a launch, and removes its folder.
func (l *Launcher) Drop(number uint64) {
	_ = os.RemoveAll(l.Folder.LaunchDir(number)) // if this fails, the next hub removes it
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.keepers, number)
}

// Tracks reports whether a launch is counted as running.
func (l *Launcher) Tracks(number uint64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	_, found := l.keepers[number]
	return found
}

// Count is how many launches are running.
func (l *Launcher) Count() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.keepers)
}

// OwnsProcess reports whether a process descends from one of the hub's keepers.
func (l *Launcher) OwnsProcess(pid int) bool {
	l.mu.Lock()
	keepers := slices.DeleteFunc(slices.Collect(maps.Values(l.keepers)), func(pid int) bool { return pid == 0 })
	l.mu.Unlock()
	return len(keepers) > 0 && keeper.Descends(pid, func(pid int) bool { return slices.Contains(keepers, pid) })
}

// Keepers makes the connections to keepers. Tests replace it to run a session with no process.
type Keepers interface {
	Start(ctx context.Context, config keeper.Config) (*Keeper, error)
	Attach(ctx context.Context, dir string, after uint64) (*Keeper, error)
}

// Keeper is a connection to one keeper. Its fields are those of [keeper.Link].
type Keeper struct {
	Link
	KeeperPID, AgentPID int
	Head                uint64
	Env, Memo           []string
}

// Link is the methods of [keeper.Link] that a session uses.
type Link interface {
	Read() ([]keeper.Entry, error)
	Commit(note []byte, frames ...keeper.Frame) error
	Ack(seq uint64)
	Trim(seq uint64)
	Signal(sig syscall.Signal)
	KillCommands(since time.Time, spare []string)
	Stop()
	Release() error
	Close() error
}

// Processes is the [Keepers] that are real processes.
type Processes struct{}

// Start starts a keeper, which starts the agent.
func (Processes) Start(ctx context.Context, config keeper.Config) (*Keeper, error) {
	return connected(keeper.Start(ctx, config))
}

// Attach takes over the keeper in a launch's folder.
func (Processes) Attach(ctx context.Context, dir string, after uint64) (*Keeper, error) {
	return connected(keeper.Attach(ctx, dir, after))
}

func connected(link *keeper.Link, err error) (*Keeper, error) {
	if err != nil {
		return nil, err
	}
	return &Keeper{
		Link: link, KeeperPID: link.KeeperPID, AgentPID: link.AgentPID, Head: link.Head, Env: link.Env, Memo: link.Memo,
	}, nil
}
