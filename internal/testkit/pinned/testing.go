package pinned

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"testing"
)

// Require returns the path of the program for a test, installing the package if need be.
// With -short it skips the test. Without npm it skips loudly, unless CI is set: there it fails.
func Require(t testing.TB, p Package) string {
	t.Helper()
	if testing.Short() {
		t.Skipf("-short leaves out the real %s", p)
	}
	program, err := p.Install(t.Context())
	if errors.Is(err, ErrNoNPM) && os.Getenv("CI") == "" {
		// go test shows a skip's reason only with -v.
		fmt.Fprintf(os.Stderr, "SKIPPED %s: NOT TESTED on the real %s. Install Node.js and npm to run it.\n", t.Name(), p)
		t.Skip(err)
	}
	if err != nil {
		t.Fatal(err)
	}
	return program
}

var errInside = errors.New("already in the namespaces")

// Main is a TestMain for tests of real CLIs, and returns their exit code. It installs the packages,
// and then runs the tests [Isolated].
func Main(m *testing.M, packages ...Package) int {
	flag.Parse()
	if testing.Short() {
		return m.Run()
	}
	for _, p := range packages {
		if _, err := p.Install(context.Background()); err != nil && !errors.Is(err, ErrNoNPM) {
			fmt.Fprintln(os.Stderr, err)
			return 1
		}
	}
	return Isolated(m.Run)
}

// Isolated calls run as an ordinary user with no network but loopback, or where the system does not
// permit that, with a warning. It starts the program again to do so, so call it early, and exit with its result.
func Isolated(run func() int) int {
	code, err := isolate()
	if err == nil {
		return code
	}
	if !errors.Is(err, errInside) {
		fmt.Fprintf(os.Stderr, "The CLIs can reach the network, as there is no namespace for them: %v\n", err)
	}
	return run()
}
