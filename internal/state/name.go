package state

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/wire"
)

// Events are stored under the hub's name, so a new name would make them all read as
// empty. If hub.json is lost, the name is found in the names of these files.
const (
	// sparePrefix starts the name of an empty file in bus/.
	sparePrefix = "name."
	// streamPrefix starts that of the embedded server's folder of events, which
	// serves for a state folder from before there was a spare.
	streamPrefix = "SUPERMUX_EVENTS_"
)

type identity struct {
	Name string `json:"name"`
}

// settleName reads the hub's name, recovers it, or else gives it the chosen one or a random one.
func (f *Folder) settleName(chosen string) error {
	path := filepath.Join(f.Dir, "hub.json")
	var stored identity
	readErr := Read(path, &stored)
	if errors.Is(readErr, ErrNewer) {
		return readErr
	}
	f.Hub = stored.Name
	if f.Hub == "" {
		switch traces := f.tracesOfName(); {
		case len(traces) == 1:
			f.Hub = traces[0]
		case slices.Contains(traces, chosen):
			f.Hub = chosen
		case len(traces) > 1:
			return api.Errorf(api.ErrInvalidInput, `%s is lost, and the folder has events of the hubs %s; restore it, or write {"version":1,"data":{"name":"NAME"}} to it`,
				path, strings.Join(traces, " and "))
		case readErr != nil:
			return readErr
		default:
			f.Hub = cmp.Or(chosen, wire.NewID("h")[:7])
		}
	}
	if chosen != "" && chosen != f.Hub {
		return api.Errorf(api.ErrInvalidInput, "the hub in %s is named %s, and its events are stored under that name; keep it, or use a new folder", f.Dir, f.Hub)
	}
	if f.Hub == stored.Name {
		return nil
	}
	return Write(path, identity{f.Hub})
}

func (f *Folder) tracesOfName() []string {
	bus := filepath.Join(f.Dir, "bus")
	if spares := namesAfter(bus, sparePrefix); len(spares) > 0 {
		return spares
	}
	return namesAfter(filepath.Join(bus, "jetstream", "$G", "streams"), streamPrefix)
}

func namesAfter(dir, prefix string) (names []string) {
	entries, _ := os.ReadDir(dir) // a new folder has none
	for _, entry := range entries {
		if name, ok := strings.CutPrefix(entry.Name(), prefix); ok {
			names = append(names, name)
		}
	}
	return names
}

// KeepSpareName is called once the folder is known not to be a newer version's, which must stay as it is.
func (f *Folder) KeepSpareName() {
	spare := filepath.Join(f.Dir, "bus", sparePrefix+f.Hub)
	if _, err := os.Stat(spare); err != nil {
		_ = os.WriteFile(spare, nil, 0o600) // hub.json has it too
	}
}
