package server

import (
	webpush "github.com/SherClockHolmes/webpush-go"

	"github.com/supermux-go/supermux/api"
)

var errNoPush = api.Errorf(api.ErrUnsupportedOperation, "this server sends no push notifications; its program has to set Options.PushFile")

type pushKey struct {
	PublicKey string `json:"publicKey" doc:"The applicationServerKey to subscribe with, in base64url."`
}

func (s *Server) getPushKey(*call, none) (pushKey, error) {
	if s.subscriptions == nil {
		return pushKey{}, errNoPush
	}
	key, err := s.subscriptions.PublicKey()
	return pushKey{key}, err
}

// pushSubscription is a browser's PushSubscription, as its toJSON writes it.
type pushSubscription struct {
	Endpoint string               `json:"endpoint"`
	Keys     pushSubscriptionKeys `json:"keys"`
	// ExpirationTime is passed over: the push service says when a subscription has ended.
	ExpirationTime *float64 `json:"expirationTime,omitempty"`
}

type pushSubscriptionKeys struct {
	Auth   string `json:"auth"`
	P256dh string `json:"p256dh"`
}

type subscribed struct {
	ID string `json:"id"`
}

func (s *Server) subscribeToPush(c *call, in pushSubscription) (subscribed, error) {
	if s.subscriptions == nil {
		return subscribed{}, errNoPush
	}
	id, err := s.subscriptions.Add(c.token, webpush.Subscription{Endpoint: in.Endpoint, Keys: webpush.Keys(in.Keys)})
	return subscribed{id}, err
}

func (s *Server) unsubscribeFromPush(c *call, _ none) (none, error) {
	if s.subscriptions == nil {
		return none{}, errNoPush
	}
	return none{}, s.subscriptions.Remove(c.token, c.r.PathValue("id"))
}
