package demo

import (
	"bufio"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/hosttools"
)

const serverMarker = "serve-test-tools"

// TestMain lets the test binary be an MCP server. It needs no line to be the agent.
func TestMain(m *testing.M) {
	if len(os.Args) != 2 || os.Args[1] != serverMarker {
		os.Exit(m.Run())
	}
	type file struct {
		Name string `json:"name"`
	}
	server, _ := hosttools.NewServer([]hosttools.Tool{hosttools.New("touch", "", func(_ context.Context, in file) (string, error) {
		return os.Getenv("REPLY"), os.WriteFile(in.Name, nil, 0o600)
	})})
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		if reply := server.Handle(context.Background(), lines.Bytes()); reply != nil {
			fmt.Printf("%s\n", reply)
		}
	}
}

// host drives the real agent process through the real adapter.
type host struct {
	t       *testing.T
	cmd     *exec.Cmd
	stdin   io.WriteCloser
	stdout  *bufio.Reader
	decoder adapters.Decoder
	driver  adapters.Driver
	seq     uint64
	outputs []adapters.Output
	id      string
}

func scratch(t *testing.T, env ...string) adapters.Config {
	return adapters.Config{Dir: t.TempDir(), Env: append(env, "HOME="+t.TempDir(), "PATH=/usr/bin:/bin", "GORACE=atexit_sleep_ms=0")}
}

func launch(t *testing.T, c adapters.Config) (*host, error) {
	plan, err := Adapter().Plan(c)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	h := &host{t: t, cmd: exec.CommandContext(ctx, plan.Command[0], plan.Command[1:]...)}
	h.cmd.Dir, h.cmd.Env, h.cmd.Stderr = c.Dir, plan.Env, t.Output()
	h.stdin, _ = h.cmd.StdinPipe()
	stdout, _ := h.cmd.StdoutPipe()
	h.stdout = bufio.NewReader(stdout)
	if err := h.cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { h.stop(); cancel() })
	h.decoder, h.driver = Adapter().Open(c, nil)
	err = h.driver.Handshake()(ctx, h)
	for _, o := range h.outputs {
		if conversation, ok := o.(adapters.Conversation); ok {
			h.id = conversation.ID
		}
	}
	return h, err
}

func start(t *testing.T, c adapters.Config) *host {
	t.Helper()
	h, err := launch(t, c)
	if err != nil {
		t.Fatal(err)
	}
	return h
}

func (h *host) stop() {
	h.stdin.Close()
	_ = h.cmd.Wait()
}

func (h *host) decode(from adapters.Source, line []byte) {
	h.seq++
	h.outputs = h.decoder.Decode(adapters.Entry{Seq: h.seq, From: from, Line: line}, h.outputs)
}

func (h *host) NewID() string { return rand.Text() }

func (h *host) Send(line []byte) error {
	h.decode(adapters.FromHub, line)
	_, err := fmt.Fprintf(h.stdin, "%s\n", line)
	return err
}

func (h *host) Receive(context.Context) ([]byte, error) {
	line, err := h.stdout.ReadBytes('\n')
	if err != nil {
		return nil, err
	}
	line = line[:len(line)-1]
	h.decode(adapters.FromAgent, line)
	return line, nil
}

func (h *host) send(frames []adapters.Frame) {
	for _, f := range frames {
		if err := h.Send(f.Line); err != nil {
			h.t.Fatal(err)
		}
	}
}

// transcript is what one turn showed. Its end is zero if the agent died.
type transcript struct {
	messages []string
	asks     []adapters.Ask
	events   []event.Body
	end      adapters.TurnEnded
}

func (tr transcript) text() string { return strings.Join(tr.messages, "\n") }

func last[B event.Body](tr transcript) (body B) {
	for _, e := range tr.events {
		if b, ok := e.(B); ok {
			body = b
		}
	}
	return body
}

// reaction gives the frames to send in return for an output.
type reaction func(*host, adapters.Output) []adapters.Frame

func answering(v adapters.Verdict) reaction {
	return func(h *host, o adapters.Output) []adapters.Frame {
		if ask, ok := o.(adapters.Ask); ok {
			return h.driver.Answer(ask, v)
		}
		return nil
	}
}

var allow = answering(adapters.Verdict{Allow: true})

func (h *host) turn(prompt string, react reaction, images ...api.Image) (tr transcript) {
	frames, err := h.driver.Prompt(adapters.Prompt{ID: h.NewID(), Text: prompt, Images: images})
	if err != nil {
		h.t.Fatal(err)
	}
	h.outputs = nil
	h.send(frames)
	var messageID string
	for i := 0; ; i++ {
		for i == len(h.outputs) {
			if _, err := h.Receive(h.t.Context()); errors.Is(err, io.EOF) {
				return tr
			} else if err != nil {
				h.t.Fatal(err)
			}
		}
		switch o := h.outputs[i].(type) {
		case adapters.TurnEnded:
			tr.end = o
			return tr
		case adapters.Ask:
			tr.asks = append(tr.asks, o)
		case adapters.Emit:
			tr.events = append(tr.events, o.Body)
			if delta, ok := o.Body.(event.AssistantDelta); ok {
				if delta.MessageID != messageID {
					messageID, tr.messages = delta.MessageID, append(tr.messages, "")
				}
				tr.messages[len(tr.messages)-1] += delta.Text
			}
		}
		h.send(react(h, h.outputs[i]))
	}
}
