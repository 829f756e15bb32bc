package editor

import (
	"context"
	"slices"
	"strings"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
)

const maxTitle = 80

func (s *server) list(c call) error {
	sessions, err := s.hub.Sessions(c.ctx)
	if err != nil {
		return err
	}
	listed := []listedSession{}
	for _, info := range slices.Backward(sessions) {
		inFolder := c.Cwd == "" || sameFolder(info.Dir, c.Cwd)
		if info.Agent == s.Agent.Name && inFolder {
			listed = append(listed, s.describe(c.ctx, info))
		}
	}
	reply(c, listResponse{listed})
	return nil
}

// describe titles a session by its first prompt. One whose events cannot be read is listed all the same.
func (s *server) describe(ctx context.Context, info api.Session) listedSession {
	listed := listedSession{SessionID: info.ID, Cwd: info.Dir, UpdatedAt: info.CreatedAt}
	for e := range s.hub.History(ctx, supermux.Filter{SessionID: info.ID, Kinds: []event.Kind{event.KindTurnStart}}) {
		if start, ok := e.Body.(event.TurnStart); ok && start.Prompt != "" {
			line, _, _ := strings.Cut(strings.TrimSpace(start.Prompt), "\n")
			listed.Title = display.Cut(line, maxTitle)
			break
		}
	}
	for e, err := range s.hub.History(ctx, supermux.Filter{SessionID: info.ID, Last: 1}) {
		if err == nil {
			listed.UpdatedAt = e.Time
		}
	}
	return listed
}
