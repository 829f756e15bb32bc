package tour

import (
	"context"
	"errors"
	"io"
	"strings"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// PlayThrough shows each agent's turn, one after the other, and answers its
// requests. First it calls gathered, once every agent is done or waits.
func (t *Tour) PlayThrough(ctx context.Context, show func(event.Event) error, gathered func() error) error {
	paused := map[string]bool{}
	for e, err := range t.Hub.Events(ctx, supermux.Filter{Kinds: []event.Kind{event.KindPermissionRequest, event.KindUserQuestion, event.KindTurnComplete}}) {
		if err != nil {
			return err
		}
		paused[e.SessionID] = true
		if len(paused) == len(cast) {
			break
		}
	}
	if err := gathered(); err != nil {
		return err
	}
	for _, agent := range cast {
		if err := t.playTurn(ctx, t.Hub.Session(agent.name), show); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tour) playTurn(ctx context.Context, s *supermux.Session, show func(event.Event) error) error {
	for e, err := range s.Events(ctx, 0) {
		if err == nil {
			err = show(e)
		}
		if err != nil {
			return err
		}
		switch b := e.Body.(type) {
		case event.PermissionRequest:
			answer := permission.Answer{Kind: permission.AllowOnce}
			if b.Protected {
				answer = permission.Answer{Kind: permission.RejectOnce, Message: "Leave those where they are."}
			}
			err = s.Respond(ctx, b.RequestID, answer)
		case event.UserQuestion:
			q := b.Questions[0]
			err = s.Respond(ctx, b.RequestID, permission.Answer{Answers: map[string]permission.Values{q.ID: {q.Options[1].ID}}})
		case event.TurnComplete:
			if b.Error != nil {
				return api.Errorf(api.ErrAgentFailed, "%s failed: %s", s.ID(), b.Error.Message)
			}
			return nil
		}
		if err != nil && !errors.Is(err, api.ErrRequestResolved) {
			return err
		}
	}
	return nil
}

// Transcript writes the agents' turns for a reader.
type Transcript struct{ log view.Log }

// NewTranscript returns a transcript that writes to out.
func NewTranscript(out io.Writer, style view.Style) *Transcript {
	return &Transcript{view.Log{Text: out, Notes: out, Style: style, Whole: true, Cards: true}}
}

// Event writes one event, and a request as its card.
func (t *Transcript) Event(e event.Event) {
	style := t.log.Style
	switch b := e.Body.(type) {
	case event.TurnStart:
		t.log.Note(style.Bold("── " + e.SessionID + " " + strings.Repeat("─", max(2, 56-len(e.SessionID)))))
	case event.PermissionRequest:
		t.log.Note(style.Card(e) + style.Foot() + "The demo answers this itself.")
		t.log.Asked(b.ToolCall)
	case event.UserQuestion:
		t.log.Note(style.Card(e) + style.Question(b.Questions[0]) + style.Foot() + "The demo answers this itself.")
	}
	t.log.Event(e)
}
