package daemon

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/supermux-go/supermux/internal/unmap"
	"github.com/supermux-go/supermux/keeper/internal/journal"
	"github.com/supermux-go/supermux/keeper/internal/proc"
	"github.com/supermux-go/supermux/keeper/internal/sys"
	"github.com/supermux-go/supermux/keeper/internal/wire"
)

// runKeeper never returns. It stays on the main thread, to which the agent's
// life is tied, and there passes signals to the loop.
func runKeeper() {
	if _, err := syscall.Write(wire.HubFD, wire.Preamble(wire.ProtocolMagic)); err != nil {
		_, _ = os.Stderr.WriteString("supermux keeper: only a hub can start a keeper\n")
		syscall.Exit(2)
	}
	// Handling a signal also stops the agent from inheriting it as ignored.
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, syscall.SIGCHLD, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)

	k := &keeper{endpoints: map[int]*endpoint{}, waiting: map[uint64]*sideProgram{}}
	if err := k.launch(); err != nil {
		k.abandon()
		_, _ = syscall.Write(wire.HubFD, refusal(err))
		syscall.Exit(1)
	}
	go k.loop()
	time.AfterFunc(startUpOver, unmap.Program)
	for sig := range signals {
		if sig == syscall.SIGTERM || sig == syscall.SIGINT {
			k.terminated.Store(true)
		}
		_, _ = syscall.Write(k.wakeFD, []byte{0})
	}
}

func refusal(err error) []byte {
	errno, _ := errors.AsType[syscall.Errno](err)
	return wire.Append(nil, wire.Header{Kind: wire.Refused, Seq: uint64(errno)}, []byte(err.Error()))
}

func (k *keeper) launch() (err error) {
	if k.config, err = readConfig(); err != nil {
		return while("reading the launch", err)
	}
	sealDescriptors(k.config.TTY)
	if err := errors.Join(syscall.Fchdir(wire.FolderFD), sys.BecomeKeeper()); err != nil {
		return while("setting up the keeper", err)
	}
	if k.poller, err = sys.NewPoller(); err != nil {
		return while("setting up the keeper", err)
	}
	k.self, _ = proc.Lookup(os.Getpid())
	if k.journal, err = journal.Create(".", k.config.MaxJournal, k.config.MaxUnacked); err != nil {
		return while("creating the journal", err)
	}
	roster := journal.Roster{Boot: proc.BootID(), Marker: k.config.Marker, Processes: []proc.Process{k.self}}
	if err := os.WriteFile(wire.RosterFile, roster.Encode(), 0o600); err != nil {
		return err
	}
	if err := os.WriteFile(wire.SideScript, sideScript(), 0o600); err != nil {
		return err
	}
	if err := errors.Join(k.listen(wire.ControlSocket, k.acceptHub), k.listen(wire.SideSocket, k.acceptSide), k.watchSignals()); err != nil {
		return while("opening the keeper's sockets", err)
	}
	if err := k.startAgent(); err != nil {
		return while("starting "+k.config.Path, err)
	}
	if err := k.enrolAgent(); err != nil {
		return err
	}
	k.attach(k.newHub(wire.HubFD), 0)
	return nil
}

// abandon undoes a failed launch, so that the folder can be used again.
func (k *keeper) abandon() {
	if k.agentPID > 0 {
		proc.Kill(k.descendants)
		_, _ = syscall.Wait4(k.agentPID, nil, 0, nil)
	}
	if k.self.PID == 0 { // not yet in the folder
		return
	}
	segments, _ := journal.Segments(".")
	for _, segment := range segments {
		_ = os.Remove(segment.Path)
	}
	for _, name := range []string{wire.RosterFile, wire.SideScript, wire.ControlSocket, wire.SideSocket} {
		_ = os.Remove(name)
	}
}

func readConfig() (wire.Config, error) {
	var in sys.Buffer
	defer in.Free()
	for in.Len() < wire.Size(in.Bytes()) {
		if _, open := in.Fill(wire.HubFD); !open {
			return wire.Config{}, io.ErrUnexpectedEOF
		}
	}
	record, _, err := wire.Parse(in.Bytes())
	if err != nil || record.Kind != wire.Launch {
		return wire.Config{}, wire.ErrCorrupt
	}
	fields := wire.Fields{Rest: record.Body}
	config := fields.Config()
	return config, fields.Err
}

