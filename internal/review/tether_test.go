package review

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"
)

func TestAHookAndItsChildrenDieWithTheirHub(t *testing.T) {
	if path := os.Getenv("HOOK_PIPE"); path != "" {
		_, _ = Command([]string{"sh", "-c", `sleep 1; exec >"$0"; sleep 300 & echo running; wait`, path})(t.Context(), reviewOf(""))
		return
	}
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	hub := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	hub.Env = append(os.Environ(), "HOOK_PIPE="+path)
	if err := hub.Start(); err != nil {
		t.Fatal(err)
	}
	pipe, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer pipe.Close()
	_ = pipe.SetReadDeadline(time.Now().Add(time.Minute)) // macOS has none for a named pipe
	said := bufio.NewReader(pipe)
	if line, err := said.ReadString('\n'); line != "running\n" {
		t.Fatalf("the hook said %q: %v", line, err)
	}
	_ = hub.Process.Kill()
	_ = hub.Wait()
	// The pipe ends once neither the hook nor its child holds it.
	if _, err := io.ReadAll(said); err != nil {
		t.Fatal(err)
	}
}
