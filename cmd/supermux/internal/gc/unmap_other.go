//go:build !linux

package gc

func unmapProgram() {}
