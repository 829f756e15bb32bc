package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"time"
)

// sandboxHost is sandbox-agent's server. It has no policy, so the consumer always answers.
type sandboxHost struct {
	*scratch
	address  string
	sessions int
}

// sandboxLauncher is the path of an agent that the server knows. The load agent is put there, because the
// server starts no other agents.
func (s *scratch) sandboxLauncher() string {
	return filepath.Join(s.home, ".local/share/sandbox-agent/bin/agent_processes/cursor-acp")
}

func startSandbox(ctx context.Context, s *scratch, _ bool) (host, error) {
	program, err := sandboxPackage.Install(ctx)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(s.sandboxLauncher()); err != nil {
		s.env = append(s.env, "SANDBOX_AGENT_REQUIRE_PREINSTALL=1") // or it would download agents
		if err := errors.Join(os.MkdirAll(filepath.Dir(s.sandboxLauncher()), 0o700), os.Symlink(s.agent(), s.sandboxLauncher())); err != nil {
			return nil, err
		}
	}
	free, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return nil, err
	}
	address := free.Addr().(*net.TCPAddr)
	free.Close()
	server, err := s.spawn(program, "server", "--no-telemetry", "--no-token", "--host", "127.0.0.1", "--port", strconv.Itoa(address.Port))
	if err != nil {
		return nil, err
	}
	go func() { _, _ = io.Copy(io.Discard, server.out) }() // a full pipe would stall it
	return &sandboxHost{scratch: s, address: address.String()}, nil
}

func (*sandboxHost) stop(context.Context) error { return nil }

func (h *sandboxHost) open(ctx context.Context) (session, error) {
	h.sessions++
	path := fmt.Sprintf("/v1/acp/s%d", h.sessions)
	var control, prompts, events httpConn
	for _, c := range []*httpConn{&control, &prompts, &events} {
		if err := h.dial(ctx, c); err != nil {
			return nil, err
		}
	}
	send := func(message string) error {
		return errors.Join(control.post(path+"?agent=cursor", message), control.finish())
	}
	for _, message := range []string{initialize, fmt.Sprintf(newSession, h.work)} {
		if err := send(message); err != nil {
			return nil, err
		}
	}
	stream, err := events.subscribe(path)
	if err != nil {
		return nil, err
	}
	from := newTap(stream)
	return func(_ context.Context, script string) (func() transcript, error) {
		if err := prompts.post(path, fmt.Sprintf(prompt, script)); err != nil {
			return nil, err
		}
		parse, err := readTurn(from, send)
		if err != nil {
			return nil, err
		}
		return parse, prompts.finish()
	}, nil
}

// dial waits for the server to listen.
func (h *sandboxHost) dial(ctx context.Context, c *httpConn) error {
	for began := time.Now(); ; time.Sleep(time.Millisecond) {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", h.address)
		if err == nil {
			*c, h.pipes = httpConn{conn, bufio.NewReaderSize(conn, 64<<10)}, append(h.pipes, conn)
		}
		if err == nil || ctx.Err() != nil || time.Since(began) > 30*time.Second {
			return err
		}
	}
}

// httpConn spares the peer the hand-offs between goroutines that http.Client would add to each round trip.
type httpConn struct {
	conn net.Conn
	in   *bufio.Reader
}

func (c httpConn) post(path, body string) error {
	_, err := fmt.Fprintf(c.conn, "POST %s HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%s", path, len(body), body)
	return err
}

func (c httpConn) subscribe(path string) (io.Reader, error) {
	// With HTTP/1.0 the stream is not cut into chunks.
	if _, err := fmt.Fprintf(c.conn, "GET %s HTTP/1.0\r\nHost: 127.0.0.1\r\nAccept: text/event-stream\r\n\r\n", path); err != nil {
		return nil, err
	}
	return c.response()
}

func (c httpConn) response() (io.Reader, error) {
	response, err := http.ReadResponse(c.in, nil) //nolint:bodyclose // it ends with the connection
	if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return nil, fmt.Errorf("sandbox-agent answered %s", response.Status)
	}
	return response.Body, nil
}

// finish reads the response to a post.
func (c httpConn) finish() error {
	body, err := c.response()
	if err == nil {
		_, err = io.Copy(io.Discard, body)
	}
	return err
}
