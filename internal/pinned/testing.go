package pinned

import (
	"errors"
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
