package notify

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/cenkalti/backoff/v5"
	"github.com/slack-go/slack"
	"golang.org/x/time/rate"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

// Slack is server.Slack, where its fields are described.
type Slack struct {
	AppToken, BotToken string
	Channel            string
	Users              map[string]string
	APIURL             string
}

type slackChannel struct {
	Env
	Slack
	// inbox is the web inbox's URL, if others can reach it.
	inbox  string
	client *slack.Client
	// cardJobs and replyJobs are apart, so that a stranger's clicks crowd out no request.
	cardJobs, replyJobs chan job

	mu    sync.Mutex
	cards map[string]*posted
}

// posted is a card and its message. Its fields are guarded by slackChannel.mu.
type posted struct {
	card
	// channel and ts name the message, once there is one.
	channel, ts string
	ended       bool
}

// job is a call to Slack. It must wait for pace just before it makes one.
type job struct {
	what string
	send func(ctx context.Context, pace *rate.Limiter) error
}

// NewSlack returns a channel that posts each request to Slack, and takes answers there.
func NewSlack(env Env, config Slack, inbox string) (Channel, error) {
	switch {
	case !strings.HasPrefix(config.AppToken, "xapp-"):
		return nil, api.Errorf(api.ErrInvalidInput, "Slack needs an app-level token, which starts with xapp-")
	case config.BotToken == "" || strings.HasPrefix(config.BotToken, "xapp-"):
		return nil, api.Errorf(api.ErrInvalidInput, "Slack needs a bot token, which starts with xoxb-")
	case config.Channel == "":
		return nil, api.Errorf(api.ErrInvalidInput, "Slack needs a channel to post in, such as C0123456789")
	}
	for id, user := range config.Users {
		if user == "" || !memberID().MatchString(id) {
			return nil, api.Errorf(api.ErrInvalidInput, `Slack's users maps %q to %q; map a member id to a user, as in U0123456789 = "ada"`, id, user)
		}
	}
	base := strings.TrimSuffix(cmp.Or(config.APIURL, slack.APIURL), "/") + "/"
	return &slackChannel{
		Env: env, Slack: config, inbox: inbox,
		client:   slack.New(config.BotToken, slack.OptionAppLevelToken(config.AppToken), slack.OptionAPIURL(base), slack.OptionHTTPClient(newClient())),
		cardJobs: make(chan job, maxQueued), replyJobs: make(chan job, 32), cards: map[string]*posted{},
	}, nil
}

func (s *slackChannel) Run(ctx context.Context) {
	var running sync.WaitGroup
	running.Go(func() { s.work(ctx, s.cardJobs) })
	running.Go(func() { s.work(ctx, s.replyJobs) })
	running.Go(func() { s.listen(ctx) })
	running.Wait()
}

// work keeps below Slack's limits: a message a second, and 50 updates a minute.
func (s *slackChannel) work(ctx context.Context, jobs <-chan job) {
	pace := rate.NewLimiter(rate.Every(s.Second*6/5), 3)
	for {
		select {
		case j := <-jobs:
			s.retry(ctx, "slack", j.what, func() error { return classify(j.send(ctx, pace)) })
		case <-ctx.Done():
			return
		}
	}
}

// classify marks as permanent the errors that a retry cannot cure, such as a bad token.
func classify(err error) error {
	if limited, ok := errors.AsType[*slack.RateLimitedError](err); ok {
		return fmt.Errorf("%w: %w", err, &backoff.RetryAfterError{Duration: limited.RetryAfter})
	}
	if status, ok := errors.AsType[slack.StatusCodeError](err); ok && status.Code < 500 && status.Code != http.StatusTooManyRequests {
		return backoff.Permanent(err)
	}
	passing := []string{"ratelimited", "rate_limited", "internal_error", "fatal_error", "service_unavailable", "request_timeout"}
	if refusal, ok := errors.AsType[slack.SlackErrorResponse](err); ok && !slices.Contains(passing, refusal.Err) {
		return backoff.Permanent(err)
	}
	return err
}

func (s *slackChannel) enqueue(jobs chan<- job, j job) {
	select {
	case jobs <- j:
	default:
		s.drop("slack", j.what)
	}
}

func (s *slackChannel) Opened(request event.Event) {
	p := &posted{card: newCard(request)}
	s.mu.Lock()
	s.cards[p.requestID] = p
	s.mu.Unlock()
	s.enqueue(s.cardJobs, job{p.requestID + "-opened", func(ctx context.Context, pace *rate.Limiter) error {
		if s.look(p).ended {
			return nil // the request has ended, so nobody needs to be told of it
		}
		if err := pace.Wait(ctx); err != nil {
			return err
		}
		return s.post(ctx, p)
	}})
}

func (s *slackChannel) look(p *posted) posted {
	s.mu.Lock()
	defer s.mu.Unlock()
	return *p
}

func (s *slackChannel) post(ctx context.Context, p *posted) error {
	card := s.look(p).card
	session, err := s.Hub.Session(card.sessionID).Info(ctx)
	if errors.Is(err, api.ErrSessionNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	card.placeIn(session)
	channel, ts, err := s.client.PostMessageContext(ctx, s.Channel, card.open(s.inbox)...)
	s.mu.Lock()
	defer s.mu.Unlock()
	p.card, p.channel, p.ts = card, channel, ts
	return err
}

func (s *slackChannel) Resolved(resolution event.Event) {
	end := resolution.Body.(event.RequestResolved)
	s.mu.Lock()
	p := s.cards[end.RequestID]
	p.ended = true
	delete(s.cards, end.RequestID)
	s.mu.Unlock()
	s.enqueue(s.cardJobs, job{end.RequestID + "-resolved", func(ctx context.Context, pace *rate.Limiter) error {
		p := s.look(p)
		if p.ts == "" {
			return nil
		}
		return s.update(ctx, pace, p.channel, p.ts, p.closed(end))
	}})
}

func (s *slackChannel) update(ctx context.Context, pace *rate.Limiter, channel, ts string, message []slack.MsgOption) error {
	err := pace.Wait(ctx)
	if err == nil {
		_, _, _, err = s.client.UpdateMessageContext(ctx, channel, ts, message...)
	}
	return err
}
