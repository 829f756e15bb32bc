package bus

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/supermux-go/supermux/api"
)

// store is an embedded server with the writer of the hub "h".
type store struct {
	*testing.T
	ctx     context.Context
	dir     string
	options WriterOptions
	server  *Server
	conn    *Conn
	writer  *Writer
	seqs    map[string]uint64
}

func newStore(t *testing.T) *store {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	keep := Retention{Age: time.Hour, Bytes: 1 << 30}
	s := &store{T: t, ctx: ctx, dir: t.TempDir(), seqs: map[string]uint64{}}
	s.options = WriterOptions{Hub: "h", Events: keep, Audit: keep, Log: slog.New(slog.DiscardHandler)}
	s.open()
	t.Cleanup(s.close)
	return s
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s *store) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

func (s *store) open() {
	s.server = must(StartServer(ServerOptions{Dir: s.dir, Streams: true}))
	s.conn, s.options.Server = must(DialShared(s.server.InProcessConn)), s.server
	s.writer = must(NewWriter(s.ctx, s.conn, s.options))
}

func (s *store) close() {
	s.writer.Close()
	s.conn.Close()
	s.server.Close()
}

// put stores a session's next events, and returns the last one's stream sequence.
func (s *store) put(session string, bodies ...[]byte) uint64 {
	var records []Record
	for _, body := range bodies {
		s.seqs[session]++
		records = append(records, Record{Stream: Events, Session: session, Leaf: "text", Mark: Mark{Seq: s.seqs[session]}, Data: body})
	}
	stored := make(chan uint64, 1)
	s.writer.Store(records, func(streamSeq uint64) { stored <- streamSeq })
	select {
	case streamSeq := <-stored:
		return streamSeq
	case <-s.ctx.Done():
		panic(fmt.Sprint("nothing was stored: ", s.writer.Failure()))
	}
}

// numbered gives bodies such as "word-1.", each padded to the size.
func numbered(word string, count, size int) (bodies [][]byte) {
	for i := range count {
		bodies = append(bodies, fmt.Appendf(nil, "%-*s", size, fmt.Sprintf("%s-%d.", word, i+1)))
	}
	return bodies
}

func (s *store) read(session string) (bodies [][]byte) {
	s.Helper()
	for stored, err := range s.conn.Read(s.ctx, Query{Stream: Events, Hub: "h", Session: session}) {
		s.ok(err)
		bodies = append(bodies, stored.Data)
	}
	return bodies
}

func (s *store) holds(session string, want [][]byte) {
	s.Helper()
	if got := s.read(session); !slices.EqualFunc(got, want, bytes.Equal) {
		s.Fatalf("session %s has %d events, want %d: %.20q", session, len(got), len(want), got)
	}
}

func (s *store) filesWith(text string) (paths []string) {
	s.ok(filepath.WalkDir(s.dir, func(path string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) {
			paths = append(paths, path)
		}
		return nil
	}))
	return paths
}

func (s *store) reports(code api.ProblemCode, words string) bool {
	return slices.ContainsFunc(s.writer.Problems(), func(p api.Problem) bool { return p.Code == code && strings.Contains(p.Message, words) })
}

// dropIndex leaves the store as a kill does, so that the server checks every record.
func (s *store) dropIndex() {
	for _, index := range must(filepath.Glob(filepath.Join(streamsDir(s.dir), "*", "msgs", "index.db"))) {
		s.ok(os.Remove(index))
	}
}

func TestARemovedSessionLeavesNoTextOnTheDisk(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	// More than two blocks, in which the kept session has most of the bytes.
	kept, secret := numbered("kept", 40, 480<<10), numbered("walrus", 40, 100)
	for i := range kept {
		s.put("kept", kept[i])
		s.put("gone", secret[i])
	}
	large := bytes.Repeat([]byte("large kept"), 200_000)
	s.put("gone", bytes.Repeat([]byte("walrus"), 200_000))
	s.put("gone-not", large)
	if found := s.filesWith("walrus"); len(found) < 3 {
		t.Fatalf("before the removal it is only in %q", found)
	}
	s.ok(s.writer.Forget(s.ctx, "gone"))
	check := func() {
		if found := s.filesWith("walrus"); len(found) > 0 || len(s.writer.Problems()) > 0 {
			t.Fatalf("it is still in %q; problems: %v", found, s.writer.Problems())
		}
		s.holds("kept", kept)
		s.holds("gone-not", [][]byte{large})
		s.holds("gone", nil)
	}
	check()
	s.put("later", nil)
	s.close()
	s.open()
	check()
	s.close()
	s.dropIndex()
	s.open()
	check()
}

func TestAnErasureThatWasCutOffIsFinishedAtTheNextStart(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	kept := numbered("kept", 3, 10)
	s.put("gone", numbered("walrus", 3, 10)...)
	s.put("kept", kept...)
	s.close()
	note := `{"stream":"SUPERMUX_EVENTS_h","prefixes":["supermux.h.events.gone."],"from":1,"to":3}`
	s.ok(os.WriteFile(s.server.erasureNote(), []byte(note), 0o600))
	s.spoil("walrus-2.", false)
	s.open()
	s.holds("kept", kept)
	s.holds("gone", nil)
	if found := s.filesWith("walrus"); len(found) > 0 || len(s.writer.Problems()) > 0 {
		t.Fatalf("it is still in %q; problems: %v", found, s.writer.Problems())
	}
}

