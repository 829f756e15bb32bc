// Package daemon is the hub as a process of its own: how a command starts one in
// the background, how that process serves, and how it is stopped.
package daemon

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/cmd/supermux/internal/standby"
)

// readyPatience bounds the wait for a hub to say how its start went. After it, the caller just tries to connect.
const readyPatience = 5 * time.Second

// Start runs this program again, detached, as the hub of [supermux.DefaultStateDir].
// It returns once that hub is ready or has left the folder to another, or else
// with the reason why it could not start.
func Start() error {
	dir := supermux.DefaultStateDir()
	env := os.Environ()
	if given := os.Getenv("SUPERMUX_HOME"); given != "" {
		env[slices.Index(env, "SUPERMUX_HOME="+given)] = "SUPERMUX_HOME=" + dir // it may have been relative
	}
	hub, err := standby.Take(env)
	if err != nil {
		return api.Errorf(api.ErrHubUnavailable, "cannot start this program as a hub: %v", err)
	}
	defer hub.Report.Close()
	hub.Serve()
	bus.Prepare() // there is nothing else to do meanwhile
	return awaitReady(hub.Report, filepath.Join(dir, logName))
}

func awaitReady(ready *os.File, logPath string) error {
	_ = ready.SetReadDeadline(time.Now().Add(readyPatience))
	var failure api.Error
	switch err := json.NewDecoder(ready).Decode(&failure); {
	case errors.Is(err, io.EOF):
		return api.Errorf(api.ErrHubUnavailable, "the hub died as it started; see %s", logPath)
	case err != nil, failure.Code == "", failure.Code == api.ErrStateLocked:
		return nil
	}
	return &failure
}
