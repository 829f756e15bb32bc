package daemon

import (
	"bytes"
	"errors"
	"os"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/supermux-go/supermux/keeper/internal/proc"
	"github.com/supermux-go/supermux/keeper/internal/wire"
)

const (
	stopStep      = 2 * time.Second
	terminalGrace = 100 * time.Millisecond
	killInterval  = 50 * time.Millisecond
	killPatience  = 10 * time.Second // for a process of another user, or one stuck in the kernel
)

type phase uint8

const (
	running     phase = iota
	closing           // stdin is being flushed and closed
	terminating       // the agent has had SIGTERM
	killing           // the whole tree is being killed
	exited            // Exit is in the journal
)

// departure is how the keeper itself goes once the agent has.
type departure uint8

const (
	staying departure = iota
	keepingFolder
	removingFolder
)

type ending struct {
	phase     phase
	stepAt    time.Time
	giveUpAt  time.Time // on killing; after Exit, on a hub that does not read
	reaped    bool
	status    syscall.WaitStatus
	reason    string // why the keeper ended the agent
	departure departure

	// An agent that has closed its stdout can never end its turn. It is stopped at muteAt.
	muteAt time.Time
	muted  bool

	killedOthers bool // one of which may have been writing a line
}

func (k *keeper) signalAgent(sig syscall.Signal) {
	if !k.ending.reaped {
		_ = syscall.Kill(k.agentPID, sig)
	}
}

// stop asks the agent to end, ever more firmly.
func (k *keeper) stop() {
	if e := &k.ending; e.phase == running {
		e.phase, e.stepAt = closing, k.now.Add(stopStep)
		k.writeStdin()
	}
}

// abort ends the agent at once, over a limit or a fault. It leaves the journal
// and the output buffers alone, as its callers are in the middle of using them.
func (k *keeper) abort(reason string) {
	if e := &k.ending; e.phase != exited && e.reason == "" {
		e.reason = reason
		k.startKilling()
	}
}

func (k *keeper) startKilling() {
	if e := &k.ending; e.phase < killing {
		e.phase, e.stepAt, e.giveUpAt = killing, k.now, k.now.Add(killPatience)
	}
}

func (k *keeper) nextStep() {
	switch e := &k.ending; e.phase {
	case closing:
		e.phase, e.stepAt = terminating, k.now.Add(stopStep)
		k.closeStdin()
		k.signalAgent(syscall.SIGTERM)
	case terminating:
		k.startKilling()
	case killing:
		e.stepAt = k.now.Add(killInterval)
		k.reap()
		if e.phase == exited {
			return
		}
		if k.now.After(e.giveUpAt) {
			k.finish("; some of its processes could not be ended")
			return
		}
		e.killedOthers = true
		proc.Kill(k.descendants)
	}
}

// reap collects exited children. When the agent is one, the rest are killed.
func (k *keeper) reap() {
	e := &k.ending
	for {
		var status syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &status, syscall.WNOHANG, nil)
		switch {
		case pid == k.agentPID && !e.reaped:
			e.reaped, e.status = true, status
			k.startKilling()
		case pid == 0:
			return
		case errors.Is(err, syscall.ECHILD):
			if e.phase == killing && (proc.Adopts || len(k.descendants()) == 0) {
				k.finish("")
			}
			return
		case err != nil && !errors.Is(err, syscall.EINTR):
			return
		}
	}
}

func (k *keeper) finish(remark string) {
	e := &k.ending
	end := wire.Ending{Status: "still running", Code: -1}
	if e.reaped && e.status.Exited() {
		end = wire.Ending{Status: "exit status " + strconv.Itoa(e.status.ExitStatus()), Code: e.status.ExitStatus()}
	} else if e.reaped {
		end.Status = "signal: " + e.status.Signal().String()
	}
	if e.muted {
		remark += "; it was stopped, as it had closed its stdout"
	}
	k.closeStdin()
	k.drainOutput(end.Code == 0 && !e.killedOthers)
	for len(k.sides) > 0 {
		k.dropSide(k.sides[0])
	}
	// If this very write fails, the second try is kept in memory.
	for range 2 {
		if e.reason != "" {
			end.Status, end.Limit = e.reason, true
		}
		end.Status += remark
		if k.add(wire.Exit, end.Encode()); k.flush() {
			break
		}
	}
	e.phase, e.stepAt, e.giveUpAt = exited, time.Time{}, time.Time{}
}

// leave stops the agent, and then the keeper.
func (k *keeper) leave(how departure) {
	k.ending.departure = max(k.ending.departure, how)
	k.stop()
}

func (k *keeper) exitIfDone() {
	e := &k.ending
	if e.phase != exited || e.departure == staying {
		return
	}
	if e.departure == removingFolder {
		if dir, err := syscall.Getwd(); err == nil {
			_ = os.RemoveAll(dir)
		}
		syscall.Exit(0)
	}
	if e.giveUpAt.IsZero() {
		e.giveUpAt = k.now.Add(stopStep)
		e.stepAt = e.giveUpAt
	}
	if !k.behind() || !k.now.Before(e.giveUpAt) {
		k.journal.Unsynced()()
		syscall.Exit(0)
	}
}

// isMarked finds the orphans that a system without subreapers gives to init.
func (k *keeper) isMarked(pid int) bool {
	if proc.Adopts {
		return false
	}
	// Once all of the agent's processes are gone, its pid may come to lead another session.
	inAgentsSession := k.ending.phase != exited && proc.InSession(pid, k.agentPID)
	return inAgentsSession || proc.Marked(pid, k.config.Marker)
}

func (k *keeper) isDescendant(pid int) (yes, sure bool) {
	return proc.Descends(pid, func(pid int) bool { return pid == k.self.PID || k.isMarked(pid) })
}

func (k *keeper) descendants() []proc.Process {
	return proc.Trees(func(p proc.Process) bool {
		return p.PID == k.self.PID || p.Start >= k.self.Start && k.isMarked(p.PID)
	})
}

func (k *keeper) killCommands(since time.Time, spare []string) {
	spare = append(spare, wire.SideArg, wire.SideScript)
	start := proc.StartAt(since)
	proc.Kill(func() []proc.Process {
		all := k.descendants()
		agent := k.agentWithWrappers(all)
		return slices.DeleteFunc(all, func(p proc.Process) bool {
			if slices.Contains(agent, p.PID) || p.Start < start {
				return true
			}
			command := proc.CommandLine(p.PID)
			return slices.ContainsFunc(spare, func(text string) bool { return text != "" && bytes.Contains(command, []byte(text)) })
		})
	})
}

// agentWithWrappers returns the pid of the agent. If that is a sandbox's warden, it adds
// those of the sandbox's init and of the real agent, each the first child of the one before.
func (k *keeper) agentWithWrappers(all []proc.Process) []int {
	pids := []int{k.agentPID}
	for len(pids) < 3 && len(k.config.Args) > 1 && k.config.Args[1] == wire.SandboxArg {
		var first proc.Process
		for _, p := range all {
			if p.Parent == pids[len(pids)-1] && (first.PID == 0 || p.Start < first.Start) {
				first = p
			}
		}
		pids = append(pids, first.PID)
	}
	return pids
}
