package acp

import "github.com/supermux-go/supermux/adapters"

// Gemini returns the adapter for Gemini.
func Gemini() adapters.Adapter { return New() }
