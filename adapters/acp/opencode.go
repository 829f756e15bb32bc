package acp

import "github.com/supermux-go/supermux/adapters"

// OpenCode returns the adapter for OpenCode.
func OpenCode() adapters.Adapter { return New() }
