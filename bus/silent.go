package bus

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/wire"
)

const (
	// doubtAfter is how long a call to another hub runs before that hub is probed,
	// and probePatience how long the probe may take before the hub counts as silent.
	doubtAfter    = 500 * time.Millisecond
	probePatience = 2 * time.Second
)

// probe asks a hub to describe itself.
func (c *Conn) probe(ctx context.Context, hub string) (info api.Hub, err error) {
	reply, err := c.nats.RequestWithContext(ctx, wire.HubInfo.Subject(hub, ""), nil)
	if err == nil {
		err = json.Unmarshal(reply.Data, &info)
	}
	return info, err
}

// probeInTime is probe, but takes note of a hub that is there and says nothing.
func (c *Conn) probeInTime(ctx context.Context, hub string) (api.Hub, error) {
	brief, cancel := context.WithTimeout(ctx, probePatience)
	defer cancel()
	info, err := c.probe(brief, hub)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		c.NoteSilent(hub)
	}
	return info, err
}

// watchHub returns when the hub stops answering, or is another process than at that time.
func (c *Conn) watchHub(ctx context.Context, hub string, since time.Time) {
	for {
		info, err := c.probeInTime(ctx, hub)
		if err != nil || !info.StartedAt.Before(since) {
			return
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(probePatience):
		}
	}
}

// NoteSilent keeps calls from waiting for a hub, until it answers again or is gone.
func (c *Conn) NoteSilent(hub string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.silent[hub] || c.life.Err() != nil {
		return
	}
	c.silent[hub] = true
	c.watchers.Go(func() {
		for !c.hasSpoken(hub) && c.pause(c.life) == nil {
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.silent, hub)
	})
}

func (c *Conn) hasSpoken(hub string) bool {
	if !c.Connected() {
		return false
	}
	ctx, cancel := context.WithTimeout(c.life, apiTimeout)
	defer cancel()
	_, err := c.probe(ctx, hub)
	return err == nil || errors.Is(err, nats.ErrNoResponders)
}

func (c *Conn) isSilent(hub string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.silent[hub]
}

// SilentHubs describes the hubs that this connection has found silent.
func (c *Conn) SilentHubs() (problems []api.Problem) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, hub := range slices.Sorted(maps.Keys(c.silent)) {
		problems = append(problems, api.Problem{Code: api.HubSilent, Hub: hub, Message: silence(hub)})
	}
	return problems
}

func silence(hub string) string {
	return fmt.Sprintf("hub %s is silent, so its sessions and requests are unknown; run `supermux hub status` on its machine", hub)
}

// survey probes the cluster's other hubs. A hub does this for its clients, which
// then know at once whom not to wait for.
func (c *Conn) survey(ctx context.Context, own string) {
	hubs, _ := c.Hubs(ctx) // the writer reports a cluster that is down
	var probes sync.WaitGroup
	for _, hub := range hubs {
		if hub != own && !c.isSilent(hub) {
			probes.Go(func() { _, _ = c.probeInTime(ctx, hub) })
		}
	}
	probes.Wait()
}
