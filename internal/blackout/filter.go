// Package blackout hides secrets in text before it is stored or shown: the
// values that it was given, tokens of a well-known shape, and whatever stands
// where a password goes.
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

// minFolded is the length below which a value in lower case may be a common word.
const minFolded = 12

// Filter hides a fixed set of secrets. It is safe for concurrent use.
type Filter struct {
	values []string
	starts prefilter
}

// New returns a filter for the values, also as they are written inside a JSON
// string, a URL or a host's name, and for well-known token shapes.
func New(values []string) *Filter {
	f := &Filter{}
	for _, v := range values {
		if len(v) >= minValue {
			quoted := quote(v)
			f.values = append(f.values, strings.Clone(v), quoted[1:len(quoted)-1], url.QueryEscape(v))
		}
		// A call's host is put in lower case before anything is hidden.
		if len(v) >= minFolded && url.QueryEscape(v) == v {
			f.values = append(f.values, strings.Clone(strings.ToLower(v)))
		}
	}
	return f.index()
}

// Join returns a filter for the secrets of both.
func (f *Filter) Join(other *Filter) *Filter {
	return (&Filter{values: slices.Concat(f.values, other.values)}).index()
}

// index readies a filter whose values are all there.
func (f *Filter) index() *Filter {
	f.starts = newPrefilter()
	slices.Sort(f.values)
	f.values = slices.Clone(slices.Compact(f.values))
	for _, v := range f.values {
		f.starts.add(v)
	}
	for _, sh := range shapes {
		f.starts.add(sh.prefix)
	}
	f.starts.add(keyBegin)
	return f
}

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
