// Package unmap lets a process that has started give back its program's pages.
// The keeper uses it, so it imports next to nothing.
package unmap