func TestAKillDuringARemovalIsNoLoss(t *testing.T) {
	for name, kept := range map[string]int{"of the only session": 0, "beside another": 2} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStore(t)
			s.put("kept", numbered("kept", kept, 10)...)
			// The session's record outlives the kill, and names its last event.
			s.options.Stored = s.put("gone", numbered("walrus", 3, 10)...)
			s.ok(s.writer.Forget(s.ctx, "gone"))
			for range 2 {
				s.close()
				s.dropIndex()
				s.open()
				if problems := s.writer.Problems(); len(problems) > 0 {
					t.Fatal(problems)
				}
			}
			if next := s.put("later", nil); next != s.options.Stored+1 {
				t.Errorf("the next sequence is %d", next)
			}
		})
	}
}

func TestAWriteThatAKillCutShortIsNoLoss(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	want := numbered("word", 2, 10)
	s.options.Stored = s.put("s", want...)
	s.put("s", make([]byte, 3*pageSize))
	s.close()
	s.ok(os.Truncate(s.filesWith("word-1.")[0], 2*pageSize))
	s.dropIndex()
	s.open()
	s.holds("s", want)
	if problems := s.writer.Problems(); len(problems) > 0 {
		t.Fatal(problems)
	}
}

// spoil overwrites a text in its block. Rot leaves the file's time as it was.
func (s *store) spoil(text string, rot bool) {
	path := s.filesWith(text)[0]
	at := time.Now().Add(time.Second)
	if rot {
		at = must(os.Stat(path)).ModTime()
	}
	s.ok(os.WriteFile(path, bytes.Replace(must(os.ReadFile(path)), []byte(text), bytes.Repeat([]byte{0xff}, len(text)), 1), 0o600))
	s.ok(os.Chtimes(path, at, at))
}

func TestDamageCostsOnlyItsOwnEventsAndIsTold(t *testing.T) {
	for fault, spoil := range map[string]func(*store){
		"overwritten":  func(s *store) { s.spoil("word-3.", false) },
		"after a kill": func(s *store) { s.spoil("word-3.", true); s.dropIndex() },
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			s := newStore(t)
			want := numbered("word", 6, 10)
			s.put("s", want[:5]...)
			s.close()
			spoil(s)
			s.open()
			s.put("s", want[5])
			got := s.read("s")
			if len(got) != 6 || !bytes.Contains(got[2], []byte("events 3 to 3 are lost")) {
				t.Fatalf("it reads %q", got)
			}
			if want[2] = got[2]; !slices.EqualFunc(got, want, bytes.Equal) || !s.reports(api.EventsLost, "1.blk") {
				t.Fatalf("it reads %q, with the problems %v", got, s.writer.Problems())
			}
		})
	}
}

func TestRotThatIsMetInAReadDoesNotStopIt(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	want := numbered("word", 5, 10)
	s.put("s", want...)
	s.close()
	s.spoil("word-3.", true)
	s.open()
	for _, session := range []string{"s", ""} {
		if got := s.read(session); len(got) != 5 || !bytes.Contains(got[2], []byte("events 3 to 3 are lost")) {
			t.Fatalf("%q reads %q", session, got)
		}
	}
}

func TestAStoreThatHasShrunkIsToldAndNoSequenceIsUsedTwice(t *testing.T) {
	for fault, spoil := range map[string]func(s *store, block string) error{
		"cut short":     func(_ *store, block string) error { return os.Truncate(block, 150) },
		"emptied":       func(_ *store, block string) error { return os.Truncate(block, 0) },
		"block removed": func(_ *store, block string) error { return os.Remove(block) },
		"all removed":   func(s *store, _ string) error { return os.RemoveAll(filepath.Join(s.dir, "bus")) },
	} {
		t.Run(fault, func(t *testing.T) {
			t.Parallel()
			s := newStore(t)
			s.options.Stored = s.put("s", numbered("word", 5, 10)...)
			s.close()
			block := s.filesWith("word-1.")[0]
			s.ok(spoil(s, block))
			_ = os.Chtimes(block, time.Time{}, time.Now().Add(time.Second))
			s.open()
			if next := s.put("s", nil); next != 6 || !s.reports(api.EventsLost, "") {
				t.Fatalf("the next sequence is %d, with the problems %v", next, s.writer.Problems())
			}
		})
	}
}

func TestLargeBodiesFollowAChangeOfRetention(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	s.put("s", make([]byte, 2<<20))
	s.close()
	s.options.Events = Retention{Age: 48 * time.Hour, Bytes: 3 << 30}
	s.open()
	config := must(s.conn.js.Stream(s.ctx, objectStream(objectBucket("h")))).CachedInfo().Config
	if got := (Retention{config.MaxAge, config.MaxBytes}); got != s.options.Events {
		t.Fatalf("they are kept as %+v", got)
	}
}

func TestAMissingBodyIsMarkedAndTheReadGoesOn(t *testing.T) {
	t.Parallel()
	s := newStore(t)
	s.put("s", []byte("before"), make([]byte, 2<<20), []byte("after"))
	s.ok(s.conn.js.DeleteStream(s.ctx, objectStream(objectBucket("h"))))
	got := s.read("s")
	if len(got) != 3 || !bytes.Contains(got[1], []byte(`"seq":2`)) || !bytes.Contains(got[1], []byte(codeBodyGone)) {
		t.Fatalf("it reads %q", got)
	}
}

func TestOnlyTheLastSecondsCountAsCached(t *testing.T) {
	var recent recentBytes
	start := time.Unix(1000, 0)
	for i := range 30 {
		recent.add(start.Add(time.Duration(i)*time.Second), 1)
	}
	for after, want := range map[time.Duration]int64{29: cachedSeconds, 35: 5, 40: 0} {
		if got := recent.total(start.Add(after * time.Second)); got != want {
			t.Errorf("after %d seconds: %d, want %d", after, got, want)
		}
	}
}
