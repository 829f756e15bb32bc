package confine

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/signal"
	"runtime"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

func init() {
	if len(os.Args) == 2 && os.Args[1] == InitArg {
		runInit()
	}
}

// first is the sandbox's first process. Its goroutines end with it, and so does
// everything else inside.
type first struct {
	config  Config
	link    *link
	tree    *tree
	program atomic.Int64 // its pid
}

// runInit never returns.
func runInit() {
	f := &first{link: newLink(linkFD)}
	config := os.NewFile(configFD, "config")
	if err := json.NewDecoder(config).Decode(&f.config); err != nil || os.Getpid() != 1 {
		_, _ = os.Stderr.WriteString("supermux sandbox: only supermux can start a sandbox\n")
		os.Exit(2)
	}
	_ = config.Close()
	// A program inside may signal every process that it sees. Handling a signal, unlike ignoring it, is not inherited.
	signal.Notify(make(chan os.Signal, 1), unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGABRT, unix.SIGTERM)
	f.link.serve(f.answer, func() { syscall.Exit(0) })
}

func (f *first) answer(m message) (*os.File, error) {
	switch m.Verb {
	case verbBuild:
		return nil, f.build()
	case verbRun:
		return nil, f.run()
	case verbSignal:
		if pid := f.program.Load(); pid > 0 {
			return nil, unix.Kill(int(pid), syscall.Signal(m.Number))
		}
	case verbGrant:
		return nil, f.tree.grant(m.Mounts[0].Path, m.Mounts[1:])
	case verbListen:
		return openSocket(m.Address, func(fd int, at unix.Sockaddr) error {
			return cmp.Or(bindAgain(fd, at), unix.Listen(fd, unix.SOMAXCONN))
		})
	case verbDial:
		return openSocket(m.Address, unix.Connect)
	}
	return nil, nil
}

func (f *first) build() (err error) {
	// An inherited descriptor would lead past the mounts, and so would init's own, through /proc.
	err = cmp.Or(unix.CloseRange(linkFD, ^uint(0), unix.CLOSE_RANGE_CLOEXEC), unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
	if err != nil {
		return fmt.Errorf("%s: %w", noMounts, err)
	}
	f.tree, err = buildTree(f.config.Mounts)
	if err != nil {
		return err
	}
	return raiseLoopback()
}

// run starts the program from a thread that has given up all that the program must not have.
func (f *first) run() error {
	c, started := f.config, make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the thread ends with the goroutine
		listener, err := restrictThread(c)
		if err != nil {
			started <- err
			return
		}
		if !c.NoHold {
			go (&watcher{listener: listener, tree: f.tree, link: f.link, proxy: c.Proxy, quiet: c.Quiet, dir: c.Dir}).watch()
		}
		pid, err := syscall.ForkExec(c.Path, c.Args, &syscall.ProcAttr{Dir: c.Dir, Env: c.Env, Files: []uintptr{0, 1, 2}})
		if err != nil {
			started <- fmt.Errorf("cannot run %s in %s: %w", c.Path, c.Dir, err)
			return
		}
		f.program.Store(int64(pid))
		started <- nil
	}()
	if err := <-started; err != nil {
		return err
	}
	go f.reap()
	StaySmall()
	return LetGo(0, 1)
}

// LetGo replaces streams with /dev/null, so that their other ends see when the program closes them.
func LetGo(fds ...int) error {
	null, err := unix.Open(os.DevNull, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(null)
	for _, fd := range fds {
		err = cmp.Or(err, unix.Dup3(null, fd, 0))
	}
	return err
}

// reap collects orphans until the program has ended, and then ends the sandbox.
func (f *first) reap() {
	for {
		var status unix.WaitStatus
		pid, err := unix.Wait4(-1, &status, 0, nil)
		if errors.Is(err, unix.ECHILD) {
			syscall.Exit(1)
		}
		if int64(pid) == f.program.Load() {
			f.tree.syncLogins() // one may have been saved at the last moment
			_, _ = f.link.call(message{Verb: verbExited, Number: int(status)})
			syscall.Exit(0)
		}
	}
}

func raiseLoopback() error {
	fd, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return os.NewSyscallError("socket", err)
	}
	defer unix.Close(fd)
	request, _ := unix.NewIfreq("lo") // fails only for a long name
	request.SetUint16(unix.IFF_UP)
	return os.NewSyscallError("bring up the sandbox's loopback", unix.IoctlIfreq(fd, unix.SIOCSIFFLAGS, request))
}

// openSocket makes a TCP socket, and has use bind or connect it.
func openSocket(address netip.AddrPort, use func(fd int, at unix.Sockaddr) error) (*os.File, error) {
	family, at := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: address.Addr().As16(), Port: int(address.Port())})
	if address.Addr().Is4() {
		family, at = unix.AF_INET, &unix.SockaddrInet4{Addr: address.Addr().As4(), Port: int(address.Port())}
	}
	fd, err := unix.Socket(family, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	if err := use(fd, at); err != nil {
		_ = unix.Close(fd)
		return nil, err
	}
	return os.NewFile(uintptr(fd), "socket"), nil
}

func bindAgain(fd int, at unix.Sockaddr) error {
	return cmp.Or(unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_REUSEADDR, 1), unix.Bind(fd, at))
}

// MayListen reports whether something may be listening on a port of this process's
// own network. It sends nothing: it only tries whether the port can be bound.
func MayListen(address netip.AddrPort) bool {
	file, err := openSocket(address, bindAgain)
	if err == nil {
		_ = file.Close()
	}
	return errors.Is(err, unix.EADDRINUSE) || errors.Is(err, unix.EACCES)
}
