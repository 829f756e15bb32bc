package relay

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/wire"
)

const (
	// patience is how long a request is tried while the server is away. One that
	// follows events is tried for good.
	patience = 15 * time.Second
	// deadAfter is the silence that means a dead connection, as after a change of
	// network. A server pings every 3 seconds.
	deadAfter = 9 * time.Second
	// longestPause is between two attempts.
	longestPause = time.Second
)

// dropped is a failure of the way to the server, which may pass.
type dropped struct {
	cause error
	// reached says that the server had taken the request.
	reached bool
}

func (d dropped) Error() string { return d.cause.Error() }

func (c *Client) explain(err error) error {
	if _, isDropped := errors.AsType[dropped](err); isDropped {
		return api.Errorf(api.ErrHubUnavailable,
			"cannot reach %s: %v; check the URL, and that `supermux serve` runs there", c.server, err)
	}
	return err
}

// persist repeats the request until its reply is whole. Take may change it for the next attempt.
func (c *Client) persist(ctx context.Context, r *Request, take func(json.RawMessage) error) error {
	var awaySince time.Time
	for {
		err := c.attempt(ctx, *r, take)
		drop, isDropped := errors.AsType[dropped](err)
		if !isDropped {
			return err
		}
		if awaySince.IsZero() || drop.reached {
			awaySince = time.Now()
		}
		away := time.Since(awaySince)
		if away > patience && !r.Follow {
			return c.explain(err)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-c.life.Done():
			return errClosed
		case <-time.After(min(longestPause, 50*time.Millisecond+away/4)):
		}
	}
}

// attempt sends the request once, and gives take each value of the reply.
func (c *Client) attempt(caller context.Context, r Request, take func(json.RawMessage) error) error {
	ctx, cancel := context.WithCancelCause(caller)
	defer cancel(nil)
	defer context.AfterFunc(c.life, func() { cancel(errClosed) })()
	silence := time.AfterFunc(deadAfter, func() { cancel(fmt.Errorf("no word for %s", deadAfter)) })
	defer silence.Stop()

	reply, err := c.post(ctx, r, silence)
	if err == nil {
		defer reply.Body.Close()
		err = c.readReply(reply, silence, take)
	}
	switch {
	case err == nil, errors.Is(err, errEnough):
		return err
	case caller.Err() != nil:
		return context.Cause(caller)
	case c.life.Err() != nil:
		return errClosed
	}
	return err
}

func (c *Client) post(ctx context.Context, r Request, silence *time.Timer) (*http.Response, error) {
	body, err := wire.Marshal(r)
	if err != nil {
		return nil, err
	}
	upload := io.NopCloser(lively{bytes.NewReader(body), silence})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.server.JoinPath(Path).String(), upload)
	if err != nil {
		return nil, err
	}
	request.ContentLength = int64(len(body))
	request.Header.Set("Authorization", "Bearer "+c.token)
	request.Header.Set("Content-Type", "application/json")
	reply, err := c.http.Do(request)
	if failed, ok := errors.AsType[*url.Error](err); ok {
		return nil, dropped{cause: failed.Err}
	}
	return reply, err
}

func (c *Client) readReply(reply *http.Response, silence *time.Timer, take func(json.RawMessage) error) error {
	body := lively{reply.Body, silence}
	if !strings.HasPrefix(reply.Header.Get("Content-Type"), "text/event-stream") {
		return c.refusal(reply, body)
	}
	for lines := bufio.NewReader(body); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return dropped{cause: err, reached: true}
		}
		data, isData := bytes.CutPrefix(line, []byte("data: "))
		if !isData {
			continue
		}
		var frame Frame
		if err := json.Unmarshal(data, &frame); err != nil {
			return api.Errorf(api.ErrInternal, "the server's reply cannot be read: %v", err)
		}
		switch {
		case frame.Error != nil:
			return frame.Error
		case frame.End:
			_, _ = io.Copy(io.Discard, lines) // so that the connection can be used again
			return nil
		case frame.Value != nil:
			silence.Stop() // a caller that takes its time is no silence of the server's
			if err := take(frame.Value); err != nil {
				return err
			}
			silence.Reset(deadAfter)
		}
	}
}

// refusal reads a reply that is no stream: the server's own error, or a proxy's page.
func (c *Client) refusal(reply *http.Response, body io.Reader) error {
	var failure api.Error
	_ = json.NewDecoder(io.LimitReader(body, 1<<20)).Decode(&failure) // then it has no code
	switch status := reply.StatusCode; {
	case status >= http.StatusBadGateway:
		return dropped{cause: errors.New(strings.TrimSpace(reply.Status + " " + failure.Message))}
	case failure.Code == "":
		return api.Errorf(api.ErrHubUnavailable, "%s answers %q, and not as supermux does; check the URL", c.server, reply.Status)
	case status == http.StatusNotFound:
		return api.Errorf(api.ErrUnsupportedOperation,
			"%s takes no remote clients; give its URL with no path, or update supermux there", c.server)
	}
	return &failure
}

// lively puts off the timer whenever bytes move, so a slow link is not taken for a dead one.
type lively struct {
	io.Reader
	silence *time.Timer
}

func (l lively) Read(p []byte) (int, error) {
	n, err := l.Reader.Read(p)
	if n > 0 {
		l.silence.Reset(deadAfter)
	}
	return n, err
}
