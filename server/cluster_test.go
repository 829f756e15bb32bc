package server

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	nats "github.com/nats-io/nats-server/v2/server"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

// startCluster runs three nats-server nodes on loopback.
func startCluster(t *testing.T) (supermux.BusOptions, []*nats.Server) {
	if testing.Short() {
		t.Skip("it waits for elections")
	}
	t.Parallel()
	var ports []int
	var routes, urls []string
	var held []net.Listener
	for range 3 {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		held, ports = append(held, listener), append(ports, listener.Addr().(*net.TCPAddr).Port)
		routes = append(routes, "nats://"+listener.Addr().String())
	}
	bus := supermux.BusOptions{Token: "a-token-for-the-test-cluster", Replicas: 3}
	var nodes []*nats.Server
	for i, port := range ports {
		node := must(nats.NewServer(&nats.Options{
			ServerName: fmt.Sprint("node", i), Host: "127.0.0.1", Port: nats.RANDOM_PORT, Authorization: bus.Token,
			JetStream: true, StoreDir: t.TempDir(), NoSigs: true, NoLog: true,
			Cluster: nats.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: port}, Routes: nats.RoutesFromStr(strings.Join(routes, ",")),
		}))
		held[i].Close()
		node.Start()
		t.Cleanup(func() { node.Shutdown(); node.WaitForShutdown() })
		equal(t, "that the node is ready", node.ReadyForConnections(time.Minute), true)
		nodes, urls = append(nodes, node), append(urls, node.ClientURL())
	}
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	(&rig{T: t, ctx: ctx}).eventually("the cluster has a leader", func() bool {
		return slices.ContainsFunc(nodes, func(n *nats.Server) bool { return n.JetStreamIsLeader() && len(n.JetStreamClusterPeers()) == 3 })
	})
	bus.URL = strings.Join(urls, ",")
	return bus, nodes
}

func TestOneServerForTwoHubsOnACluster(t *testing.T) {
	bus, nodes := startCluster(t)
	r := startRig(t, setup{hub: supermux.Options{Name: "east", Bus: bus}})
	west := startRig(t, setup{hub: supermux.Options{Name: "west", Bus: bus}})
	r.do(west.admin, "GET /v1/me", "").fails(401, api.ErrUnauthorized)
	r.do(r.admin, "GET /v1/hubs", "").is(200, `[{"id":"east"`, `{"id":"west"`)
	live := r.follow(r.admin, "")

	equal(t, "the default hub", r.create("near", "").Hub, "east")
	equal(t, "the less busy hub", r.create("far", `,"hub":"*"`).Hub, "west")
	r.do(r.admin, "POST /v1/sessions", `{"dir":"/","hub":"north"}`).fails(400, api.ErrInvalidInput, "east, west")
	r.do(r.admin, "POST /v1/sessions", `{"dir":"/","id":"far"}`).fails(409, api.ErrSessionExists, "west")
	equal(t, "the named hub", r.create("guarded", `,"hub":"west","localOnly":true`).Hub, "west")
	equal(t, "the sessions", len(as[[]api.Session](r.do(r.admin, "GET /v1/sessions", ""))), 3)

	// The other hub holds the caller to the role, the owner and local_only.
	_, request := r.ask("guarded", "run touch never")
	r.answer(r.admin, request, allow).fails(403, api.ErrForbidden, "local only")
	turn, request := r.ask("far", "run touch far ;; say done")
	r.do(r.admin, "GET /v1/requests", "").is(200, "touch never", "touch far")
	phone := r.token("phone", "ada", api.Approver)
	r.answer(r.token("viewer", "ada", api.Viewer), request, allow).fails(403, api.ErrForbidden, "viewer")
	r.answer(r.token("stranger", "bob", api.Admin), request, allow).fails(403, api.ErrForbidden, "belongs to ada")
	r.answer(phone, request, `{"kind":"allow_always"}`).fails(403, api.ErrForbidden, "approver")
	equal(t, "the file", r.file("far"), "absent")

	seq := map[string]uint64{}
	readUntil := func(s stream, session string, kind event.Kind) (cursor string) {
		t.Helper()
		for {
			id, e := s.event()
			seq[e.SessionID]++
			equal(t, "the next seq of "+e.SessionID, e.Seq, seq[e.SessionID])
			if e.SessionID == session && e.Body.Kind() == kind {
				return id
			}
		}
	}
	readUntil(live, "far", event.KindPermissionRequest)

	// The open stream outlasts the node that leads the other hub's events.
	leader := slices.IndexFunc(nodes, func(n *nats.Server) bool { return n.JetStreamIsStreamLeader("$G", "SUPERMUX_EVENTS_west") })
	nodes[leader].Shutdown()
	r.eventually("both hubs are in reach", func() bool { return strings.Contains(r.do(r.admin, "GET /v1/hubs", "").body, `"west"`) })
	r.answer(phone, request, allow).is(200, `"by":"ada"`)
	west.answer(west.admin, request, allow).fails(409, api.ErrRequestResolved)
	cursor := readUntil(live, "far", event.KindRequestResolved)
	equal(t, "the text", r.wait("far", turn).Text, "done")
	equal(t, "the files", r.file("far")+r.file("never"), "absent")

	// One id resumes both hubs' events, on either server.
	resumed := west.follow(west.admin, "", "Last-Event-ID", cursor)
	readUntil(resumed, "far", event.KindTurnComplete)
	r.script("near", "say last")
	readUntil(resumed, "near", event.KindTurnComplete)
	r.do(r.admin, "GET /v1/audit?session=far", "").is(200, `"what":"touch far"`)

	revoked := r.follow(phone, "?kinds=error")
	r.ok(r.hub.RevokeToken(r.ctx, "phone"))
	contains(t, revoked.skipPings().data, string(api.ErrUnauthorized))
}

func TestARequestOfAHubThatWasAwayIsNotified(t *testing.T) {
	bus, _ := startCluster(t)
	hook, arrivals := newReceiver(t)
	r := startRig(t, setup{hub: supermux.Options{Name: "east", Bus: bus}, server: Options{Webhook: hook}})
	west := startRig(t, setup{hub: supermux.Options{Name: "west", Bus: bus}})
	r.create("near", "")
	r.create("far", `,"hub":"west"`)
	_, near := r.ask("near", "run touch near")
	turn, far := r.ask("far", "run touch far")
	r.ok(west.hub.Detach(r.ctx))

	expect := func(id string) {
		t.Helper()
		a := next(r, arrivals)
		equal(t, "the delivery", a.id, id)
		a.status <- 200
	}
	r.background(r.server.Notify)
	expect(near + "-opened")
	west.hub = must(supermux.Open(r.ctx, west.options))
	expect(far + "-opened")
	r.answer(r.admin, far, allow).is(200)
	expect(far + "-resolved")
	r.wait("far", turn)
	equal(t, "the file", r.file("far"), "")
}
