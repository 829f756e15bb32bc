package state

import (
	"maps"
	"path/filepath"
	"slices"
	"sync"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/permission"
)

// Grants is a hub's remembered answers. It is safe for concurrent use.
type Grants struct {
	path string

	mu       sync.Mutex
	data     grantFile
	revision uint64
	unsaved  bool
}

type grantFile struct {
	Grants []permission.Grant `json:"grants"`
	// Seen maps each grant that a live journal still holds to that launch. It is
	// why a replay neither repeats a grant nor brings back a revoked one.
	Seen map[string]uint64 `json:"seen"`
}

// LoadGrants reads a state folder's grants.
func LoadGrants(dir string) (*Grants, error) {
	g := &Grants{path: filepath.Join(dir, GrantsFile), data: grantFile{Seen: map[string]uint64{}}}
	return g, Read(g.path, &g.data)
}

// List returns the grants, which the caller must not change, and a number that
// changes whenever they do.
func (g *Grants) List() ([]permission.Grant, uint64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.data.Grants, g.revision
}

// Add stores grants from a launch's journal, once. A grant replaces an older one
// for the same rule, if it reaches as far.
// They hold from now on even if they could not be saved.
func (g *Grants) Add(launch uint64, grants []permission.Grant) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, grant := range grants {
		if _, seen := g.data.Seen[grant.ID]; seen {
			continue
		}
		g.data.Seen[grant.ID] = launch
		g.drop(func(old permission.Grant) bool {
			sameAnswer := old.Rule == grant.Rule && old.Decision == grant.Decision
			sameScope := old.Project == grant.Project && old.Run == grant.Run
			// A grant from another device reaches less far, so it replaces only that user's own remote grant.
			sameRemoteUser := old.Remote && old.By == grant.By
			mayReplace := !grant.Remote || sameRemoteUser
			return sameAnswer && sameScope && mayReplace
		})
		g.data.Grants = append(g.data.Grants, grant)
		g.revision, g.unsaved = g.revision+1, true
	}
	return g.save()
}

// Revoke forgets one grant.
func (g *Grants) Revoke(id string) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.drop(func(grant permission.Grant) bool { return grant.ID == id }) && !g.unsaved {
		return api.Errorf(api.ErrInvalidInput, "there is no grant %s; `supermux grants` lists them", id)
	}
	return g.save()
}

// KeepOnly forgets the grants of runs that are over, and the launches whose
// journals are gone.
func (g *Grants) KeepOnly(runOpen func(run string) bool, launchLive func(launch uint64) bool) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.data.Seen, func(_ string, launch uint64) bool { return !launchLive(launch) })
	g.drop(func(grant permission.Grant) bool { return grant.Scope == permission.ScopeRun && !runOpen(grant.Run) })
	return g.save()
}

// Save reports whether all is on disk, after one more try if it was not.
func (g *Grants) Save() error { return g.Add(0, nil) }

func (g *Grants) drop(unwanted func(permission.Grant) bool) bool {
	if !slices.ContainsFunc(g.data.Grants, unwanted) {
		return false
	}
	g.data.Grants = slices.DeleteFunc(slices.Clone(g.data.Grants), unwanted)
	g.revision, g.unsaved = g.revision+1, true
	return true
}

func (g *Grants) save() error {
	if !g.unsaved {
		return nil
	}
	err := Write(g.path, g.data)
	g.unsaved = err != nil
	return err
}

// GrantsFile is the name of the file of grants in a state folder.
const GrantsFile = "grants.json"
