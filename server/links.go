package server

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"maps"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/skip2/go-qrcode"

	"github.com/supermux-go/supermux/api"
)

const (
	linkLife = 10 * time.Minute
	maxLinks = 256
)

// Link signs one browser in.
type Link struct {
	// ID names the link in a question about it. It signs nobody in.
	ID string `json:"id"`
	// URL has the code in its fragment, which a browser sends to no server or proxy.
	URL       string    `json:"url"`
	Role      api.Role  `json:"role"`
	ExpiresAt time.Time `json:"expiresAt"`
	// Loopback is set if another device cannot reach URL.
	Loopback bool `json:"loopback"`
	// QR is URL as the rows of a QR code with its quiet zone: 1 is dark, 0 is light.
	QR []string `json:"qr"`
}

// SignInLink makes a link to the inbox at baseURL, such as one from [Server.URL].
// It works once, within ten minutes, and only on this Server.
func (s *Server) SignInLink(baseURL, user string, role api.Role) (Link, error) {
	return s.link(baseURL, invitation{user: user, role: role})
}

func (s *Server) link(baseURL string, in invitation) (Link, error) {
	base, err := url.Parse(baseURL)
	switch {
	case err != nil || base.Host == "":
		return Link{}, invalid("%q is not a URL to make a link from", baseURL)
	case !slices.Contains([]api.Role{api.Admin, api.Approver, api.Viewer}, in.role):
		return Link{}, invalid("the role is %.40q; use admin, approver or viewer", in.role)
	case in.user == "":
		return Link{}, invalid("a link needs a user to sign in as")
	}
	code := rand.Text()
	in.expires = time.Now().Add(linkLife)
	link := Link{
		ID:   linkID(code),
		URL:  strings.TrimSuffix(baseURL, "/") + "/#signin=" + code,
		Role: in.role, ExpiresAt: in.expires.UTC(), Loopback: isLoopback(base.Hostname()),
	}
	link.QR, err = qrRows(link.URL)
	if err != nil {
		return Link{}, err
	}
	return link, s.codes.put(code, in)
}

func qrRows(text string) (rows []string, err error) {
	code, err := qrcode.New(text, qrcode.Low)
	if err != nil {
		return nil, err
	}
	for _, modules := range code.Bitmap() {
		row := []byte(strings.Repeat("0", len(modules)))
		for i, dark := range modules {
			if dark {
				row[i] = '1'
			}
		}
		rows = append(rows, string(row))
	}
	return rows, nil
}

// invitation is what a link's code stands for.
type invitation struct {
	user    string
	role    api.Role
	expires time.Time
	// sponsor is the token that asked for the link, if one did.
	sponsor api.Token
}

// codes holds the unused invitations. Hashing keeps a lookup's timing from telling of a code.
type codes struct {
	mu     sync.Mutex
	byHash map[string]invitation
}

func linkID(code string) string {
	sum := sha256.Sum256([]byte(code))
	return hex.EncodeToString(sum[:])
}

func (c *codes) put(code string, in invitation) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byHash == nil {
		c.byHash = map[string]invitation{}
	}
	maps.DeleteFunc(c.byHash, func(_ string, in invitation) bool { return time.Now().After(in.expires) })
	if len(c.byHash) >= maxLinks {
		return api.Errorf(api.ErrLimitExceeded, "%d sign-in links are unused; wait until some expire", maxLinks)
	}
	c.byHash[linkID(code)] = in
	return nil
}

func (c *codes) take(code string) (invitation, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := linkID(code)
	in, ok := c.byHash[key]
	delete(c.byHash, key)
	return in, ok && time.Now().Before(in.expires)
}

func (c *codes) usable(id string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return time.Now().Before(c.byHash[id].expires)
}

type linkState struct {
	Usable bool `json:"usable" doc:"False once the link has been used or has expired."`
}

func (s *Server) getLink(c *call, _ none) (linkState, error) {
	return linkState{s.codes.usable(c.r.PathValue("id"))}, nil
}

type newLink struct {
	Role api.Role `json:"role,omitempty" doc:"The default is approver."`
}

func (s *Server) newLink(c *call, in newLink) (Link, error) {
	if err := c.needsAdmin(); err != nil {
		return Link{}, err
	}
	base := "http://" + c.r.Host
	if s.public != nil {
		base = s.public.String()
	} else if seenAsHTTPS(c.r) {
		base = "https://" + c.r.Host
	}
	return s.link(base, invitation{user: c.token.User, role: cmp.Or(in.Role, api.Approver), sponsor: c.token})
}
