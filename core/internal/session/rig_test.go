package session

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/core/internal/launch"
	"github.com/supermux-go/supermux/core/internal/loop"
	"github.com/supermux-go/supermux/core/internal/policy"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/core/internal/record"
	"github.com/supermux-go/supermux/core/internal/steps"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/hosttools"
	"github.com/supermux-go/supermux/internal/state"
	"github.com/supermux-go/supermux/internal/testkit/lineagent"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/keeper"
	"github.com/supermux-go/supermux/permission"
	"github.com/supermux-go/supermux/requests"
)

// rig is one session in a synctest bubble, with its keepers and streams in memory.
// The test plays the agent. Each of its methods returns once the session has done all that it can.
type rig struct {
	*testing.T
	Hub      // only what is overridden below is called
	settings *policy.Settings
	reloaded *policy.Settings
	steps    []steps.Step
	folder   *state.Folder
	host     *Host
	session  *Session

	mu      sync.Mutex
	keeper  *fakeKeeper
	starts  int
	records []bus.Record
	// outage, if set, is why the streams cannot be read.
	outage error
}

func play(t *testing.T, test func(*rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{T: t, settings: &policy.Settings{DefaultAgent: "lines", Agents: map[string]policy.Agent{"lines": {Adapter: lineagent.Agent{}}}}}
		folder, err := state.Lock(filepath.Join(t.TempDir(), "state"), "hub")
		r.ok(err)
		r.folder = folder
		defer folder.Unlock()
		defer r.stopHub()
		test(r)
	})
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) startHub() {
	r.ok(r.settings.Prepare())
	grants, err := state.LoadGrants(r.folder.Dir)
	r.ok(err)
	config := policy.NewConfig(r.settings, func() (*policy.Settings, error) { return r.reloaded, nil })
	r.host = &Host{
		Config: config, Folder: r.folder, Grants: grants, Requests: &requests.Table{}, Streams: r, Hub: r,
		Launcher: &launch.Launcher{Folder: r.folder, Config: config, Keepers: r, Env: []string{"SUPERMUX_TOKEN=opens-the-hub", "KEPT=1"}},
		Workers:  loop.NewWorkers(), Log: slog.New(slog.DiscardHandler), Retention: time.Hour, Steps: r.steps,
		Tools: func(api.NewSession) []hosttools.Tool { return nil },
	}
}

func (r *rig) TurnChanged(string, string, bool) {}

func (r *rig) stopHub() { r.host.Workers.Stop(context.Background()) }

func (r *rig) create(o api.NewSession) {
	r.startHub()
	o.ID, o.Run, o.Agent, o.Dir = "s", "s", "lines", r.TempDir()
	o.Permissions = permission.Portable{Level: permission.Allowlist}.Spec()
	r.session = New(r.host, record.Record{Options: o, Facts: projection.Facts{Spec: o.Permissions, Workspace: o.Dir}})
	_, err := r.session.Resume(caller(), wire.Environment{})
	r.ok(err)
}

// nextHub ends the hub as a crash would, runs between, and has another take over.
func (r *rig) nextHub(between func()) {
	r.stopHub()
	between()
	time.Sleep(time.Second) // launches are numbered by the clock
	r.startHub()
	numbers, err := r.folder.Sessions()
	r.ok(err)
	stored, err := record.Read(r.folder.SessionPath(numbers[0]))
	r.ok(err)
	r.session = Load(r.host, numbers[0], stored)
	if await := r.session.Recover(); await != nil {
		await()
	}
	r.pass(time.Second)
}

func caller() wire.Caller { return policy.Identify(wire.Caller{Local: true}, "ada") }

func (r *rig) send(text string) {
	_, err := r.session.Send(caller(), wire.SendRequest{Message: api.Message{Text: text}})
	r.ok(err)
	synctest.Wait()
}

func (r *rig) pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) agent(lines ...string) {
	for _, line := range lines {
		r.keeper.add(keeper.Entry{Kind: keeper.Stdout, Line: []byte(line)})
		synctest.Wait()
	}
}

// heard checks all that the current agent has been sent.
func (r *rig) heard(want string) {
	r.Helper()
	var lines []string
	for _, e := range r.keeper.entries() {
		for _, frame := range e.Frames {
			lines = append(lines, string(frame.Line))
		}
	}
	if got := strings.Join(lines, "; "); got != want {
		r.Errorf("the agent heard %q, want %q", got, want)
	}
}

