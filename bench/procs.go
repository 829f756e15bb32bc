package main

import (
	"bytes"
	"fmt"
	"os"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// descendants lists the processes that this one started, and those that they did.
func descendants() []int {
	entries, _ := os.ReadDir("/proc") // adoptOrphans has shown that this is Linux
	children := map[int][]int{}
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat := procFile(pid, "stat")
		var state string
		var parent int
		if _, err := fmt.Sscan(string(stat[bytes.LastIndexByte(stat, ')')+1:]), &state, &parent); err == nil {
			children[parent] = append(children[parent], pid)
		}
	}
	found := []int{os.Getpid()}
	for i := 0; i < len(found); i++ {
		parent := found[i]
		found = append(found, children[parent]...)
		delete(children, parent)
	}
	return found[1:]
}

// procFile is empty for a process that has gone.
func procFile(pid int, name string) []byte {
	data, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return data
}

func signalAll(signal syscall.Signal) []int {
	pids := descendants()
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal) // it may have just ended
	}
	return pids
}

// endAll kills and collects every descendant.
func endAll() error {
	for began := time.Now(); ; time.Sleep(5 * time.Millisecond) {
		pids := signalAll(syscall.SIGKILL)
		if len(pids) == 0 {
			return nil
		}
		if time.Since(began) > time.Minute {
			return fmt.Errorf("processes %v will not end", pids)
		}
		for _, pid := range pids {
			_, _ = syscall.Wait4(pid, nil, syscall.WNOHANG, nil) // fails until its parent has gone
		}
	}
}

// cost is what processes took from the machine.
type cost struct {
	cpu              time.Duration
	faults, switches int64
}

func (c cost) minus(d cost) cost {
	return cost{c.cpu - d.cpu, c.faults - d.faults, c.switches - d.switches}
}

// collectedCost is that of all the descendants collected so far.
func collectedCost() cost {
	var u syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &u) // fails only on bad arguments
	return cost{time.Duration(u.Utime.Nano() + u.Stime.Nano()), u.Minflt + u.Majflt, u.Nvcsw + u.Nivcsw}
}

// liveCost is that of running processes so far. The switches of threads that have ended are lost.
func liveCost(pids []int) cost {
	total := cost{cpu: cpuTime(pids)}
	for _, pid := range pids {
		stat := procFile(pid, "stat")
		if fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:])); len(fields) > 9 {
			total.faults += wholeNumber(fields[7]) + wholeNumber(fields[9]) // minor and major
		}
		threads, _ := os.ReadDir(fmt.Sprintf("/proc/%d/task", pid)) // it may have just ended
		for _, thread := range threads {
			for line := range strings.Lines(string(procFile(pid, "task/"+thread.Name()+"/status"))) {
				if _, count, ok := strings.Cut(line, "ctxt_switches:"); ok {
					total.switches += wholeNumber(count)
				}
			}
		}
	}
	return total
}

func wholeNumber(text string) int64 {
	n, _ := strconv.ParseInt(strings.TrimSpace(text), 10, 64) // the kernel wrote it
	return n
}

// hostPIDs lists the contender's own live processes, without the agents.
func (s *scratch) hostPIDs() (pids []int) {
	for _, pid := range descendants() {
		if program, _, _ := bytes.Cut(procFile(pid, "cmdline"), []byte{0}); len(program) > 0 && !s.isAgent(string(program)) {
			pids = append(pids, pid)
		}
	}
	return pids
}

func (s *scratch) isAgent(program string) bool {
	return program == s.agent() || program == s.sandboxLauncher()
}

func cpuTime(pids []int) (total time.Duration) {
	for _, pid := range pids {
		var t unix.Timespec
		// This is the id of a process's CPU clock, which is finer than the ticks in /proc.
		if unix.ClockGettime(int32(^pid<<3|2), &t) == nil {
			total += time.Duration(t.Nano())
		}
	}
	return total
}

func pssMiB(pids []int) (total float64) {
	for _, pid := range pids {
		_, rest, _ := strings.Cut(string(procFile(pid, "smaps_rollup")), "\nPss:")
		var kib float64
		if _, err := fmt.Sscan(rest, &kib); err == nil {
			total += kib / 1024
		}
	}
	return total
}
