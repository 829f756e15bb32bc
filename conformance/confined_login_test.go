package conformance

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/internal/verify/scripted"
	"github.com/supermux-go/supermux/permission"
)

// confinedLogin has Claude Code refresh an expired subscription token inside the sandbox.
func confinedLogin(r *rig) {
	login := r.put(filepath.Join(r.Home, ".claude", ".credentials.json"), `{"claudeAiOauth":{"accessToken":"expired-access",
		"refreshToken":"first-refresh","expiresAt":1000,"scopes":["user:inference","user:profile"],"subscriptionType":"max"}}`)
	r.env = slices.DeleteFunc(r.env, func(entry string) bool { return strings.HasPrefix(entry, "ANTHROPIC_API_KEY=") })
	r.mockHost("platform.claude.com", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, `{"access_token":"fresh-access","refresh_token":"second-refresh","expires_in":28800,"scope":"user:inference user:profile"}`)
	})
	r.create(supermux.SessionOptions{Permissions: level(permission.Auto), Sandbox: true})
	r.play(never, scripted.Say("Signed in.")).refusedBy()
	if key := r.model.Last().Key; key != "Bearer fresh-access" {
		r.Errorf("the model was sent %q", key)
	}
	r.check(r.session.Close(r.ctx))
	if saved := string(must(os.ReadFile(login))(r)); !strings.Contains(saved, "second-refresh") {
		r.Errorf("the refreshed token was lost: %s", saved)
	}
}

// mockHost serves a host over TLS, behind a proxy that the agent's environment names as the user's own.
func (r *rig) mockHost(host string, handler http.HandlerFunc) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))(r)
	template := &x509.Certificate{DNSNames: []string{host}, NotAfter: time.Now().Add(time.Hour), IsCA: true, BasicConstraintsValid: true}
	template.Subject.CommonName = host
	certificate := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))(r)
	server := httptest.NewUnstartedServer(handler)
	server.TLS = &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: key}}}
	server.StartTLS()
	r.Cleanup(server.Close)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Host != host+":443" {
			w.WriteHeader(http.StatusBadGateway)
			return
		}
		far, err := net.Dial("tcp", server.Listener.Addr().String())
		if err != nil {
			return
		}
		defer far.Close()
		near, _, _ := http.NewResponseController(w).Hijack()
		defer near.Close()
		_, _ = io.WriteString(near, "HTTP/1.1 200 OK\r\n\r\n")
		go func() { _, _ = io.Copy(near, far) }()
		_, _ = io.Copy(far, near)
	}))
	r.Cleanup(proxy.Close)
	trusted := r.put(filepath.Join(r.Home, "mock.pem"), string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate})))
	r.env = append(r.env, "HTTPS_PROXY="+proxy.URL, "NODE_EXTRA_CA_CERTS="+trusted)
}
