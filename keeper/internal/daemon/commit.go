package daemon

import (
	"bytes"

	"github.com/supermux-go/supermux/keeper/internal/wire"
)

// commit journals a note with those of its frames that may be sent, and only
// then sends them. It says whether the body was well formed.
func (k *keeper) commit(kind wire.Kind, body []byte) bool {
	fields := wire.Fields{Rest: body}
	note := fields.Bytes()
	k.frames = k.frames[:0]
	dropped := false
	for len(fields.Rest) > 0 {
		frame := fields.Frame()
		if bytes.IndexByte(frame.Line, '\n') >= 0 {
			return false
		}
		if k.accepts(frame) {
			k.frames = append(k.frames, frame)
		} else {
			dropped = true
		}
	}
	if fields.Err != nil || !k.recording() {
		return fields.Err == nil
	}
	if dropped {
		body = wire.AppendText(nil, note)
		for _, frame := range k.frames {
			body = wire.AppendFrame(body, frame)
		}
	}
	if k.add(kind, body); k.flush() {
		k.deliver(k.frames)
	}
	clear(k.frames)
	return true
}

func (k *keeper) accepts(frame wire.Frame) bool {
	if k.ending.phase == exited {
		return false
	}
	return frame.To == 0 || k.waiting[frame.To] != nil || frame.To <= k.journal.Head().Seq && !k.answered.has(frame.To)
}

func (k *keeper) deliver(frames []wire.Frame) {
	for _, frame := range frames {
		if side := k.waiting[frame.To]; side != nil {
			side.replies.AddLine(frame.Line)
		} else if len(frame.Line) > 0 {
			k.queueStdin(frame.Line)
		}
	}
	k.writeStdin()
	for _, frame := range frames {
		if frame.To == 0 {
			continue
		}
		k.answered.add(frame.To)
		if side := k.waiting[frame.To]; side != nil {
			delete(k.waiting, frame.To)
			k.writeSide(side)
		}
	}
}

// answers is the set of entries that have had their one answer.
type answers struct {
	words map[uint64]uint64 // bit seq%64 of word seq/64
	floor uint64            // entries up to here count as answered
}

func (a *answers) has(seq uint64) bool { return seq <= a.floor || a.words[seq/64]&(1<<(seq%64)) != 0 }

func (a *answers) add(seq uint64) {
	if a.words == nil {
		a.words = map[uint64]uint64{}
	}
	a.words[seq/64] |= 1 << (seq % 64)
}

// forget bounds the set in a long session, by closing the older half of the trimmed entries to answers.
func (a *answers) forget(trimmed uint64) {
	const maxWords = 2048
	if len(a.words) <= maxWords {
		return
	}
	a.floor += (trimmed - a.floor) / 2
	for word := range a.words {
		if word < a.floor/64 {
			delete(a.words, word)
		}
	}
}
