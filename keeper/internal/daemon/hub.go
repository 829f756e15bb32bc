package daemon

import (
	"errors"
	"strconv"
	"syscall"
	"time"

	"github.com/supermux-go/supermux/keeper/internal/sys"
	"github.com/supermux-go/supermux/keeper/internal/wire"
)

const (
	maxHubs     = 16
	pumpsInTurn = 8 // so that a hub catching up does not hold up the agent
)

// hub is a connection to the control socket. Nothing is queued for it: it has
// a place in the journal, and is sent the bytes from there on.
type hub struct {
	end      *endpoint
	in       sys.Buffer
	greeting []byte
	offset   int64
	deaf     bool // writes fail, but its last messages may be unread
}

func (k *keeper) acceptHub(fd, peer int) {
	_, _ = syscall.Write(fd, wire.Preamble(wire.ProtocolMagic))
	h := k.newHub(fd)
	if ours, sure := k.isDescendant(peer); ours || !sure {
		k.turnAway(h, errors.New("an agent may not attach to its own keeper"))
	} else if k.hubs > maxHubs {
		k.turnAway(h, errors.New("the keeper has too many connections"))
	}
}

func (k *keeper) newHub(fd int) *hub {
	h := &hub{}
	h.end = k.watch(fd, sys.Readable, func(ready sys.Interest) {
		if ready&sys.Readable != 0 {
			k.readHub(h)
		}
	})
	k.hubs++
	return h
}

func (k *keeper) turnAway(h *hub, reason error) {
	_, _ = syscall.Write(h.end.fd, refusal(reason))
	k.dropHub(h)
}

func (k *keeper) dropHub(h *hub) {
	if !h.end.open() {
		return
	}
	k.close(h.end)
	h.in.Free()
	k.hubs--
	if k.hub == h {
		k.hub = nil
		k.parked.since, k.folderAt = k.now, k.now
		k.scanSoon()
	}
}

func (k *keeper) maxCommit() int64 { return min(2*k.config.MaxLine+1<<20, wire.MaxBody) }

// readHub reads once, obeys the whole messages, and says whether anything came.
func (k *keeper) readHub(h *hub) bool {
	n, open := h.in.Fill(h.end.fd)
	for open {
		message, size, err := wire.Parse(h.in.Bytes())
		if err != nil || int64(wire.Size(h.in.Bytes())-wire.HeaderSize) > k.maxCommit() {
			break
		}
		if size == 0 {
			return n > 0
		}
		if h != k.hub && message.Kind == wire.Attach {
			k.attach(h, message.Seq)
		} else if h != k.hub || !k.obey(message) {
			break
		}
		if !h.end.open() {
			break
		}
		h.in.Discard(size)
	}
	k.dropHub(h)
	return false
}

// obey carries out a message, and says whether it was valid.
func (k *keeper) obey(message wire.Record) bool {
	switch message.Kind {
	case wire.Commit:
		return k.commit(wire.Commit, message.Body)
	case wire.Ack:
		k.journal.Ack(message.Seq)
	case wire.Trim:
		k.trim(message.Seq)
	case wire.Signal:
		k.signalAgent(syscall.Signal(message.Seq))
	case wire.KillCommands:
		fields := wire.Fields{Rest: message.Body}
		spare := fields.List()
		if fields.Err != nil {
			return false
		}
		k.killCommands(time.Unix(0, message.Time), spare)
	case wire.Stop:
		k.stop()
	case wire.Release:
		k.leave(removingFolder)
	default:
		return false
	}
	return true
}

func (k *keeper) trim(seq uint64) {
	k.trimmed = max(k.trimmed, min(seq, k.journal.Head().Seq))
	k.journal.Ack(k.trimmed)
	k.journal.Trim(k.trimmed, k.hub.offset)
	k.answered.forget(k.trimmed)
	k.stderr.renew(k.trimmed)
}

func (k *keeper) attach(h *hub, after uint64) {
	// What a hub sent just before it died still counts. A live one is cut short.
	for reads := 0; k.hub != nil && reads < 16 && k.readHub(k.hub); reads++ {
	}
	oldest, head := k.journal.Oldest().Seq, k.journal.Head().Seq
	if after < oldest || after > head {
		k.turnAway(h, errors.New("cannot resume after entry "+strconv.FormatUint(after, 10)+
			": the journal holds entries "+strconv.FormatUint(oldest+1, 10)+" to "+strconv.FormatUint(head, 10)))
		return
	}
	position, err := k.journal.Seek(after)
	if err != nil {
		k.turnAway(h, while("reading the journal", err))
		return
	}
	if k.hub != nil {
		k.dropHub(k.hub)
	}
	k.hub, h.offset = h, position.Offset
	k.parked.scanAt, k.folderAt = time.Time{}, time.Time{}
	k.journal.Ack(after)
	h.greeting = wire.Append(nil, wire.Header{Kind: wire.Welcome}, wire.Greeting{
		KeeperPID: k.self.PID, AgentPID: k.agentPID, Head: head,
		MaxCommit: k.maxCommit(), MaxUnacked: k.config.MaxUnacked, Env: k.config.Env, Memo: k.config.Memo,
	}.Encode())
}

// behind says whether the attached hub has bytes coming.
func (k *keeper) behind() bool {
	h := k.hub
	return h != nil && !h.deaf && (len(h.greeting) > 0 || h.offset < k.journal.Head().Offset)
}

// pump sends the attached hub what its socket takes.
func (k *keeper) pump() {
	h := k.hub
	if h == nil {
		return
	}
	for i := 0; i < pumpsInTurn && k.behind(); i++ {
		chunk := h.greeting
		if len(chunk) == 0 {
			var err error
			if chunk, err = k.journal.Bytes(h.offset, sys.ReadSize); err != nil {
				k.abort("the journal could not be read: " + err.Error())
				k.dropHub(h)
				k.leave(keepingFolder)
				return
			}
			k.tidySoon()
		}
		n, err := sys.Write(h.end.fd, chunk)
		if len(h.greeting) > 0 {
			h.greeting = h.greeting[n:]
		} else {
			h.offset += int64(n)
		}
		if h.deaf = err != nil && !sys.Again(err); n < len(chunk) {
			break
		}
	}
	k.want(h.end, sys.Readable|when(k.behind(), sys.Writable))
}
