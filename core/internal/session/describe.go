package session

import (
	"cmp"
	"sync"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/internal/vendors"
)

// activityWidth bounds the line that says what a turn is doing.
const activityWidth = 200

// queuedWidth bounds the text that is shown of a queued message.
const queuedWidth = 2000

// summary is the session as of its last round, for any goroutine to read without waiting for it.
type summary struct {
	mu   sync.Mutex
	info api.Session
	// ended is since when it has had no agent, or zero.
	ended time.Time
	// launch is the number of its agent's launch, or 0.
	launch uint64
	// allowances are kept only for a session that can have children.
	allowances projection.Allowances
}

func (s *Session) publish() {
	o, v, j := &s.Options, s.view, s.journal
	s.turns.enterShare()
	localByConfig := s.agent.applied != nil && s.agent.applied.LocalOnly
	info := api.Session{
		ID: o.ID, Hub: s.host.About.ID, Agent: s.agent.name(), State: cmp.Or(v.State, event.Starting), Dir: o.Dir, Run: o.Run,
		Permissions: v.Spec, Owner: o.Owner, Unattended: o.Unattended, Model: v.Model, Effort: v.Effort,
		LocalOnly: o.LocalOnly || localByConfig,
		Budget:    v.Budgets.Session, TurnBudget: v.Budgets.Turn, WorkingOn: v.Work.TurnID(), SilentSince: v.SilentSince().UTC(),
		CreatedAt: j.file.CreatedAt, Seq: j.outbox.Seq(), Error: v.Error,
		Pending: v.Pending(), Queued: len(v.Queue), Usage: v.Used(), Busy: api.Duration(v.Busy),
	}
	info.Title, info.Labels = cmp.Or(o.Title, v.Overview.Title), o.Labels
	info.UpdatedAt, info.ActualModel = cmp.Or(v.Overview.UpdatedAt, info.CreatedAt), v.Overview.Model
	if v.Prompted {
		info.NativeID = vendors.NativeID(v.Conversation)
	}
	info.Delegates = o.Delegates
	if s.Parent != nil {
		info.Parent = s.Parent.SessionID
	}
	info.Sandbox, info.Publish = o.Sandbox || (j.process != nil && j.process.Config.Confined), o.Publish
	info.Worktree = j.file.Worktree
	for _, m := range v.Queue {
		info.QueuedTurns = append(info.QueuedTurns, m.TurnID)
		info.Queue = append(info.Queue, s.summary.describeQueued(m, v))
	}
	if len(v.Sent) > 0 {
		info.LastSent = v.Sent[len(v.Sent)-1].TurnID
	}
	if v.Workspace != o.Dir {
		info.Workspace = v.Workspace
	}
	if t := v.Turn; t != nil {
		info.TurnID, info.TurnStartedAt = t.ID, t.StartedAt.UTC()
		info.Activity = display.Cut(cmp.Or(t.PlanStep, waitingFor(v.Asks), t.Doing), activityWidth)
	}
	if j.live() && j.process.Keeper != nil {
		info.KeeperPID, info.AgentPID = j.process.Keeper.KeeperPID, j.process.Keeper.AgentPID
	}
	s.announceTurn()
	s.summary.mu.Lock()
	defer s.summary.mu.Unlock()
	s.summary.info, s.summary.ended = info, time.Time{}
	if len(o.Delegates) > 0 {
		s.summary.allowances = v.Allowances(time.Now())
	}
	if at := j.file.Launch; at != nil {
		s.summary.launch = at.Number
	} else {
		s.summary.launch, s.summary.ended = 0, j.file.SavedAt
	}
}

// announceTurn tells the hub when the session moves on, but not of the turns that a replay passes through.
func (s *Session) announceTurn() {
	var now currentTurn
	if v := s.view; v.Turn != nil {
		now = currentTurn{id: v.Turn.ID, open: true}
	} else if len(v.Queue) > 0 {
		now.id = v.Queue[0].TurnID
	} else if n := len(v.Work.Origins); n > 0 {
		now = currentTurn{id: v.Work.Origins[n-1].Sum.TurnID, open: true}
	}
	if now != s.turns.announced && s.journal.caughtUp() {
		s.turns.announced = now
		s.host.Hub.TurnChanged(s.Options.ID, now.id, now.open)
	}
}

// currentTurn is a session's open turn, the one that is next, or the one whose subagents are still at work.
type currentTurn struct {
	id   string
	open bool
}

// describeQueued uses the last round's words where it can, since a round may come with every line.
func (s *summary) describeQueued(m projection.Message, v *projection.Projection) api.QueuedMessage {
	for _, earlier := range s.info.Queue { // only this goroutine writes it
		if earlier.TurnID == m.TurnID && earlier.Text != "" {
			return earlier
		}
	}
	if v.Filter() == nil { // a new hub has yet to learn the session's secrets
		return api.QueuedMessage{TurnID: m.TurnID, Cut: true}
	}
	text := display.Cut(v.Filter().String(m.Text), queuedWidth)
	return api.QueuedMessage{TurnID: m.TurnID, Text: text, Cut: text != m.Text || len(m.Images) > 0}
}

// waitingFor says what the open requests need, or "" if there are none.
func waitingFor(asks []*projection.Ask) (activity string) {
	for _, a := range asks {
		if a.Request != nil && !a.IsQuestion() {
			return "Waiting for approval"
		} else if a.Request != nil {
			activity = "Waiting for an answer"
		}
	}
	return activity
}

// Describe returns the session as of its last round.
func (s *Session) Describe() api.Session {
	s.summary.mu.Lock()
	info := s.summary.info
	s.summary.mu.Unlock()
	run := s.host.Ledger.Total(info.Run)
	info.RunBudget, info.RunUsage = run.Budget, run.Used
	return info
}

// EndedAt is since when the session has had no agent, or zero.
func (s *Session) EndedAt() time.Time {
	s.summary.mu.Lock()
	defer s.summary.mu.Unlock()
	return s.summary.ended
}

// NeedsClosing reports whether the session has an agent, or may be about to get one.
func (s *Session) NeedsClosing() bool { return s.loop.Awake() || s.Describe().State.Open() }
