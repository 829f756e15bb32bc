package editor

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"unicode"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/acpwire"
	"github.com/supermux-go/supermux/permission"
)

// session is a hub's session that the editor has open.
type session struct {
	*supermux.Session
	server *server
	dir    string
	// spec is the one that the editor first saw.
	spec permission.Spec
	// ctx ends when the session is no longer followed.
	ctx  context.Context
	stop context.CancelCauseFunc
	// borrowed is set while the agent is one that another client started.
	borrowed atomic.Bool

	// sending is held from sending a prompt until its turn is in turns, so that
	// none of the turn's events is shown before the turn is known to be the editor's.
	sending sync.Mutex
	turns   map[string]chan event.TurnComplete

	mu sync.Mutex
	// prompts holds what cancels each prompt that has had no reply.
	prompts map[*prompt]context.CancelFunc
	// cancelled is set from the editor's cancel until the next turn.
	cancelled atomic.Bool

	// These belong to the goroutine that follows the events.
	translator
	asking map[string]context.CancelFunc
}

func (s *server) create(c call) error {
	if !filepath.IsAbs(c.Cwd) {
		return invalid("cwd is %.200q; give the workspace as an absolute path", c.Cwd)
	}
	o := s.Session
	o.Dir, o.MCPServers = c.Cwd, slices.Clone(o.MCPServers)
	for _, given := range c.MCPServers {
		if given.Command == "" {
			return invalid("the MCP server %.80q has no command; only servers on stdio are taken", given.Name)
		}
		server := api.MCPServer{Name: serverName(given.Name), Command: append([]string{given.Command}, given.Args...), Env: map[string]string{}}
		for _, variable := range given.Env {
			server.Env[variable.Name] = variable.Value
		}
		o.MCPServers = append(o.MCPServers, server)
	}
	created, err := s.Create(c.ctx, o)
	if err != nil {
		return err
	}
	lasting := context.WithoutCancel(c.ctx)
	info, err := created.Info(lasting)
	if err != nil {
		return errors.Join(err, created.Remove(lasting))
	}
	session := s.adopt(c.ctx, created, info)
	reply(c, sessionResponse{SessionID: info.ID, Modes: session.modes()})
	go session.follow(0, nil)
	return nil
}

// serverName fits an editor's free-form name into a tool's name.
func serverName(name string) string {
	fitted := []rune(name)
	for i, r := range fitted {
		isWordCharacter := unicode.IsLetter(r) || unicode.IsDigit(r) || r == '_'
		if r > unicode.MaxASCII || !isWordCharacter {
			fitted[i] = '-'
		}
	}
	return string(fitted)
}

func (s *server) adopt(ctx context.Context, handle *supermux.Session, info api.Session) *session {
	adopted := &session{
		Session: handle, server: s, dir: info.Dir, spec: info.Permissions,
		turns: map[string]chan event.TurnComplete{}, prompts: map[*prompt]context.CancelFunc{}, asking: map[string]context.CancelFunc{},
	}
	adopted.ctx, adopted.stop = context.WithCancelCause(ctx)
	adopted.translator = newTranslator(info.Dir, adopted.send)
	s.mu.Lock()
	defer s.mu.Unlock()
	if earlier := s.sessions[info.ID]; earlier != nil {
		earlier.stop(api.Errorf(api.ErrSessionBusy, "the editor loaded the session again"))
		adopted.borrowed.Store(earlier.borrowed.Load())
	}
	s.sessions[info.ID] = adopted
	return adopted
}

