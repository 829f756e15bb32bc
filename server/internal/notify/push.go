package notify

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"syscall"
	"time"

	webpush "github.com/SherClockHolmes/webpush-go"
	"github.com/cenkalti/backoff/v5"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

const (
	// pushLife is how long a push service keeps a notice for a device that is off.
	pushLife = 24 * time.Hour
	// pushContact is where a push service can learn who is sending, which some insist on.
	pushContact = "https://github.com/supermux-go/supermux"
)

var errNotPublic = errors.New("the push service's address is not a public one, which only an admin may use")

// push sends each notice on a goroutine of its own, so a push service that is down delays no other.
type push struct {
	Env
	subscriptions *Subscriptions
	// anywhere serves admins, who have a shell anyway. Anyone else could have had the
	// server call into its own network, and so gets publicOnly.
	anywhere, publicOnly *http.Client

	queue chan notice
	// latest holds each tag's last sending. Only Run's goroutine uses it.
	latest map[string]*sending
}

type sending struct {
	tag    string
	cancel context.CancelFunc
	done   chan struct{}
	// heldBack is set, before done is closed, if the notice was sent to nobody.
	heldBack bool
}

// WatchPush tells the subscribed browsers of requests, finished turns and failures until
// ctx ends. It follows no events before there is a subscription.
func WatchPush(ctx context.Context, env Env, subscriptions *Subscriptions) {
	p := &push{
		Env: env, subscriptions: subscriptions, anywhere: newClient(), publicOnly: newPublicClient(),
		queue: make(chan notice, maxQueued), latest: map[string]*sending{},
	}
	defer p.anywhere.CloseIdleConnections()
	defer p.publicOnly.CloseIdleConnections()
	if f, _, err := p.current(ctx); err == nil && len(f.Subscriptions) == 0 {
		select {
		case <-subscriptions.added:
		case <-ctx.Done():
		}
	}
	Watch(ctx, env, []Channel{p})
}

// newPublicClient connects directly, as through a proxy it could not tell where it ends up.
func newPublicClient() *http.Client {
	shared := netip.MustParsePrefix("100.64.0.0/10") // carriers' networks, and many VPNs
	dialer := net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
		to, _ := netip.ParseAddrPort(address) // the zero address is not public
		if ip := to.Addr().Unmap(); !ip.IsGlobalUnicast() || ip.IsPrivate() || shared.Contains(ip) {
			return errNotPublic
		}
		return nil
	}}
	client := newClient()
	client.Transport = &http.Transport{DialContext: dialer.DialContext, ForceAttemptHTTP2: true, IdleConnTimeout: time.Minute}
	return client
}

func (p *push) Opened(request event.Event)      { p.enqueue(requestNotice(request)) }
func (p *push) Resolved(resolution event.Event) { p.enqueue(requestNotice(resolution)) }

func (p *push) Ended(e event.Event) {
	if n, worthTelling := endNotice(e); worthTelling {
		p.enqueue(n)
	}
}

func (p *push) enqueue(n notice) {
	select {
	case p.queue <- n:
	default:
		p.drop("push", n.Tag)
	}
}

// Run has each notice cut short the one before it with the same tag, and follow that.
func (p *push) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	finished := make(chan *sending)
	for {
		queue := p.queue
		if len(p.latest) >= maxQueued {
			queue = nil
		}
		select {
		case n := <-queue:
			life, cancel := context.WithCancel(ctx)
			earlier, this := p.latest[n.Tag], &sending{tag: n.Tag, cancel: cancel, done: make(chan struct{})}
			p.latest[n.Tag] = this
			running.Go(func() {
				this.heldBack = p.send(life, n, earlier)
				cancel()
				close(this.done)
				select {
				case finished <- this:
				case <-ctx.Done():
				}
			})
		case s := <-finished:
			if p.latest[s.tag] == s {
				delete(p.latest, s.tag)
			}
		case <-ctx.Done():
			return
		}
	}
}

