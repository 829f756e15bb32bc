// Package tether runs a command so that it cannot outlive this process.
package tether

import (
	"fmt"
	"os/exec"
	"syscall"
)

// watchScript reads a process group's id, and kills that group if its input then ends without a further line.
const watchScript = `read -r group && ! read -r ended && kill -s KILL -- "-$group"`

// Run runs a command that leads its own process group, and has that group killed
// if this process dies first. A shell watches a pipe for that: Linux's signal on a
// parent's death would reach only the command and not its children, and macOS has none.
func Run(cmd *exec.Cmd) error {
	watcher := exec.Command("/bin/sh", "-c", watchScript)
	watcher.Dir, watcher.Env, watcher.SysProcAttr = "/", []string{}, &syscall.SysProcAttr{Setpgid: true}
	line, err := watcher.StdinPipe()
	if err != nil || watcher.Start() != nil {
		return cmd.Run() // on a system with no shell, the command matters more than its clean-up
	}
	defer func() {
		line.Close()
		_ = watcher.Wait() // its status says nothing
	}()
	if err := cmd.Start(); err != nil {
		return err
	}
	fmt.Fprintln(line, cmd.Process.Pid)
	defer fmt.Fprintln(line, "ended")
	return cmd.Wait()
}
