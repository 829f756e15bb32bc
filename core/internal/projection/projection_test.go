package projection

import (
	"encoding/json"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/blackout"
	"github.com/supermux-go/supermux/internal/testkit/lineagent"
	"github.com/supermux-go/supermux/keeper"
)

var update = flag.Bool("update", false, "rewrite the events of the cases in testdata")

// parseJournal reads one entry from each line, and numbers them from 1:
//
//	out LINE         a line from the agent
//	err LINE         a line of its stderr
//	note JSON        a note of the hub's
//	reply N JSON     a note, with a frame that answers entry N
//	tool LINE        a line from the bridge to the host tools
//	expired N        the keeper refused entry N while no hub ran
//	exit STATUS      the agent ended
func parseJournal(text string) (entries []keeper.Entry) {
	for line := range strings.Lines(text) {
		verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		seq := uint64(len(entries) + 1)
		e := keeper.Entry{Seq: seq, Time: time.Unix(int64(seq), 0), Kind: keeper.Stdout, Line: []byte(rest)}
		number, note, _ := strings.Cut(rest, " ")
		to, _ := strconv.ParseUint(number, 10, 64)
		switch verb {
		case "err":
			e.Kind = keeper.Stderr
		case "note":
			e.Kind, e.Note = keeper.Commit, []byte(rest)
		case "reply":
			e.Kind, e.Note, e.Frames = keeper.Commit, []byte(note), []keeper.Frame{{To: to}}
		case "tool":
			e.Kind, e.Channel = keeper.Side, HostTool.Channel
		case "expired":
			e.Kind, e.Frames = keeper.Expired, []keeper.Frame{{To: to}}
		case "exit":
			e.Kind, e.Status = keeper.Exit, rest
		}
		entries = append(entries, e)
	}
	return entries
}

func begin(facts Facts, after uint64) *Projection {
	p := New("s", "lines", api.Budget{Tokens: 1000}, facts)
	p.Begin(1, after, lineagent.Agent{}, blackout.New([]string{"hunter2-secret"}))
	return p
}

func project(p *Projection, entries []keeper.Entry) (lines []string, events []event.Event) {
	for _, e := range entries {
		for _, produced := range p.Apply(e) {
			body, _ := json.Marshal(produced.Event.Body)
			lines = append(lines, fmt.Sprintf("%d %s %s %s\n", e.Seq, produced.Event.Body.Kind(), produced.Event.TurnID, body))
			events = append(events, produced.Event)
		}
	}
	return lines, events
}

func cases(t testing.TB) map[string]*txtar.Archive {
	paths, _ := filepath.Glob("testdata/*.txtar")
	archives := map[string]*txtar.Archive{}
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			t.Fatal(err)
		}
		archives[path] = archive
	}
	return archives
}

func TestJournalsGiveTheirEvents(t *testing.T) {
	for path, archive := range cases(t) {
		lines, _ := project(begin(Facts{}, 0), parseJournal(string(archive.Files[0].Data)))
		got := strings.Join(lines, "")
		if *update {
			archive.Files = append(archive.Files[:1], txtar.File{Name: "events", Data: []byte(got)})
			if err := os.WriteFile(path, txtar.Format(archive), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if want := string(archive.Files[1].Data); got != want {
			t.Errorf("%s gave:\n%s\nwant:\n%s", path, got, want)
		}
	}
}

func TestAReplayFromEachQuietPointGivesTheSameEvents(t *testing.T) {
	replays := 0
	for path, archive := range cases(t) {
		entries := parseJournal(string(archive.Files[0].Data))
		for i := range entries {
			p := begin(Facts{}, 0)
			project(p, entries[:i+1])
			if _, quiet := p.DecoderState(); !quiet {
				continue
			}
			var stored Facts
			data, _ := json.Marshal(p.Snapshot())
			if err := json.Unmarshal(data, &stored); err != nil {
				t.Fatal(err)
			}
			replayed, _ := project(begin(stored, p.Entry), entries[i+1:])
			straight, _ := project(p, entries[i+1:])
			if replays++; strings.Join(replayed, "") != strings.Join(straight, "") {
				t.Errorf("%s from entry %d gave:\n%s\nwant:\n%s", path, i+1, replayed, straight)
			}
		}
	}
	if replays == 0 {
		t.Error("no case has a quiet point")
	}
}

// Whatever a journal holds, no request ends twice, none stays open past the exit, and no secret is shown.
func FuzzJournal(f *testing.F) {
	for _, archive := range cases(f) {
		f.Add(string(archive.Files[0].Data))
	}
	f.Fuzz(func(t *testing.T, journal string) {
		_, events := project(begin(Facts{}, 0), parseJournal(journal+"\nexit killed"))
		open := map[string]int{}
		for _, e := range events {
			switch b := e.Body.(type) {
			case event.PermissionRequest:
				open[b.RequestID]++
			case event.RequestResolved:
				open[b.RequestID]--
			case event.AssistantMessage:
				if strings.Contains(b.Text, "hunter2-secret") {
					t.Errorf("the secret is in %q", b.Text)
				}
			}
		}
		for id, count := range open {
			if count != 0 {
				t.Errorf("request %s was opened %d times more than it was resolved", id, count)
			}
		}
	})
}
