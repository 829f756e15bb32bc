package server

import (
	"crypto/sha256"
	"sync"

	"github.com/supermux-go/supermux/api"
)

// standing is what the server last learned of a token's secret.
type standing int

const (
	unknown standing = iota
	accepted
	// replaced is the token of a browser that has signed in again.
	replaced
)

const maxRemembered = 4096

// recentTokens remembers the secrets that this server has seen, by their hashes. It signs
// nobody in: only the hub does that.
type recentTokens struct {
	mu     sync.Mutex
	byHash map[[sha256.Size]byte]standing
}

func (r *recentTokens) standing(secret string) standing {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byHash[sha256.Sum256([]byte(secret))]
}

// set leaves a replaced token as that, whatever the hub says of it later.
func (r *recentTokens) set(secret string, now standing) {
	r.mu.Lock()
	defer r.mu.Unlock()
	key := sha256.Sum256([]byte(secret))
	if r.byHash == nil || len(r.byHash) > maxRemembered {
		r.byHash = map[[sha256.Size]byte]standing{}
	}
	switch {
	case r.byHash[key] == replaced:
	case now == unknown:
		delete(r.byHash, key)
	default:
		r.byHash[key] = now
	}
}

// checkHubStarts fails at once if the hub is down and cannot be started, where a call would wait
// in vain. No token can be checked then, so the cause is told only to one that was good before.
func (s *Server) checkHubStarts(secret string) error {
	cause := s.hub.StartError()
	if cause == nil {
		return nil
	}
	if s.recent.standing(secret) != accepted {
		return api.Errorf(api.ErrHubUnavailable, "the hub is down and cannot start; run `supermux doctor` on its machine")
	}
	return api.Errorf(api.ErrHubUnavailable, "the hub is down and cannot start: %s", api.AsError(cause, api.ErrInternal).Message)
}
