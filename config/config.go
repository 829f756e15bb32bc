// Package config reads the command's config.toml for a Go program, so that the program's hub follows
// the same rules, agents and hooks as the command's would.
package config

import (
	"cmp"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/internal/config"
)

// DefaultPath is the file that the command reads: config.toml in [supermux.DefaultConfigDir].
func DefaultPath() string { return config.DefaultPath() }

// Load reads and checks a file, and gives the options for [supermux.Open]. An empty path means
// [DefaultPath]. A missing file gives the command's defaults, and a mistake is reported with its line.
//
// The options' Reload reads the file again whenever it has changed, and that replaces the whole of
// their Config. A program that adds to Config must do so in Reload too, or set Reload to nil.
func Load(path string) (supermux.Options, error) {
	file, err := config.Load(cmp.Or(path, DefaultPath()))
	if err != nil {
		return supermux.Options{}, err
	}
	return file.Options()
}
