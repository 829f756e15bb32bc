package server

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

// streamAhead is how many events may share one flush.
const streamAhead = 32

type reader func(context.Context, supermux.Filter) iter.Seq2[event.Event, error]

func (c *call) filter() (f supermux.Filter, err error) {
	f.SessionID, f.Cursor = c.query.Get("session"), c.query.Get("cursor")
	f.After, err = strconv.ParseUint(cmp.Or(c.query.Get("after"), "0"), 10, 63)
	if err != nil {
		return f, invalid("after is %.40q; give an event's seq", c.query.Get("after"))
	}
	var known []string
	for _, body := range event.Bodies() {
		known = append(known, string(body.Kind()))
	}
	for _, kind := range strings.Fields(strings.ReplaceAll(strings.Join(c.query["kinds"], " "), ",", " ")) {
		if !slices.Contains(known, kind) {
			return f, invalid("there is no kind of event %.40q; the kinds are %s", kind, strings.Join(known, ", "))
		}
		f.Kinds = append(f.Kinds, event.Kind(kind))
	}
	return f, nil
}

type position struct {
	Cursor string `json:"cursor"`
}

func getCursor(c *call, _ none) (position, error) {
	cursor, err := c.hub.Cursor(c.ctx)
	return position{cursor}, err
}

func (s *Server) followEvents(c *call) error {
	filter, err := c.filter()
	if err != nil {
		return err
	}
	// A browser reconnects with the URL that it first used, so this header is newer than the URL's position.
	if id := c.r.Header.Get("Last-Event-ID"); id != "" {
		filter.After, filter.Cursor = 0, id
		if seq, err := strconv.ParseUint(id, 10, 63); err == nil {
			filter.After, filter.Cursor = seq, ""
		}
	}
	follow, followErr := c.flag("follow", true)
	withEdits, editsErr := c.flag("transcript", false)
	if err := cmp.Or(followErr, editsErr); err != nil {
		return err
	}
	read := c.hub.History
	if follow {
		read = c.hub.Events
	}
	if err := checkStart(c, filter); err != nil {
		return err
	}
	c.w.Header().Set("Content-Type", "text/event-stream")
	c.w.Header().Set("X-Accel-Buffering", "no")
	c.w.WriteHeader(http.StatusOK)
	if c.r.Method == http.MethodHead {
		return nil
	}
	s.metrics.streams.Inc()
	defer s.metrics.streams.Dec()
	if err := s.stream(c, read, filter, withEdits); err != nil {
		s.log.Debug("stream cut off", "user", c.token.User, "error", err)
	}
	return nil
}

// checkStart reads one stored event, so that a bad starting point fails before
// the stream has begun, while the reply can still have an error status.
func checkStart(c *call, f supermux.Filter) error {
	f.Kinds = nil
	for _, err := range c.hub.History(c.ctx, f) {
		return err
	}
	return nil
}

// stream returns an error if the client stopped taking it.
func (s *Server) stream(c *call, read reader, filter supermux.Filter, withEdits bool) error {
	ctx, cancel := untilStop(c.ctx)
	defer cancel()
	events, failure := subscribe(ctx, read(ctx, filter))
	heartbeat := time.NewTicker(s.heartbeat)
	defer heartbeat.Stop()
	_, err := io.WriteString(c.w, "retry: 1000\n\n")
	for err == nil {
		if len(events) == 0 {
			if err := c.w.flush(); err != nil {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return nil
		case <-heartbeat.C:
			_, err = io.WriteString(c.w, "event: ping\ndata: {}\n\n")
		case e, open := <-events:
			if !open {
				return writeFailure(ctx, c.w, *failure)
			}
			err = writeEvent(c.w, sentEvent{e, withEdits}, filter.SessionID != "")
		}
	}
	return err
}

// subscribe gives items until ctx ends. The error is set once the channel is closed.
func subscribe[Item any](ctx context.Context, source iter.Seq2[Item, error]) (<-chan Item, *error) {
	items, failure := make(chan Item, streamAhead), new(error)
	go func() {
		defer close(items)
		for item, err := range source {
			*failure = err
			if err != nil {
				return
			}
			select {
			case items <- item:
			case <-ctx.Done():
				return
			}
		}
	}()
	return items, failure
}

func writeEvent(w io.Writer, e sentEvent, oneSession bool) error {
	id := e.Cursor
	if oneSession {
		id = strconv.FormatUint(e.Seq, 10)
	}
	data, err := e.MarshalJSON()
	if err == nil {
		_, err = fmt.Fprintf(w, "id: %s\ndata: %s\n\n", id, data)
	}
	return err
}

// writeFailure says why a stream ends, unless it is the server that is stopping.
func writeFailure(ctx context.Context, w io.Writer, failure error) error {
	if failure == nil || ctx.Err() != nil {
		return nil
	}
	data, err := json.Marshal(api.AsError(failure, api.ErrInternal))
	if err == nil {
		_, err = fmt.Fprintf(w, "event: failure\ndata: %s\n\n", data)
	}
	return err
}
