package sandbox

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"syscall"

	"github.com/supermux-go/supermux/internal/sandbox/confine"
	"github.com/supermux-go/supermux/internal/sandbox/seatbelt"
)

// build returns the proxy's listener. This has not been run on a Mac.
func (w *warden) build(c confine.Config) (net.Listener, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	c = w.complete(c, netip.MustParseAddrPort(listener.Addr().String()))
	temp, err := os.MkdirTemp("/private/tmp", "supermux")
	if err != nil {
		return nil, err
	}
	line := seatbelt.Command(seatbeltPolicy(w.spec, c, temp), append([]string{c.Path}, c.Args[1:]...))
	cmd := exec.Command(line[0], line[1:]...)
	cmd.Dir, cmd.Env = c.Dir, override(c.Env, []string{"TMPDIR=" + temp, "CLAUDE_CODE_TMPDIR=" + temp})
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	w.inner = profiled{cmd, temp}
	return listener, nil
}

// profiled is a program under sandbox-exec.
type profiled struct {
	cmd  *exec.Cmd
	temp string
}

var errFixed = errors.New("a sandbox on macOS cannot be widened while it runs")

func (p profiled) Run() error                                { return p.cmd.Start() }
func (p profiled) Signal(signal syscall.Signal)              { _ = p.cmd.Process.Signal(signal) }
func (profiled) Grant(string, ...confine.Mount) error        { return errFixed }
func (profiled) Listen(netip.AddrPort) (net.Listener, error) { return nil, errFixed }

func (p profiled) Wait() syscall.WaitStatus {
	_ = p.cmd.Wait() // the status says it all
	_ = os.RemoveAll(p.temp)
	return p.cmd.ProcessState.Sys().(syscall.WaitStatus)
}

func letGoOfStreams() error {
	null, err := os.OpenFile(os.DevNull, os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer null.Close()
	return cmp.Or(syscall.Dup2(int(null.Fd()), 0), syscall.Dup2(int(null.Fd()), 1))
}
