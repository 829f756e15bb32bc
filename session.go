package supermux

import (
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/permission"
)

// Session is a handle on one conversation with one agent.
type Session struct {
	hub *Hub
	id  string

	mu sync.Mutex
	// owner is the id of the session's hub, once that is known.
	owner string
	// env is the environment that was chosen for it through this handle.
	env []string
}

// Session returns a handle on the session with that id. If there is none, the
// handle's methods fail with [api.ErrSessionNotFound].
func (h *Hub) Session(id string) *Session { return &Session{hub: h, id: id} }

func (h *Hub) handle(info api.Session, env []string) *Session {
	return &Session{hub: h, id: info.ID, owner: info.Hub, env: env}
}

// ID returns the session's id.
func (s *Session) ID() string { return s.id }

// Info describes the session as it is now.
func (s *Session) Info(ctx context.Context) (api.Session, error) {
	if err := wire.CheckID("session id", s.id); err != nil {
		return api.Session{}, err
	}
	if owner, _ := s.known(); owner != "" {
		return call(ctx, s.hub, wire.Get, owner, s.id, wire.None{})
	}
	info, err := askOwner(ctx, s.hub, wire.Get, s.id, wire.None{}, api.ErrSessionNotFound)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil {
		s.owner = info.Hub
	}
	return info, err
}

func (s *Session) known() (owner string, env []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.owner, s.env
}

func (s *Session) findOwner(ctx context.Context) (string, error) {
	if owner, _ := s.known(); owner != "" {
		return owner, nil
	}
	info, err := s.Info(ctx)
	return info.Hub, err
}

func (s *Session) environment(ctx context.Context) (wire.Environment, error) {
	owner, err := s.findOwner(ctx)
	if err != nil {
		return wire.Environment{}, err
	}
	_, chosen := s.known()
	return s.hub.environment(owner, chosen)
}

func askSession[Request, Reply any](ctx context.Context, s *Session, op wire.Op[Request, Reply], request Request) (Reply, error) {
	owner, err := s.findOwner(ctx)
	if err != nil {
		return *new(Reply), err
	}
	return call(ctx, s.hub, op, owner, s.id, request)
}

// Send is [Session.SendMessage] for plain text.
func (s *Session) Send(ctx context.Context, text string) (*Turn, error) {
	return s.SendMessage(ctx, api.Message{Text: text})
}

// SendMessage begins a turn, or queues it behind the open one, and returns once
// the message is safe in the journal. A closed session is resumed first. With
// [api.Message.Key] set it is safe to retry, also after a restart.
func (s *Session) SendMessage(ctx context.Context, m api.Message) (*Turn, error) {
	env, err := s.environment(ctx)
	if err != nil {
		return nil, err
	}
	reply, err := askSession(ctx, s, wire.Send, wire.SendRequest{Message: m, Environment: env})
	if err != nil {
		return nil, err
	}
	return &Turn{session: s, id: reply.TurnID, after: reply.After}, nil
}

// ResumeOptions configures [Session.Resume].
type ResumeOptions struct {
	// Env is as in [SessionOptions].
	Env []string
}

// Resume starts the agent of a closed or failed session again, with the same
// conversation and permissions, or fails: it never begins a new conversation.
// An open session is left as it is.
func (s *Session) Resume(ctx context.Context, o ResumeOptions) error {
	if o.Env != nil {
		s.mu.Lock()
		s.env = o.Env
		s.mu.Unlock()
	}
	environment, err := s.environment(ctx)
	if err == nil {
		_, err = askSession(ctx, s, wire.Resume, environment)
	}
	return err
}

// ForkOptions configures [Session.Fork].
type ForkOptions struct {
	// ID is the new session's. The hub picks one if it is empty.
	ID string
	// Owner, if set, replaces this session's. A pointer to "" gives it none.
	Owner *string
	// Agent, if it is another, gets the conversation handed over as text, with its first message.
	Agent string
}

