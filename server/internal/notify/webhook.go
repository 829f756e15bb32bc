package notify

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

const (
	maxQueuedBytes = 64 << 20
	maxPosting     = 4
	callTimeout    = 15 * time.Second
)

// webhook retries each delivery by itself. If the receiver keeps failing on one, only
// the notice of that same request's end has to wait.
type webhook struct {
	Env
	url    string
	key    []byte
	client *http.Client

	queue   chan delivery
	posting chan struct{}
	// queued and queuedBytes count deliveries until they are done with.
	queued, queuedBytes atomic.Int64
	// openings holds, for each open request, a channel that is closed once its
	// first delivery is done with. Only the watcher's goroutine uses it.
	openings map[string]chan struct{}
}

type delivery struct {
	id   string
	body []byte
	// after, if it is not nil, is closed when this delivery may be sent.
	after, done chan struct{}
}

// NewWebhook returns a channel that posts each event to a URL.
func NewWebhook(env Env, address, secret string) (Channel, error) {
	// The URL is never shown, as it is often a secret itself.
	u, err := url.Parse(address)
	onTheWeb := err == nil && (u.Scheme == "http" || u.Scheme == "https")
	if !onTheWeb || u.Host == "" {
		return nil, api.Errorf(api.ErrInvalidInput, "the webhook needs a url that starts with https:// or http://")
	}
	key, err := []byte(secret), error(nil)
	if encoded, ok := strings.CutPrefix(secret, "whsec_"); ok {
		key, err = base64.StdEncoding.DecodeString(encoded)
	}
	if err != nil || len(key) == 0 {
		return nil, api.Errorf(api.ErrInvalidInput, "the webhook needs a secret to sign with: any text, or whsec_ and then base64")
	}
	return &webhook{
		Env: env, url: address, key: key, client: newClient(),
		queue: make(chan delivery, maxQueued), posting: make(chan struct{}, maxPosting), openings: map[string]chan struct{}{},
	}, nil
}

// newClient follows no redirect: a command goes only where the config says.
func newClient() *http.Client {
	return &http.Client{Timeout: callTimeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
}

func (w *webhook) Opened(request event.Event) {
	id := request.RequestID()
	w.openings[id] = w.enqueue(id+"-opened", request, nil)
}

func (w *webhook) Resolved(resolution event.Event) {
	id := resolution.RequestID()
	w.enqueue(id+"-resolved", resolution, w.openings[id])
	delete(w.openings, id)
}

func (w *webhook) enqueue(id string, e event.Event, after chan struct{}) (done chan struct{}) {
	body, err := e.MarshalJSON()
	if err != nil || w.queued.Load() >= maxQueued || w.queuedBytes.Load() >= maxQueuedBytes {
		w.drop("webhook", id)
		return nil
	}
	w.queued.Add(1)
	w.queuedBytes.Add(int64(len(body)))
	done = make(chan struct{})
	w.queue <- delivery{id, body, after, done}
	return done
}

func (w *webhook) Run(ctx context.Context) {
	var delivering sync.WaitGroup
	defer delivering.Wait()
	for {
		select {
		case d := <-w.queue:
			delivering.Go(func() { w.deliver(ctx, d) })
		case <-ctx.Done():
			return
		}
	}
}

func (w *webhook) deliver(ctx context.Context, d delivery) {
	defer close(d.done)
	if d.after != nil {
		<-d.after
	}
	w.retry(ctx, "webhook", d.id, func() error { return w.post(ctx, d) })
	w.queued.Add(-1)
	w.queuedBytes.Add(-int64(len(d.body)))
}

func (w *webhook) post(ctx context.Context, d delivery) error {
	w.posting <- struct{}{}
	defer func() { <-w.posting }()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, w.url, bytes.NewReader(d.body))
	if err != nil {
		return backoff.Permanent(err)
	}
	w.sign(request.Header, d)
	reply, err := w.client.Do(request)
	if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err
	} else if err != nil {
		return err
	}
	defer reply.Body.Close()
	_, _ = io.CopyN(io.Discard, reply.Body, 4<<10) // so that the connection can be used again
	return judge(reply)
}

func (w *webhook) sign(header http.Header, d delivery) {
	now := strconv.FormatInt(time.Now().Unix(), 10)
	mac := hmac.New(sha256.New, w.key)
	mac.Write([]byte(d.id + "." + now + "."))
	mac.Write(d.body)
	header.Set("Content-Type", "application/json")
	header.Set("User-Agent", "supermux/"+supermux.Version())
	header.Set("Webhook-Id", d.id)
	header.Set("Webhook-Timestamp", now)
	header.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(mac.Sum(nil)))
}

// judge says whether a reply calls for a retry. A 404 does, since many tunnels give one while they are down.
func judge(reply *http.Response) error {
	status := reply.StatusCode
	failure := fmt.Errorf("the receiver answered %d", status)
	seconds := secondsToWait(reply.Header.Get("Retry-After"))
	switch {
	case status/100 == 2:
		return nil
	case status/100 == 3:
		return backoff.Permanent(fmt.Errorf("%w, and redirects are not followed; give the final url", failure))
	case status == http.StatusGone, status == http.StatusRequestEntityTooLarge:
		return backoff.Permanent(failure)
	case seconds > 0:
		return fmt.Errorf("%w: %w", failure, backoff.RetryAfter(min(seconds, 600)))
	}
	return failure
}

// secondsToWait reads a Retry-After header, which is a number of seconds or a date.
func secondsToWait(header string) int {
	if date, err := http.ParseTime(header); err == nil {
		return int(math.Ceil(time.Until(date).Seconds()))
	}
	seconds, _ := strconv.Atoi(header)
	return seconds
}
