package blackout

import "strings"

type kind uint8

const (
	knownValue kind = iota
	token
	keyLine
	// placed and inHeader are known only by where they stand.
	placed
	inHeader
)

// span is a secret's place in the text.
type span struct {
	start, end int
	kind       kind
}

// cursor is all that a scan knows of the text behind it. Its offsets count from
// the start of the scanner's text.
type cursor struct {
	// before holds the bytes before the text, the nearest last.
	before [maxName]byte
	// ahead is a secret that was found by its place, and that the scan has yet to reach.
	ahead span
	// hidden is where the secrets found so far end.
	hidden int
	// Before keyUntil a line of a private key may start, and before
	// lastLineUntil its short last line.
	keyUntil, lastLineUntil int
}

// scanner finds secrets from left to right. What it decides at one offset
// depends only on the cursor and on the text from there on, which is why a
// stream gives the same result however it is split.
type scanner struct {
	cursor
	filter *Filter
	text   string
	// final says that no more text follows.
	final bool
	spans []span
}

// run returns the first offset that it cannot decide without more text.
func (sc *scanner) run() int {
	for i := 0; i < len(sc.text); i++ {
		if i >= sc.keyUntil {
			i = sc.filter.starts.skip(sc.text, i)
		}
		if ahead := sc.ahead; ahead.end > 0 && i >= ahead.start {
			i, sc.ahead = ahead.start, span{}
			sc.hide(i, ahead.end-i, ahead.kind)
		}
		if i < len(sc.text) && !sc.visit(i) {
			return i
		}
	}
	return len(sc.text)
}

// visit records the secrets that start at i. If that takes more text, it
// changes nothing and returns false.
func (sc *scanner) visit(i int) bool {
	rest := sc.text[i:]
	value, decided := sc.value(rest)
	if !decided {
		return false
	}
	if i >= sc.hidden && !sc.visitShapes(i) {
		return false
	}
	sc.hide(i, value, knownValue)
	return true
}

func (sc *scanner) visitShapes(i int) bool {
	rest := sc.text[i:]
	if isSign := rest[0] == '=' || rest[0] == ':'; isSign && sc.ahead.end == 0 && !sc.visitSign(i) {
		return false
	}
	switch {
	case rest[0] == '-':
		return sc.visitKeyMarker(i)
	case i < sc.keyUntil && base64Chars[rest[0]] && rest[0] != '+':
		n := base64Chars.run(rest, maxKeyLine)
		if n == len(rest) && !sc.final {
			return false
		}
		if n >= minKeyLine {
			sc.keyUntil, sc.lastLineUntil = i+n+keyReach, i+n+maxLineBreak+1
		}
		shortLastLine := n >= minValue && i < sc.lastLineUntil
		if n >= minKeyLine || shortLastLine {
			sc.hide(i, n, keyLine)
			return true
		}
	}
	if !sc.startsWord(i) {
		return true
	}
	n, decided := sc.token(rest, sc.at(i-1))
	sc.hide(i, n, token)
	return decided
}

// visitSign notes the secret, if there is one, that the equals sign or colon at i leads to.
func (sc *scanner) visitSign(i int) bool {
	before := sc.text[max(0, i-maxName):i]
	if i < maxName {
		before = string(sc.before[i:]) + before
	}
	value := placedValue{text: sc.text[i+1:]}
	found := value.find(before, sc.text[i])
	if value.ranOut && !sc.final {
		return false
	}
	if found.end > found.start {
		sc.ahead = span{i + 1 + found.start, i + 1 + found.end, found.kind}
	}
	return true
}

func (sc *scanner) hide(i, n int, k kind) {
	if n == 0 {
		return
	}
	sc.hidden = max(sc.hidden, i+n)
	if last := len(sc.spans) - 1; last >= 0 && sc.spans[last].kind == k && i < sc.spans[last].end {
		sc.spans[last].end = max(sc.spans[last].end, i+n)
		return
	}
	sc.spans = append(sc.spans, span{i, i + n, k})
}

// mayBecome reports whether more text could make rest start with want.
func (sc *scanner) mayBecome(rest, want string) bool {
	return !sc.final && len(rest) < len(want) && want[:len(rest)] == rest
}

// value measures the longest known value at the start of rest.
func (sc *scanner) value(rest string) (n int, decided bool) {
	for _, v := range sc.filter.values {
		switch {
		case v[0] != rest[0]:
		case sc.mayBecome(rest, v):
			return 0, false
		case strings.HasPrefix(rest, v):
			n = max(n, len(v))
		}
	}
	return n, true
}

// token measures the token at the start of rest.
func (sc *scanner) token(rest string, previous byte) (n int, decided bool) {
	for i := range shapes {
		sh := &shapes[i]
		if sh.prefix[0] != rest[0] {
			continue
		}
		// A JWT can fail late, so trying it all along one word would be quadratic.
		if sh.prefix == jwtPrefix && dotted[previous] && !alphanumeric[previous] {
			continue
		}
		if sc.mayBecome(rest, sh.prefix) {
			return 0, false
		}
		body, ok := strings.CutPrefix(rest, sh.prefix)
		if !ok {
			continue
		}
		n := sh.body.run(body, sh.max)
		if n == len(body) && !sc.final {
			return 0, false
		}
		body = strings.TrimRight(body[:n], ".")
		if len(body) >= sh.min && (sh.prefix != jwtPrefix || strings.Count(body, ".") >= 2) {
			return len(sh.prefix) + len(body), true
		}
	}
	return 0, true
}

func (sc *scanner) visitKeyMarker(i int) bool {
	rest := sc.text[i:]
	mayEndKey := i < sc.keyUntil && sc.mayBecome(rest, keyEnd)
	if mayEndKey || sc.mayBecome(rest, keyBegin) {
		return false
	}
	if strings.HasPrefix(rest, keyEnd) {
		sc.keyUntil = 0
	}
	if label, ok := strings.CutPrefix(rest, keyBegin); ok {
		n := keyLabel.run(label, maxKeyLabel)
		if n == len(label) && !sc.final {
			return false
		}
		if strings.Contains(label[:n], "PRIVATE KEY") {
			sc.keyUntil = i + len(keyBegin) + n + keyReach
		}
	}
	return true
}

// startsWord keeps "task-..." from passing for "sk-...". A word also starts
// after an escape that ends in a letter or digit: \n, %20 or a colour.
func (sc *scanner) startsWord(i int) bool {
	last := sc.at(i - 1)
	if last == 'm' {
		j := i - 2
		for j > i-6 && '0' <= sc.at(j) && sc.at(j) <= '9' {
			j--
		}
		if sc.at(j) == '[' || sc.at(j) == ';' {
			return true
		}
	}
	return !alphanumeric[last] || sc.at(i-2) == '\\' || sc.at(i-3) == '%'
}

// at returns the byte at i, which may be up to maxName before the text.
func (sc *scanner) at(i int) byte {
	if i >= 0 {
		return sc.text[i]
	}
	return sc.before[maxName+i]
}