// Fork starts a new session from a copy of this one's conversation and settings,
// between turns.
func (s *Session) Fork(ctx context.Context, o ForkOptions) (*Session, error) {
	request := wire.ForkRequest{Owner: o.Owner, Agent: o.Agent}
	var err error
	request.Environment, err = s.environment(ctx)
	if err != nil {
		return nil, err
	}
	request.ID, err = s.hub.claimID(ctx, o.ID)
	if err != nil {
		return nil, err
	}
	info, err := askSession(ctx, s, wire.Fork, request)
	if err != nil {
		return nil, err
	}
	_, env := s.known()
	return s.hub.handle(info, env), nil
}

// Requests gives the session's pending requests, as their events.
func (s *Session) Requests(ctx context.Context) ([]event.Event, error) {
	info, err := s.Info(ctx)
	if err != nil {
		return nil, err
	}
	requests, err := call(ctx, s.hub, wire.Requests, info.Hub, "", wire.None{})
	return slices.DeleteFunc(requests, func(e event.Event) bool { return e.SessionID != s.id }), err
}

// Respond answers one of the session's requests, as [Hub.Respond] does.
func (s *Session) Respond(ctx context.Context, requestID string, answer permission.Answer) error {
	if err := wire.CheckID("request id", requestID); err != nil {
		return err
	}
	owner, err := s.findOwner(ctx)
	if err == nil {
		_, err = callTarget(ctx, s.hub, wire.Answer, bus.Target{Hub: owner, ID: requestID, Caller: wire.Caller{Session: s.id}}, answer)
	}
	return err
}

// SetPermissions changes the session's spec, and says when that takes effect.
// If it is now, pending requests go through the gate again.
func (s *Session) SetPermissions(ctx context.Context, spec permission.Form) (permission.Applied, error) {
	reply, err := askSession(ctx, s, wire.Permissions, specOf(spec))
	return reply.Applied, err
}

// ModelOptions is for [Session.SetModel]. An empty field stays as it is.
type ModelOptions struct {
	Model, Effort string
}

// SetModel changes the model, the effort or both, and says when that takes effect.
func (s *Session) SetModel(ctx context.Context, o ModelOptions) (permission.Applied, error) {
	reply, err := askSession(ctx, s, wire.Model, wire.ModelRequest(o))
	return reply.Applied, err
}

// SetBudgets raises or lowers the budgets whose fields are not zero, at once, and describes the session.
func (s *Session) SetBudgets(ctx context.Context, budgets api.Budgets) (api.Session, error) {
	return askSession(ctx, s, wire.Budget, budgets)
}

// Interrupt ends the open turn with its running commands, cancels the pending
// requests, and returns once that is done. Queued messages then go on.
func (s *Session) Interrupt(ctx context.Context) error {
	// The turn is named, so that a call that is repeated after the hub's death cannot end the next turn.
	info, err := s.Info(ctx)
	if err == nil {
		_, err = askSession(ctx, s, wire.Interrupt, wire.InterruptRequest{TurnID: info.TurnID})
	}
	return err
}

// Close stops the agent and all that it started, and interrupts the open turn
// and the queued ones. The history stays, and a message resumes the session.
func (s *Session) Close(ctx context.Context) error {
	_, err := askSession(ctx, s, wire.Close, wire.None{})
	return err
}

// Remove closes the session and forgets it and its events. Its decisions stay
// in the audit.
func (s *Session) Remove(ctx context.Context) error {
	_, err := askSession(ctx, s, wire.Remove, wire.None{})
	return err
}

// Events yields the session's events with a seq above after, and follows it
// until ctx ends or the session is removed. An error is the last thing yielded.
func (s *Session) Events(ctx context.Context, after uint64) iter.Seq2[event.Event, error] {
	return s.hub.Events(ctx, Filter{SessionID: s.id, After: after})
}

// History is like Events, but stops at the latest stored one.
func (s *Session) History(ctx context.Context, after uint64) iter.Seq2[event.Event, error] {
	return s.hub.History(ctx, Filter{SessionID: s.id, After: after})
}
