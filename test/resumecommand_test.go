package test

import (
	"testing"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/demo"
	"github.com/supermux-go/supermux/internal/vendors"
)

type resumable struct{ adapters.Adapter }

func (resumable) Plain() vendors.Plain { return vendors.Plain{Resume: []string{"--resume"}} }

func TestOnlyAnAdminSeesTheAgentsCommand(t *testing.T) {
	t.Parallel()
	agents := map[string]supermux.Agent{"mine": {Adapter: resumable{demo.Adapter()}}}
	r := newRig(t, supermux.Options{Config: supermux.Config{Agents: agents}})
	s := r.create(supermux.SessionOptions{Agent: "mine"})
	r.wait(r.script(s, "say hi"), event.ReasonOK)

	equal(r, "shown to a local caller", r.info(s).ResumeCommand != "", true)
	for role, shown := range map[api.Role]bool{api.Viewer: false, api.Approver: false, api.Admin: true} {
		guest := r.hub.As("ada", role)
		equal(r, "shown to the "+string(role), r.info(guest.Session(s.ID())).ResumeCommand != "", shown)
		equal(r, "listed for the "+string(role), must(guest.Sessions(r.ctx))[0].ResumeCommand != "", shown)
	}
}
