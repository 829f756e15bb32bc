package server

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"syscall"
	"time"

	"github.com/supermux-go/supermux/api"
)

// stopPatience is how long calls that are under way get to finish.
const stopPatience = 3 * time.Second

// Listen opens a HOST:PORT for [Server.Serve]. Port 0 picks a free one.
func (s *Server) Listen(address string) (net.Listener, error) {
	resolved, err := net.ResolveTCPAddr("tcp", address)
	if err != nil || address == "" {
		return nil, invalid("cannot listen on %q; write HOST:PORT, such as 127.0.0.1:7717", address)
	}
	if err := s.checkExposure(resolved); err != nil {
		return nil, err
	}
	network := "tcp"
	if resolved.IP.To4() != nil {
		network = "tcp4" // or 0.0.0.0 would take in IPv6 too
	}
	listener, err := net.Listen(network, resolved.String())
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, api.Errorf(api.ErrInternal, "%s is in use; stop what listens there, or choose another port", address)
	}
	return listener, err
}

func (s *Server) checkExposure(address net.Addr) error {
	if tcp, ok := address.(*net.TCPAddr); ok && !tcp.IP.IsLoopback() && s.certificate == nil && !s.options.Insecure {
		return invalid("%s is not loopback, so tokens would cross the network in the clear; give --tls-cert and --tls-key, or allow plain HTTP with --insecure", address)
	}
	return nil
}

type stoppingKey struct{}

// Serve answers on a listener until ctx ends. It then ends the open streams,
// gives other calls a moment to finish, closes the listener and returns nil.
// Sessions and their agents go on.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	defer listener.Close()
	if err := s.checkExposure(listener.Addr()); err != nil {
		return err
	}
	base := context.WithValue(context.WithoutCancel(ctx), stoppingKey{}, ctx)
	server := &http.Server{
		Handler: s, BaseContext: func(net.Listener) context.Context { return base },
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		ErrorLog: slog.NewLogLogger(s.log.Handler(), slog.LevelWarn),
	}
	defer server.Close()
	ended := make(chan error, 1)
	go func() {
		if s.certificate == nil {
			ended <- server.Serve(listener)
			return
		}
		server.TLSConfig = &tls.Config{GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return s.certificate.current(), nil }}
		ended <- server.ServeTLS(listener, "", "")
	}()
	select {
	case err := <-ended:
		return err
	case <-ctx.Done():
	}
	grace, cancel := context.WithTimeout(base, stopPatience)
	defer cancel()
	_ = server.Shutdown(grace) // Close cuts off whoever is left
	<-ended
	return nil
}

// untilStop returns a context that also ends when the server stops, for a call that could wait for ever.
func untilStop(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	if stopping, ok := ctx.Value(stoppingKey{}).(context.Context); ok {
		stop := context.AfterFunc(stopping, cancel)
		return ctx, func() { stop(); cancel() }
	}
	return ctx, cancel
}

// URL is the best guess at where another device reaches a listener: the public
// URL, or else a name in the certificate, or else an address of this machine.
func (s *Server) URL(listener net.Addr) string {
	if s.public != nil {
		return s.public.String()
	}
	host, port, _ := net.SplitHostPort(listener.String())
	if ip, err := netip.ParseAddr(host); err == nil && ip.IsUnspecified() {
		host = machineAddress()
	}
	if s.certificate == nil {
		return "http://" + net.JoinHostPort(host, port)
	}
	if leaf := s.certificate.current().Leaf; leaf.VerifyHostname(host) != nil {
		for _, name := range leaf.DNSNames {
			if !strings.Contains(name, "*") {
				return "https://" + net.JoinHostPort(name, port)
			}
		}
	}
	return "https://" + net.JoinHostPort(host, port)
}

func machineAddress() string {
	addresses, _ := net.InterfaceAddrs() // with none, loopback is all that there is
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.To4() != nil && network.IP.IsGlobalUnicast() {
			return network.IP.String()
		}
	}
	return "127.0.0.1"
}
