package unmap

import (
	"slices"
	"testing"
)

func TestOnlyWhatCanBeReadAgainIsUnmapped(t *testing.T) {
	const smaps = `00400000-00500000 r-xp 00000000 fe:00 7 /bin/my program
Anonymous:             0 kB
00500000-00600000 r--p 00100000 fe:00 7 /bin/my program
Anonymous:            40 kB
00600000-00700000 rw-p 00200000 fe:00 7 /bin/my program
Anonymous:             0 kB
00700000-00800000 r--p 00000000 fe:00 8 /lib/other
Anonymous:             0 kB
00800000-00900000 r--p 00300000 fe:00 7 /bin/my program
Anonymous:             0`
	if got, want := cleanSpans([]byte(smaps), "/bin/my program"), []span{{0x400000, 0x500000}}; !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
}
