// Package server puts a hub on HTTP: the API with its event streams, the web
// inbox, and notifications by webhook, Slack and Web Push.
//
// It is a client of the SDK and holds no policy. Every call is made through a
// handle that the hub holds to the caller's token, so nobody who comes by HTTP
// counts as local, not even on loopback.
package server

import (
	"cmp"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/server/internal/notify"
)

// Options configures [New]. The zero value serves plain HTTP on loopback.
type Options struct {
	// PublicURL is where other devices reach the server through a tunnel or a
	// proxy, such as "https://inbox.example.com". Links are made with it.
	PublicURL string
	// Hosts are further names to accept in the Host header. Loopback names, the
	// listener's address and the names of PublicURL and TLSCert always are.
	Hosts []string
	// TLSCert and TLSKey are PEM files. They are read again when they change.
	TLSCert, TLSKey string
	// Insecure allows plain HTTP beyond loopback.
	Insecure bool
	// SignInLife is how long a link signs a browser in for. The default is 7 days.
	SignInLife time.Duration
	// MaxPrompt is the hub's [api.Limits.MaxPrompt], if that is not the default.
	MaxPrompt int64
	// Webhook and Slack, if set, are told of requests by [Server.Notify].
	Webhook *Webhook
	Slack   *Slack
	// PushFile, if set, turns on Web Push to the browsers that ask for it. It is made
	// when the first one does, and holds their subscriptions and the server's keys.
	PushFile string
	// Logger gets each request at level debug, and sign-ins and troubles above
	// it. By default they are dropped.
	Logger *slog.Logger
}

// Server is an [http.Handler] for the API and the inbox. It is safe for concurrent use.
type Server struct {
	// hub has a local caller's powers, so it is used only to check and mint tokens, and for notifications.
	hub         *supermux.Hub
	options     Options
	log         *slog.Logger
	public      *url.URL
	certificate *certificate
	mux         *http.ServeMux
	document    func() ([]byte, error)
	metrics     *metrics
	notifyEnv   notify.Env
	// subscriptions is nil without a PushFile.
	subscriptions *notify.Subscriptions
	codes         codes
	failures      failures
	recent        recentTokens
	// heartbeat keeps a quiet stream open through proxies, and patience is how
	// long a client may take to accept one piece of a reply.
	heartbeat, patience time.Duration
}

// New returns a server for a hub. The handle must be a local one, from
// [supermux.Open] or from [supermux.Connect] with a state folder, as only those
// can check tokens. It stays the caller's to close.
func New(hub *supermux.Hub, o Options) (*Server, error) {
	o.SignInLife, o.MaxPrompt = cmp.Or(o.SignInLife, 7*24*time.Hour), cmp.Or(o.MaxPrompt, 16<<20)
	s := &Server{
		hub: hub, options: o, log: cmp.Or(o.Logger, slog.New(slog.DiscardHandler)),
		mux: http.NewServeMux(), metrics: newMetrics(),
		heartbeat: 15 * time.Second, patience: 30 * time.Second,
	}
	var err error
	s.public, err = parsePublicURL(o.PublicURL)
	if err != nil {
		return nil, err
	}
	for _, host := range o.Hosts {
		if host == "" || strings.ContainsAny(host, "/* ") {
			return nil, invalid("%q is not a host; write a name like inbox.example.com, with no scheme or wildcard", host)
		}
	}
	s.certificate, err = loadCertificate(o.TLSCert, o.TLSKey)
	if err != nil {
		return nil, err
	}
	if err := s.prepareNotifiers(); err != nil {
		return nil, err
	}
	routes := s.routes()
	s.document = sync.OnceValues(func() ([]byte, error) { return document(routes) })
	s.mount(routes)
	return s, nil
}

func parsePublicURL(text string) (*url.URL, error) {
	if text == "" {
		return nil, nil
	}
	u, err := url.Parse(text)
	if err != nil || !isBareWebAddress(u) {
		return nil, invalid("the public URL is %q; write one like https://inbox.example.com, with no path", text)
	}
	// A browser's Origin has neither capitals nor a default port.
	defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
	return &url.URL{Scheme: u.Scheme, Host: strings.TrimSuffix(strings.ToLower(u.Host), defaultPort)}, nil
}

func isBareWebAddress(u *url.URL) bool {
	web := u.Scheme == "http" || u.Scheme == "https"
	onlyAHost := u.User == nil && strings.Trim(u.Path, "/") == "" && u.RawQuery == "" && u.Fragment == ""
	return web && onlyAHost && u.Hostname() != ""
}

// ServeHTTP answers one request.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	began := time.Now()
	out := &response{ResponseWriter: w, control: http.NewResponseController(w), patience: s.patience}
	defer func() {
		route, status, took := cmp.Or(out.route, "other"), cmp.Or(out.status, http.StatusOK), time.Since(began)
		s.metrics.observe(route, status, took)
		s.log.Debug("request", "method", r.Method, "path", r.URL.Path, "status", status, "user", out.user, "from", r.RemoteAddr, "took", took)
	}()
	setSafetyHeaders(w.Header())
	if r.ContentLength != 0 {
		_ = out.control.SetReadDeadline(began.Add(bodyPatience)) // not every writer has deadlines
	}
	if err := cmp.Or(s.checkHost(r), s.checkOrigin(r)); err != nil {
		s.fail(out, r, err)
		return
	}
	s.mux.ServeHTTP(out, r)
}

func invalid(format string, args ...any) error {
	return api.Errorf(api.ErrInvalidInput, format, args...)
}

func forbidden(format string, args ...any) error {
	return api.Errorf(api.ErrForbidden, format, args...)
}
