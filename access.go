package supermux

import (
	"cmp"
	"context"
	"errors"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/wire"
)

// As returns a handle that acts for a person on another device, such as a chat
// user whom the caller has identified. The hub treats it as remote, and holds it
// to the role. It shares h's connection, and needs no closing. A handle that
// already acts for someone is returned as it is.
func (h *Hub) As(user string, role api.Role) *Hub {
	if h.caller.Role != "" {
		return h
	}
	return &Hub{client: h.client, caller: wire.Caller{User: user, Role: cmp.Or(role, api.Viewer)}}
}

// Authenticate is [Hub.As] for the holder of a token's secret, or else
// [api.ErrUnauthorized]. Once the token is revoked or expires, the handle's
// calls fail and its subscriptions end with that error.
func (h *Hub) Authenticate(ctx context.Context, secret string) (*Hub, api.Token, error) {
	token, err := askHome(ctx, h, wire.CheckToken, "", wire.TokenRequest{Secret: secret})
	if err != nil {
		return nil, api.Token{}, err
	}
	holder := h.As(token.User, token.Role)
	holder.token = new(token)
	holder.token.Secret = secret
	return holder, token, nil
}

// CreateToken makes a token from t's Name, Role, User and ExpiresAt. The reply
// is the only place where its Secret appears. Only a local caller may manage tokens.
func (h *Hub) CreateToken(ctx context.Context, t api.Token) (api.Token, error) {
	return askHome(ctx, h, wire.CreateToken, "", t)
}

// Tokens lists the hub's tokens, without their secrets.
func (h *Hub) Tokens(ctx context.Context) ([]api.Token, error) {
	return askHome(ctx, h, wire.Tokens, "", wire.None{})
}

// RevokeToken ends a token at once, open subscriptions included.
func (h *Hub) RevokeToken(ctx context.Context, name string) error {
	if err := wire.CheckID("token name", name); err != nil {
		return err
	}
	_, err := askHome(ctx, h, wire.RevokeToken, name, wire.None{})
	return err
}

func (h *Hub) checkToken(ctx context.Context) error {
	if h.token == nil {
		return nil
	}
	_, _, err := (&Hub{client: h.client}).Authenticate(ctx, h.token.Secret)
	return err
}

// whileAuthorized returns a context that ends with the handle's token.
func (h *Hub) whileAuthorized(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	if h.token == nil {
		return ctx, cancel
	}
	if !h.token.ExpiresAt.IsZero() {
		lasting, stop := context.WithDeadlineCause(ctx, h.token.ExpiresAt, api.Errorf(api.ErrUnauthorized, "the token has expired; sign in again"))
		context.AfterFunc(ctx, stop)
		ctx = lasting
	}
	look := func() {
		if err := h.checkToken(ctx); errors.Is(err, api.ErrUnauthorized) {
			cancel(err)
		}
	}
	if err := cmp.Or(h.local.WatchGone(ctx, wire.ThisHub, "token", h.token.Name, look), h.checkToken(ctx)); err != nil {
		cancel(err)
	}
	return ctx, cancel
}
