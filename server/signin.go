package server

import (
	"crypto/rand"
	"errors"
	"strings"
	"time"

	"github.com/supermux-go/supermux/api"
)

// browserPrefix starts the name of a token that a link was traded for.
const browserPrefix = "browser-"

type signIn struct {
	Code  string `json:"code,omitempty" doc:"From the fragment of a sign-in link."`
	Token string `json:"token,omitempty" doc:"A token, in place of a code."`
}

type identity struct {
	Name      string    `json:"name" doc:"The token's name."`
	User      string    `json:"user"`
	Role      api.Role  `json:"role"`
	ExpiresAt time.Time `json:"expiresAt,omitzero"`
}

func me(c *call, _ none) (identity, error) {
	return identity{Name: c.token.Name, User: c.token.User, Role: c.token.Role, ExpiresAt: c.token.ExpiresAt}, nil
}

// signIn puts a pasted token itself into the cookie, so that revoking it signs the browser out.
func (s *Server) signIn(c *call, in signIn) (_ identity, err error) {
	if (in.Code == "") == (in.Token == "") {
		return identity{}, invalid("give either code or token")
	}
	secret := strings.TrimSpace(in.Token)
	if in.Code != "" {
		secret, err = s.redeem(c, in.Code)
	}
	if err == nil {
		err = s.actFor(c, secret)
	}
	if err != nil {
		return identity{}, s.counted(c, err)
	}
	if err := s.revokeReplaced(c, secret); err != nil {
		s.log.Warn("cannot revoke the token that a sign-in replaced", "error", err)
	}
	setCookie(c, secret, int(s.options.SignInLife.Seconds()))
	s.log.Info("signed in", "user", c.token.User, "role", c.token.Role, "token", c.token.Name, "from", c.r.RemoteAddr)
	return me(c, none{})
}

// revokeReplaced ends the token that the browser had, as signing out would have.
func (s *Server) revokeReplaced(c *call, newSecret string) error {
	old, _ := readCookie(c.r) // most browsers have none
	if old == "" || old == newSecret {
		return nil
	}
	s.recent.set(old, replaced)
	_, token, err := s.hub.Authenticate(c.ctx, old)
	if errors.Is(err, api.ErrUnauthorized) {
		return nil
	} else if err != nil || !cameFromLink(token) {
		return err
	}
	return s.hub.RevokeToken(c.ctx, token.Name)
}

func cameFromLink(token api.Token) bool {
	return strings.HasPrefix(token.Name, browserPrefix) && !token.ExpiresAt.IsZero()
}

// redeem trades a code for a token, which never outlasts its sponsor's expiry.
func (s *Server) redeem(c *call, code string) (secret string, err error) {
	in, ok := s.codes.take(code)
	if !ok {
		return "", api.Errorf(api.ErrUnauthorized, "this link has been used or has expired; get a new one, or paste a token")
	}
	token := api.Token{
		Name: browserPrefix + strings.ToLower(rand.Text()[:8]), User: in.user, Role: in.role,
		ExpiresAt: time.Now().Add(s.options.SignInLife).UTC(),
	}
	if limit := in.sponsor.ExpiresAt; !limit.IsZero() && limit.Before(token.ExpiresAt) {
		token.ExpiresAt = limit
	}
	if in.sponsor.Secret != "" {
		_, _, err = s.hub.Authenticate(c.ctx, in.sponsor.Secret)
	}
	if err == nil {
		token, err = s.hub.CreateToken(c.ctx, token)
	}
	if err != nil && !errors.Is(err, api.ErrUnauthorized) {
		_ = s.codes.put(code, in) // the link stays usable, since the fault was the hub's
	}
	return token.Secret, err
}

// signOut ends a token that a link was traded for. A pasted token stays, as it may be in use elsewhere.
func (s *Server) signOut(c *call, _ none) (none, error) {
	if cameFromLink(c.token) {
		if err := s.hub.RevokeToken(c.ctx, c.token.Name); err != nil {
			return none{}, err
		}
	}
	clearCookie(c)
	return none{}, nil
}
