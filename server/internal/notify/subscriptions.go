package notify

import (
	"crypto/ecdh"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	webpush "github.com/SherClockHolmes/webpush-go"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/state"
)

const (
	maxPerToken = 16
	authLength  = 16
)

// Subscription is where one browser takes pushes.
type Subscription struct {
	webpush.Subscription
	ID string `json:"id"`
	// Token and TokenMade name the token that it lives and dies with. A name alone can be used again.
	Token     string    `json:"token"`
	TokenMade time.Time `json:"tokenMade"`
}

func (s Subscription) belongsTo(token api.Token) bool {
	return s.Token == token.Name && s.TokenMade.Equal(token.CreatedAt)
}

// pushFile is a stored format. The keys are the server's own, which each subscription is tied to.
type pushFile struct {
	PublicKey     string         `json:"publicKey"`
	PrivateKey    string         `json:"privateKey"`
	Subscriptions []Subscription `json:"subscriptions"`
}

// Subscriptions keeps the browsers' subscriptions in a file. It reads that on each use, so
// that two servers of one hub keep each other's. It is safe for concurrent use.
type Subscriptions struct {
	path string
	mu   sync.Mutex
	// added is signalled after each new subscription.
	added chan struct{}
}

// NewSubscriptions makes no file until a browser asks for the key.
func NewSubscriptions(path string) *Subscriptions {
	return &Subscriptions{path: path, added: make(chan struct{}, 1)}
}

// update returns the file after an edit, which reports whether it changed anything.
func (s *Subscriptions) update(edit func(*pushFile) (changed bool, err error)) (f pushFile, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if err := state.Read(s.path, &f); err != nil {
		return f, err
	}
	changed, err := edit(&f)
	if changed && err == nil {
		err = state.Write(s.path, f)
	}
	return f, err
}

// PublicKey is the key that a browser subscribes with.
func (s *Subscriptions) PublicKey() (string, error) {
	f, err := s.update(func(f *pushFile) (changed bool, err error) {
		if f.PublicKey != "" {
			return false, nil
		}
		f.PrivateKey, f.PublicKey, err = webpush.GenerateVAPIDKeys()
		return true, err
	})
	return f.PublicKey, err
}

// Add stores a subscription for a token and returns its id. It replaces one with the same endpoint.
func (s *Subscriptions) Add(token api.Token, given webpush.Subscription) (id string, err error) {
	if err := checkSubscription(token, given); err != nil {
		return "", err
	}
	if _, err := s.PublicKey(); err != nil {
		return "", err
	}
	sum := sha256.Sum256([]byte(given.Endpoint))
	added := Subscription{Subscription: given, ID: "p" + hex.EncodeToString(sum[:10]), Token: token.Name, TokenMade: token.CreatedAt}
	_, err = s.update(func(f *pushFile) (bool, error) {
		f.Subscriptions = slices.DeleteFunc(f.Subscriptions, func(old Subscription) bool { return old.ID == added.ID })
		own := slices.DeleteFunc(slices.Clone(f.Subscriptions), func(old Subscription) bool { return !old.belongsTo(token) })
		if len(own) >= maxPerToken {
			return false, api.Errorf(api.ErrLimitExceeded, "this token has %d subscriptions already; sign in with a new link", maxPerToken)
		}
		f.Subscriptions = append(f.Subscriptions, added)
		return true, nil
	})
	select {
	case s.added <- struct{}{}:
	default:
	}
	return added.ID, err
}

// Remove ends one of a token's subscriptions, if it has one with that id.
func (s *Subscriptions) Remove(token api.Token, id string) error {
	_, err := s.drop(func(sub Subscription) bool { return sub.ID == id && sub.belongsTo(token) })
	return err
}

// drop returns what is left.
func (s *Subscriptions) drop(unwanted func(Subscription) bool) (pushFile, error) {
	return s.update(func(f *pushFile) (bool, error) {
		before := len(f.Subscriptions)
		f.Subscriptions = slices.DeleteFunc(f.Subscriptions, unwanted)
		return len(f.Subscriptions) < before, nil
	})
}

func checkSubscription(token api.Token, s webpush.Subscription) error {
	u, err := url.Parse(s.Endpoint)
	if err != nil || u.Host == "" || len(s.Endpoint) > 2048 {
		return api.Errorf(api.ErrInvalidInput, "endpoint must be the URL that the browser's push subscription gives")
	}
	plainForAdmin := u.Scheme == "http" && token.Role == api.Admin
	if u.Scheme != "https" && !plainForAdmin {
		return api.Errorf(api.ErrInvalidInput, "endpoint must start with https://")
	}
	decode := func(key string) []byte {
		data, _ := base64.RawURLEncoding.DecodeString(strings.TrimRight(key, "=")) // a bad one has the wrong length
		return data
	}
	if _, err := ecdh.P256().NewPublicKey(decode(s.Keys.P256dh)); err != nil || len(decode(s.Keys.Auth)) != authLength {
		return api.Errorf(api.ErrInvalidInput, "keys must hold p256dh and auth, in base64url, as the browser's push subscription gives them")
	}
	return nil
}
