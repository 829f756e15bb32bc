package web_test

import (
	"testing"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

func TestAdminRunsASession(t *testing.T) {
	r := newRig(t)
	b := r.signIn("ana", api.Admin)
	b.click(".new-session")
	b.choose("[name=agent]", "demo")
	b.typeIn("[name=id]", "s1")
	b.typeIn("[name=prompt]", "script: run touch a")
	b.typeIn("[name=dir]", "shop\r")
	b.sees("dialog .problem", "absolute")
	evaluate[string](b, js(`document.querySelector("[name=dir]").value = %s`, r.dir))
	b.click("dialog .primary")
	b.sees("h1", "s1")
	b.sees(".lasting", "Remembers touch for this project")
	b.click(".allow_always")
	b.sees(".log", "Turn finished")

	b.typeIn("[name=message]", "script: run touch b ;; write c text")
	b.click(".composer button")
	b.sees(".card", "Edit a file")
	r.onDisk("a", "b")
	b.choose(".level select", "accept-edits")
	b.click(".level button")
	b.sees(".toast:has(p + p)", "level accept-edits applies now")
	b.counts(".card", 0)
	b.counts(".entry-diff", 1)
	r.onDisk("a", "b", "c")

	b.counts(".page-heading .idle.state", 1)
	b.click(".close-session")
	b.sees(".page-heading", "closed")
	if s := must(r.hub.Session("s1").Info(r.ctx)); s.Owner != "ana" || s.Permissions.Level != permission.AcceptEdits || s.State != event.Closed {
		t.Errorf("the session is %+v", s)
	}

	b.click(`nav a[href="#/grants"]`)
	b.click(".revoke")
	b.sees(".empty", "Nothing is remembered")
	if grants := must(r.hub.Grants(r.ctx)); len(grants) > 0 {
		t.Errorf("revoking left %+v", grants)
	}

	b.click(`nav a[href="#/audit"]`)
	b.sees(".audit li", "touch a", "by ana", "by grant", "level set to accept-edits")
	b.typeIn(".filter", "touch b")
	b.counts(".audit li", 1)
}
