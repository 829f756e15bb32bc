package server

import (
	"context"
	"sync"
	"time"

	"github.com/supermux-go/supermux/server/internal/notify"
)

// Webhook is a URL that is posted each request's event, and then its resolution's.
type Webhook struct {
	URL string
	// Secret signs each delivery with HMAC-SHA256.
	Secret string
}

// Slack is a Slack app that posts requests, and takes answers by Socket Mode.
type Slack struct {
	// AppToken (xapp-) needs the scope connections:write, and BotToken (xoxb-) chat:write.
	AppToken, BotToken string
	// Channel is the id of a channel that the bot is in.
	Channel string
	// Users maps Slack's member ids to the users whom they answer as, with the
	// role approver. Nobody else may answer.
	Users map[string]string
	// APIURL takes the place of Slack's own.
	APIURL string
}

func (s *Server) prepareNotifiers() error {
	s.notifyEnv = notify.Env{Hub: s.hub, Log: s.log, Second: time.Second, Count: func(channel, result string) {
		s.metrics.notifications.WithLabelValues(channel, result).Inc()
	}}
	if s.options.PushFile != "" {
		s.subscriptions = notify.NewSubscriptions(s.options.PushFile)
	}
	_, err := s.channels()
	return err
}

func (s *Server) channels() (channels []notify.Channel, err error) {
	if hook := s.options.Webhook; hook != nil {
		channel, err := notify.NewWebhook(s.notifyEnv, hook.URL, hook.Secret)
		if err != nil {
			return nil, err
		}
		channels = append(channels, channel)
	}
	if app := s.options.Slack; app != nil {
		inbox := ""
		if s.public != nil {
			inbox = s.public.String()
		}
		channel, err := notify.NewSlack(s.notifyEnv, notify.Slack(*app), inbox)
		if err != nil {
			return nil, err
		}
		channels = append(channels, channel)
	}
	return channels, nil
}

// Notify tells the options' webhook and Slack of the pending requests and of new
// ones, and with a PushFile the subscribed browsers too, until ctx ends. With none of
// them it returns at once. Their outages are logged and retried, and never delay a request.
func (s *Server) Notify(ctx context.Context) {
	var pushing sync.WaitGroup
	defer pushing.Wait()
	if s.subscriptions != nil {
		pushing.Go(func() { notify.WatchPush(ctx, s.notifyEnv, s.subscriptions) })
	}
	if channels, _ := s.channels(); len(channels) > 0 { // New has checked them
		notify.Watch(ctx, s.notifyEnv, channels)
	}
}
