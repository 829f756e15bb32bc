// Package bus is everything NATS: the embedded server, operations as request
// and reply, and the streams of events. It is machinery for the SDK, not an API
// for programs.
//
// A hub has two sides. The local side is an account of its own that only this
// process and the unix socket reach, so being local is a fact of the transport.
// The shared side holds the streams and takes remote callers: it is the embedded
// server's main account, or an existing cluster.
package bus

import (
	"cmp"
	"crypto/subtle"
	"crypto/tls"
	"fmt"
	"math"
	"net"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/supermux-go/supermux/api"
)

const (
	localAccount = "local"
	// maxPayload lets the largest message travel locally in one piece, since an
	// environment may go with it and must never be stored.
	maxPayload   = 48 << 20
	syncInterval = 5 * time.Second
)

// ServerOptions configures the embedded server.
type ServerOptions struct {
	// Dir is the state folder, whose lock the caller holds.
	Dir string
	// Streams is false when they live on a cluster.
	Streams bool
	// Listen takes subscribers over TCP, who must give Token.
	Listen, Token   string
	TLSCert, TLSKey string
	// Insecure allows Listen beyond loopback without TLS.
	Insecure bool
}

// Server is the embedded nats-server.
type Server struct {
	options ServerOptions
	socket  *socket
	local   atomic.Pointer[server.Account]

	losses losses
	// damaged is signalled when the server meets a bad record. The writer then has it mended.
	damaged  chan struct{}
	mendedAt time.Time

	mu   sync.RWMutex
	nats *server.Server
}

// StartServer returns once the server is ready.
func StartServer(o ServerOptions) (*Server, error) {
	s := &Server{options: o, damaged: make(chan struct{}, 1)}
	if err := s.start(false); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *Server) restart(mendAll bool) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.nats.Shutdown()
	s.nats.WaitForShutdown()
	return s.start(mendAll)
}

func (s *Server) current() *server.Server {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.nats
}

func (s *Server) start(mendAll bool) error {
	o := s.options
	opts := &server.Options{
		NoSigs: true, NoLog: true, DontListen: true,
		MaxPayload: maxPayload, MaxPending: 2 * maxPayload,
		// A core subscriber that stops reading must not hold up the hub.
		NoFastProducerStall:        true,
		CustomClientAuthentication: s,
		JetStream:                  o.Streams,
		StoreDir:                   filepath.Join(o.Dir, "bus"),
		// The streams bound themselves; a reservation would fail on a small disk.
		JetStreamMaxStore:      math.MaxInt64 / 4,
		JetStreamMaxMemory:     1 << 30,
		SyncInterval:           syncInterval,
		DisableJetStreamBanner: true,
	}
	if err := o.applyListener(opts); err != nil {
		return err
	}
	started, err := server.NewServer(opts)
	if err != nil {
		return fmt.Errorf("setting up the bus: %w", err)
	}
	if o.Streams {
		s.finishErasing()
		s.mend(mendAll)
	}
	log := serverLog{server: s, fatal: make(chan string, 1)}
	s.nats = started
	s.nats.SetLogger(log, false, false)
	s.nats.Start()
	if len(log.fatal) > 0 {
		s.nats.Shutdown()
		return api.Errorf(api.ErrInternal, "the bus did not start: %s", <-log.fatal)
	}
	// Added after the start, so that JetStream stays with the main account.
	account, _ := s.nats.LookupOrRegisterAccount(localAccount)
	s.local.Store(account)
	return nil
}

func (o ServerOptions) applyListener(opts *server.Options) error {
	if o.Listen == "" {
		return nil
	}
	host, portText, err := net.SplitHostPort(o.Listen)
	port, portErr := strconv.Atoi(portText)
	if err != nil || portErr != nil {
		return api.Errorf(api.ErrInvalidInput, "bus.listen is %q; write HOST:PORT, such as 127.0.0.1:4222", o.Listen)
	}
	if o.Token == "" {
		return api.Errorf(api.ErrInvalidInput, "bus.listen needs bus.token, since whoever connects is an admin")
	}
	opts.DontListen, opts.Host, opts.Port = false, host, cmp.Or(port, server.RANDOM_PORT)
	if o.TLSCert == "" {
		if !o.Insecure && host != "localhost" && !net.ParseIP(host).IsLoopback() {
			return api.Errorf(api.ErrInvalidInput,
				"bus.listen on %s would send the token in the clear; set bus.tls_cert and bus.tls_key, or bus.insecure", o.Listen)
		}
		return nil
	}
	cert, err := tls.LoadX509KeyPair(o.TLSCert, o.TLSKey)
	if err != nil {
		return api.Errorf(api.ErrInvalidInput, "reading bus.tls_cert and bus.tls_key: %v", err)
	}
	opts.TLSConfig = &tls.Config{Certificates: []tls.Certificate{cert}, MinVersion: tls.VersionTLS12}
	return nil
}

// Check admits a connection to its side of the hub. It is for nats-server.
func (s *Server) Check(c server.ClientAuthentication) bool {
	if addr := c.RemoteAddress(); addr != nil && addr.Network() == "pipe" {
		if c.GetOpts().Name == localAccount {
			c.RegisterUser(&server.User{Account: s.local.Load()})
		}
		return true
	}
	if s.options.Token == "" || subtle.ConstantTimeCompare([]byte(c.GetOpts().Token), []byte(s.options.Token)) != 1 {
		return false
	}
	c.RegisterUser(&server.User{Permissions: &server.Permissions{Publish: &server.SubjectPermission{Deny: []string{
		"supermux.*.events.>", "supermux.*.audit.>", "supermux.*.gone.>",
		"$JS.API.STREAM.UPDATE.>", "$JS.API.STREAM.DELETE.>", "$JS.API.STREAM.PURGE.>", "$JS.API.STREAM.MSG.DELETE.>",
	}}}})
	return true
}

// InProcessConn opens a connection from this process.
func (s *Server) InProcessConn() (net.Conn, error) { return s.current().InProcessConn() }

// Address is where it listens for subscribers, or "".
func (s *Server) Address() string {
	if addr := s.current().Addr(); addr != nil {
		return addr.String()
	}
	return ""
}

// Clients counts the connections from other processes, and all that there have been.
func (s *Server) Clients() (now int, ever uint64) {
	s.socket.mu.Lock()
	now = len(s.socket.peers)
	s.socket.mu.Unlock()
	if s.current().Addr() != nil {
		open, _ := s.current().Connz(&server.ConnzOptions{Limit: math.MaxInt32}) // the options are valid
		for _, conn := range open.Conns {
			if conn.IP != "" {
				now++
			}
		}
	}
	return now, s.socket.accepted.Load()
}

// Close stops the server, and returns once its files are closed.
func (s *Server) Close() {
	if s.socket != nil {
		s.socket.stopAccepting()
	}
	s.current().Shutdown()
	s.current().WaitForShutdown()
	if s.socket != nil {
		s.socket.bridges.Wait()
	}
}
