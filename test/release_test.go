package test

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

var writeState = flag.String("write-state", "", "a new folder to fill with this version's state, as a fixture")

var forever = supermux.Retention{Events: 200 * 365 * 24 * time.Hour, Audit: 200 * 365 * 24 * time.Hour}

// TestWriteState makes a state folder with a closed session, a grant, a token,
// and a session whose hub and keeper died with a request open and a message queued.
func TestWriteState(t *testing.T) {
	if *writeState == "" {
		t.Skip("it runs with -write-state, when a format changes")
	}
	r := newRig(t, supermux.Options{Name: "fixture", Retention: forever, Config: withLoad(supermux.Config{})})
	closed := r.create(supermux.SessionOptions{ID: "closed", Agent: "load", Dir: "/usr", Permissions: level(permission.Allowlist)})
	turn := must(closed.SendMessage(r.ctx, api.Message{Text: "ask 1 ;; stream 2 8", Key: "first"}))
	r.ok(closed.Respond(r.ctx, r.request(turn).RequestID, always))
	r.wait(turn, event.ReasonOK)
	r.ok(closed.Close(r.ctx))
	must(r.hub.CreateToken(r.ctx, api.Token{Name: "phone", Role: api.Approver}))

	open := r.create(supermux.SessionOptions{ID: "open", Agent: "load", Dir: "/"})
	r.request(must(open.Send(r.ctx, "ask 1")))
	must(open.SendMessage(r.ctx, api.Message{Text: "stream 1 4", Key: "queued"}))
	keeper := r.info(open).KeeperPID
	r.ok(r.hub.Detach(r.ctx))
	r.ok(syscall.Kill(keeper, syscall.SIGKILL))
	r.ok(filepath.WalkDir(r.options.StateDir, func(path string, entry fs.DirEntry, err error) error {
		// What names a process or a program would mean nothing on another machine.
		if name := entry.Name(); strings.HasPrefix(name, "keeper") || name == "hub.lock" {
			return os.Remove(path)
		}
		return err
	}))
	r.ok(os.CopyFS(*writeState, os.DirFS(r.options.StateDir)))
}

func fixtureRig(t *testing.T) *rig {
	r := newRig(t, supermux.Options{Retention: forever, Config: withLoad(supermux.Config{})})
	r.ok(r.hub.Close(r.ctx))
	r.options.StateDir = t.TempDir()
	r.ok(os.CopyFS(r.options.StateDir, os.DirFS("testdata/state-v1")))
	return r
}

func TestTheFirstStateFormatOpensWhole(t *testing.T) {
	t.Parallel()
	r := fixtureRig(t)
	r.open()
	defer r.hub.Close(r.ctx)
	closed, open := r.hub.Session("closed"), r.hub.Session("open")
	equal(r, "the level", r.info(closed).Permissions.Level, permission.Allowlist)
	equal(r, "the token", must(r.hub.Tokens(r.ctx))[0].Role, api.Approver)
	first := must(closed.SendMessage(r.ctx, api.Message{Text: "again", Key: "first"}))
	equal(r, "the old turn's text whole", strings.HasSuffix(r.wait(first, event.ReasonOK).Text, streamText(2, 8)), true)
	r.decided(must(closed.Send(r.ctx, "ask 1")), "allow by grant")
	r.history(closed)

	queued := must(open.SendMessage(r.ctx, api.Message{Text: "again", Key: "queued"}))
	equal(r, "the queued turn's text", r.wait(queued, event.ReasonOK).Text, streamText(1, 4))
	var audit []string
	for entry, err := range r.hub.Audit(r.ctx, supermux.AuditFilter{SessionID: "open"}) {
		r.ok(err)
		audit = append(audit, fmt.Sprint(entry.What, " ", entry.Outcome))
	}
	equal(r, "the audit", fmt.Sprint(audit), "[make step-0 cancelled]")
	equal(r, "the turns", len(bodies[event.TurnComplete](r.history(open))), 2)
}

func TestNewerStateIsRefusedAndLeftAsItIs(t *testing.T) {
	t.Parallel()
	contents := func(dir string) (all string) {
		_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, _ error) error {
			if entry.Type().IsRegular() && entry.Name() != "hub.lock" {
				all += path + string(must(os.ReadFile(path)))
			}
			return nil
		})
		return all
	}
	for _, pattern := range []string{"hub.json", "grants.json", "tokens.json", "sessions/*"} {
		r := fixtureRig(t)
		path := must(filepath.Glob(filepath.Join(r.options.StateDir, pattern)))[0]
		r.ok(os.WriteFile(path, []byte(`{"version":99,"data":["another shape"]}`), 0o600))
		before := contents(r.options.StateDir)
		_, err := supermux.Open(r.ctx, r.options)
		r.fails(err, api.ErrUnsupportedOperation, "newer version")
		equal(r, "the folder unchanged", contents(r.options.StateDir) == before, true)
	}
}
