package event

import (
	"encoding/json"
	"math/rand/v2"
	"testing"
)

func TestADeltaIsWrittenAndReadAsEncodingJSONDoes(t *testing.T) {
	pieces := []string{"plain text, more than a word", "x", " ", "\n", `"`, `\`, `\n`, "\t", "\r", "\x00", "\x1f", "\x7f", "<", ">", "&", "é", "語", "\u2028", "\xff", "\xe8\xaa", `"}`}
	random := rand.New(rand.NewPCG(1, 2))
	quick := 0
	for range 20_000 {
		d := AssistantDelta{MessageID: []string{"m1", "", `m"`}[random.IntN(3)]}
		for range random.IntN(6) {
			d.Text += pieces[random.IntN(len(pieces))]
		}
		usual, _ := json.Marshal(d)
		written := appendDelta(nil, d)
		if string(written) != deltaOpening+string(usual[1:]) {
			t.Fatalf("%q is written as %s, not %s", d, written, usual)
		}
		// The second body has the text unescaped, and so is often not JSON at all.
		for _, body := range [][]byte{written, []byte(deltaOpening + `"messageId":"m1","text":"` + d.Text + `"}`)} {
			var want AssistantDelta
			err := json.Unmarshal(body, &want)
			if got, ok := readDelta(body); ok && (err != nil || got != want) {
				t.Fatalf("%s is read as %q, not %q, %v", body, got, want, err)
			} else if ok {
				quick++
			}
		}
	}
	if quick < 5000 {
		t.Errorf("only %d were read the quick way", quick)
	}
}
