package pinned

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
)

var tool = Package{Name: "@acme/tool", Version: "1.2.3", Program: "tool-{os}/*/run"}

// fakeNPM makes the cache empty, and npm a script. It returns the file in which npm notes its calls.
func fakeNPM(t *testing.T, script string) (calls string) {
	dir := t.TempDir()
	calls = filepath.Join(dir, "calls")
	script = "#!/bin/sh\nPATH=/usr/bin:/bin\necho \"$*\" >> " + calls + "\n" + script
	if err := os.WriteFile(filepath.Join(dir, "npm"), []byte(script), 0o755); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	t.Setenv("HOME", dir)
	t.Setenv("XDG_CACHE_HOME", dir)
	return calls
}

const installs = "mkdir -p node_modules/tool-" + runtime.GOOS + "/bin && : > node_modules/tool-" + runtime.GOOS + "/bin/run\n"

func TestParallelInstallsFetchOnce(t *testing.T) {
	calls := fakeNPM(t, installs)
	var group sync.WaitGroup
	for range 8 {
		group.Go(func() {
			program, err := tool.Install(t.Context())
			if info, statErr := os.Stat(program); err != nil || statErr != nil || info.Mode()&0o100 == 0 {
				t.Errorf("got %q, %v; want an executable file", program, err)
			}
		})
	}
	group.Wait()
	made, _ := os.ReadFile(calls)
	if strings.Count(string(made), "\n") != 1 || !strings.Contains(string(made), "--ignore-scripts") || !strings.HasSuffix(string(made), " @acme/tool@1.2.3\n") {
		t.Errorf("npm was called as:\n%s", made)
	}

	t.Setenv("PATH", "")
	if _, err := tool.Install(t.Context()); err != nil {
		t.Errorf("an installed package needs npm: %v", err)
	}
}

func TestAFailedInstallLeavesNothingToRun(t *testing.T) {
	for script, want := range map[string]string{installs + "echo no network; exit 1": "no network", "": "the package has no"} {
		fakeNPM(t, script)
		for range 2 {
			if _, err := tool.Install(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want an error that says %q", err, want)
			}
		}
	}
}

// verdict notes how Require ended a test.
type verdict struct {
	testing.TB
	ended string
}

func (v *verdict) Context() context.Context { return context.Background() }
func (v *verdict) Skip(...any)              { v.ended = "skip"; runtime.Goexit() }
func (v *verdict) Fatal(...any)             { v.ended = "fail"; runtime.Goexit() }

func TestWithoutNPM(t *testing.T) {
	fakeNPM(t, "")
	t.Setenv("PATH", "")
	if _, err := tool.Install(t.Context()); !errors.Is(err, ErrNoNPM) {
		t.Errorf("got %v, want ErrNoNPM", err)
	}
	if testing.Short() {
		return
	}
	for ci, want := range map[string]string{"": "skip", "true": "fail"} {
		t.Setenv("CI", ci)
		v := &verdict{TB: t}
		var group sync.WaitGroup
		group.Go(func() { Require(v, tool) })
		group.Wait()
		if v.ended != want {
			t.Errorf("with CI=%q the test ended as %q, want %q", ci, v.ended, want)
		}
	}
}
