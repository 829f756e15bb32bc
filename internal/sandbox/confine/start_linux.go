package confine

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"golang.org/x/sys/unix"
)

// Sandbox is a running sandbox, seen from outside. It is safe for concurrent use.
// If this process dies, so does everything inside.
type Sandbox struct {
	// Proxy listens inside. The caller serves and closes it.
	Proxy net.Listener

	init   *os.Process
	link   *link
	served chan struct{}
	// status is the program's wait status, or that of SIGKILL while init has reported none.
	status atomic.Uint32
}

// initCapabilities hold only within the new namespaces, and over the user's own files.
var initCapabilities = []uintptr{
	unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SETPCAP, unix.CAP_SYS_PTRACE,
	unix.CAP_DAC_OVERRIDE, unix.CAP_FOWNER, // for the work folder of an overlay
}

// Build makes a sandbox whose program will have those three streams. Nothing runs
// in it, and the handler hears nothing, before [Sandbox.Run].
func Build(c Config, streams [3]*os.File, h Handler) (*Sandbox, error) {
	if !c.usesLandlock() {
		c.Mounts = append(slices.Clone(c.Mounts), hideSockets(c.Sockets)...)
	}
	s, err := startInit(c, streams)
	if err != nil {
		return nil, explain(err)
	}
	life, end := context.WithCancel(context.Background())
	go func() {
		defer close(s.served)
		s.link.serve(func(m message) (*os.File, error) { s.hear(life, h, m); return nil, nil }, end)
	}()
	if _, err := s.link.call(message{Verb: verbBuild}); err != nil {
		s.Close()
		return nil, explain(err)
	}
	s.Proxy, err = s.Listen(c.Proxy)
	if err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func startInit(c Config, streams [3]*os.File) (*Sandbox, error) {
	config, err := memoryFile(c)
	if err != nil {
		return nil, err
	}
	defer config.Close()
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, os.NewSyscallError("socketpair", err)
	}
	theirs := os.NewFile(uintptr(pair[1]), "link")
	defer theirs.Close()
	same := func(id int) []syscall.SysProcIDMap {
		return []syscall.SysProcIDMap{{ContainerID: id, HostID: id, Size: 1}}
	}
	// Init ends when its link closes, so it needs no signal to tell it of this process's death.
	process, err := os.StartProcess("/proc/self/exe", []string{"supermux-sandbox", InitArg}, &os.ProcAttr{
		Dir: "/", Env: []string{"GOMAXPROCS=1"}, Files: append(streams[:], theirs, config),
		Sys: &syscall.SysProcAttr{
			Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNS | unix.CLONE_NEWPID | unix.CLONE_NEWNET | unix.CLONE_NEWIPC,
			UidMappings: same(os.Geteuid()), GidMappings: same(os.Getegid()), AmbientCaps: initCapabilities, Setsid: true,
		},
	})
	if err != nil {
		_ = unix.Close(pair[0])
		return nil, fmt.Errorf("%s: %w", noNamespaces, errors.Unwrap(err))
	}
	s := &Sandbox{init: process, link: newLink(pair[0]), served: make(chan struct{})}
	s.status.Store(uint32(unix.SIGKILL))
	return s, nil
}

// memoryFile holds the config, which has an environment and so stays off the disk.
func memoryFile(c Config) (*os.File, error) {
	fd, err := unix.MemfdCreate("sandbox", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(fd), "config")
	err = json.NewEncoder(file).Encode(c)
	_, seekErr := file.Seek(0, 0)
	if err != nil || seekErr != nil {
		_ = file.Close()
		return nil, cmp.Or(err, seekErr)
	}
	return file, nil
}

// hideSockets covers the Unix sockets that exist now. A read-only mount does not
// keep a program from connecting, and an older kernel has nothing else that does.
func hideSockets(except []string) (mounts []Mount) {
	table, _ := os.ReadFile("/proc/net/unix") // without it there are no such sockets
	seen := map[string]bool{}
	for line := range strings.Lines(string(table)) {
		_, name, named := strings.Cut(strings.TrimSuffix(line, "\n"), " /")
		if !named || seen[name] {
			continue
		}
		seen[name] = true
		if path, err := filepath.EvalSymlinks("/" + name); err == nil && !slices.Contains(except, path) {
			mounts = append(mounts, Mount{Path: path, Access: Hidden})
		}
	}
	return mounts
}

func (s *Sandbox) hear(life context.Context, h Handler, m message) {
	switch m.Verb {
	case verbWrite:
		h.Write(life, m.Write)
	case verbMissed:
		h.Missed(life, m.Write)
	case verbConnect:
		h.Connect(life, m.Address)
	case verbExited:
		s.status.Store(uint32(m.Number))
	}
}

// Run starts the program.
func (s *Sandbox) Run() error {
	_, err := s.link.call(message{Verb: verbRun})
	return err
}

// Wait returns the program's status once it has ended, and with it all that it
// started and every call of the handler.
func (s *Sandbox) Wait() syscall.WaitStatus {
	<-s.served
	_, _ = s.init.Wait() // its own status says nothing of the program's
	return syscall.WaitStatus(s.status.Load())
}

// Close kills everything inside, and waits for that.
func (s *Sandbox) Close() {
	_ = s.init.Kill() // it may have ended already
	s.Wait()
}

// Signal passes a signal to the program.
func (s *Sandbox) Signal(signal syscall.Signal) {
	_, _ = s.link.call(message{Verb: verbSignal, Number: int(signal)}) // the program may have ended
}

// Grant makes a file or a folder writable. What the sandbox protects below it
// stays protected throughout, as do the further paths in guarded.
func (s *Sandbox) Grant(path string, guarded ...Mount) error {
	_, err := s.link.call(message{Verb: verbGrant, Mounts: append([]Mount{{Path: path, Access: Writable}}, guarded...)})
	return err
}

// Listen opens a TCP port inside, to be served from outside.
func (s *Sandbox) Listen(address netip.AddrPort) (net.Listener, error) {
	file, err := s.link.call(message{Verb: verbListen, Address: address})
	if err != nil {
		return nil, fmt.Errorf("listen on %s in the sandbox: %w", address, err)
	}
	defer file.Close()
	return net.FileListener(file)
}

// Dial connects to a TCP port inside.
func (s *Sandbox) Dial(address netip.AddrPort) (net.Conn, error) {
	file, err := s.link.call(message{Verb: verbDial, Address: address})
	if err != nil {
		return nil, fmt.Errorf("connect to %s in the sandbox: %w", address, err)
	}
	defer file.Close()
	return net.FileConn(file)
}
