package keeper

import (
	"bytes"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"testing"
	"time"

	"github.com/supermux-go/supermux/internal/testkit/golden"
	"github.com/supermux-go/supermux/keeper/internal/journal"
	"github.com/supermux-go/supermux/keeper/internal/proc"
	"github.com/supermux-go/supermux/keeper/internal/wire"
)

var update = flag.Bool("update", false, "rewrite testdata/frames.golden")

const firstSegment = "journal-00000000000000000001"

type sample struct {
	name  string
	bytes []byte
}

func entrySamples() (samples []sample) {
	frame := wire.Frame{To: 1, Line: []byte("yes")}
	for kind, s := range []sample{
		wire.Stdout:   {"Stdout", []byte("ask")},
		wire.Stderr:   {"Stderr", []byte("warn")},
		wire.Commit:   {"Commit", wire.AppendFrame(wire.AppendText(nil, "note"), frame)},
		wire.Side:     {"Side", append(wire.AppendText(nil, "hook"), "{}"...)},
		wire.SideGone: {"SideGone", wire.AppendUint(nil, 4)},
		wire.Expired:  {"Expired", wire.AppendFrame(wire.AppendText(nil, ""), wire.Frame{To: 2, Line: []byte("no")})},
		wire.Exit:     {"Exit", wire.Ending{Status: "why", Code: -1, Limit: true}.Encode()},
	} {
		samples = append(samples, sample{s.name, wire.Append(nil, wire.Header{Kind: wire.Kind(kind), Seq: uint64(kind + 1), Time: 1e18}, s.bytes)})
	}
	return samples
}

func messageSamples() []sample {
	message := func(kind wire.Kind, seq uint64, body []byte) []byte {
		return wire.Append(nil, wire.Header{Kind: kind, Seq: seq}, body)
	}
	config := wire.Config{
		Path: "/a", WorkDir: "/w", Marker: "M=1", Args: []string{"a"}, Env: []string{"E=1"}, TTY: true,
		ParkedDeadline: 1, MaxLine: 2, MaxUnacked: 3, MaxJournal: 400,
		Requests: []wire.Pattern{{Channel: "c", ID: "id", Refusal: "no", Match: map[string]string{"a": "b", "c": ""}}},
	}
	return []sample{
		{"Welcome", message(wire.Welcome, 0, wire.Greeting{KeeperPID: 1, AgentPID: 2, Head: 3, MaxCommit: 4, MaxUnacked: 5, Env: config.Env}.Encode())},
		{"Refused", message(wire.Refused, 2, []byte("why"))},
		{"Launch", message(wire.Launch, 0, config.Encode())},
		{"Attach", message(wire.Attach, 7, nil)},
		{"Ack", message(wire.Ack, 7, nil)},
		{"Trim", message(wire.Trim, 7, nil)},
		{"Signal", message(wire.Signal, 2, nil)},
		{"KillCommands", message(wire.KillCommands, 0, wire.AppendList(nil, []string{"spare"}))},
		{"Stop", message(wire.Stop, 0, nil)},
		{"Release", message(wire.Release, 0, nil)},
	}
}

func joined(start []byte, samples []sample) []byte {
	for _, s := range samples {
		start = append(start, s.bytes...)
	}
	return start
}

// Running keepers outlive an upgrade, so a change here needs a new version.
func TestFramesGolden(t *testing.T) {
	roster := journal.Roster{Boot: "boot", Marker: "M=1", Processes: []proc.Process{{PID: 2, Start: 3}}}
	samples := []sample{{"journal", wire.Preamble(wire.JournalMagic)}, {"protocol", wire.Preamble(wire.ProtocolMagic)}, {"roster", roster.Encode()}}
	var got []byte
	for _, s := range append(append(samples, entrySamples()...), messageSamples()...) {
		got = fmt.Appendf(got, "%-12s %x\n", s.name, s.bytes)
	}
	golden.Check(t, "testdata/frames.golden", string(got), *update, golden.Lines)
}

