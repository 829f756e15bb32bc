package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// allowRule covers the load agent's commands, so the gate has to parse and match each.
const allowRule = "make"

func (s *scratch) stateDir() string { return filepath.Join(s.home, "supermux") }

// configure tells the command about the load agent. All else is as it ships.
func (s *scratch) configure() error {
	config := filepath.Join(s.stateDir(), "config.toml")
	if _, err := os.Stat(config); err == nil {
		return nil
	}
	s.env = append(s.env, "SUPERMUX_HOME="+s.stateDir())
	text := fmt.Sprintf("[agents.load]\nfamily = \"acp\"\ncommand = [%q]\n", s.agent())
	return errors.Join(os.MkdirAll(s.stateDir(), 0o700), os.WriteFile(config, []byte(text), 0o600))
}

func (t *transcript) add(at time.Time, e event.Event) {
	switch b := e.Body.(type) {
	case event.AssistantDelta:
		t.Text = append(t.Text, piece{at.UnixNano(), b.Text})
	case event.ToolCall:
		if b.Phase == event.PhaseCompleted {
			t.Tools = append(t.Tools, piece{at.UnixNano(), b.ToolCall.Title})
		}
	case event.TurnComplete:
		t.Ended = at.UnixNano()
		if b.Reason != event.ReasonOK {
			t.Failure = fmt.Sprintf("the turn ended with %s: %v", b.Reason, b.Error)
		}
	}
}

// commandHost is `supermux run --json`, which starts the hub itself.
type commandHost struct {
	*scratch
	flags []string
}

func commandWith(flags ...string) starter {
	return func(_ context.Context, s *scratch, _ bool) (host, error) { return commandHost{s, flags}, s.configure() }
}

func (h commandHost) stop(context.Context) error {
	before := collectedCost()
	_, err := h.run(h.supermux(), "hub", "stop")
	h.stopping = collectedCost().minus(before)
	return err
}

func (h commandHost) open(context.Context) (session, error) {
	return func(_ context.Context, script string) (func() transcript, error) {
		args := []string{h.supermux(), "run", "--json", "-a", "load", "--level", "allowlist", "--allow", allowRule, script}
		output, err := h.run(append(args, h.flags...)...)
		return output.parseEvents, err
	}, nil
}

func (c capture) parseEvents() (t transcript) {
	for at, line := range c.objects() {
		var e event.Event
		if e.UnmarshalJSON(line) == nil {
			t.add(at, e)
		}
	}
	return t
}

// sdkHost is the SDK in this process.
type sdkHost struct {
	*scratch
	hub     *supermux.Hub
	answers bool
	// hubPID is 0 if the hub is in this process too.
	hubPID int
}

func startEmbedded(ctx context.Context, s *scratch, answers bool) (host, error) {
	hub, err := supermux.Open(ctx, supermux.Options{
		StateDir: s.stateDir(), Env: s.env, KeeperBinary: s.supermux(),
		Config: supermux.Config{Agents: map[string]supermux.Agent{"load": {Family: permission.FamilyACP, Command: []string{s.agent()}}}},
	})
	return &sdkHost{scratch: s, hub: hub, answers: answers}, err
}

func startClient(ctx context.Context, s *scratch, answers bool) (host, error) {
	h := &sdkHost{scratch: s, answers: answers}
	return h, h.connect(ctx)
}

// connect starts the command's hub, and joins it.
func (h *sdkHost) connect(ctx context.Context) error {
	if err := h.configure(); err != nil {
		return err
	}
	started, err := h.spawn(h.supermux(), "hub", "run")
	if err != nil {
		return err
	}
	alreadyStarted := func(context.Context) error { return nil }
	hub, err := supermux.Connect(ctx, supermux.ConnectOptions{StateDir: h.stateDir(), Env: h.env, StartHub: alreadyStarted})
	if err == nil {
		h.hub, h.hubPID = hub, started.pid
	}
	return err
}

// signal leaves the hub, sends it a signal, and waits for its end.
func (h *sdkHost) signal(ctx context.Context, signal syscall.Signal) error {
	if err := errors.Join(h.hub.Close(ctx), syscall.Kill(h.hubPID, signal)); err != nil {
		return err
	}
	for ctx.Err() == nil {
		if ended, err := syscall.Wait4(h.hubPID, nil, syscall.WNOHANG, nil); ended != 0 {
			return err
		}
		time.Sleep(time.Millisecond)
	}
	return context.Cause(ctx)
}

func (h *sdkHost) stop(ctx context.Context) error { return h.hub.Close(ctx) }

func (h *sdkHost) create(ctx context.Context) (*supermux.Session, error) {
	o := supermux.SessionOptions{Agent: "load", Dir: h.work, Permissions: permission.Portable{Level: permission.Allowlist}}
	if !h.answers {
		o.Rules.Allow = []string{allowRule}
	}
	return h.hub.Create(ctx, o)
}

func (h *sdkHost) open(ctx context.Context) (session, error) {
	s, err := h.create(ctx)
	return h.drive(s), err
}

func (h *sdkHost) drive(s *supermux.Session) session {
	return func(ctx context.Context, script string) (func() transcript, error) {
		turn, err := s.Send(ctx, script)
		if err != nil {
			return nil, err
		}
		var t transcript
		for e, err := range turn.Events(ctx) {
			if request, asks := e.Body.(event.PermissionRequest); asks && h.answers {
				err = s.Respond(ctx, request.RequestID, permission.Answer{Kind: permission.AllowOnce})
			} else if asks {
				err = errors.New("the gate left a request to the consumer: " + request.Reason)
			}
			if err != nil {
				return nil, err
			}
			t.add(time.Now(), e)
		}
		return func() transcript { return t }, nil
	}
}
