package supermux

import (
	"cmp"
	"context"
	"log/slog"
	"os"
	"runtime/debug"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/core"
	"github.com/supermux-go/supermux/internal/wire"
)

// Open starts a hub in this process, and takes over the agents that an earlier
// hub left running in the state folder. It fails with [api.ErrStateLocked] if
// another hub has the folder. Ctx bounds only the start.
func Open(ctx context.Context, o Options) (*Hub, error) {
	options, err := o.forCore()
	if err != nil {
		return nil, err
	}
	delegator := &delegator{ready: make(chan struct{})}
	options.Delegate = delegator.tool
	owned, err := core.Open(ctx, options)
	if err != nil {
		return nil, err
	}
	c := &client{owned: owned, env: o.Env}
	if err := c.joinLocal(ctx, owned.Dial); err != nil {
		c.disconnect()
		_ = owned.Close(ctx, true) // the error that matters is the first
		return nil, err
	}
	delegator.hub = &Hub{client: c}
	close(delegator.ready)
	owned.WatchIdle(o.IdleExit)
	go func() {
		<-owned.Done()
		c.disconnect()
	}()
	return &Hub{client: c, caller: wire.Caller{User: o.User}}, nil
}

func (o Options) forCore() (core.Options, error) {
	settings, err := o.compile()
	if err != nil {
		return core.Options{}, err
	}
	const day = 24 * time.Hour
	options := core.Options{
		Dir: absolute(cmp.Or(o.StateDir, DefaultStateDir())), Name: o.Name, Version: Version(), Settings: settings,
		Env: o.Env, KeeperBinary: o.KeeperBinary, Log: cmp.Or(o.Logger, slog.New(slog.DiscardHandler)),
		Events:   bus.Retention{Age: cmp.Or(o.Retention.Events, 30*day), Bytes: cmp.Or(o.Retention.EventBytes, 2<<30)},
		Audit:    bus.Retention{Age: cmp.Or(o.Retention.Audit, 365*day), Bytes: cmp.Or(o.Retention.AuditBytes, 512<<20)},
		Replicas: o.Bus.Replicas, ConfigFile: o.ConfigFile,
	}
	if min(int64(options.Events.Age), int64(options.Audit.Age)) < int64(time.Second) || min(options.Events.Bytes, options.Audit.Bytes) < 2<<20 {
		return options, api.Errorf(api.ErrInvalidInput, "retention must be at least a second, and at least 2 MiB")
	}
	if options.Env == nil {
		options.Env = os.Environ()
	}
	for _, t := range o.Tools {
		options.Tools = append(options.Tools, t.tool)
	}
	if o.Reload != nil {
		options.Reload = func() (*core.Settings, error) {
			config, err := o.Reload()
			if config == nil || err != nil {
				return nil, err
			}
			return config.compile()
		}
	}
	switch b := o.Bus; {
	case b.URL != "" && b.Listen != "":
		return options, api.Errorf(api.ErrInvalidInput, "bus.url and bus.listen are both set; on a cluster, subscribers connect to the cluster")
	case b.URL != "":
		options.Cluster = new(b.cluster())
	case b.Replicas > 1:
		return options, api.Errorf(api.ErrInvalidInput, "bus.replicas needs bus.url, since the embedded server is one node")
	default:
		options.Server = bus.ServerOptions{Listen: b.Listen, Token: b.Token, TLSCert: b.TLSCert, TLSKey: b.TLSKey, Insecure: b.Insecure}
	}
	return options, nil
}

// cluster makes paths absolute, since clients in other folders are told them.
func (b BusOptions) cluster() wire.Cluster {
	c := wire.Cluster{URL: b.URL, Token: b.Token, Credentials: b.Credentials, TLSCA: b.TLSCA, TLSCert: b.TLSCert, TLSKey: b.TLSKey}
	for _, path := range []*string{&c.Credentials, &c.TLSCA, &c.TLSCert, &c.TLSKey} {
		if *path != "" {
			*path = absolute(*path)
		}
	}
	return c
}

// version is set by the release build.
var version string

// Version is that of this module, as the build recorded it, or "devel".
func Version() string {
	if info, ok := debug.ReadBuildInfo(); ok && version == "" {
		for _, module := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if module.Path == "github.com/supermux-go/supermux" && module.Version != "" && module.Version != "(devel)" {
				return module.Version
			}
		}
	}
	return cmp.Or(version, "devel")
}
