package sandbox

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
)

// asker is the warden's end of its line to the hub.
type asker struct {
	conn io.ReadWriteCloser
	lost chan struct{}

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan Answer
}

// newAsker changes this process's working folder, since the path of a socket must be short.
func newAsker(spec Spec) (*asker, error) {
	const inheritedFD = 3
	a := &asker{lost: make(chan struct{}), waiting: map[uint64]chan Answer{}}
	if spec.Socket == "" {
		syscall.CloseOnExec(inheritedFD)
		a.conn = os.NewFile(inheritedFD, "hub")
		return a, nil
	}
	if err := os.Chdir(filepath.Dir(spec.Socket)); err != nil {
		return nil, err
	}
	conn, err := net.Dial("unix", filepath.Base(spec.Socket))
	if err != nil {
		return nil, fmt.Errorf("reach the keeper: %w", err)
	}
	a.conn = conn
	_, err = io.WriteString(conn, spec.Greeting+"\n")
	return a, err
}

// listen hands out answers until the other end has gone.
func (a *asker) listen() {
	defer close(a.lost)
	for answers := json.NewDecoder(bufio.NewReaderSize(a.conn, 512)); ; {
		var answer Answer
		if answers.Decode(&answer) != nil {
			return
		}
		a.mu.Lock()
		if answered := a.waiting[answer.ID]; answered != nil {
			answered <- answer
			delete(a.waiting, answer.ID)
		}
		a.mu.Unlock()
	}
}

// ask waits for the answer. If none can come, it is a refusal.
func (a *asker) ask(ctx context.Context, ask Ask) Answer {
	answered := make(chan Answer, 1)
	a.mu.Lock()
	a.lastID++
	ask.ID, a.waiting[a.lastID] = a.lastID, answered
	a.mu.Unlock()
	if json.NewEncoder(a.conn).Encode(ask) == nil {
		select {
		case answer := <-answered:
			return answer
		case <-a.lost:
		case <-ctx.Done():
		}
	}
	return Answer{Reason: "nobody can be asked"}
}

// questions lets all who want the same thing share one ask, and remembers what was allowed.
type questions struct {
	mu   sync.Mutex
	open map[string]*question
}

// question is an ask that is open, or that was allowed.
type question struct {
	settled chan struct{}
	answer  Answer
	// waiters and told are guarded by the lock of the questions.
	waiters int
	told    bool
}

// join returns the question whose key fits, or else a new one under key, which the caller must settle.
func (qs *questions) join(key string, fits func(key string) bool) (q *question, isNew bool) {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	for other, q := range qs.open {
		if fits(other) {
			q.waiters++
			return q, false
		}
	}
	if qs.open == nil {
		qs.open = map[string]*question{}
	}
	qs.open[key] = &question{settled: make(chan struct{}), waiters: 1}
	return qs.open[key], true
}

// settle reports whether anybody was still waiting.
func (qs *questions) settle(key string, answer Answer) bool {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	q := qs.open[key]
	q.answer = answer
	close(q.settled)
	if !answer.Allow {
		delete(qs.open, key)
	}
	return q.waiters > 0
}

func (qs *questions) wait(ctx context.Context, q *question) Answer {
	select {
	case <-q.settled:
		return q.answer
	case <-ctx.Done():
		qs.mu.Lock()
		defer qs.mu.Unlock()
		q.waiters--
		return Answer{Reason: "the request is still open"}
	}
}

// firstToMiss returns the key that fits, the first time that it is called for that question.
func (qs *questions) firstToMiss(fits func(key string) bool) string {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	for key, q := range qs.open {
		if fits(key) && !q.told {
			q.told = true
			return key
		}
	}
	return ""
}

func (qs *questions) allowed(key string) bool {
	qs.mu.Lock()
	defer qs.mu.Unlock()
	return qs.open[key] != nil && qs.open[key].answer.Allow
}
