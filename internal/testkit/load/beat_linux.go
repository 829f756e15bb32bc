package load

import (
	"context"
	"os"
	"runtime"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// beat calls chunk n times, that far apart, and writes what it gives to stdout.
//
// It goes round Go's timers and its bookkeeping for system calls. Those wake two
// more threads for each chunk, so that 500 agents would fill two cores by themselves.
func beat(ctx context.Context, n int, every time.Duration, chunk func(i int) []byte) error {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return err
	}
	timer := os.NewFile(uintptr(fd), "timer")
	defer timer.Close()
	if err := unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Value: unix.NsecToTimespec(1), Interval: unix.NsecToTimespec(max(1, int64(every)))}, nil); err != nil {
		return err
	}
	conn, err := timer.SyscallConn()
	if err != nil {
		return err
	}
	sent := 0
	return conn.Read(func(fd uintptr) (done bool) {
		var ticks uint64
		_, _, _ = unix.RawSyscall(unix.SYS_READ, fd, uintptr(unsafe.Pointer(&ticks)), unsafe.Sizeof(ticks)) // ticks stays 0 if none is due
		for ; ticks > 0 && sent < n; ticks, sent = ticks-1, sent+1 {
			writeWhole(chunk(sent))
		}
		return sent == n || ctx.Err() != nil
	})
}

func writeWhole(line []byte) {
	for len(line) > 0 {
		n, _, errno := unix.RawSyscall(unix.SYS_WRITE, 1, uintptr(unsafe.Pointer(&line[0])), uintptr(len(line)))
		if errno == 0 {
			line = line[n:]
		} else if errno != unix.EINTR && errno != unix.EAGAIN {
			return // stdin ends too when the host has gone
		}
	}
}
