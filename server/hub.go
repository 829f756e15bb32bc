package server

import (
	"context"
	"errors"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/permission"
)

const healthPatience = 5 * time.Second

func listRequests(c *call, _ none) ([]event.Event, error) {
	if id := c.query.Get("session"); id != "" {
		requests, err := c.hub.Session(id).Requests(c.ctx)
		return append([]event.Event{}, requests...), err
	}
	return c.hub.Requests(c.ctx)
}

func answerRequest(c *call, answer permission.Answer) (event.RequestResolved, error) {
	return c.hub.Respond(c.ctx, c.r.PathValue("id"), answer)
}

func listGrants(c *call, _ none) ([]permission.Grant, error) { return c.hub.Grants(c.ctx) }

func revokeGrant(c *call, _ none) (none, error) {
	err := c.hub.RevokeGrant(c.ctx, c.r.PathValue("id"))
	if errors.Is(err, api.ErrInvalidInput) { // the id is its only input
		err = api.Errorf(errNotFound, "there is no grant %.80q; /v1/grants lists them", c.r.PathValue("id"))
	}
	return none{}, err
}

func getStatus(c *call, _ none) ([]display.StatusLine, error) {
	sessions, err := c.hub.Sessions(c.ctx)
	return display.StatusLines(sessions, time.Now()), err
}

func listAgents(c *call, _ none) ([]api.Agent, error) { return c.hub.Agents(c.ctx) }

func listProblems(c *call, _ none) ([]api.Problem, error) { return c.hub.Problems(c.ctx) }

func listHubs(c *call, _ none) ([]api.Hub, error) { return c.hub.Hubs(c.ctx) }

type health struct {
	Status string `json:"status" enum:"ok"`
}

// getHealth is public, so it tells nothing of the hub or of why it fails.
func (s *Server) getHealth(c *call, _ none) (health, error) {
	ctx, cancel := context.WithTimeout(c.ctx, healthPatience)
	defer cancel()
	if _, err := s.hub.Info(ctx); err != nil {
		return health{}, api.Errorf(api.ErrHubUnavailable, "the hub does not answer")
	}
	return health{"ok"}, nil
}
