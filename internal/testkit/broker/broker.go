// Package broker runs a NATS server on loopback for a test, behind a relay that can be frozen.
package broker

import (
	"io"
	"net"
	"os"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
)

// Broker is one server with JetStream. Its URL stays the same through restarts.
type Broker struct {
	URL string
	// Limits, if set, are the account's from the next start on.
	Limits *server.JetStreamAccountLimits

	t       testing.TB
	dir     string
	current atomic.Pointer[server.Server]
	flow    sync.RWMutex
	frozen  bool
}

// New returns a broker that has yet to be started. It ends with the test.
func New(t testing.TB) *Broker {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	b := &Broker{URL: "nats://" + listener.Addr().String(), t: t, dir: t.TempDir()}
	var relays sync.WaitGroup
	relays.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			relays.Go(func() { b.relay(client) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		b.Thaw()
		b.Stop()
		relays.Wait()
	})
	return b
}

// Start starts the server on the store that it had.
func (b *Broker) Start() *Broker {
	s, err := server.NewServer(&server.Options{DontListen: true, NoSigs: true, NoLog: true, JetStream: true, StoreDir: b.dir, JetStreamMaxStore: 1 << 40})
	if err == nil {
		s.Start()
	}
	if err == nil && b.Limits != nil {
		err = s.GlobalAccount().UpdateJetStreamLimits(map[string]server.JetStreamAccountLimits{"": *b.Limits})
	}
	if err != nil {
		b.t.Fatal(err)
	}
	b.current.Store(s)
	return b
}

// Stop drops every connection, and takes no more.
func (b *Broker) Stop() {
	if s := b.current.Swap(nil); s != nil {
		s.Shutdown()
		s.WaitForShutdown()
	}
}

// Wipe stops the server and empties its store.
func (b *Broker) Wipe() {
	b.Stop()
	if err := os.RemoveAll(b.dir); err != nil {
		b.t.Fatal(err)
	}
}

// Freeze has the server take connections and say nothing, as one that was suspended does.
func (b *Broker) Freeze() {
	b.flow.Lock()
	b.frozen = true
}

// Thaw undoes Freeze.
func (b *Broker) Thaw() {
	if b.frozen {
		b.frozen = false
		b.flow.Unlock()
	}
}

// Stored is how many messages the server's streams have ever taken.
func (b *Broker) Stored() (count uint64) {
	report, err := b.current.Load().Jsz(&server.JSzOptions{Accounts: true, Streams: true})
	if err != nil {
		b.t.Fatal(err)
	}
	for _, account := range report.AccountDetails {
		for _, stream := range account.Streams {
			count += stream.State.LastSeq
		}
	}
	return count
}

func (b *Broker) relay(client net.Conn) {
	defer client.Close()
	s := b.current.Load()
	if s == nil {
		return
	}
	inner, err := s.InProcessConn()
	if err != nil {
		return
	}
	var inbound sync.WaitGroup
	inbound.Go(func() {
		_, _ = io.Copy(held{inner, &b.flow}, client)
		inner.Close()
	})
	_, _ = io.Copy(held{client, &b.flow}, inner)
	client.Close()
	inner.Close()
	inbound.Wait()
}

// held is a writer that waits while its broker is frozen.
type held struct {
	to   io.Writer
	flow *sync.RWMutex
}

func (h held) Write(p []byte) (int, error) {
	h.flow.RLock()
	to := h.to
	h.flow.RUnlock()
	return to.Write(p)
}
