package sandbox

import (
	"net/netip"
	"reflect"
	"testing"

	"github.com/supermux-go/supermux/internal/sandbox/confine"
	"github.com/supermux-go/supermux/internal/sandbox/seatbelt"
)

func TestASandboxInTheTermsOfMacOS(t *testing.T) {
	c := confine.Config{Proxy: netip.MustParseAddrPort("127.0.0.1:50000"), Sockets: []string{"/state/side.sock"}, Mounts: []confine.Mount{
		{Path: "/private/tmp", Access: confine.Private}, {Path: "/work", Access: confine.Writable}, {Path: "/work/.git/config", Access: confine.Guarded},
		{Path: "/agent", Access: confine.Layered}, {Path: "/state", Access: confine.Hidden}, {Path: "/state/files", Access: confine.Shown},
	}}
	got := seatbeltPolicy(Spec{Publish: []uint16{3000}, Endpoints: []string{"localhost:11434", "model.test:443"}}, c, "/temp")
	want := seatbelt.Policy{
		Writable: []string{"/temp", "/work", "/agent"}, ReadOnly: []string{"/work/.git/config", "/state/files"}, Hidden: []string{"/state"},
		Sockets: c.Sockets, Connect: []uint16{50000, 11434}, Listen: []uint16{3000},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
}
