// Package blackout hides secrets in text before it is stored or shown: the
// values that it was given, and tokens of a well-known shape.
package blackout

import (
	"net/url"
	"slices"
	"strings"
)

// Mark stands where a secret was.
const Mark = "[redacted]"

// minValue is the length below which hiding a value would only garble the text.
const minValue = 4

// Filter hides a fixed set of secrets. It is safe for concurrent use.
type Filter struct {
	values []string
	// starts is a Bloom filter of the first three bytes of all that is sought,
	// so that clean text costs one multiplication for each byte.
	starts [128]uint64
	firsts [256]bool
}

// New returns a filter for the values, also as they are written inside a JSON
// string or a URL, and for well-known token shapes.
func New(values []string) *Filter {
	f := &Filter{}
	for _, v := range values {
		if len(v) >= minValue {
			quoted := quote(v)
			f.values = append(f.values, strings.Clone(v), quoted[1:len(quoted)-1], url.QueryEscape(v))
		}
	}
	slices.Sort(f.values)
	f.values = slices.Clone(slices.Compact(f.values))
	for _, v := range f.values {
		f.seek(v)
	}
	for _, sh := range shapes {
		f.seek(sh.prefix)
	}
	f.seek(keyBegin)
	return f
}

func (f *Filter) seek(s string) {
	h := hash(uint32(s[0])<<16 | uint32(s[1])<<8 | uint32(s[2]))
	f.starts[h>>6] |= 1 << (h & 63)
	f.firsts[s[0]] = true
}

// hash maps the low three bytes of window to 13 bits.
func hash(window uint32) uint32 { return (window << 8) * 0x9E3779B1 >> 19 }

// String returns s with [Mark] in place of each secret.
func (f *Filter) String(s string) string {
	return render(s, f.find(s))
}

// Contains reports whether s holds a secret.
func (f *Filter) Contains(s string) bool { return len(f.find(s)) > 0 }

func (f *Filter) find(s string) []span {
	sc := scanner{filter: f, text: s, final: true}
	sc.run()
	return sc.spans
}

// render replaces the spans, which are in order of their starts. Spans that
// overlap share one mark.
func render(s string, spans []span) string {
	if len(spans) == 0 {
		return s
	}
	var b strings.Builder
	b.Grow(len(s))
	done := 0
	for _, sp := range spans {
		if sp.start >= done {
			b.WriteString(s[done:sp.start])
			b.WriteString(Mark)
		}
		done = max(done, min(sp.end, len(s)))
	}
	b.WriteString(s[done:])
	return b.String()
}
