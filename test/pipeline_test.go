package test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/keeper"
	"github.com/supermux-go/supermux/permission"
)

func TestARemoteAdminCannotLoosenASessionThatIsLocalOnlyByItsOwnOption(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	s := r.create(supermux.SessionOptions{LocalOnly: true, Permissions: level(permission.Allowlist)})
	turn := r.script(s, "run touch no")
	r.ok(s.Respond(r.ctx, r.request(turn).RequestID, permission.Answer{Kind: permission.RejectAlways}))
	r.wait(turn, event.ReasonOK)
	remote, refusal := r.hub.As("ana", api.Admin), must(r.hub.Grants(r.ctx))[0]

	r.fails(remote.RevokeGrant(r.ctx, refusal.ID), api.ErrForbidden, "local only")
	_, err := remote.Session(s.ID()).Do(r.ctx, api.Message{Text: "script: say hi", Checks: []string{"mkdir no"}})
	r.fails(err, api.ErrForbidden, "local only")
	r.onDisk()
	r.ok(r.hub.RevokeGrant(r.ctx, refusal.ID))
}

func TestAskGivesATypedAnswerOrSaysWhyNot(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	s := r.create(supermux.SessionOptions{Permissions: level(permission.ReadOnly), Unattended: true})
	numbers, err := supermux.Ask[[]int](r.ctx, s, "script: say They are [2, 3].")
	r.ok(err)
	equal(r, "the answer", fmt.Sprint(numbers), "[2 3]")
	_, err = supermux.Ask[[]int](r.ctx, s, `script: say ["two"]`)
	r.fails(err, api.ErrInvalidOutput, "3 attempts")
	_, err = supermux.Ask[chan int](r.ctx, s, "hello")
	r.fails(err, api.ErrInvalidInput, "no JSON Schema")
}

// The demo agent makes one call at a time, so its command writes both to the bridge.
func TestTwoChildrenWorkAtOnce(t *testing.T) {
	t.Parallel()
	r := newRig(t, supermux.Options{})
	s := r.create(supermux.SessionOptions{Permissions: level(permission.Bypass), Delegates: []string{"demo"}})
	launch := must(filepath.Glob(filepath.Join(r.options.StateDir, "launches", "*")))[0]
	const call = `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"delegate","arguments":` +
		`{"agent":"demo","prompt":"script: run touch began%[1]d; until test -e began%d; do sleep 0.05; done"}}}` + "\n"
	r.ok(os.WriteFile(r.dir+"/calls", fmt.Appendf(fmt.Appendf(nil, call, 1, 2), call, 2, 1), 0o600))
	bridge := strings.Join(keeper.SideCommand(launch, "tools", true), " ")
	turn := r.script(s, "run { cat calls; until test -e done; do sleep 0.05; done; } | "+bridge+" | { head -n 2 > replies; touch done; }")
	r.wait(turn, event.ReasonOK)
	equal(r, "the children that answered", strings.Count(string(must(os.ReadFile(r.dir+"/replies"))), `"structuredContent"`), 2)
}
