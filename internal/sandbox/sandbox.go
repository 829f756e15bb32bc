// Package sandbox confines an agent, and everything that it starts.
//
// The agent's command is wrapped in a warden, which is this executable again. The
// warden stays outside: it builds the sandbox, serves its proxy, and asks the hub
// about each folder and host. It runs under the agent's keeper and asks through the
// keeper's journal, so the sandbox and its open requests outlive the hub.
//
// Package layout decides what a sandbox holds, and docs/sandbox.md describes the whole.
package sandbox

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/supermux-go/supermux/internal/sandbox/confine"
	"github.com/supermux-go/supermux/internal/sandbox/proxy"
	"github.com/supermux-go/supermux/internal/vendors"
)

const (
	// wardenArg turns this executable into a warden. It starts the argument of init too.
	wardenArg = "--supermux-sandbox"
	// Variable carries the spec to the warden. Inside, it is "1".
	Variable = "SUPERMUX_SANDBOX"
	// ProxyURL stands for the proxy's URL in variables, arguments and the content of hidden files.
	ProxyURL = vendors.ProxyURL
	// maxSpec is below what Linux allows one variable.
	maxSpec = 120 << 10
	// failed is the warden's exit status when the sandbox could not start.
	failed = 125
	// failurePrefix starts what it then prints.
	failurePrefix = "supermux sandbox: "
)

// Spec describes a sandbox. It holds API keys, so it is never stored. Its JSON
// reaches only a warden, and the zero Spec allows nothing.
type Spec struct {
	Mounts []confine.Mount
	// NeverOffered are the paths that no grant may lie in or above.
	NeverOffered []string
	// Expected are folders that a rule allows, but that do not exist yet.
	Expected []string
	// QuietPaths are globs for harmless writes, which fail without a word.
	QuietPaths []string
	// GuardedInGrants are relative paths that stay read-only in any granted folder.
	GuardedInGrants []string

	// Endpoints are reached without asking, whatever their address. QuietHosts are
	// refused without asking. Each is HOST or HOST:PORT, and HOST may start with "*.".
	Endpoints, QuietHosts []string
	// Models are the routes on which the proxy adds a key.
	Models []proxy.Model
	// Registries has the warden mark the hosts that the user's package tools fetch from.
	Registries bool
	// Publish are the ports inside that the user can reach on loopback.
	Publish []uint16

	// Unset names the variables that stay outside, and Set adds NAME=VALUE.
	Unset, Set []string
	// NoHold lets a write outside fail at once, with no request.
	NoHold bool
	// Nested lets the program make a sandbox of its own: see [confine.Config].
	Nested bool
	// Keychain opens the macOS keychain, for an agent whose login is there.
	Keychain bool

	// Socket is where the warden asks, after a line with Greeting. The programs inside
	// may reach it too. If it is empty, the warden asks on descriptor 3.
	Socket, Greeting string
}

// Wrap returns the arguments and the environment with which this executable runs a
// program in a sandbox. The program starts in the warden's own working folder.
func Wrap(spec Spec, path string, args, env []string) (wrappedArgs, wrappedEnv []string, err error) {
	// One processor keeps the warden small. The program gets the user's own setting.
	const processors = "GOMAXPROCS"
	spec.Unset = append(slices.Clip(spec.Unset), processors)
	if at := slices.IndexFunc(env, named(processors)); at >= 0 {
		spec.Set = append([]string{env[at]}, spec.Set...)
	}
	text, err := json.Marshal(spec)
	if err != nil {
		return nil, nil, err
	}
	if len(text) > maxSpec {
		return nil, nil, fmt.Errorf("the sandbox's description is over %d KiB; use fewer rules that name paths", maxSpec>>10)
	}
	wrappedEnv = override(env, []string{processors + "=1", Variable + "=" + string(text)})
	return append([]string{"supermux-sandbox", wardenArg, path}, args...), wrappedEnv, nil
}

func named(name string) func(entry string) bool {
	return func(entry string) bool { return strings.HasPrefix(entry, name+"=") }
}

// override returns env with each of the entries in place of any by the same name.
func override(env, entries []string) []string {
	env = slices.Clone(env)
	for _, entry := range entries {
		name, _, _ := strings.Cut(entry, "=")
		env = append(slices.DeleteFunc(env, named(name)), entry)
	}
	return env
}

// Self returns the path by which a process, or a child that it has just forked, runs its own executable.
func Self() (string, error) {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe", nil // works even after the file was replaced
	}
	return os.Executable()
}

// Confine changes a command that has not started, so that it runs in a sandbox.
// Killing it ends all that it started. Decide answers its asks, one at a time.
// Call release once the command has ended, or has failed to start.
func Confine(cmd *exec.Cmd, spec Spec, decide func(Ask) Answer) (release func(), err error) {
	self, err := Self()
	if err := cmp.Or(cmd.Err, err); err != nil {
		return nil, err
	}
	spec.Socket = ""
	args, env, err := Wrap(spec, cmd.Path, cmd.Args, cmd.Environ())
	if err != nil {
		return nil, err
	}
	ours, theirs, err := socketPair()
	if err != nil {
		return nil, err
	}
	cmd.Path, cmd.Args, cmd.Env, cmd.ExtraFiles = self, args, env, []*os.File{theirs}
	done := make(chan struct{})
	go func() {
		defer close(done)
		for lines := bufio.NewScanner(ours); lines.Scan(); {
			ask := ParseAsk(lines.Bytes())
			answer := decide(ask)
			_, _ = ours.Write(append(ask.Reply(answer.Allow, answer.Reason), '\n')) // the command may have ended
		}
	}()
	return func() {
		_, _ = theirs.Close(), ours.Close()
		<-done
	}, nil
}

func socketPair() (ours, theirs *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, os.NewSyscallError("socketpair", err)
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	_ = syscall.SetNonblock(fds[0], true) // so that closing it ends a read
	return os.NewFile(uintptr(fds[0]), "sandbox"), os.NewFile(uintptr(fds[1]), "hub"), nil
}

// Probe really starts a sandbox. Its error has the cause and the cure.
func Probe(ctx context.Context) error {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", ":")
	cmd.Dir, cmd.Env = "/", []string{}
	release, err := Confine(cmd, Spec{NoHold: true}, func(Ask) Answer { return Answer{} })
	if err != nil {
		return err
	}
	defer release()
	output, err := cmd.CombinedOutput()
	if said := bytes.TrimSpace(output); err != nil && len(said) > 0 {
		return errors.New(strings.TrimPrefix(string(said), failurePrefix))
	}
	return err
}
