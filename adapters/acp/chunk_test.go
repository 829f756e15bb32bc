package acp

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/replay"
	"github.com/supermux-go/supermux/event"
)

func promptedDecoder() *decoder {
	d := newDecoder(New().(*vendor), testConfig, []byte(`{"session":"s"}`))
	d.prompted([]byte(`"p"`))
	return d
}

var commonChunks = []string{
	chunkLine("plain words, and enough of them"),
	chunkLine(`a\n\"b\" \\ \/ \u00e9 \ud83d\ude00 é, and so on`),
	updateLine("agent_thought_chunk", `"messageId":"m","content":{"type":"text","text":"hm"}`),
	strings.TrimSuffix(chunkLine("hi"), "}}") + `,"_meta":{"totalTokens":112,"eventId":"e-1"}}}`,
}

func TestCommonChunksTakeTheFastPath(t *testing.T) {
	for _, line := range commonChunks {
		if _, ok := scanChunk([]byte(line)); !ok {
			t.Errorf("not scanned: %s", line)
		}
	}
}

func FuzzChunkPathsAgree(f *testing.F) {
	for _, line := range commonChunks {
		f.Add(line)
	}
	for _, text := range []string{`\ud83d`, `\ud83d\u0041`, `\u+123`, `\x`, "\xff1234567", "1234\t6789", `a","text":"b`, `\`} {
		f.Add(chunkLine(text))
	}
	f.Fuzz(func(t *testing.T, line string) {
		for _, line := range []string{line, chunkLine(line)} {
			slow := promptedDecoder()
			slow.fromAgent([]byte(line))
			equal(t, promptedDecoder().Decode(adapters.Entry{Line: []byte(line)}, nil), slow.out)
		}
	})
}

func FuzzMembers(f *testing.F) {
	f.Add(` { "a" : [1,{"b":"}"}] , "c\u0064":"\\","a":null,"":{ } } `)
	f.Add(`{}`)
	f.Fuzz(func(t *testing.T, text string) {
		got := map[string]json.RawMessage{}
		for name, value := range members([]byte(text)) {
			got[string([]rune(string(name)))] = value
		}
		var want map[string]json.RawMessage
		if json.Unmarshal([]byte(text), &want) == nil && !maps.EqualFunc(got, want, func(a, b json.RawMessage) bool { return string(a) == string(b) }) {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func TestHugeLines(t *testing.T) {
	text := strings.Repeat("x", 60<<20)
	out := promptedDecoder().Decode(adapters.Entry{Line: []byte(chunkLine(text + `\n`))}, nil)
	if deltas := replay.Only[event.AssistantDelta](out); len(deltas) != 1 || len(deltas[0].Text) != len(text)+1 {
		t.Error("the text did not arrive whole")
	}
}

func BenchmarkChunk(b *testing.B) {
	for name, line := range map[string]string{
		"64B": chunkLine(strings.Repeat("x", 64)), "1KiB": chunkLine(strings.Repeat("x", 1024)), "escapes": commonChunks[1],
		"unusual": " " + chunkLine(strings.Repeat("x", 64)),
	} {
		b.Run(name, func(b *testing.B) {
			d, e := promptedDecoder(), adapters.Entry{Line: []byte(line)}
			var out []adapters.Output
			b.ReportAllocs()
			for b.Loop() {
				out = d.Decode(e, out[:0])
			}
		})
	}
}

// BenchmarkPermission decodes a request, answers it and decodes the answer.
func BenchmarkPermission(b *testing.B) {
	lines := make([][]byte, 4*rememberedAnswers)
	for i := range lines {
		lines[i] = []byte(permissionLine(fmt.Sprintf(`"toolCallId":"c%d","title":"make","kind":"execute","status":"pending","rawInput":{"command":"make"}`, i)))
	}
	d := promptedDecoder()
	var out []adapters.Output
	b.ReportAllocs()
	for i := 0; b.Loop(); i++ {
		out = d.Decode(adapters.Entry{Seq: 1, Line: lines[i%len(lines)]}, out[:0])
		answer := driver{d}.Answer(out[0].(adapters.Ask), adapters.Verdict{Allow: true})[0]
		d.Decode(adapters.Entry{From: adapters.FromHub, Line: answer.Line, To: answer.To}, nil)
	}
}

func BenchmarkToolCall(b *testing.B) {
	d := promptedDecoder()
	e := adapters.Entry{Line: []byte(updateLine("tool_call", `"toolCallId":"c","kind":"read","status":"completed","rawInput":{"path":"a"}`))}
	var out []adapters.Output
	b.ReportAllocs()
	for b.Loop() {
		out = d.Decode(e, out[:0])
	}
}
