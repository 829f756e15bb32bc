package main

import (
	"bytes"
	"io"
	"iter"
	"time"
)

// capture is output that has not been parsed, so that reading it costs a contender little.
type capture []block

// block is whole lines, and when they were read.
type block struct {
	at    time.Time
	lines []byte
}

// objects yields each line of JSON, bare or as a server-sent event.
func (c capture) objects() iter.Seq2[time.Time, []byte] {
	return func(yield func(time.Time, []byte) bool) {
		for _, b := range c {
			for line := range bytes.Lines(b.lines) {
				line = bytes.TrimPrefix(line, []byte("data: "))
				if bytes.HasPrefix(line, []byte("{")) && !yield(b.at, line) {
					return
				}
			}
		}
	}
}

type tap struct {
	from            io.Reader
	buffer, partial []byte
}

func newTap(from io.Reader) *tap { return &tap{from: from, buffer: make([]byte, 64<<10)} }

// until reads blocks until last returns true for one.
func (t *tap) until(last func(lines []byte) (bool, error)) (c capture, err error) {
	for {
		n, err := t.from.Read(t.buffer)
		at, end := time.Now(), bytes.LastIndexByte(t.buffer[:n], '\n')+1
		if end > 0 {
			lines := append(t.partial, t.buffer[:end]...)
			c, t.partial = append(c, block{at, lines}), nil
			if done, err := last(lines); done || err != nil {
				return c, err
			}
		}
		t.partial = append(t.partial, t.buffer[end:n]...)
		if err != nil {
			return c, err
		}
	}
}
