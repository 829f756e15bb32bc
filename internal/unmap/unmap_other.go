//go:build !linux

package unmap

// Program does nothing on this system.
func Program() {}
