package test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nkeys"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

func (r *rig) scratchFile(content []byte) string {
	path := filepath.Join(r.TempDir(), "file")
	r.ok(os.WriteFile(path, content, 0o600))
	return path
}

// selfSigned makes a certificate for loopback that is its own authority, and suits a client too.
func (r *rig) selfSigned() (certFile, keyFile string) {
	key := ed25519.NewKeyFromSeed([]byte(rand.Text() + rand.Text())[:ed25519.SeedSize])
	template := &x509.Certificate{
		NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, IsCA: true, BasicConstraintsValid: true,
	}
	cert := must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key))
	return r.scratchFile(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: cert})),
		r.scratchFile(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(key))}))
}

// credentials makes a user of the account, and returns its file.
func (r *rig) credentials(account nkeys.KeyPair) string {
	user := must(nkeys.CreateUser())
	token := must(jwt.NewUserClaims(must(user.PublicKey())).Encode(account))
	return r.scratchFile(must(jwt.FormatUserConfig(token, must(user.Seed()))))
}

// approvesThrough has a remote client run a command on the rig's hub.
func (r *rig) approvesThrough(bus supermux.BusOptions) {
	remote := must(supermux.Connect(r.ctx, supermux.ConnectOptions{Bus: bus}))
	defer remote.Close(r.ctx)
	s := must(remote.Create(r.ctx, supermux.SessionOptions{Dir: r.dir}))
	turn := r.script(s, "run touch approved")
	r.ok(s.Respond(r.ctx, r.request(turn).RequestID, allow))
	r.wait(turn, event.ReasonOK)
	r.onDisk("approved")
}

func TestAHubOnAServerWithCredentialsAndClientCertificates(t *testing.T) {
	t.Parallel()
	setup := &rig{T: t}
	cert, key := setup.selfSigned()
	operator, system, account := must(nkeys.CreateOperator()), must(nkeys.CreateAccount()), must(nkeys.CreateAccount())
	accounts := &server.MemAccResolver{}
	for _, pair := range []nkeys.KeyPair{system, account} {
		claims := jwt.NewAccountClaims(must(pair.PublicKey()))
		if pair == account {
			claims.Limits.JetStreamLimits = jwt.JetStreamLimits{MemoryStorage: -1, DiskStorage: -1, Streams: -1, Consumer: -1}
		}
		setup.ok(accounts.Store(claims.Subject, must(claims.Encode(operator))))
	}
	node := must(server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, NoLog: true,
		JetStream: true, StoreDir: t.TempDir(), JetStreamMaxStore: 1 << 40,
		TrustedKeys: []string{must(operator.PublicKey())}, AccountResolver: accounts, SystemAccount: must(system.PublicKey()),
		TLSConfig: must(server.GenTLSConfig(&server.TLSConfigOpts{CertFile: cert, KeyFile: key, CaFile: cert, Verify: true})), TLSTimeout: 60,
	}))
	node.Start()
	t.Cleanup(func() { node.Shutdown(); node.WaitForShutdown() })
	equal(setup, "the server's readiness", node.ReadyForConnections(time.Minute), true)

	bus := supermux.BusOptions{URL: node.ClientURL(), Credentials: setup.credentials(account), TLSCA: cert, TLSCert: cert, TLSKey: key}
	r := newRig(t, supermux.Options{Bus: bus})
	r.approvesThrough(bus)

	stranger, uncertified := bus, bus
	stranger.Credentials, uncertified.TLSCert = r.credentials(must(nkeys.CreateAccount())), ""
	_, err := supermux.Connect(r.ctx, supermux.ConnectOptions{Bus: stranger})
	r.fails(err, api.ErrUnauthorized, "bus.credentials")
	_, err = supermux.Connect(r.ctx, supermux.ConnectOptions{Bus: uncertified})
	r.fails(err, api.ErrHubUnavailable, "bus.url")
}

func TestTheListenerWithTLS(t *testing.T) {
	t.Parallel()
	cert, key := (&rig{T: t}).selfSigned()
	r := newRig(t, supermux.Options{Bus: supermux.BusOptions{Listen: "127.0.0.1:0", Token: busToken, TLSCert: cert, TLSKey: key}})
	bus := supermux.BusOptions{URL: must(r.hub.Info(r.ctx)).Listen, Token: busToken}
	_, err := supermux.Connect(r.ctx, supermux.ConnectOptions{Bus: bus})
	r.fails(err, api.ErrHubUnavailable, "certificate")
	bus.TLSCA = cert
	r.approvesThrough(bus)
}