func TestReadsAVersion1Journal(t *testing.T) {
	want := []Entry{
		{Kind: Stdout, Line: []byte("ask")},
		{Kind: Stderr, Line: []byte("warn")},
		{Kind: Commit, Note: []byte("note"), Frames: []Frame{{1, []byte("yes")}}},
		{Kind: Side, Channel: "hook", Line: []byte("{}")},
		{Kind: SideGone, Ref: 4},
		{Kind: Expired, Frames: []Frame{{2, []byte("no")}}},
		{Kind: Exit, Status: "why", Code: -1, Limit: true},
	}
	for i := range want {
		want[i].Seq, want[i].Time = uint64(i+1), time.Unix(0, 1e18)
	}
	var got []Entry
	for entry, err := range Salvage("testdata/v1", 0) {
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, entry)
	}
	if !reflect.DeepEqual(got, want) {
		t.Fatalf("got %+v", got)
	}
}

type duplex struct {
	io.Reader
	io.Writer
}

func TestNewerKeeperIsSentNothing(t *testing.T) {
	var sent bytes.Buffer
	_, err := greet(duplex{bytes.NewReader([]byte("SMXK\x02\x00\x00\x00")), &sent}, []byte("attach"))
	if !errors.Is(err, ErrNewer) || sent.Len() > 0 {
		t.Fatalf("got %v after sending %q", err, sent.Bytes())
	}
}

// Whatever follows or overwrites a journal, what is read is a prefix of what was written.
func FuzzJournal(f *testing.F) {
	whole := joined(wire.Preamble(wire.JournalMagic), entrySamples())
	want, _, _ := decodeBatch(whole[wire.PreambleSize:], 0)
	f.Add(uint(0), []byte("SMXJ"))
	f.Add(uint(40), []byte{0xff, 0xff, 0xff, 0xff})
	f.Add(uint(len(whole)), make([]byte, 64))
	f.Add(uint(len(whole)), entrySamples()[0].bytes)
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, at uint, damage []byte) {
		data := bytes.Clone(whole)
		data = append(data, damage[copy(data[at%uint(len(data)+1):], damage):]...)
		if err := os.WriteFile(filepath.Join(dir, firstSegment), data, 0o600); err != nil {
			t.Fatal(err)
		}
		n := 0
		err := readJournal(dir, 0, func(e Entry) bool {
			if n >= len(want) || !reflect.DeepEqual(e, want[n]) {
				t.Errorf("entry %d is %+v", n+1, e)
			}
			n++
			return true
		})
		if err != nil || bytes.HasPrefix(data, whole) && n != len(want) {
			t.Fatalf("read %d entries: %v", n, err)
		}
	})
}

// Any body under a valid checksum is refused, or decodes to what encodes and decodes the same.
func FuzzProtocol(f *testing.F) {
	for _, s := range append(entrySamples(), messageSamples()...) {
		f.Add(s.bytes[8], s.bytes[wire.HeaderSize:])
	}
	f.Fuzz(func(t *testing.T, kind byte, body []byte) {
		record := wire.Append(nil, wire.Header{Kind: wire.Kind(kind), Seq: 1}, body)
		if entries, size, err := decodeBatch(record, 0); err == nil && (len(entries) != 1 || size != len(record)) {
			t.Fatalf("got %d entries in %d of %d bytes", len(entries), size, len(record))
		}
		if entries, _, err := decodeBatch(record[:len(record)-1], 0); len(entries) > 0 || err != nil {
			t.Fatalf("an unfinished record gave %+v, %v", entries, err)
		}
		_, _, _ = decodeBatch(body, 0)
		stream := bytes.NewReader(append(wire.Preamble(wire.ProtocolMagic), record...))
		if g, err := greet(duplex{stream, io.Discard}, nil); err == nil {
			if again := (&wire.Fields{Rest: g.Encode()}).Greeting(); !reflect.DeepEqual(g, again) {
				t.Fatalf("%+v became %+v", g, again)
			}
		}
		fields := wire.Fields{Rest: body}
		if c := fields.Config(); fields.Err == nil {
			if again := (&wire.Fields{Rest: c.Encode()}).Config(); !reflect.DeepEqual(c, again) {
				t.Fatalf("%+v became %+v", c, again)
			}
		}
	})
}
