package replay

import (
	"bytes"
	"encoding/json"
	"os"
	"testing"

	"github.com/supermux-go/supermux/adapters"
)

var sources = map[string]adapters.Source{
	"out": adapters.FromAgent, "in": adapters.FromHub, "hook": adapters.FromHook, "gone": adapters.HookGone,
}

// Load reads a transcript. Each line is {"dir":DIR,"frame":JSON}, or has "text"
// for a line that is not JSON. DIR is "out" of the agent, "in" to it, "hook" or
// "gone". An entry's Seq is its line number. Its To is given as "to", or else
// found by the id of the JSON-RPC or control request that it answers.
func Load(tb testing.TB, path string) []adapters.Entry {
	tb.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		tb.Fatal(err)
	}
	var entries []adapters.Entry
	for line := range bytes.Lines(data) {
		var record struct {
			Dir   string          `json:"dir"`
			Frame json.RawMessage `json:"frame"`
			Text  string          `json:"text"`
			To    uint64          `json:"to"`
		}
		err := json.Unmarshal(line, &record)
		from, known := sources[record.Dir]
		if err != nil || !known {
			tb.Fatalf("%s:%d: dir %q, error %v", path, len(entries)+1, record.Dir, err)
		}
		if record.Frame == nil {
			record.Frame = []byte(record.Text)
		}
		entries = append(entries, adapters.Entry{From: from, Line: record.Frame, To: record.To})
	}
	return number(entries)
}

// Script makes entries from lines that start with "<" (from the agent), ">"
// (from the hub) or "!" (from the hook), numbered and linked as by [Load].
func Script(lines ...string) []adapters.Entry {
	var entries []adapters.Entry
	for _, line := range lines {
		if line == "" {
			continue
		}
		e := adapters.Entry{Line: []byte(line[1:])}
		switch line[0] {
		case '>':
			e.From = adapters.FromHub
		case '!':
			e.From = adapters.FromHook
		}
		entries = append(entries, e)
	}
	return number(entries)
}

func number(entries []adapters.Entry) []adapters.Entry {
	asked := map[string]uint64{}
	for i := range entries {
		e := &entries[i]
		e.Seq = uint64(i + 1)
		asks, answers := ids(e.Line)
		if e.From == adapters.FromAgent && asks != "" {
			asked[asks] = e.Seq
		}
		if e.From == adapters.FromHub && e.To == 0 {
			e.To = asked[answers]
		}
	}
	return entries
}

func ids(line []byte) (asks, answers string) {
	var frame struct {
		ID        json.RawMessage `json:"id"`
		Method    string          `json:"method"`
		Type      string          `json:"type"`
		RequestID json.RawMessage `json:"request_id"`
		Response  struct {
			RequestID json.RawMessage `json:"request_id"`
		} `json:"response"`
	}
	_ = json.Unmarshal(line, &frame) // any other line neither asks nor answers
	switch {
	case frame.Type == "control_request":
		return string(frame.RequestID), ""
	case frame.Type == "control_response":
		return "", string(frame.Response.RequestID)
	case frame.Method != "":
		return string(frame.ID), ""
	}
	return "", string(frame.ID)
}
