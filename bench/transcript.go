package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/supermux-go/supermux/internal/testkit/load"
)

// transcript is what reached the consumer in one turn.
type transcript struct {
	Text []piece `json:"text"`
	// Tools are the titles of the finished tool calls.
	Tools []piece `json:"tools"`
	// Ended is when the turn's good end arrived, in Unix nanoseconds.
	Ended   int64  `json:"ended"`
	Failure string `json:"failure"`
}

// piece is text, and when it arrived in Unix nanoseconds.
type piece struct {
	At   int64  `json:"at"`
	Text string `json:"text"`
}

func (t transcript) err() error {
	if t.Failure != "" {
		return errors.New(t.Failure)
	}
	if t.Ended == 0 {
		return errors.New("the turn did not end")
	}
	return nil
}

// chunks cuts the text into the agent's chunks, however it was joined or split
// on the way: each is a line, and has arrived once its end has.
func (t transcript) chunks() (chunks []piece) {
	partial := ""
	for _, p := range t.Text {
		for line := range strings.Lines(p.Text) {
			partial += line
			if strings.HasSuffix(line, "\n") {
				chunks, partial = append(chunks, piece{p.At, partial}), ""
			}
		}
	}
	if partial != "" {
		chunks = append(chunks, piece{t.Ended, partial})
	}
	return chunks
}

// audit compares numbered items with the count that were sent. An item is good
// if it is intact and comes after the good one before it. Faults are the items
// that are not good, or the sent ones that are missing, whichever are more.
func audit(items []string, count int, intact func(index int, item string) bool) (good, faults int) {
	next := 0
	for _, item := range items {
		number, _, _ := strings.Cut(item, " ")
		if index, err := strconv.Atoi(number); err == nil && index >= next && index < count && intact(index, item) {
			good, next = good+1, index+1
		}
	}
	return good, max(count, len(items)) - good
}

func texts(pieces []piece) []string {
	all := make([]string, len(pieces))
	for i, p := range pieces {
		all[i] = p.Text
	}
	return all
}

func auditStream(chunks []piece, count int) (good, faults int) {
	return audit(texts(chunks), count, func(i int, text string) bool { return text == load.Chunk(i, chunkSize) })
}

func auditTools(titles []piece, count int) (good, faults int) {
	return audit(texts(titles), count, func(i int, title string) bool { return title == strconv.Itoa(i) })
}

// sentAt reads the time in a chunk of the step pace.
func sentAt(chunk string) (nanos int64, ok bool) {
	_, stamp, _ := strings.Cut(chunk, " ")
	nanos, err := strconv.ParseInt(strings.TrimSuffix(stamp, "\n"), 10, 64)
	return nanos, err == nil && strings.HasSuffix(stamp, "\n")
}

// delays gives how long each chunk of the step pace took to arrive.
func (t transcript) delays(count int) (delays []time.Duration, faults int) {
	chunks := t.chunks()
	for _, c := range chunks {
		if sent, ok := sentAt(c.Text); ok {
			delays = append(delays, time.Duration(c.At-sent))
		}
	}
	_, faults = audit(texts(chunks), count, func(_ int, text string) bool {
		_, ok := sentAt(text)
		return ok
	})
	return delays, faults
}

// summary gives the agent's own account of count requests, all of which must have been allowed.
func (t transcript) summary(count int) (s load.Summary, err error) {
	if err := json.Unmarshal([]byte(strings.Join(texts(t.Text), "")), &s); err != nil {
		return s, fmt.Errorf("read the agent's summary: %w", err)
	}
	if s.Outcomes["allowed"] != count {
		return s, fmt.Errorf("of %d requests, the agent was told %v", count, s.Outcomes)
	}
	return s, nil
}
