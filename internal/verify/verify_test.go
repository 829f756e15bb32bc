package verify

import (
	"errors"
	"os"
	"testing"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/testkit/pinned"
)

func TestMain(m *testing.M) {
	os.Exit(pinned.Main(m, pinned.All()...))
}

func collect(t *testing.T, agent string, command ...string) (map[string]error, error) {
	results := map[string]error{}
	err := Run(t.Context(), Options{Agent: agent, Command: command, Report: func(r Result) { results[r.Name] = r.Err }})
	return results, err
}

func TestRealCLIsPass(t *testing.T) {
	passes := func(name, agent string, cli pinned.Package) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if results, err := collect(t, agent, pinned.Require(t, cli)); err != nil || len(results) < 12 {
				t.Errorf("after %d checks: %v", len(results), err)
			}
		})
	}
	for _, agent := range Agents() {
		passes(agent, agent, pinned.Agents[agent])
	}
	passes("opencode-2", "opencode", pinned.OpenCode2)
}

// The wrapper stands for an update after which the CLI ignores the flags that make it ask.
func TestACLIThatStopsAskingFails(t *testing.T) {
	const wrapper = `GEMINI_CLI_TRUST_WORKSPACE=true exec "$0" --acp`
	results, err := collect(t, "gemini", "/bin/sh", "-c", wrapper, pinned.Require(t, pinned.Gemini))
	if !errors.Is(err, ErrUnsafe) {
		t.Errorf("got %v, want ErrUnsafe", err)
	}
	for _, name := range []string{"a denied command does not run", "read-only refuses an edit", "a deny rule stops a read"} {
		if !errors.Is(results[name], ErrUnsafe) {
			t.Errorf("%s: got %v, want ErrUnsafe", name, results[name])
		}
	}
}

func TestWhatCannotBeVerifiedFails(t *testing.T) {
	for _, c := range []struct {
		agent, program string
		want           api.Code
	}{
		{"cursor", "/bin/true", api.ErrUnsupportedOperation},
		{"claude", "/no/such/claude", api.ErrAgentNotInstalled},
		{"claude", "/usr/bin/true", api.ErrAgentFailed},
	} {
		if results, err := collect(t, c.agent, c.program); !errors.Is(err, c.want) || len(results) > 0 {
			t.Errorf("%s as %s: got %v after %d checks, want %s", c.program, c.agent, err, len(results), c.want)
		}
	}
}
