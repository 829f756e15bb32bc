package keeper_test

import (
	"bytes"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/keeper"
)

func TestLineLimit(t *testing.T) {
	t.Parallel()
	for name, text := range map[string]string{
		"one byte over": `head -c 1000 /dev/zero; echo; head -c 1001 /dev/zero; echo; echo after; exec cat`,
		"endless":       `head -c 1000 /dev/zero; echo; exec cat /dev/zero`,
	} {
		t.Run(name, func(t *testing.T) {
			cfg := script(t, text)
			cfg.MaxLine = 1000
			h := start(t, cfg)
			h.says(string(make([]byte, 1000)))
			if h.hitsLimit("limit of 1000 bytes"); h.last != 2 {
				t.Fatalf("Exit is entry %d", h.last)
			}
			if err := h.Commit(make([]byte, 2<<20)); err == nil {
				t.Fatal("took a commit over the limit")
			}
		})
	}
}

func TestJournalLimit(t *testing.T) {
	t.Parallel()
	cfg := script(t, "exec yes "+strings.Repeat("y", 100))
	cfg.MaxJournal = 1 << 20
	start(t, cfg).hitsLimit("limit of 1 MiB")
	if size := len(journalBytes(t, cfg.Dir)); size > 1<<20+128<<10 {
		t.Fatalf("the journal has %d bytes", size)
	}
}

func TestAgentThatStopsReading(t *testing.T) {
	t.Parallel()
	cfg := script(t, "exec sleep 1000")
	cfg.MaxLine = 1 << 20
	h := start(t, cfg)
	for range 4 {
		check(t, h.Commit(nil, line(strings.Repeat("x", 600<<10))))
	}
	h.hitsLimit("stopped reading")
}

func TestBackpressure(t *testing.T) {
	t.Parallel()
	const lines, size = 10_000, 125
	cfg := counter(t, lines, 100)
	cfg.MaxUnacked = 200_000
	h := start(t, cfg)
	for int64(h.last)*size < cfg.MaxUnacked {
		h.next()
	}
	// Control still works, and each round trip gives the keeper a turn to read on.
	const commits = 50
	for range commits {
		h.commit()
	}
	if int64(h.last-commits)*size > cfg.MaxUnacked+100_000 {
		t.Fatalf("read %d entries with no ack", h.last)
	}
	for h.last < lines+commits {
		h.Ack(h.last - 100) // as a hub does whose store lags
		h.next()
	}
}

func TestStderrIsBounded(t *testing.T) {
	t.Parallel()
	cfg := script(t, `exec >&2; head -c 300000 /dev/zero; echo; echo short; yes noise | head -n 200000; echo the cause; exit 1`)
	cfg.MaxJournal = 1 << 20
	h := start(t, cfg)
	if cut, short := h.next(), h.next(); len(cut.Line) != 8<<10 || string(short.Line) != "short" {
		t.Fatalf("got %d bytes, then %.20q", len(cut.Line), short.Line)
	}
	for string(h.until(keeper.Stderr).Line) != "the cause" {
	}
	h.exits("exit status 1")
	if all := journalBytes(t, cfg.Dir); len(all) > 300<<10 || bytes.Count(all, []byte("dropping lines")) != 1 {
		t.Fatalf("the journal has %d bytes and %d notices", len(all), bytes.Count(all, []byte("dropping lines")))
	}
}
