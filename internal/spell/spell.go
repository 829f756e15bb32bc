// Package spell finds the word that a person meant.
package spell

import (
	"fmt"
	"slices"
	"strings"

	"github.com/agext/levenshtein"
)

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

// Same reports whether two words differ only in letter case and separators.
func Same(a, b string) bool { return fold(a) == fold(b) }

func fold(word string) string { return separators.Replace(strings.ToLower(word)) }

// swapped is the least score for the right letters in the wrong order, which in
// a short word would otherwise count as mostly wrong.
const swapped = 0.9

func letters(word string) []byte { return slices.Sorted(slices.Values([]byte(word))) }

// Nearest returns the valid word most like the given one, and whether it is
// close enough to be a slip.
func Nearest(word string, valid []string) (nearest string, likely bool) {
	word = fold(word)
	word = word[:min(len(word), 100)]
	best := -1.0
	for _, candidate := range valid {
		score := levenshtein.Match(word, fold(candidate), nil)
		if slices.Equal(letters(word), letters(fold(candidate))) {
			score = max(score, swapped)
		}
		if score > best {
			nearest, best = candidate, score
		}
	}
	return nearest, best >= 0.5
}

// Hint tells the person what to write instead of word.
func Hint(word string, valid []string) string {
	if nearest, likely := Nearest(word, valid); likely {
		return fmt.Sprintf("did you mean %q?", nearest)
	}
	return "use one of " + strings.Join(valid, ", ")
}

// Choose returns the valid word that is the [Same] as the given one.
func Choose[Word ~string](word string, valid ...Word) (Word, error) {
	names := make([]string, len(valid))
	for i, v := range valid {
		names[i] = string(v)
	}
	if i := slices.Index(names, word); i >= 0 {
		return valid[i], nil
	}
	if i := slices.IndexFunc(names, func(name string) bool { return Same(name, word) }); i >= 0 {
		return valid[i], nil
	}
	problem := fmt.Sprintf("%.80q is not one of %s", word, strings.Join(names, ", "))
	if nearest, likely := Nearest(word, names); likely {
		return "", fmt.Errorf("%s; did you mean %q?", problem, nearest)
	}
	return "", fmt.Errorf("%s", problem)
}