// reopen is session/resume, and session/load, which also replays the history.
func (s *server) reopen(c call) error {
	handle := s.hub.Session(c.SessionID)
	info, err := handle.Info(c.ctx)
	switch {
	case err != nil:
		return err
	case info.Agent != s.Agent.Name:
		return invalid("session %s belongs to %s, not %s; open it by supermux acp --agent %[2]s", info.ID, info.Agent, s.Agent.Name)
	case !sameFolder(info.Dir, c.Cwd):
		return invalid("session %s works in %s, not %.200q; open it from there", info.ID, info.Dir, c.Cwd)
	}
	_, unknown := s.find(info.ID)
	session := s.adopt(c.ctx, handle, info)
	if unknown != nil {
		session.borrowed.Store(info.State.Open())
	}
	pending, err := session.catchUp(info.Seq, c.request.Method == "session/load")
	if err != nil {
		session.stop(err)
		return err
	}
	reply(c, sessionResponse{Modes: session.modes()})
	go session.follow(info.Seq, pending)
	return nil
}

// catchUp starts the agent if need be, and gives the requests that were pending at seq.
func (s *session) catchUp(seq uint64, replay bool) ([]event.Event, error) {
	if err := s.Resume(s.ctx, supermux.ResumeOptions{}); err != nil {
		return nil, err
	}
	if replay {
		for e, err := range s.History(s.ctx, 0) {
			if err != nil {
				return nil, err
			} else if e.Seq > seq {
				break
			}
			s.translate(e)
		}
	}
	pending, err := s.Requests(s.ctx)
	return slices.DeleteFunc(pending, func(e event.Event) bool { return e.Seq > seq }), err
}

func sameFolder(a, b string) bool {
	if a == b {
		return true
	}
	realA, errA := filepath.EvalSymlinks(a)
	realB, errB := filepath.EvalSymlinks(b)
	return errA == nil && errB == nil && realA == realB
}

func (s *server) find(id string) (*session, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if found := s.sessions[id]; found != nil {
		return found, nil
	}
	return nil, api.Errorf(api.ErrSessionNotFound, "session %.80q is not open here; create or load it first", id)
}

func (s *server) close(c call) error {
	session, err := s.find(c.SessionID)
	if err != nil {
		return err
	}
	session.cancelPrompts()
	if err := session.release(c.ctx); err != nil {
		return err
	}
	s.mu.Lock()
	delete(s.sessions, c.SessionID)
	s.mu.Unlock()
	reply(c, empty{})
	return nil
}

// release stops following the session, and closes it unless it is another client's.
func (s *session) release(ctx context.Context) error {
	s.stop(api.Errorf(api.ErrSessionClosed, "the editor closed the session"))
	if s.borrowed.Load() {
		return nil
	}
	if err := s.Close(ctx); !errors.Is(err, api.ErrSessionNotFound) && ctx.Err() == nil {
		return err
	}
	return nil
}

// follow shows the editor every event after seq, whichever client caused it.
func (s *session) follow(seq uint64, pending []event.Event) {
	for _, request := range pending {
		s.ask(request)
	}
	for e, err := range s.Events(s.ctx, seq) {
		if err != nil {
			s.stop(err)
			return
		}
		s.show(e)
	}
}

func (s *session) show(e event.Event) {
	switch b := e.Body.(type) {
	case event.TurnStart:
		s.cancelled.Store(false)
		if s.ownTurn(e.TurnID, false) != nil {
			return // the editor has the prompt on its screen
		}
	case event.TurnComplete:
		if done := s.ownTurn(e.TurnID, true); done != nil {
			defer func() { done <- b }()
		}
	case event.SessionState:
		if !b.State.Open() {
			s.borrowed.Store(false)
		}
	case event.PermissionsUpdate:
		if s.server.Agent.Capabilities.Asks {
			s.send(acpwire.ModeUpdate{Update: "current_mode_update", Current: modeOf(b.Spec)})
		}
	case event.PermissionRequest, event.UserQuestion:
		defer s.ask(e)
	case event.RequestResolved:
		if withdraw := s.asking[b.RequestID]; withdraw != nil {
			delete(s.asking, b.RequestID)
			withdraw()
		}
	}
	s.translate(e)
}

// send fails only when the editor is gone, which ends the input too.
func (s *session) send(u acpwire.Update) {
	_ = s.server.conn.Notify(s.ctx, "session/update", acpwire.Notification{SessionID: s.ID(), Update: u})
}
