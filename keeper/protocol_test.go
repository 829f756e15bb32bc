package keeper_test

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/supermux-go/supermux/keeper"
	"github.com/supermux-go/supermux/keeper/internal/wire"
)

func TestBadMessagesOnlyEndTheirConnection(t *testing.T) {
	t.Parallel()
	parent, err := os.MkdirTemp("/tmp", "keeper") // short enough to dial
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(parent) })
	dir := start(t, shell(filepath.Join(parent, "launch"), "exec cat")).dir

	message := func(kind wire.Kind, body []byte) []byte { return wire.Append(nil, wire.Header{Kind: kind}, body) }
	commit := func(text string) []byte {
		return wire.AppendFrame(wire.AppendText(nil, ""), wire.Frame{Line: []byte(text)})
	}
	hello := message(wire.Attach, nil)
	flipped := message(wire.Commit, commit("flipped"))
	flipped[len(flipped)-1]++
	for name, sent := range map[string][]byte{
		"text":             []byte(strings.Repeat("not a record ", 5)),
		"before attaching": message(wire.Commit, commit("early")),
		"bad checksum":     slices.Concat(hello, flipped),
		"unknown kind":     slices.Concat(hello, message(99, nil)),
		"short frame":      slices.Concat(hello, message(wire.Commit, commit("short")[:5])),
		"two lines":        slices.Concat(hello, message(wire.Commit, commit("a\nb"))),
		"short list":       slices.Concat(hello, message(wire.KillCommands, []byte{9})),
	} {
		conn, err := net.Dial("unix", filepath.Join(dir, wire.ControlSocket))
		check(t, err)
		check(t, conn.SetDeadline(time.Now().Add(patience)))
		_, err = conn.Write(sent)
		check(t, err)
		if _, err := io.ReadAll(conn); os.IsTimeout(err) {
			t.Fatalf("%s: the connection stayed open", name)
		}
		conn.Close()
	}

	h := attach(t, dir, 0)
	if first := h.commit(line("fine")); first.Seq != 1 {
		t.Fatalf("%d bad messages were journaled", first.Seq-1)
	}
	h.says("fine")
}

func TestControlGetsThroughAFlood(t *testing.T) {
	t.Parallel()
	h := start(t, script(t, "yes "+strings.Repeat("y", 1000)+" & read stop"))
	h.next()
	check(t, h.Commit(nil, line("stop")))
	entry := h.next()
	for ; entry.Kind != keeper.Exit; entry = h.next() {
		h.Ack(entry.Seq)
	}
	if entry.Status != "exit status 0" {
		t.Fatalf("got %+v", entry)
	}
}
