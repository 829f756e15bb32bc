package server

import (
	"errors"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/supermux-go/supermux/api"
)

const (
	failureBurst    = 30
	failureInterval = 2 * time.Second
	maxAddresses    = 4096
	maxSecret       = 256
)

// authenticate gives the call the handle of its bearer token, or else of its cookie.
func (s *Server) authenticate(c *call) error {
	if header := c.r.Header.Get("Authorization"); header != "" {
		scheme, secret, _ := strings.Cut(header, " ")
		if !strings.EqualFold(scheme, "Bearer") {
			return api.Errorf(api.ErrUnauthorized, "write the header as Authorization: Bearer TOKEN")
		}
		return s.counted(c, s.actFor(c, strings.TrimSpace(secret)))
	}
	secret, err := readCookie(c.r)
	if err != nil {
		return err
	}
	err = s.actFor(c, secret)
	// A request that was on its way during a new sign-in must not clear the new cookie.
	if errors.Is(err, api.ErrUnauthorized) && s.recent.standing(secret) != replaced {
		clearCookie(c)
	}
	return s.counted(c, err)
}

func (s *Server) actFor(c *call, secret string) (err error) {
	if len(secret) > maxSecret {
		return api.Errorf(api.ErrUnauthorized, "that is too long to be a token; make one with `supermux token create NAME`")
	}
	if err := s.checkHubStarts(secret); err != nil {
		return err
	}
	c.hub, c.token, err = s.hub.Authenticate(c.ctx, secret)
	if err == nil {
		s.recent.set(secret, accepted)
	} else if errors.Is(err, api.ErrUnauthorized) {
		s.recent.set(secret, unknown)
	}
	c.token.Secret, c.w.user = secret, c.token.User
	return err
}

// counted answers 429 once an address has failed too often. The token is checked first,
// because behind a tunnel everyone has the same address, and a stranger's guesses
// must not shut out a good token.
func (s *Server) counted(c *call, err error) error {
	if !errors.Is(err, api.ErrUnauthorized) {
		return err
	}
	s.metrics.failedSignIns.Inc()
	if s.failures.allow(c.r.RemoteAddr, time.Now()) {
		s.log.Warn("failed sign-in", "from", c.r.RemoteAddr)
		return err
	}
	c.w.Header().Set("Retry-After", "2")
	return withStatus(http.StatusTooManyRequests, api.ErrLimitExceeded, "too many failed sign-ins from this address; a valid token still works")
}

// failures holds each address's allowance of failed sign-ins.
type failures struct {
	mu        sync.Mutex
	byAddress map[netip.Addr]*rate.Limiter
}

func (f *failures) allow(remote string, now time.Time) bool {
	peer, _ := netip.ParseAddrPort(remote) // peers that have no address share an allowance
	f.mu.Lock()
	defer f.mu.Unlock()
	limiter := f.byAddress[peer.Addr()]
	if limiter == nil {
		if f.byAddress == nil || len(f.byAddress) >= maxAddresses {
			f.byAddress = map[netip.Addr]*rate.Limiter{}
		}
		limiter = rate.NewLimiter(rate.Every(failureInterval), failureBurst)
		f.byAddress[peer.Addr()] = limiter
	}
	return limiter.AllowN(now, 1)
}
