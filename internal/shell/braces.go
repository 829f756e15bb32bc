package shell

import (
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// braces returns the parts of each word that brace expansion makes of word.
func (w *walker) braces(word *syntax.Word) [][]syntax.WordPart {
	opens, size := 0, 0
	for _, part := range word.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			opens += strings.Count(lit.Value, "{")
		}
		size += int(part.End().Offset() - part.Pos().Offset())
	}
	if opens > MaxDepth {
		w.tooDeep()
		return nil
	}
	split := syntax.Word{Parts: slices.Clone(word.Parts)}
	if opens == 0 || !syntax.SplitBraces(&split) {
		return [][]syntax.WordPart{word.Parts}
	}
	words := w.product(split.Parts)
	if !w.spend(len(words) * (size / 64)) {
		return nil
	}
	for i, parts := range words {
		words[i] = joinLiterals(parts)
	}
	// bash drops an empty result, so {,rm} runs rm.
	return slices.DeleteFunc(words, func(parts []syntax.WordPart) bool { return len(parts) == 0 })
}

func (w *walker) product(parts []syntax.WordPart) [][]syntax.WordPart {
	words := [][]syntax.WordPart{nil}
	for _, part := range parts {
		choices := [][]syntax.WordPart{{part}}
		if brace, ok := part.(*syntax.BraceExp); ok {
			choices = w.alternatives(brace)
		}
		if len(words) == 0 || !w.spend(len(words)*len(choices)*(1+len(words[0])/16)) {
			return nil
		}
		next := make([][]syntax.WordPart, 0, len(words)*len(choices))
		for _, word := range words {
			for _, choice := range choices {
				next = append(next, slices.Concat(word, choice))
			}
		}
		words = next
	}
	return words
}

func (w *walker) alternatives(brace *syntax.BraceExp) (choices [][]syntax.WordPart) {
	if !brace.Sequence {
		for _, elem := range brace.Elems {
			choices = append(choices, w.product(elem.Parts)...)
		}
		return choices
	}
	for _, item := range sequence(brace) {
		choices = append(choices, []syntax.WordPart{&syntax.Lit{Value: item}})
	}
	return choices
}

// sequence expands {1..5} and {a..e}. For a long run of numbers, a glob stands for them all.
func sequence(brace *syntax.BraceExp) (items []string) {
	const most = 32
	from, to := brace.Elems[0].Lit(), brace.Elems[1].Lit()
	first, err := strconv.ParseInt(from, 10, 32)
	last, _ := strconv.ParseInt(to, 10, 32)
	letters := err != nil && len(from) == 1 && len(to) == 1
	if letters {
		first, last = int64(from[0]), int64(to[0])
	} else if len(brace.Elems) > 2 || max(first-last, last-first) > most || strconv.FormatInt(first, 10) != from {
		return []string{from, "[0-9]*"}
	}
	for n := min(first, last); n <= max(first, last); n++ {
		if letters {
			items = append(items, string(rune(n)))
		} else {
			items = append(items, strconv.FormatInt(n, 10))
		}
	}
	if first > last {
		slices.Reverse(items)
	}
	return items
}

// joinLiterals lets ~ and [...] be seen across the seams that braces leave.
func joinLiterals(parts []syntax.WordPart) (out []syntax.WordPart) {
	text := ""
	flush := func() {
		if text != "" {
			out, text = append(out, &syntax.Lit{Value: text}), ""
		}
	}
	for _, part := range parts {
		if lit, ok := part.(*syntax.Lit); ok {
			text += lit.Value
			continue
		}
		flush()
		out = append(out, part)
	}
	flush()
	return out
}
