package daemon

import (
	"bytes"
	"slices"
	"strconv"
	"syscall"

	"github.com/supermux-go/supermux/keeper/internal/sys"
	"github.com/supermux-go/supermux/keeper/internal/wire"
)

const maxSides = 256

// sideProgram is the keeper's end of a connection to the side socket.
type sideProgram struct {
	lines
	channel []byte // as it starts an entry's body; nil until the first line names it
	replies sys.Buffer
}

// sideGreeting starts a side program's first line. The channel follows.
func sideGreeting() string { return strconv.Itoa(wire.Version) + " " }

func (k *keeper) acceptSide(fd, peer int) {
	if ours, _ := k.isDescendant(peer); !ours || len(k.sides) >= maxSides || k.ending.phase >= killing {
		_ = syscall.Close(fd)
		return
	}
	side := &sideProgram{}
	side.end = k.watch(fd, sys.Readable, func(ready sys.Interest) {
		if ready&sys.Writable != 0 {
			k.writeSide(side)
		}
		if ready&sys.Readable != 0 {
			k.readSide(side)
		}
	})
	k.sides = append(k.sides, side)
}

func (k *keeper) readSide(side *sideProgram) {
	first, valid := k.journal.Head().Seq+1, true
	_, open := side.read(func(line []byte) {
		switch {
		case !valid:
		case side.channel == nil:
			line, valid = bytes.CutPrefix(line, []byte(sideGreeting()))
			valid = valid && len(line) > 0
			side.channel = wire.AppendText(nil, line)
		case k.fits(len(line)):
			k.add(wire.Side, side.channel, line)
		}
	})
	k.flush()
	for seq := first; seq <= k.journal.Head().Seq; seq++ {
		k.waiting[seq] = side
	}
	if !open || !valid || !k.fits(side.buffer.Len()) {
		k.dropSide(side)
	}
}

func (k *keeper) writeSide(side *sideProgram) {
	if !side.end.open() {
		return
	}
	if !side.replies.Drain(side.end.fd) {
		side.replies.Free() // reading will find that it has gone
	}
	if int64(side.replies.Len()) > 2*k.maxQueue() {
		k.abort("a side program stopped reading its replies, with over " + sizeText(2*k.maxQueue()) + " waiting")
		side.replies.Free()
	}
	k.want(side.end, sys.Readable|when(side.replies.Len() > 0, sys.Writable))
}

// dropSide cancels a program's open requests. They count as answered, so that a
// late reply cannot stray into the agent's stdin.
func (k *keeper) dropSide(side *sideProgram) {
	k.close(side.end)
	side.buffer.Free()
	side.replies.Free()
	k.sides = slices.DeleteFunc(k.sides, func(other *sideProgram) bool { return other == side })

	var open []uint64
	for seq, owner := range k.waiting {
		if owner == side {
			open = append(open, seq)
		}
	}
	slices.Sort(open)
	for _, seq := range open {
		delete(k.waiting, seq)
		k.answered.add(seq)
		if k.recording() {
			k.add(wire.SideGone, wire.AppendUint(nil, seq))
		}
	}
	k.flush()
}
