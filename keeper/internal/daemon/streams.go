package daemon

import (
	"bytes"

	"github.com/supermux-go/supermux/keeper/internal/sys"
	"github.com/supermux-go/supermux/keeper/internal/wire"
)

const (
	maxStderrLine   = 8 << 10
	maxStderrBudget = 4 << 20
	stderrOverflow  = "supermux: too much output on stderr; dropping lines"
)

// lines splits what a descriptor gives into lines.
type lines struct {
	end    *endpoint
	buffer sys.Buffer // between reads, the start of an unfinished line
}

// read reads once and calls take for each line that is now whole. It says
// whether anything came, and whether more can.
func (l *lines) read(take func(line []byte)) (came, open bool) {
	if !l.end.open() {
		return false, false
	}
	searched := l.buffer.Len()
	n, open := l.buffer.Fill(l.end.fd)
	data, start := l.buffer.Bytes(), 0
	for {
		i := bytes.IndexByte(data[searched:], '\n')
		if i < 0 {
			break
		}
		take(data[start : searched+i])
		start = searched + i + 1
		searched = start
	}
	l.buffer.Discard(start)
	return n > 0, open
}

// fits ends the agent if a line, whole or not, is over the limit. It is false
// from then on, so that the journal has no hole.
func (k *keeper) fits(size int) bool {
	if int64(size) > k.config.MaxLine {
		k.abort("the agent wrote a line longer than the limit of " + sizeText(k.config.MaxLine))
	}
	return k.ending.reason == ""
}

func (k *keeper) readStdout() bool {
	came, open := k.stdout.read(func(line []byte) {
		if k.fits(len(line)) {
			k.add(wire.Stdout, line)
		}
	})
	k.flush()
	if !k.fits(k.stdout.buffer.Len()) {
		k.stdout.buffer.Free()
	}
	if !open && k.stdout.end.open() {
		k.close(k.stdout.end)
		k.ending.muteAt = k.now.Add(stopStep) // one that is exiting gets the time to do so
	}
	return came
}

// diagnostics is stderr. Between two trims only so much of it is journaled.
type diagnostics struct {
	lines
	cutting bool // the rest of a long line is being skipped
	spent   int64
	lastSeq uint64
	dropped []byte // the latest lines over the budget: they often say why the agent died
}

func (d *diagnostics) renew(trimmed uint64) {
	if trimmed >= d.lastSeq {
		d.spent, d.dropped = 0, d.dropped[:0]
	}
}

func (k *keeper) readStderr() bool {
	d := &k.stderr
	came, open := d.read(func(line []byte) {
		if !d.cutting {
			k.addStderr(line)
		}
		d.cutting = false
	})
	if rest := d.buffer.Len(); rest > maxStderrLine || !open && rest > 0 {
		if !d.cutting {
			k.addStderr(d.buffer.Bytes())
		}
		d.cutting = true
		d.buffer.Discard(rest)
	}
	k.flush()
	if !open {
		k.close(d.end)
	}
	return came
}

func (k *keeper) addStderr(line []byte) {
	d, budget := &k.stderr, min(maxStderrBudget, k.config.MaxJournal/8, k.config.MaxUnacked/4)
	line = line[:min(len(line), maxStderrLine)]
	switch {
	case !k.recording():
	case d.spent <= budget:
		d.lastSeq = k.add(wire.Stderr, line)
		if d.spent += int64(wire.HeaderSize + len(line)); d.spent > budget {
			d.lastSeq = k.add(wire.Stderr, []byte(stderrOverflow))
		}
	default:
		if len(d.dropped) > 2*maxStderrLine {
			older := d.dropped[:len(d.dropped)-maxStderrLine]
			d.dropped = append(d.dropped[:0], d.dropped[bytes.LastIndexByte(older, '\n')+1:]...)
		}
		d.dropped = append(append(d.dropped, line...), '\n')
	}
}

// drainOutput journals what the agent left in its pipes.
func (k *keeper) drainOutput(clean bool) {
	// Bounded, as a process that could not be ended may still be writing.
	const maxReads = 256
	for i := 0; i < maxReads && k.readStdout(); i++ {
	}
	for i := 0; i < maxReads && k.readStderr(); i++ {
	}
	// Only after a clean exit is a last line without a newline known to be whole.
	if rest := k.stdout.buffer.Bytes(); clean && len(rest) > 0 && k.fits(len(rest)) {
		k.add(wire.Stdout, rest)
	}
	if k.recording() {
		for line := range bytes.Lines(k.stderr.dropped) {
			k.add(wire.Stderr, line[:len(line)-1])
		}
	}
	k.flush()
	for _, l := range []*lines{&k.stdout, &k.stderr.lines} {
		k.close(l.end)
		l.buffer.Free()
	}
}

// input is the agent's stdin.
type input struct {
	end   *endpoint
	queue sys.Buffer
}

func (k *keeper) maxQueue() int64 { return max(k.config.MaxLine, 1<<20) }

func (k *keeper) queueStdin(line []byte) {
	if int64(k.stdin.queue.Len()) > k.maxQueue() {
		k.abort("the agent stopped reading its input, with over " + sizeText(k.maxQueue()) + " waiting")
	}
	if k.stdin.end.open() {
		k.stdin.queue.AddLine(line)
	}
}

func (k *keeper) writeStdin() {
	in := &k.stdin
	if !in.end.open() {
		return
	}
	if !in.queue.Drain(in.end.fd) || in.queue.Len() == 0 && k.ending.phase != running {
		k.closeStdin()
	}
	k.want(in.end, when(in.queue.Len() > 0, sys.Writable))
}

func (k *keeper) closeStdin() {
	k.close(k.stdin.end)
	k.stdin.queue.Free()
	// A raw terminal has no way to say "end of input".
	if k.config.TTY && k.ending.phase == closing {
		k.ending.stepAt = k.now.Add(terminalGrace)
	}
}
