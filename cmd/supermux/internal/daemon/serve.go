package daemon

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/standby"
	"github.com/supermux-go/supermux/internal/config"
)

const (
	idleExit       = 10 * time.Second
	detachPatience = 20 * time.Second
)

// Foreground runs a hub until it is stopped. The end of ctx detaches it.
func Foreground(ctx context.Context, c *config.Config) error {
	log := slog.New(slog.NewTextHandler(os.Stderr, nil))
	hub, err := open(ctx, c, log, 0)
	if err != nil {
		return err
	}
	return serve(ctx, hub, log)
}

// Background is the process that [Start] starts. It also leaves when it is idle.
func Background(ctx context.Context) error {
	syscall.CloseOnExec(standby.ReportFD)
	if !standby.AwaitOrder() {
		return nil
	}
	if err := logToFolder(supermux.DefaultStateDir()); err != nil {
		err = api.Errorf(api.ErrInvalidInput, "cannot use the state folder: %v; set SUPERMUX_HOME to a folder of your own", err)
		report(err)
		return err
	}
	log := slog.New(slog.NewTextHandler(boundedLog{os.Stderr, filepath.Join(supermux.DefaultStateDir(), logName)}, nil))
	var hub *supermux.Hub
	c, err := config.Load(config.DefaultPath())
	if err == nil {
		hub, err = open(ctx, c, log, idleExit)
	}
	report(err)
	if errors.Is(err, api.ErrStateLocked) {
		return nil
	} else if err != nil {
		return err
	}
	return serve(ctx, hub, log)
}

func report(err error) {
	outcome := &api.Error{}
	if err != nil {
		outcome = api.AsError(err, api.ErrInternal)
	}
	ready := os.NewFile(standby.ReportFD, "ready")
	_ = json.NewEncoder(ready).Encode(outcome) // the command may have left
	ready.Close()
}

func open(ctx context.Context, c *config.Config, log *slog.Logger, idle time.Duration) (*supermux.Hub, error) {
	options, err := c.Options()
	if err != nil {
		return nil, err
	}
	options.Logger, options.IdleExit = log, idle
	return supermux.Open(ctx, options)
}

func serve(ctx context.Context, hub *supermux.Hub, log *slog.Logger) error {
	log.Info("hub started", "pid", os.Getpid(), "version", supermux.Version(), "state", supermux.DefaultStateDir())
	defer log.Info("hub ended", "pid", os.Getpid())
	select {
	case <-hub.Done():
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), detachPatience)
	defer cancel()
	return hub.Detach(ctx)
}
