package keeper

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	_ "github.com/supermux-go/supermux/keeper/internal/daemon" // lets this executable be a keeper
	"github.com/supermux-go/supermux/keeper/internal/journal"
	"github.com/supermux-go/supermux/keeper/internal/proc"
	"github.com/supermux-go/supermux/keeper/internal/wire"
)

// markerName is the variable by which an agent's orphans are recognised.
const markerName = "SUPERMUX_LAUNCH"

// Start launches an agent under a new keeper, and returns a link that reads from
// entry 1. The context bounds only the start. If the agent cannot be executed,
// the error wraps the errno and no process is left.
func Start(ctx context.Context, cfg Config) (*Link, error) {
	launch, err := cfg.launch()
	if err != nil {
		return nil, err
	}
	folder, err := claimFolder(cfg.Dir)
	if err != nil {
		return nil, err
	}
	child, conn, err := spawn(cfg, folder)
	_ = folder.Close()
	if err != nil {
		return nil, fmt.Errorf("starting the keeper: %w", err)
	}
	link, err := handshake(ctx, conn, folder.Name(), wire.Header{Kind: wire.Launch}, launch.Encode())
	if err != nil {
		return nil, child.abandon(err, launch.Marker)
	}
	link.reaped = child.reaped
	return link, nil
}

func (cfg Config) launch() (wire.Config, error) {
	c := wire.Config{
		Path: cfg.Path, Args: cfg.Args, Env: cfg.Env, Memo: cfg.Memo, TTY: cfg.TTY, Marker: markerName + "=" + rand.Text(),
		ParkedDeadline: int64(cfg.ParkedDeadline),
		MaxLine:        cmp.Or(cfg.MaxLine, 64<<20),
		MaxUnacked:     cmp.Or(cfg.MaxUnacked, 128<<20),
		MaxJournal:     cmp.Or(cfg.MaxJournal, 2<<30),
	}
	switch {
	case cfg.Dir == "" || cfg.Path == "":
		return c, errors.New("a keeper needs a folder and the path of an agent")
	case min(c.ParkedDeadline, c.MaxLine, c.MaxUnacked, c.MaxJournal) < 0:
		return c, errors.New("a keeper's limits cannot be negative")
	case c.MaxLine > wire.MaxBody/2:
		return c, fmt.Errorf("the limit on a line can be at most %d MiB", wire.MaxBody/2>>20)
	}
	if len(c.Args) == 0 {
		c.Args = []string{c.Path}
	}
	for _, pattern := range cfg.Requests {
		if strings.Contains(pattern.Refusal, "\n") {
			return c, fmt.Errorf("the refusal %q must be one line", pattern.Refusal)
		}
		c.Requests = append(c.Requests, wire.Pattern(pattern))
	}
	// Checked here, since a failed exec does not say which of the two paths was missing.
	var err error
	if c.WorkDir, err = filepath.Abs(cfg.WorkDir); err == nil {
		_, err = os.Stat(c.WorkDir + "/")
	}
	if err != nil {
		return c, fmt.Errorf("the agent's working folder: %w", err)
	}
	return c, nil
}

// claimFolder makes the folder and locks it. The keeper inherits the lock, so it
// counts as alive from before it runs.
func claimFolder(dir string) (*os.File, error) {
	dir, err := filepath.Abs(dir)
	if err == nil {
		err = os.MkdirAll(dir, 0o700)
	}
	if err != nil {
		return nil, fmt.Errorf("making the keeper's folder: %w", err)
	}
	folder, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	if segments, _ := journal.Segments(dir); len(segments) > 0 {
		err = errors.New("it holds the journal of another launch")
	} else if err = folder.Chmod(0o700); err == nil {
		err = lockFolder(folder)
	}
	if err != nil {
		_ = folder.Close()
		return nil, fmt.Errorf("cannot start a keeper in %s: %w", dir, err)
	}
	return folder, nil
}

// lockFolder waits a little, as a process being forked holds a copy of every lock.
func lockFolder(folder *os.File) (err error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if !poll(ctx, func() bool {
		err = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		return !errors.Is(err, syscall.EWOULDBLOCK)
	}) {
		return errors.New("another keeper has it")
	}
	return err
}

// child is a keeper that this process started.
type child struct {
	process proc.Process
	reaped  chan struct{}
	stderr  []byte // its start, once reaped is closed
}

