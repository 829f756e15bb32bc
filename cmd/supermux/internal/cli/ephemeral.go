package cli

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/state"
	"github.com/supermux-go/supermux/internal/tether"
	"github.com/supermux-go/supermux/internal/worktree"
)

// openPrivateHub opens a hub in this process, with the user's config and a state folder that goes
// when the process does. A keeper whose folder has gone kills its agent with all that it started.
func (a *app) openPrivateHub(ctx context.Context) (hub *supermux.Hub, end func() error, err error) {
	options, err := a.config.Options()
	if err != nil {
		return nil, nil, err
	}
	dir, remove, err := tether.Folder("supermux-")
	if err != nil {
		return nil, nil, api.Errorf(api.ErrInternal, "cannot make a private state folder: %v; set TMPDIR to a folder of your own", err)
	}
	options.StateDir, options.Name, options.Bus = dir, "", supermux.BusOptions{}
	// A worktree holds the work, and so outlasts this hub.
	options.WorktreeDir = cmp.Or(options.WorktreeDir, worktree.DefaultRoot(supermux.DefaultStateDir()))
	err = copyGrants(supermux.DefaultStateDir(), dir)
	if err == nil {
		hub, err = supermux.Open(ctx, options)
	}
	if err != nil {
		return nil, nil, errors.Join(err, remove())
	}
	return hub, func() error { return cmp.Or(hub.Close(a.life), remove()) }, nil
}

// copyGrants lets the user's remembered answers hold in a private hub, the refusals above all.
func copyGrants(from, to string) error {
	data, err := os.ReadFile(filepath.Join(from, state.GrantsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(to, state.GrantsFile), data, 0o600)
}
