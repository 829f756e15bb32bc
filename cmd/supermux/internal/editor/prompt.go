package editor

import (
	"context"
	"net/url"
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/acpwire"
)

// prompt is a session/prompt that has had no reply.
type prompt struct {
	message api.Message
	// cancelled is closed by session/cancel.
	cancelled <-chan struct{}
}

func (s *server) prompt(c call) error {
	session, err := s.find(c.SessionID)
	if err != nil {
		return err
	}
	message, err := messageOf(c.Prompt)
	if err != nil {
		return err
	}
	wanted, cancel := context.WithCancel(context.Background())
	p := &prompt{message, wanted.Done()}
	session.mu.Lock()
	session.prompts[p] = cancel
	session.mu.Unlock()
	go func() {
		defer cancel()
		reason, err := session.play(p)
		session.mu.Lock()
		delete(session.prompts, p)
		session.mu.Unlock()
		if wanted.Err() != nil {
			reason, err = "cancelled", nil // ACP demands it, however the turn ended
		}
		if err != nil {
			c.fail(err)
			return
		}
		reply(c, promptResponse{reason})
	}()
	return nil
}

// play sends the prompt, and returns once the editor has been sent all of its turn.
func (s *session) play(p *prompt) (stopReason string, err error) {
	done := make(chan event.TurnComplete, 1)
	s.sending.Lock()
	turn, err := s.SendMessage(s.ctx, p.message)
	if err == nil {
		s.turns[turn.ID()] = done
	}
	s.sending.Unlock()
	for cancelled := p.cancelled; err == nil; {
		select {
		case end := <-done:
			return stopReasonOf(end)
		case <-cancelled:
			cancelled, err = nil, turn.Interrupt(context.WithoutCancel(s.ctx))
		case <-s.ctx.Done():
			err = context.Cause(s.ctx)
		}
	}
	return "", err
}

// ownTurn gives the channel of a turn that the editor began, or nil.
func (s *session) ownTurn(id string, forget bool) chan event.TurnComplete {
	s.sending.Lock()
	defer s.sending.Unlock()
	done := s.turns[id]
	if forget {
		delete(s.turns, id)
	}
	return done
}

func stopReasonOf(end event.TurnComplete) (string, error) {
	switch {
	case end.Reason == event.ReasonOK:
		return "end_turn", nil
	case end.Reason == event.ReasonInterrupted:
		return "cancelled", nil
	case end.Reason == event.ReasonBudget:
		return "max_tokens", nil
	case end.Error != nil:
		return "", api.Errorf(api.ErrAgentFailed, "%s", end.Error.Message)
	}
	return "", api.Errorf(api.ErrAgentFailed, "the turn ended: %s", end.Reason)
}

func (s *server) cancel(c call) error {
	session, err := s.find(c.SessionID)
	if err != nil {
		return err
	}
	if session.cancelPrompts() == 0 {
		go func() { _ = session.Interrupt(session.ctx) }() // another client's turn; a notification has no reply
	}
	reply(c, empty{})
	return nil
}

func (s *session) cancelPrompts() int {
	s.cancelled.Store(true)
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, cancel := range s.prompts {
		cancel()
	}
	return len(s.prompts)
}

// messageOf joins a prompt's parts. A link stands where it was written, and the
// files that the editor attached follow the text.
func messageOf(blocks []acpwire.Block) (api.Message, error) {
	// A person is at the editor and can be asked, even if the session was created as unattended.
	m := api.Message{Unattended: new(false)}
	var written, attached strings.Builder
	afterText := false
	for _, b := range blocks {
		piece := b.Text
		switch resource := b.Resource; {
		case b.Type == "text":
		case b.Type == "image":
			m.Images = append(m.Images, api.Image{MediaType: b.MimeType, Data: b.Data})
		case b.Type == "resource_link":
			piece = placeOf(b.URI)
		case b.Type != "resource":
			return m, invalid("a prompt cannot hold %.40q; send text, images and resources", b.Type)
		case resource.Blob != nil && strings.HasPrefix(resource.MimeType, "image/"):
			m.Images = append(m.Images, api.Image{MediaType: resource.MimeType, Data: resource.Blob})
		default:
			piece = placeOf(resource.URI)
			if resource.Text != "" {
				attached.WriteString("\n\n" + piece + ":\n" + fenced("", resource.Text))
			}
		}
		if before := written.String(); before != "" && piece != "" && !spaced(before[len(before)-1]) && !spaced(piece[0]) {
			if afterText && b.Type == "text" {
				written.WriteByte('\n')
			} else {
				written.WriteByte(' ')
			}
		}
		written.WriteString(piece)
		afterText = b.Type == "text"
	}
	m.Text = written.String() + attached.String()
	return m, nil
}

func spaced(c byte) bool { return c == ' ' || c == '\n' }

// placeOf gives a local file's path, which every agent can read, or else the URI.
func placeOf(uri string) string {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "file" || u.Host != "" || u.Path == "" {
		return uri
	}
	if u.Fragment != "" {
		return u.Path + "#" + u.Fragment
	}
	return u.Path
}
