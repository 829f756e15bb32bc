package daemon

import (
	"os"
	"runtime"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/supermux-go/supermux/keeper/internal/journal"
	"github.com/supermux-go/supermux/keeper/internal/proc"
	"github.com/supermux-go/supermux/keeper/internal/sys"
	"github.com/supermux-go/supermux/keeper/internal/wire"
)

const (
	syncInterval      = 2 * time.Second
	minFolderInterval = time.Second
	maxFolderInterval = 30 * time.Second
	// startUpOver is when the keeper lets go of the pages that only its start needed.
	startUpOver = 250 * time.Millisecond
)

// keeper is the state of the process. One goroutine, the loop, owns all but the
// atomic fields, and it never blocks on a pipe or a socket.
type keeper struct {
	config   wire.Config
	self     proc.Process
	agentPID int
	journal  *journal.Writer
	trimmed  uint64

	poller    *sys.Poller
	endpoints map[int]*endpoint
	wakeFD    int
	now       time.Time

	stdin  input
	stdout lines
	stderr diagnostics

	hub      *hub // the attached one
	hubs     int  // connected, attached or not
	sides    []*sideProgram
	waiting  map[uint64]*sideProgram // by unanswered Side entry
	answered answers
	frames   []wire.Frame // reused by each commit
	parked   parked
	ending   ending

	syncAt, folderAt time.Time
	syncing          atomic.Bool
	terminated       atomic.Bool
}

// endpoint is a descriptor that the loop serves.
type endpoint struct {
	fd       int // -1 once closed
	interest sys.Interest
	serve    func(sys.Interest)
}

func (e *endpoint) open() bool { return e.fd >= 0 }

func (k *keeper) watch(fd int, interest sys.Interest, serve func(sys.Interest)) *endpoint {
	syscall.CloseOnExec(fd)
	_ = syscall.SetNonblock(fd, true)
	e := &endpoint{fd: fd, serve: serve}
	k.endpoints[fd] = e
	k.want(e, interest)
	return e
}

func (k *keeper) want(e *endpoint, interest sys.Interest) {
	if !e.open() || e.interest == interest {
		return
	}
	if err := k.poller.Change(e.fd, e.interest, interest); err != nil {
		panic("supermux keeper: cannot watch a descriptor: " + err.Error())
	}
	e.interest = interest
}

func when(condition bool, interest sys.Interest) sys.Interest {
	if condition {
		return interest
	}
	return 0
}

func (k *keeper) close(e *endpoint) {
	if e.open() {
		k.want(e, 0)
		delete(k.endpoints, e.fd)
		_ = syscall.Close(e.fd)
		e.fd = -1
	}
}

func (k *keeper) loop() {
	for turn := 1; ; turn++ {
		k.pump()
		k.journal.Settle(false)
		k.want(k.stdout.end, when(k.journal.Unacked() < k.config.MaxUnacked, sys.Readable))
		k.exitIfDone()

		events := k.poller.Wait(earliest(k.syncAt, k.folderAt, k.parked.scanAt, k.ending.stepAt, k.ending.muteAt))
		k.now = time.Now()
		for _, event := range events {
			if e := k.endpoints[event.FD]; e != nil {
				e.serve(event.Ready)
			}
		}
		k.runTimers()
		if turn%64 == 0 {
			runtime.Gosched() // under a flood nothing else lets signals in
		}
	}
}

func earliest(times ...time.Time) (first time.Time) {
	for _, t := range times {
		if !t.IsZero() && (first.IsZero() || t.Before(first)) {
			first = t
		}
	}
	return first
}

// due clears a timer that has run out, and says so.
func (k *keeper) due(timer *time.Time) bool {
	if timer.IsZero() || k.now.Before(*timer) {
		return false
	}
	*timer = time.Time{}
	return true
}

func (k *keeper) runTimers() {
	if k.due(&k.ending.stepAt) {
		k.nextStep()
	}
	if k.due(&k.ending.muteAt) && k.ending.phase == running {
		k.ending.muted = true
		k.stop()
	}
	if k.due(&k.parked.scanAt) {
		k.expireParked()
	}
	if k.due(&k.folderAt) {
		k.checkFolder()
	}
	if k.due(&k.syncAt) {
		k.tidy()
	}
}

func (k *keeper) add(kind wire.Kind, body ...[]byte) uint64 {
	return k.journal.Add(kind, k.now.UnixNano(), body...)
}

// flush journals what was added, and says whether those entries now exist.
func (k *keeper) flush() bool {
	if err := k.journal.Flush(); err != nil {
		k.abort("the journal could not be written: " + err.Error())
		return false
	}
	if k.journal.Size() > k.config.MaxJournal {
		k.abort("the journal grew past its limit of " + sizeText(k.config.MaxJournal))
	}
	k.tidySoon()
	k.scanSoon()
	return true
}

// recording is false from a failed write until Exit, so that no note claims an
// answer that the agent was never given.
func (k *keeper) recording() bool { return !k.journal.Failed() || k.ending.phase == exited }

func sizeText(n int64) string {
	if n%(1<<20) == 0 {
		return strconv.FormatInt(n>>20, 10) + " MiB"
	}
	return strconv.FormatInt(n, 10) + " bytes"
}

func (k *keeper) tidySoon() {
	if k.syncAt.IsZero() {
		k.syncAt = k.now.Add(syncInterval)
	}
}

// tidy syncs the journal in the background, and gives back what a burst used.
func (k *keeper) tidy() {
	if k.syncing.Swap(true) {
		k.tidySoon()
		return
	}
	sync := k.journal.Unsynced()
	go func() {
		sync()
		k.syncing.Store(false)
	}()
	k.journal.Settle(true)
	k.stdin.queue.Shrink()
	k.stdout.buffer.Shrink()
	k.stderr.buffer.Shrink()
	if k.hub != nil {
		k.hub.in.Shrink()
	}
	for _, side := range k.sides {
		side.buffer.Shrink()
		side.replies.Shrink()
	}
}

// checkFolder ends a keeper that no hub can ever find again.
func (k *keeper) checkFolder() {
	if _, err := os.Stat(wire.RosterFile); os.IsNotExist(err) {
		k.abort("the keeper's folder was deleted")
		k.leave(keepingFolder)
		return
	}
	k.folderAt = k.now.Add(min(max(k.now.Sub(k.parked.since), minFolderInterval), maxFolderInterval))
}