func bodies[B event.Body](r *rig) (found []B) {
	r.pass(100 * time.Millisecond) // decisions are stored in batches
	for _, e := range r.Since("", 0, nil) {
		if b, ok := e.Body.(B); ok {
			found = append(found, b)
		}
	}
	return found
}

// ended checks the reason of each turn that has ended.
func (r *rig) ended(want ...event.Reason) {
	r.Helper()
	var got []event.Reason
	for _, end := range bodies[event.TurnComplete](r) {
		got = append(got, end.Reason)
	}
	if !slices.Equal(got, want) {
		r.Errorf("the turns ended with %q, want %q", got, want)
	}
}

func (*rig) Closing() bool       { return false }
func (*rig) GrantsAdded()        {}
func (*rig) AgentEnded(*Session) {}
func (*rig) Forget(string) error { return nil }

func (r *rig) Store(records []bus.Record, done func(uint64)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.records = append(r.records, records...)
	done(uint64(len(r.records)))
}

func (r *rig) Last(stream bus.Stream, _, _ string) (last bus.Stored, _ error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, record := range r.records {
		if record.Stream == stream {
			last.Mark = record.Mark
		}
	}
	return last, r.outage
}

func (r *rig) Since(_ string, after uint64, kinds []event.Kind) (events []event.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, record := range r.records[after:] {
		var e event.Event
		wanted := kinds == nil || slices.Contains(kinds, event.Kind(record.Leaf))
		if record.Stream == bus.Events && wanted && e.UnmarshalJSON(record.Data) == nil {
			events = append(events, e)
		}
	}
	return events
}

func (r *rig) Start(_ context.Context, c keeper.Config) (*launch.Keeper, error) {
	r.keeper = &fakeKeeper{config: c, grown: make(chan struct{})}
	r.starts++
	return r.keeper.attach(0), os.MkdirAll(c.Dir, 0o700)
}

func (r *rig) Attach(_ context.Context, _ string, after uint64) (*launch.Keeper, error) {
	return r.keeper.attach(after), nil
}

// fakeKeeper is a journal with no process behind it.
type fakeKeeper struct {
	config keeper.Config

	mu      sync.Mutex
	journal []keeper.Entry
	grown   chan struct{}
	// frozen has it take no commits.
	frozen bool
}

func (k *fakeKeeper) add(e keeper.Entry) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.frozen {
		return
	}
	e.Seq, e.Time = uint64(len(k.journal)+1), time.Now()
	k.journal = append(k.journal, e)
	close(k.grown)
	k.grown = make(chan struct{})
}

func (k *fakeKeeper) entries() []keeper.Entry {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.journal
}

func (k *fakeKeeper) attach(after uint64) *launch.Keeper {
	closed := make(chan struct{})
	link := &fakeLink{keeper: k, read: after, closed: closed, close: sync.OnceFunc(func() { close(closed) })}
	return &launch.Keeper{Link: link, Head: uint64(len(k.entries())), Env: k.config.Env, Memo: k.config.Memo}
}

type fakeLink struct {
	keeper *fakeKeeper
	read   uint64
	closed chan struct{}
	close  func()
}

func (l *fakeLink) Read() ([]keeper.Entry, error) {
	for {
		l.keeper.mu.Lock()
		batch, grown := l.keeper.journal[l.read:], l.keeper.grown
		l.keeper.mu.Unlock()
		if len(batch) > 0 {
			l.read += uint64(len(batch))
			return batch, nil
		}
		select {
		case <-grown:
		case <-l.closed:
			return nil, errors.New("closed")
		}
	}
}

func (l *fakeLink) Commit(note []byte, frames ...keeper.Frame) error {
	l.keeper.add(keeper.Entry{Kind: keeper.Commit, Note: note, Frames: frames})
	return nil
}

func (l *fakeLink) Stop()          { l.keeper.add(keeper.Entry{Kind: keeper.Exit, Status: "exit status 0"}) }
func (l *fakeLink) Release() error { return l.Close() }

func (l *fakeLink) Close() error {
	l.close()
	return nil
}

func (*fakeLink) Ack(uint64)                       {}
func (*fakeLink) Trim(uint64)                      {}
func (*fakeLink) Signal(syscall.Signal)            {}
func (*fakeLink) KillCommands(time.Time, []string) {}

func (r *rig) Failure() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.outage
}

func (*rig) Crowded() bool { return false }
