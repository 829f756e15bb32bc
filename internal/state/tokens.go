package state

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/wire"
)

// Tokens is a hub's access tokens. It is safe for concurrent use.
type Tokens struct {
	path string

	mu sync.Mutex
	// byHash needs no salt or slow hash: a secret is 256 random bits.
	byHash map[string]api.Token
}

// LoadTokens reads a state folder's tokens.
func LoadTokens(dir string) (*Tokens, error) {
	t := &Tokens{path: filepath.Join(dir, "tokens.json"), byHash: map[string]api.Token{}}
	return t, Read(t.path, &t.byHash)
}

func hash(secret string) string {
	sum := sha256.Sum256([]byte(secret))
	return hex.EncodeToString(sum[:])
}

func expired(_ string, token api.Token) bool {
	return !token.ExpiresAt.IsZero() && !time.Now().Before(token.ExpiresAt)
}

// Create stores a new token, and returns it with its secret.
func (t *Tokens) Create(token api.Token) (api.Token, error) {
	token.Role, token.User = cmp.Or(token.Role, api.Admin), cmp.Or(token.User, token.Name)
	token.CreatedAt, token.Secret = time.Now().UTC(), ""
	if err := wire.CheckID("token name", token.Name); err != nil {
		return api.Token{}, err
	}
	if !slices.Contains([]api.Role{api.Admin, api.Approver, api.Viewer}, token.Role) {
		return api.Token{}, api.Errorf(api.ErrInvalidInput, "the role is %q; use admin, approver or viewer", token.Role)
	}
	if len(token.User) > 128 || strings.ContainsFunc(token.User, unicode.IsControl) {
		return api.Token{}, api.Errorf(api.ErrInvalidInput, "a user's name is one line of at most 128 bytes")
	}
	secret := "smx_" + rand.Text() + rand.Text()
	err := t.change(func(tokens map[string]api.Token) error {
		for _, other := range tokens {
			if other.Name == token.Name {
				return api.Errorf(api.ErrInvalidInput, "there is already a token %s; revoke it, or choose another name", token.Name)
			}
		}
		tokens[hash(secret)] = token
		return nil
	})
	if err != nil {
		return api.Token{}, err
	}
	token.Secret = secret
	return token, nil
}

// Revoke forgets a token.
func (t *Tokens) Revoke(name string) error {
	return t.change(func(tokens map[string]api.Token) error {
		for key, token := range tokens {
			if token.Name == name {
				delete(tokens, key)
				return nil
			}
		}
		return api.Errorf(api.ErrInvalidInput, "there is no token %s; `supermux token ls` lists them", name)
	})
}

// change edits the tokens. The edit takes effect only if it could be saved.
func (t *Tokens) change(edit func(map[string]api.Token) error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	tokens := maps.Clone(t.byHash)
	maps.DeleteFunc(tokens, expired)
	if err := edit(tokens); err != nil {
		return err
	}
	if err := Write(t.path, tokens); err != nil {
		return err
	}
	t.byHash = tokens
	return nil
}

// Check finds the token with that secret.
func (t *Tokens) Check(secret string) (api.Token, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	token, ok := t.byHash[hash(secret)]
	if !ok || expired("", token) {
		return api.Token{}, api.Errorf(api.ErrUnauthorized, "the token is unknown, revoked or expired; make one with `supermux token create NAME`")
	}
	return token, nil
}

// List returns the tokens that are in force, by name.
func (t *Tokens) List() []api.Token {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.byHash, expired)
	tokens := slices.AppendSeq([]api.Token{}, maps.Values(t.byHash))
	slices.SortFunc(tokens, func(a, b api.Token) int { return strings.Compare(a.Name, b.Name) })
	return tokens
}
