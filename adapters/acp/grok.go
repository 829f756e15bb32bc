package acp

import "github.com/supermux-go/supermux/adapters"

// Grok returns the adapter for Grok.
func Grok() adapters.Adapter { return New() }
