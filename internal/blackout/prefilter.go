package blackout

const (
	// lanes is how many groups of prefixes are followed at once: three bytes of
	// each fit in a word.
	lanes    = 21
	signLane = lanes - 1
	laneMask = 1<<lanes - 1
	// noMatch is the least state in which no lane has met its third byte.
	noMatch = 1<<64 - 1<<(2*lanes)
)

// prefilter passes over clean text with the shift-or algorithm, run on the first
// three bytes of everything sought. A bit is clear where the byte fits a prefix
// of that lane at that position.
type prefilter [256]uint64

func newPrefilter() (p prefilter) {
	for i := range p {
		// The last lane is for the signs that lead to a secret, after which any two bytes fit.
		p[i] = ^uint64(1<<(lanes+signLane) | 1<<(2*lanes+signLane))
	}
	p['='] &^= 1 << signLane
	p[':'] &^= 1 << signLane
	return p
}

func (p *prefilter) add(prefix string) {
	lane := int(prefix[0]) % signLane
	for position := range 3 {
		p[prefix[position]] &^= 1 << (position*lanes + lane)
	}
}

// skip returns the first offset from i on where a prefix might start, even one
// that the end of s cuts short.
func (p *prefilter) skip(s string, i int) int {
	state := ^uint64(0)
	// Four bytes share one branch, and the loop below finds which of them matched.
	for ; i+4 <= len(s); i += 4 {
		block := s[i : i+4]
		a := state<<lanes | p[block[0]]
		b := a<<lanes | p[block[1]]
		c := b<<lanes | p[block[2]]
		d := c<<lanes | p[block[3]]
		if a&b&c&d < noMatch {
			break
		}
		state = d
	}
	for ; i < len(s); i++ {
		state = state<<lanes | p[s[i]]
		if state < noMatch {
			return i - 2
		}
	}
	switch {
	case state>>lanes&laneMask != laneMask:
		return len(s) - 2
	case state&laneMask != laneMask:
		return len(s) - 1
	}
	return len(s)
}
