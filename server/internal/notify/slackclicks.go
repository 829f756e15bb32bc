package notify

import (
	"context"
	"errors"
	"regexp"
	"sync"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"
	"golang.org/x/time/rate"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

var memberID = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[UW][A-Z0-9_]+$`) })

// listen takes clicks by Socket Mode. The library reconnects by itself, and
// gives up only on a token that Slack refuses, so this tries again: someone may fix the app in Slack.
func (s *slackChannel) listen(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	socket := socketmode.New(s.client)
	running.Go(func() {
		for ctx.Err() == nil {
			if err := socket.RunContext(ctx); ctx.Err() == nil {
				s.Log.Error("Slack refuses the connection, so its buttons do nothing; check the app-level token", "error", err)
				s.pause(ctx, 300)
			}
		}
	})
	for {
		select {
		case <-ctx.Done():
			return
		case e := <-socket.Events:
			if e.Request != nil && e.Request.EnvelopeID != "" {
				_ = socket.AckCtx(ctx, e.Request.EnvelopeID, nil) // it fails only once ctx has ended
			}
			switch data := e.Data.(type) {
			case slack.InteractionCallback:
				running.Go(func() { s.clicked(ctx, data) })
			case *slack.ConnectionErrorEvent:
				s.Log.Warn("cannot connect to Slack; trying again", "error", data.ErrorObj)
			case *socketmode.ConnectedEvent:
				s.Log.Info("connected to Slack")
			}
		}
	}
}

func (s *slackChannel) clicked(ctx context.Context, click slack.InteractionCallback) {
	actions := click.ActionCallback.BlockActions
	if click.Type != slack.InteractionTypeBlockActions || len(actions) != 1 {
		return
	}
	answer, known := map[string]permission.Answer{
		actionAllow: {Kind: permission.AllowOnce}, actionDeny: {Kind: permission.RejectOnce}, actionDecline: {Decline: true},
	}[actions[0].ActionID]
	user, mapped := s.Users[click.User.ID]
	if !known {
		return
	} else if !mapped {
		s.Log.Warn("a Slack member who is not among the users tried to answer", "member", click.User.ID)
		s.reply(click, "You may not answer here: your member id, "+click.User.ID+", is not among the users in supermux's config.")
		return
	}
	id := actions[0].Value
	// The card is looked up before answering, because the answer removes it.
	tracked := s.tracks(id, click.Container.MessageTs)
	end, err := s.Hub.As(user, api.Approver).Respond(ctx, id, answer)
	if err != nil {
		failure := api.AsError(err, api.ErrInternal)
		s.reply(click, "That did not go through: "+failure.Message)
		if !errors.Is(err, api.ErrRequestResolved) {
			return
		}
		end = event.RequestResolved{RequestID: id, Outcome: failure.Outcome, By: failure.By}
	}
	if !tracked { // it was posted before a restart, and nothing else will take its buttons away
		message := cardIn(click.Message, id).closed(end)
		s.enqueue(s.replyJobs, job{id + "-resolved", func(ctx context.Context, pace *rate.Limiter) error {
			return s.update(ctx, pace, click.Container.ChannelID, click.Container.MessageTs, message)
		}})
	}
}

func (s *slackChannel) tracks(requestID, ts string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.cards[requestID]
	return p != nil && p.ts == ts
}

// reply shows a text only to the member who clicked.
func (s *slackChannel) reply(click slack.InteractionCallback, text string) {
	s.enqueue(s.replyJobs, job{"reply", func(ctx context.Context, pace *rate.Limiter) error {
		err := pace.Wait(ctx)
		if err == nil {
			_, err = s.client.PostEphemeralContext(ctx, click.Container.ChannelID, click.User.ID, message(brief(text), prose(brief(text)))...)
		}
		return err
	}})
}
