package web_test

import (
	"context"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
	"github.com/supermux-go/supermux/server"
)

var patience = flag.Duration("patience", 3*time.Minute, "how long each test may take")

var deny = permission.Answer{Kind: permission.RejectOnce}

// rig is a real hub of the demo agent, behind a real server.
type rig struct {
	*testing.T
	ctx    context.Context
	hub    *supermux.Hub
	server *server.Server
	http   *httptest.Server
	dir    string
	// options opened the hub, and width is that of each new browser.
	options supermux.Options
	width   int64
	// changed is a config that the hub has yet to read.
	changed atomic.Pointer[supermux.Config]
	// front, if set, sees each request first, and reports whether it answered.
	front atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

type post struct {
	Channel string `json:"channel"`
	Text    string `json:"text"`
	Thread  int64  `json:"thread,omitempty"`
}

const phoneWidth, desktopWidth = 375, 1200

// atBothWidths runs a test once as on a phone and once as on a desktop.
func atBothWidths(t *testing.T, test func(*rig)) {
	t.Parallel()
	for _, width := range []int64{phoneWidth, desktopWidth} {
		t.Run(strconv.FormatInt(width, 10), func(t *testing.T) {
			r := newRig(t)
			r.width = width
			test(r)
		})
	}
}

func newRig(t *testing.T) *rig {
	t.Helper()
	requireChromium(t)
	t.Parallel()
	ctx, cancel := context.WithTimeout(context.Background(), *patience)
	t.Cleanup(cancel)
	r := &rig{T: t, ctx: ctx, width: desktopWidth, dir: filepath.Join(must(filepath.EvalSymlinks(t.TempDir())), "code", "shop")}
	r.ok(os.MkdirAll(r.dir, 0o700))
	options := supermux.Options{StateDir: t.TempDir()}
	options.DefaultAgent, options.User = "demo", "terminal"
	options.Env = []string{"PATH=/usr/bin:/bin", "HOME=" + t.TempDir(), "GORACE=atexit_sleep_ms=0"}
	options.Tools = []supermux.Tool{supermux.NewTool("post_message", "Posts nothing.", func(context.Context, post) (string, error) { return "posted", nil })}
	options.Reload = func() (*supermux.Config, error) { return r.changed.Swap(nil), nil }
	r.hub, r.options = must(supermux.Open(ctx, options)), options
	t.Cleanup(func() { r.ok(r.hub.Close(context.WithoutCancel(ctx))) })
	r.server = must(server.New(r.hub, server.Options{PushFile: filepath.Join(options.StateDir, "push.json")}))
	r.http = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if front := r.front.Load(); front == nil || !(*front)(w, req) {
			r.server.ServeHTTP(w, req)
		}
	}))
	t.Cleanup(func() { r.http.CloseClientConnections(); r.http.Close() })
	return r
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *rig) ok(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// reconfigure stands for an edit of the config file.
func (r *rig) reconfigure(change func(*supermux.Config)) {
	config := r.options.Config
	change(&config)
	r.changed.Store(&config)
}

func (r *rig) link(user string, role api.Role) string {
	return must(r.server.SignInLink(r.http.URL, user, role)).URL
}

func (r *rig) signIn(user string, role api.Role) *browser {
	r.Helper()
	b := r.newBrowser()
	b.do(chromedp.Navigate(r.link(user, role)))
	b.connection("live")
	return b
}

func (b *browser) connection(state string) {
	b.Helper()
	b.counts("[data-connection="+state+"]", 1)
}

// start plays a script in a new session, by default at level ask.
func (r *rig) start(o supermux.SessionOptions, steps ...string) *supermux.Turn {
	r.Helper()
	if o.Dir = r.dir; o.Permissions == nil {
		o.Permissions = permission.Portable{Level: permission.Ask}
	}
	s, err := r.hub.Create(r.ctx, o)
	r.ok(err)
	return must(s.Send(r.ctx, "script: "+strings.Join(steps, " ;; ")))
}

// ask is start, and then waits for the first request. It returns that one's id.
func (r *rig) ask(o supermux.SessionOptions, steps ...string) (*supermux.Turn, string) {
	r.Helper()
	turn := r.start(o, steps...)
	for e, err := range turn.Events(r.ctx) {
		if r.ok(err); e.RequestID() != "" {
			return turn, e.RequestID()
		}
	}
	r.Fatalf("the turn asked nothing: %+v", must(turn.Wait(r.ctx)))
	return nil, ""
}

func named(id string) supermux.SessionOptions { return supermux.SessionOptions{ID: id} }

func card(requestID string) string { return "#request-" + requestID + " " }

func (r *rig) ends(turn *supermux.Turn, want event.Reason) supermux.Result {
	r.Helper()
	result := must(turn.Wait(r.ctx))
	if result.Reason != want {
		r.Fatalf("the turn ended %s (%+v), want %s", result.Reason, result.Error, want)
	}
	return result
}

// answers returns what a turn's requests were answered with, once it has ended.
func (r *rig) answers(turn *supermux.Turn) (given []permission.Answer) {
	for e, err := range turn.Events(r.ctx) {
		r.ok(err)
		if resolved, ok := e.Body.(event.RequestResolved); ok {
			given = append(given, resolved.Answer)
		}
	}
	return given
}

// onDisk checks that the workspace holds exactly these files.
func (r *rig) onDisk(want ...string) {
	r.Helper()
	var got []string
	for _, entry := range must(os.ReadDir(r.dir)) {
		got = append(got, entry.Name())
	}
	if !slices.Equal(got, want) {
		r.Fatalf("the workspace holds %q, want %q", got, want)
	}
}

func (r *rig) intercept(front func(http.ResponseWriter, *http.Request) bool) { r.front.Store(&front) }

func receive[T any](r *rig, from <-chan T) (value T) {
	r.Helper()
	select {
	case value = <-from:
	case <-r.ctx.Done():
		r.Fatal("the test ran out of time")
	}
	return value
}
