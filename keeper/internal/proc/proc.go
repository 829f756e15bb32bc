// Package proc reads the process table.
package proc

import (
	"bytes"
	"os"
	"slices"
	"syscall"
)

// Process is one row of the table. Pids are reused, so Start is part of its identity.
type Process struct {
	PID, Parent int
	Start       uint64 // in the units of StartAt
	Zombie      bool
}

// Is says whether both describe the same process.
func (p Process) Is(other Process) bool { return p.PID == other.PID && p.Start == other.Start }

// Running says whether the process has yet to exit.
func (p Process) Running() bool {
	now, ok := Lookup(p.PID)
	return ok && now.Is(p) && !now.Zombie
}

// Signal sends sig, unless the pid has gone to another process.
func (p Process) Signal(sig syscall.Signal) {
	if now, ok := Lookup(p.PID); ok && now.Is(p) && p.PID > 1 {
		_ = syscall.Kill(p.PID, sig)
	}
}

// Marked says whether a process began with the NAME=value marker in its environment.
func Marked(pid int, marker string) bool {
	return marker != "" && bytes.Contains(environment(pid), []byte(marker+"\x00"))
}

// InSession says whether a process is in the session that leader began. An orphan stays in its
// session, so this finds one whose environment cannot be read, as that of macOS's own programs cannot.
func InSession(pid, leader int) bool {
	return pid > 0 && leader > 1 && sessionOf(pid) == leader
}

// Trees returns the processes that root accepts and all their descendants,
// parents first. It leaves out the calling process.
func Trees(root func(Process) bool) []Process {
	var found []Process
	children := map[int][]Process{}
	for _, p := range all() {
		if root(p) {
			found = append(found, p)
		} else {
			children[p.Parent] = append(children[p.Parent], p)
		}
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].PID]...)
	}
	self := os.Getpid()
	return slices.DeleteFunc(found, func(p Process) bool { return p.PID == self })
}

// Kill ends what find returns, and returns it. It first freezes them, looking
// again until no more turn up, so that none escapes by forking meanwhile.
func Kill(find func() []Process) []Process {
	const maxRounds = 16
	var frozen []Process
	seen := map[int]bool{}
	for range maxRounds {
		before := len(frozen)
		for _, p := range find() {
			if !seen[p.PID] {
				seen[p.PID] = true
				p.Signal(syscall.SIGSTOP)
				frozen = append(frozen, p)
			}
		}
		if len(frozen) == before {
			break
		}
	}
	for _, p := range frozen {
		p.Signal(syscall.SIGKILL)
	}
	return frozen
}

// Descends says whether the function ancestor accepts pid, its parent, or a parent further up.
// Sure is false if the process vanished before that was known.
func Descends(pid int, ancestor func(pid int) bool) (yes, sure bool) {
	const maxSteps = 4096
	current, ok := Lookup(pid)
	for step := 0; ok && step < maxSteps; step++ {
		hasParent := current.Parent > 0
		if ancestor(current.PID) || (hasParent && ancestor(current.Parent)) {
			return true, true
		}
		if current.Parent <= 1 {
			return false, true
		}
		if parent, found := Lookup(current.Parent); found {
			current = parent
			continue
		}
		if again, found := Lookup(current.PID); found && again.Parent == current.Parent {
			return false, true // the parent is another user's, and hidden from us
		}
		current, ok = Lookup(pid) // An ancestor exited, which gave its children a new parent, so start again.
	}
	return false, false
}
