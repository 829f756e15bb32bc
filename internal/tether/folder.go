package tether

import (
	"os"
	"os/exec"
	"syscall"
)

// removeScript removes a folder once its input ends. It tries twice, since what
// lives in the folder may still be writing at first.
const removeScript = `read -r never; rm -rf -- "$1"; sleep 3; rm -rf -- "$1"`

// Folder makes a private temporary folder that goes when remove is called, or else
// as soon as this process dies, however it does.
func Folder(pattern string) (dir string, remove func() error, err error) {
	dir, err = os.MkdirTemp("", pattern)
	if err != nil {
		return "", nil, err
	}
	watcher := exec.Command("/bin/sh", "-c", removeScript, "sh", dir)
	watcher.Dir, watcher.Env = "/", []string{"PATH=/usr/bin:/bin:" + os.Getenv("PATH")}
	watcher.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if _, err = watcher.StdinPipe(); err == nil {
		err = watcher.Start()
	}
	if err != nil {
		_ = os.Remove(dir) // the error that matters is the first
		return "", nil, err
	}
	return dir, func() error {
		err := os.RemoveAll(dir)
		_ = watcher.Process.Kill() // it has nothing left to do
		_ = watcher.Wait()
		return err
	}, nil
}