// send first waits a moment, so that a request that a program answers at once wakes nobody,
// and a failure that ends both a turn and its session is told once.
func (p *push) send(ctx context.Context, n notice, earlier *sending) (heldBack bool) {
	if earlier != nil {
		earlier.cancel()
		<-earlier.done
	}
	if !n.Withdraw {
		p.pause(ctx, 1)
	}
	nothingToWithdraw := n.Withdraw && earlier != nil && earlier.heldBack
	if ctx.Err() != nil || nothingToWithdraw {
		return true
	}
	f, tokens, err := p.current(ctx)
	if err != nil && ctx.Err() == nil {
		p.Count("push", "failed")
		p.Log.Error("cannot read the push subscriptions", "error", err)
	}
	session, _ := p.Hub.Session(n.session).Info(ctx) // one that was removed has no owner
	if session.Parent != "" && n.request == "" {
		return true // its parent takes it from there
	}
	var posting sync.WaitGroup
	defer posting.Wait()
	for _, sub := range f.Subscriptions {
		if session.Owner == "" || session.Owner == tokens[sub.ID].User {
			posting.Go(func() { p.retry(ctx, "push", n.Tag, func() error { return p.post(ctx, sub.ID, n) }) })
		}
	}
	return false
}

// current drops the subscriptions whose tokens have ended, and gives each other one's token.
func (p *push) current(ctx context.Context) (pushFile, map[string]api.Token, error) {
	asked := time.Now()
	all, err := p.Hub.Tokens(ctx)
	if err != nil {
		return pushFile{}, nil, err
	}
	tokens := map[string]api.Token{}
	f, err := p.subscriptions.drop(func(sub Subscription) bool {
		i := slices.IndexFunc(all, sub.belongsTo)
		if i >= 0 {
			tokens[sub.ID] = all[i]
		}
		return i < 0 && sub.TokenMade.Before(asked) // a newer token is missing from the list only by chance
	})
	return f, tokens, err
}

// post looks the subscription up for each attempt, as its token may have ended since the last.
func (p *push) post(ctx context.Context, id string, n notice) error {
	f, tokens, err := p.current(ctx)
	i := slices.IndexFunc(f.Subscriptions, func(sub Subscription) bool { return sub.ID == id })
	if err != nil {
		return err
	} else if i < 0 {
		return backoff.Permanent(errors.New("the subscription has ended"))
	}
	topic := sha256.Sum256([]byte(n.Tag))
	options := &webpush.Options{
		HTTPClient: p.publicOnly, Subscriber: pushContact, VAPIDPublicKey: f.PublicKey, VAPIDPrivateKey: f.PrivateKey,
		TTL: int(pushLife.Seconds()), Urgency: webpush.UrgencyNormal, RecordSize: 1024,
		// With a topic, a withdrawal takes the place of a notice that has yet to reach the device.
		Topic: hex.EncodeToString(topic[:16]),
	}
	if tokens[id].Role == api.Admin {
		options.HTTPClient = p.anywhere
	}
	if n.request != "" {
		options.Urgency = webpush.UrgencyHigh
	}
	body, _ := json.Marshal(n) // only strings
	reply, err := webpush.SendNotificationWithContext(ctx, body, &f.Subscriptions[i].Subscription, options)
	if errors.Is(err, errNotPublic) {
		return backoff.Permanent(errNotPublic)
	} else if withURL, ok := errors.AsType[*url.Error](err); ok {
		return withURL.Err // the endpoint is a secret
	} else if err != nil {
		return backoff.Permanent(err)
	}
	defer reply.Body.Close()
	return p.judge(reply, id)
}

func (p *push) judge(reply *http.Response, id string) error {
	status := reply.StatusCode
	if status == http.StatusNotFound || status == http.StatusGone {
		_, err := p.subscriptions.drop(func(sub Subscription) bool { return sub.ID == id })
		return backoff.Permanent(errors.Join(errors.New("the browser has given the subscription up"), err))
	}
	if status/100 == 4 && status != http.StatusTooManyRequests {
		return backoff.Permanent(fmt.Errorf("the push service answered %d", status))
	}
	return judge(reply)
}
