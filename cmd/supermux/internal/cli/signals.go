package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// Two signals within echoWindow count as one, because a signal may be sent both to the process and to
	// its group.
	echoWindow = time.Second
	// cleanupPatience bounds what a command does after a signal.
	cleanupPatience = 45 * time.Second
)

// signals ends its context at the first signal, and the process at the second.
type signals struct {
	ctx context.Context
	// onCtrlC, if set, may claim a SIGINT by returning true.
	onCtrlC atomic.Pointer[func() bool]
}

func watchSignals(life context.Context) *signals {
	ctx, cancel := context.WithCancelCause(life)
	s := &signals{ctx: ctx}
	arrived := make(chan os.Signal, 1)
	signal.Notify(arrived, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) {
		signal.Notify(arrived, syscall.SIGHUP)
	}
	// Writing to a closed pipe must give an error. If SIGPIPE killed the process, its session would stay
	// open.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	go func() {
		for s.claimed(<-arrived) {
		}
		cancel(errInterrupted)
		time.AfterFunc(cleanupPatience, func() { os.Exit(exitInterrupted) })
		for first, again := time.Now(), false; !again; again = time.Since(first) > echoWindow {
			<-arrived
		}
		os.Exit(exitInterrupted)
	}()
	return s
}

func (s *signals) claimed(arrived os.Signal) bool {
	claim := s.onCtrlC.Load()
	return arrived == os.Interrupt && claim != nil && (*claim)()
}

// untilUnread also ends once stdout is a pipe with no reader, so that
// `events --follow | grep -m1` returns although no further event comes.
func untilUnread(parent context.Context) context.Context {
	if info, err := os.Stdout.Stat(); err != nil || info.Mode()&os.ModeNamedPipe == 0 {
		return parent
	}
	ctx, cancel := context.WithCancelCause(parent)
	go func() {
		stdout := []unix.PollFd{{Fd: int32(unix.Stdout)}} // an error or hang-up is reported unasked
		_, err := unix.Poll(stdout, -1)
		for errors.Is(err, unix.EINTR) {
			_, err = unix.Poll(stdout, -1)
		}
		if stdout[0].Revents&(unix.POLLERR|unix.POLLHUP) != 0 {
			cancel(&exitError{code: exitFailed})
		}
	}()
	return ctx
}
