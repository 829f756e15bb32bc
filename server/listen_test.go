package server

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/supermux-go/supermux/api"
)

// writeCertificate gives a transport that trusts only the new certificate.
func writeCertificate(t *testing.T, o Options, modified time.Time) *http.Transport {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	template := &x509.Certificate{DNSNames: []string{"laptop.test"}, NotAfter: time.Now().Add(time.Hour)}
	der := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	err := errors.Join(
		os.WriteFile(o.TLSKey, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}), 0o600),
		os.WriteFile(o.TLSCert, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600),
		os.Chtimes(o.TLSCert, modified, modified))
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AddCert(must(x509.ParseCertificate(der)))
	return &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: "laptop.test"}, ForceAttemptHTTP2: true}
}

func TestTLS(t *testing.T) {
	o := Options{TLSCert: filepath.Join(t.TempDir(), "cert.pem"), TLSKey: filepath.Join(t.TempDir(), "key.pem")}
	first := writeCertificate(t, o, time.Now().Add(-time.Hour))
	// A heartbeat that is rarer than the write deadline shows that a quiet stream outlasts it.
	r := newRig(t, setup{server: o, tune: func(s *Server) { s.patience, s.heartbeat = 2*time.Second, 2500*time.Millisecond }})
	r.url, r.client.Transport = strings.Replace(r.url, "http", "https", 1), first
	equal(t, "the URL", r.server.URL(&net.TCPAddr{IP: net.IPv4(127, 0, 0, 1), Port: 1}), "https://laptop.test:1")
	equal(t, "that the cookie is secure", r.do("", "POST /v1/signin", `{"token":"`+r.admin+`"}`, "Host", "laptop.test").is(200).cookie().Secure, true)
	r.do(r.admin, "GET /v1/me", "", "Host", "laptop.test", "Origin", "http://laptop.test").is(403)
	equal(t, "the heartbeat", r.follow(r.admin, "").frame().name, "ping")

	r.client.Transport = writeCertificate(t, o, time.Now())
	r.do(r.admin, "GET /v1/me", "").is(200)
}

func TestPlainHTTPStaysOnLoopback(t *testing.T) {
	for address, words := range map[string]string{"0.0.0.0:0": "--insecure", ":0": "--insecure", "[::]:0": "--insecure", "7717": "HOST:PORT", "": "HOST:PORT"} {
		if _, err := must(New(nil, Options{})).Listen(address); !errors.Is(err, api.ErrInvalidInput) || !strings.Contains(err.Error(), words) {
			t.Errorf("listening on %q gave %v", address, err)
		}
	}
	s := must(New(nil, Options{Insecure: true}))
	equal(t, "the refusal", s.checkExposure(&net.TCPAddr{}), nil)
	taken := must(s.Listen("127.0.0.1:0"))
	defer taken.Close()
	_, err := s.Listen(taken.Addr().String())
	contains(t, err.Error(), "in use")
}

func TestBadOptions(t *testing.T) {
	for words, o := range map[string]Options{
		"no path":     {PublicURL: "https://example.com/inbox"},
		"https://":    {PublicURL: "example.com"},
		"wildcard":    {Hosts: []string{"*"}},
		"both files":  {TLSCert: "cert.pem"},
		"missing.pem": {TLSCert: "missing.pem", TLSKey: "key.pem"},
		"url":         {Webhook: &Webhook{URL: "example.com", Secret: "s"}},
		"secret":      {Webhook: &Webhook{URL: "https://example.com"}},
		"xapp-":       {Slack: &Slack{AppToken: "xoxb-1", BotToken: "xapp-1", Channel: "C1"}},
		"channel":     {Slack: &Slack{AppToken: "xapp-1", BotToken: "xoxb-1"}},
		"member id":   {Slack: &Slack{AppToken: "xapp-1", BotToken: "xoxb-1", Channel: "C1", Users: map[string]string{"ada": "U1"}}},
	} {
		if _, err := New(nil, o); !errors.Is(err, api.ErrInvalidInput) || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want invalid_input with %q", err, words)
		}
	}
}
