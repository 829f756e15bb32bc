package server

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/supermux-go/supermux/api"
)

// relayPing is how often a remote client hears from the server while it waits.
// After three such spans of silence it connects again.
const relayPing = 3 * time.Second

// relay serves the SDK and the command on another machine. The SDK performs the
// request; here its reply is only framed, as package bus/relay describes.
func (s *Server) relay(c *call) error {
	request, err := c.readBody()
	if err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", "text/event-stream")
	c.w.Header().Set("X-Accel-Buffering", "no")
	c.w.WriteHeader(http.StatusOK)
	if err := relayReply(c, request); err != nil {
		s.log.Debug("remote client cut off", "user", c.token.User, "error", err)
	}
	return nil
}

// relayReply leaves the reply with no end if the server stops, so that the
// client asks the next server.
func relayReply(c *call, request json.RawMessage) error {
	ctx, cancel := untilStop(c.ctx)
	defer cancel()
	values, failure := subscribe(ctx, c.hub.Relay(ctx, request))
	ping := time.NewTicker(relayPing)
	defer ping.Stop()
	for {
		var err error
		select {
		case <-ctx.Done():
			return nil
		case <-ping.C:
			_, err = io.WriteString(c.w, "data: {}\n\n")
		case value, open := <-values:
			if !open {
				return writeRelayEnd(ctx, c.w, *failure)
			}
			_, err = fmt.Fprintf(c.w, "data: {\"value\":%s}\n\n", value)
		}
		if err == nil && len(values) == 0 {
			err = c.w.flush()
		}
		if err != nil {
			return err
		}
	}
}

func writeRelayEnd(ctx context.Context, w io.Writer, failure error) error {
	if ctx.Err() != nil {
		return nil
	}
	end := struct {
		End   bool       `json:"end"`
		Error *api.Error `json:"error,omitempty"`
	}{End: true}
	if failure != nil {
		end.Error = api.AsError(failure, api.ErrInternal)
	}
	data, err := json.Marshal(end)
	if err == nil {
		_, err = fmt.Fprintf(w, "data: %s\n\n", data)
	}
	return err
}
