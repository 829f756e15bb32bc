package main

import (
	"bufio"
	"bytes"
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"sync"
)

//go:embed acpx.mjs
var acpxProgram string

func findAcpx(ctx context.Context) (node, cli string, err error) {
	node, err = nodePackage.Install(ctx)
	if err == nil {
		cli, err = acpxPackage.Install(ctx)
	}
	return node, cli, err
}

// acpxExecHost is one process for one turn, with nothing saved.
type acpxExecHost struct {
	*scratch
	node, cli string
}

func startAcpxExec(ctx context.Context, s *scratch, _ bool) (host, error) {
	node, cli, err := findAcpx(ctx)
	return acpxExecHost{s, node, cli}, err
}

func (acpxExecHost) stop(context.Context) error { return nil }

func (h acpxExecHost) open(context.Context) (session, error) {
	return func(_ context.Context, script string) (func() transcript, error) {
		output, err := h.run(h.node, h.cli, "--agent", h.agent(), "--format", "json", "--approve-all", "exec", script)
		return output.parseACP, err
	}, nil
}

// acpxRuntime is acpx as a library, in acpx.mjs. The consumer is in that process too.
type acpxRuntime struct {
	node  process
	ended chan struct{}

	mu      sync.Mutex
	replies []chan []byte
}

func startAcpxEmbedded(ctx context.Context, s *scratch, answers bool) (host, error) {
	node, cli, err := findAcpx(ctx)
	if err != nil {
		return nil, err
	}
	h := &acpxRuntime{ended: make(chan struct{})}
	h.node, err = s.spawn(node, "--input-type=module", "-e", acpxProgram,
		filepath.Join(filepath.Dir(cli), "runtime.js"), s.agent(), filepath.Join(s.home, "acpx"), strconv.FormatBool(answers))
	if err == nil {
		go h.deliver()
	}
	return h, err
}

func (h *acpxRuntime) deliver() {
	defer close(h.ended)
	for in := bufio.NewReader(h.node.out); ; {
		line, err := in.ReadBytes('\n')
		if err != nil {
			return
		}
		number, reply, _ := bytes.Cut(line, []byte(" "))
		if n, err := strconv.Atoi(string(number)); err == nil {
			h.mu.Lock()
			h.replies[n] <- reply
			h.mu.Unlock()
		}
	}
}

func (*acpxRuntime) stop(context.Context) error { return nil }

func (h *acpxRuntime) open(ctx context.Context) (session, error) {
	replies := make(chan []byte, 1)
	h.mu.Lock()
	number := len(h.replies)
	h.replies = append(h.replies, replies)
	h.mu.Unlock()
	var s session = func(_ context.Context, script string) (func() transcript, error) {
		if _, err := fmt.Fprintf(h.node.in, `{"session":%d,"script":%q}`+"\n", number, script); err != nil {
			return nil, err
		}
		select {
		case reply := <-replies:
			return func() (t transcript) {
				if err := json.Unmarshal(reply, &t); err != nil {
					t.Failure = err.Error()
				}
				return t
			}, nil
		case <-h.ended:
			return nil, errors.New("node ended")
		}
	}
	_, err := s.play(ctx, "")
	return s, err
}
