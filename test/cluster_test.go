package test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// cluster is three nats-server nodes on loopback.
type cluster struct {
	options []*server.Options
	nodes   []*server.Server
	url     string
}

func newCluster(r *rig) *cluster {
	var ports []int
	for range 6 {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		defer listener.Close()
		ports = append(ports, listener.Addr().(*net.TCPAddr).Port)
	}
	c := &cluster{nodes: make([]*server.Server, 3), url: fmt.Sprintf("nats://127.0.0.1:%d,nats://127.0.0.1:%d,nats://127.0.0.1:%d", ports[0], ports[1], ports[2])}
	for i := range 3 {
		c.options = append(c.options, &server.Options{
			ServerName: fmt.Sprint("node", i), Host: "127.0.0.1", Port: ports[i], Authorization: busToken,
			JetStream: true, StoreDir: r.TempDir(), NoSigs: true, NoLog: true,
			Cluster: server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: ports[3+i]},
			Routes:  server.RoutesFromStr(fmt.Sprintf("nats://127.0.0.1:%d,nats://127.0.0.1:%d,nats://127.0.0.1:%d", ports[3], ports[4], ports[5])),
		})
	}
	r.Cleanup(func() { c.stop(0, 1, 2) })
	return c
}

func (c *cluster) start(r *rig, nodes ...int) {
	for _, i := range nodes {
		c.nodes[i] = must(server.NewServer(c.options[i].Clone()))
		c.nodes[i].Start()
	}
	r.eventually("the cluster has a leader", func() bool {
		for _, node := range c.nodes {
			if node.JetStreamIsLeader() && len(node.JetStreamClusterPeers()) == 3 {
				return true
			}
		}
		return false
	})
}

func (c *cluster) stop(nodes ...int) {
	for _, i := range nodes {
		c.nodes[i].Shutdown()
		c.nodes[i].WaitForShutdown()
	}
}

func TestTwoHubsOnACluster(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for elections")
	}
	t.Parallel()
	setup := &rig{T: t, ctx: t.Context()}
	c := newCluster(setup)
	c.start(setup, 0, 1, 2)
	bus := supermux.BusOptions{URL: c.url, Token: busToken, Replicas: 3}
	east := newRig(t, supermux.Options{Name: "east", Bus: bus, Config: withLoad(supermux.Config{})})
	remote := must(supermux.Connect(east.ctx, supermux.ConnectOptions{Bus: bus}))
	defer remote.Close(context.Background())
	r := &rig{T: t, ctx: east.ctx, hub: remote, dir: east.dir}

	// One subscription sees everything, from a hub that joins later too.
	arrived := make(chan event.Event, 1<<16)
	var failure error
	go func() {
		for e, err := range remote.Events(r.ctx, supermux.Filter{}) {
			if failure = err; err == nil {
				arrived <- e
			}
		}
		close(arrived)
	}()
	newRig(t, supermux.Options{Name: "west", Bus: bus, Config: withLoad(supermux.Config{})})
	_, err := supermux.Open(r.ctx, supermux.Options{StateDir: t.TempDir(), Name: "west", Bus: bus})
	r.fails(err, api.ErrStateLocked, "already runs")

	sessions := []*supermux.Session{
		r.create(supermux.SessionOptions{Agent: "load", ID: "a", Hub: "east"}),
		r.create(supermux.SessionOptions{Agent: "load", ID: "b", Hub: api.AnyHub}),
	}
	equal(r, "the less busy hub", must(east.hub.Sessions(r.ctx))[1].Hub, "west")
	_, err = east.hub.Create(r.ctx, supermux.SessionOptions{ID: "b", Dir: r.dir})
	r.fails(err, api.ErrSessionExists, "west")

	const calls = 1500
	for _, s := range sessions {
		must(s.Send(r.ctx, fmt.Sprintf("tools %d ;; pace 300 10000 ;; stream 1 3000000 ;; ask 1", calls)))
	}
	seq, text, tools, stopped := map[string]uint64{}, map[string]string{}, map[string]int{}, -1
	for ended := 0; ended < 2; {
		e, ok := <-arrived
		if !ok {
			t.Fatalf("after %v the subscription ended: %v", seq, failure)
		}
		if seq[e.SessionID]++; e.Seq != seq[e.SessionID] {
			t.Fatalf("after %v came %+v", seq, e)
		}
		switch b := e.Body.(type) {
		case event.ToolCall:
			if b.Phase == event.PhaseCompleted && b.ToolCall.Category == permission.Read {
				equal(r, "a call", b.ToolCall.Title, fmt.Sprint(tools[e.SessionID]))
				tools[e.SessionID]++
			}
			for i, node := range c.nodes {
				if stopped < 0 && node.JetStreamIsStreamLeader("$G", "SUPERMUX_EVENTS_east") {
					stopped = i
					c.stop(i)
				}
			}
		case event.AssistantDelta:
			text[e.SessionID] += b.Text
		case event.PermissionRequest:
			must(east.hub.Respond(r.ctx, b.RequestID, allow))
		case event.TurnComplete:
			equal(r, "the calls", tools[e.SessionID], calls)
			equal(r, "the lines", strings.Count(text[e.SessionID], "\n"), 302)
			ended++
		}
	}
	c.start(r, stopped)

	// With no cluster at all, a hub keeps its agents and takes local answers.
	s := east.create(supermux.SessionOptions{})
	turn := east.script(s, "run touch during", "say after")
	request := east.request(turn)
	c.stop(0, 1, 2)
	r.ok(s.Respond(r.ctx, request.RequestID, allow))
	r.eventually("the turn has ended", func() bool { return east.info(s).State == event.Idle })
	r.onDisk("during")
	c.start(r, 0, 1, 2)
	equal(r, "the text", east.wait(turn, event.ReasonOK).Text, "after")
	east.history(s)
}
