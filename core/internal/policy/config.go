package policy

import (
	"sync"
	"sync/atomic"

	"github.com/supermux-go/supermux/api"
)

// Config holds the hub's current settings. It is safe for concurrent use.
type Config struct {
	// Origins outlasts every reload.
	Origins Origins

	current   atomic.Pointer[Settings]
	reloading sync.Mutex
	load      func() (*Settings, error)
}

// NewConfig starts from the given settings. Load, if there is one, returns new
// settings, or nil when nothing has changed.
func NewConfig(first *Settings, load func() (*Settings, error)) *Config {
	c := &Config{load: load}
	first.origins = &c.Origins
	c.current.Store(first)
	return c
}

// Current returns the settings as of the last reload.
func (c *Config) Current() *Settings { return c.current.Load() }

// Reload takes up a change of the config, and reports whether there was one.
func (c *Config) Reload() (changed bool, err error) {
	if c.load == nil {
		return false, nil
	}
	c.reloading.Lock()
	defer c.reloading.Unlock()
	settings, err := c.load()
	if err != nil {
		return false, api.AsError(err, api.ErrInvalidInput)
	}
	if settings != nil {
		settings.origins = &c.Origins
		c.current.Store(settings)
	}
	return settings != nil, nil
}
