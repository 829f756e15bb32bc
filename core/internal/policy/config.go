package policy

import (
	"cmp"
	"reflect"
	"sync"
	"sync/atomic"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/managed"
)

// Config holds the hub's current settings: the user's, under the machine's managed policy. It is safe for concurrent use.
type Config struct {
	// Origins outlasts every reload.
	Origins Origins

	current   atomic.Pointer[Settings]
	reloading sync.Mutex
	load      func() (*Settings, error)
	// own are the user's settings alone.
	own *Settings
}

// NewConfig starts from the given settings. Load, if there is one, returns new
// settings, or nil when nothing has changed.
func NewConfig(first *Settings, load func() (*Settings, error)) *Config {
	c := &Config{load: load, own: first}
	first.origins = &c.Origins
	c.current.Store(first.under(managed.Read()))
	return c
}

// Current returns the settings as of the last reload.
func (c *Config) Current() *Settings { return c.current.Load() }

// Reload takes up a change of the config or of the managed policy, and reports whether there was one.
// One of the two that cannot be read stays as it was, and does not hold the other back.
func (c *Config) Reload() (changed bool, err error) {
	c.reloading.Lock()
	defer c.reloading.Unlock()
	var fresh *Settings
	if c.load != nil {
		fresh, err = c.load()
	}
	if err == nil && fresh != nil {
		fresh.origins = &c.Origins
		c.own, changed = fresh, true
	}
	last := c.Current()
	policy, unreadable := managed.Read()
	stillUnreadable := last.managedErr
	if unreadable != nil {
		policy = last.Managed
	} else {
		stillUnreadable = nil
		changed = changed || last.managedErr != nil || !reflect.DeepEqual(policy, last.Managed)
	}
	if changed {
		c.current.Store(c.own.under(policy, stillUnreadable))
	}
	if err := cmp.Or(unreadable, err); err != nil {
		return changed, api.AsError(err, api.ErrInvalidInput)
	}
	return changed, nil
}