func spawn(cfg Config, folder *os.File) (_ *child, _ *net.UnixConn, err error) {
	binary, err := keeperBinary(cfg.Binary)
	if err != nil {
		return nil, nil, err
	}
	var files descriptors
	defer files.close()
	null := files.open(os.OpenFile(os.DevNull, os.O_RDWR, 0))
	ours, theirs := files.openPair(socketPair())
	stderrOut, stderrIn := files.openPair(os.Pipe())
	given := []*os.File{null, null, stderrIn, theirs, folder}
	if cfg.TTY {
		master, terminal := files.openPair(openRawTerminal())
		given = append(given, master, terminal)
	}
	if files.err != nil {
		return nil, nil, files.err
	}
	conn, err := net.FileConn(ours)
	if err != nil {
		return nil, nil, err
	}
	// A low GOGC lowers the 4 MiB that the heap may reach before it is first collected.
	attr := &syscall.ProcAttr{Env: []string{"GOMAXPROCS=1", "GOGC=25"}, Sys: &syscall.SysProcAttr{Setsid: true}}
	for _, file := range given {
		attr.Files = append(attr.Files, file.Fd())
	}
	pid, err := syscall.ForkExec(binary, []string{"supermux-keeper", wire.KeeperArg, folder.Name()}, attr)
	if err != nil {
		_ = conn.Close()
		return nil, nil, &os.PathError{Op: "exec", Path: binary, Err: err}
	}
	c := &child{reaped: make(chan struct{})}
	c.process, _ = proc.Lookup(pid)
	go c.reap(pid, files.keep(stderrOut))
	return c, conn.(*net.UnixConn), nil
}

func keeperBinary(named string) (string, error) {
	switch {
	case named != "":
		return exec.LookPath(named)
	case runtime.GOOS == "linux":
		return "/proc/self/exe", nil // works even after the file was replaced
	}
	return os.Executable()
}

// reap waits for the keeper's stderr to close, which costs no thread, and only
// then for the process.
func (c *child) reap(pid int, stderr *os.File) {
	c.stderr, _ = io.ReadAll(io.LimitReader(stderr, 1<<10))
	_, _ = io.Copy(io.Discard, stderr)
	_ = stderr.Close()
	for {
		if _, err := syscall.Wait4(pid, nil, 0, nil); !errors.Is(err, syscall.EINTR) {
			break
		}
	}
	close(c.reaped)
}

// abandon ends a keeper that failed to start, and adds what it printed to cause.
func (c *child) abandon(cause error, marker string) error {
	proc.Kill(func() []proc.Process {
		return proc.Trees(func(p proc.Process) bool {
			return p.Is(c.process) || p.Start >= c.process.Start && proc.Marked(p.PID, marker)
		})
	})
	select {
	case <-c.reaped:
		if said := bytes.TrimSpace(c.stderr); len(said) > 0 {
			return fmt.Errorf("%w; it printed: %s", cause, said)
		}
	case <-time.After(exitPatience):
	}
	return cause
}

// descriptors gathers files that are opened together, and the errors from that.
type descriptors struct {
	files []*os.File
	err   error
}

func (d *descriptors) open(file *os.File, err error) *os.File {
	d.files, d.err = append(d.files, file), cmp.Or(d.err, err)
	return file
}

func (d *descriptors) openPair(a, b *os.File, err error) (*os.File, *os.File) {
	return d.open(a, err), d.open(b, nil)
}

// keep exempts a file from close.
func (d *descriptors) keep(file *os.File) *os.File {
	d.files[slices.Index(d.files, file)] = nil
	return file
}

func (d *descriptors) close() {
	for _, file := range d.files {
		_ = file.Close()
	}
}

func socketPair() (a, b *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "keeper"), os.NewFile(uintptr(fds[1]), "hub"), nil
}

func openRawTerminal() (master, terminal *os.File, err error) {
	if master, terminal, err = pty.Open(); err != nil {
		return nil, nil, fmt.Errorf("opening a terminal: %w", err)
	}
	if _, err = term.MakeRaw(int(terminal.Fd())); err == nil {
		err = pty.Setsize(terminal, &pty.Winsize{Rows: 50, Cols: 200})
	}
	return master, terminal, err
}

// SideCommand returns the argv of a side program for the launch in dir. It can
// be called before Start, and the program needs no environment.
//
// Without stream, the program sends all of its stdin as one Side entry, prints
// the reply and exits 0; if no reply can come, it exits 2. With stream, each
// line is an entry, and each reply that is not empty is printed as a line.
func SideCommand(dir, channel string, stream bool) []string {
	mode := wire.SideOnce
	if stream {
		mode = wire.SideStream
	}
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	return []string{"/bin/sh", filepath.Join(dir, wire.SideScript), mode, channel}
}

// SideFiles are the files of the launch in dir that a side program needs to see.
func SideFiles(dir string) []string {
	return []string{filepath.Join(dir, wire.SideScript), filepath.Join(dir, wire.SideSocket)}
}

// SideAddress is for a descendant of the keeper that speaks on a channel itself. It
// connects to the socket and sends the greeting as a line, and is then a side program.
func SideAddress(dir, channel string) (socket, greeting string) {
	return filepath.Join(dir, wire.SideSocket), strconv.Itoa(wire.Version) + " " + channel
}
