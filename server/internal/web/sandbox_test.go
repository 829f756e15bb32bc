package web_test

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/sandbox"
	"github.com/supermux-go/supermux/permission"
)

func TestSandboxCardsAreAnswered(t *testing.T) {
	atBothWidths(t, func(r *rig) {
		if err := sandbox.Probe(r.ctx); err != nil {
			r.Skip(err)
		}
		curl := requireProgram(r.T, "curl")
		// A sandbox has /tmp to itself, so a write there would ask nothing.
		outside := must(os.MkdirTemp("/var/tmp", "smx"))
		r.Cleanup(func() { r.ok(os.RemoveAll(outside)) })
		var reached atomic.Bool
		site := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
		defer site.Close()
		options := inRun("s1", permission.Bypass)
		options.Sandbox = true
		turn, folder := r.ask(options, "run echo built > "+outside+"/report", "run "+curl+" -s "+site.URL)

		b := r.signIn("ana", api.Admin)
		b.sees(card(folder), "Let the sandbox write to a folder", "Sandboxed", outside, "Allow while this agent runs")
		b.fits("a folder card")
		b.save("sandbox-folder", true)
		b.click(card(folder) + ".allow_once")
		b.sees(".card", "Let the sandbox reach a host", "127.0.0.1")
		b.fits("a host card")
		b.save("sandbox-host", true)
		b.click(".card .reject_once")
		r.ends(turn, event.ReasonOK)
		if got := string(must(os.ReadFile(filepath.Join(outside, "report")))); got != "built\n" || reached.Load() {
			r.Errorf("the allowed write left %q; the denied host was reached: %t", got, reached.Load())
		}

		b.open("#/sessions")
		b.sees(".rows li", "sandboxed")
		b.open("#/sessions/s1")
		b.sees(".facts", "Sandbox\nOn")
		b.sees(".log", "Sandbox: Write to "+outside, "Allowed by ana", "Sandbox: Connect to 127.0.0.1", "Denied by ana")
		b.save("sandbox-session", true)
	})
}