// sealDescriptors closes what the hub leaked, and keeps what it gave from the agent.
func sealDescriptors(tty bool) {
	last := wire.FolderFD
	if tty {
		last = wire.TerminalFD
	}
	for fd := wire.HubFD; fd <= last; fd++ {
		syscall.CloseOnExec(fd)
	}
	dir, err := os.Open(sys.OpenFDs)
	if err != nil {
		return
	}
	names, _ := dir.Readdirnames(-1)
	_ = dir.Close()
	for _, name := range names {
		fd, _ := strconv.Atoi(name)
		// Whatever this process opened itself is close-on-exec.
		flags, _, errno := syscall.Syscall(syscall.SYS_FCNTL, uintptr(fd), syscall.F_GETFD, 0)
		if fd > last && errno == 0 && flags&syscall.FD_CLOEXEC == 0 {
			_ = syscall.Close(fd)
		}
	}
}

func (k *keeper) listen(name string, accept func(fd, peer int)) error {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return err
	}
	if err := errors.Join(syscall.Bind(fd, &syscall.SockaddrUnix{Name: name}), syscall.Chmod(name, 0o600), syscall.Listen(fd, 128)); err != nil {
		return err
	}
	k.watch(fd, sys.Readable, func(sys.Interest) {
		conn, _, err := syscall.Accept(fd)
		if err == nil {
			peer, _ := proc.Peer(conn)
			accept(conn, peer)
		}
	})
	return nil
}

func pipe() (r, w int, err error) {
	var ends [2]int
	if err := syscall.Pipe(ends[:]); err != nil {
		return -1, -1, err
	}
	syscall.CloseOnExec(ends[0])
	syscall.CloseOnExec(ends[1])
	return ends[0], ends[1], nil
}

func (k *keeper) watchSignals() error {
	r, w, err := pipe()
	if err != nil {
		return err
	}
	k.wakeFD = w
	discard := make([]byte, 64)
	k.watch(r, sys.Readable, func(sys.Interest) {
		_, _ = sys.Read(r, discard)
		if k.terminated.Load() {
			k.leave(keepingFolder)
		}
		k.reap()
	})
	return nil
}

func (k *keeper) startAgent() (err error) {
	var ours, theirs [3]int
	var errs [3]error
	if k.config.TTY {
		ours[0], theirs[0], theirs[1] = wire.MasterFD, wire.TerminalFD, wire.TerminalFD
		ours[1], errs[1] = syscall.Dup(wire.MasterFD)
	} else {
		theirs[0], ours[0], errs[0] = pipe()
		ours[1], theirs[1], errs[1] = pipe()
	}
	ours[2], theirs[2], errs[2] = pipe()
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	k.stdin.end = k.watch(ours[0], 0, func(sys.Interest) { k.writeStdin() })
	k.stdout.end = k.watch(ours[1], sys.Readable, func(sys.Interest) { k.readStdout() })
	k.stderr.end = k.watch(ours[2], sys.Readable, func(sys.Interest) { k.readStderr() })

	k.agentPID, err = syscall.ForkExec(k.config.Path, k.config.Args, &syscall.ProcAttr{
		Dir: k.config.WorkDir, Env: marked(k.config.Env, k.config.Marker), Sys: sys.AgentAttr(k.config.TTY),
		Files: []uintptr{uintptr(theirs[0]), uintptr(theirs[1]), uintptr(theirs[2])},
	})
	for _, fd := range slices.Compact(theirs[:]) {
		_ = syscall.Close(fd)
	}
	return err
}

// marked adds the marker to env, in place of an outer launch's.
func marked(env []string, marker string) []string {
	prefix := []byte(marker)[:bytes.IndexByte([]byte(marker), '=')+1]
	env = slices.DeleteFunc(slices.Clone(env), func(v string) bool { return bytes.HasPrefix([]byte(v), prefix) })
	return append(env, marker)
}

func (k *keeper) enrolAgent() error {
	file, err := os.OpenFile(wire.RosterFile, os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	agent, _ := proc.Lookup(k.agentPID)
	_, err = file.Write(journal.AppendProcess(nil, agent))
	return errors.Join(err, file.Close())
}

// sideScript runs the side program from the keeper's own image, which outlives
// a replaced binary, or else from that binary's path. It is a script so that it
// still exits 2 with both gone: agents take "not found" from a hook as consent.
func sideScript() []byte {
	path, _ := os.Executable()
	quoted := "'" + string(bytes.ReplaceAll([]byte(path), []byte("'"), []byte(`'\''`))) + "'"
	self := "/proc/" + strconv.Itoa(os.Getpid())
	args := " " + wire.SideArg + ` "${0%/*}" "$@"` + "\n"
	return []byte("export GOMAXPROCS=1\n" +
		"[ " + self + `/cwd -ef "${0%/*}" ] && exec ` + self + "/exe" + args +
		"[ -x " + quoted + " ] && exec " + quoted + args +
		"echo '" + refusalPrefix + "the keeper is not running' >&2\nexit 2\n")
}
