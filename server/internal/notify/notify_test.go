package notify

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

func request(n int, command string) event.Event {
	return event.Event{Body: event.PermissionRequest{RequestID: fmt.Sprint("r", n), ToolCall: permission.Call{Command: command}}}
}

// Nothing runs these channels, as in an outage at its worst.
func TestQueuesAreBounded(t *testing.T) {
	dropped := map[string]int{}
	env := Env{Log: slog.New(slog.DiscardHandler), Second: time.Second, Count: func(channel, result string) { dropped[channel+" "+result]++ }}
	hook, hookErr := NewWebhook(env, "http://localhost", "secret")
	chat, chatErr := NewSlack(env, Slack{AppToken: "xapp-1", BotToken: "xoxb-1", Channel: "C1", APIURL: "http://localhost"}, "")
	if hookErr != nil || chatErr != nil {
		t.Fatal(hookErr, chatErr)
	}
	for _, channel := range []Channel{hook, chat} {
		for n := range maxQueued + 5 {
			channel.Opened(request(n, "true"))
		}
		channel.Resolved(event.Event{Body: event.RequestResolved{RequestID: "r0"}})
	}
	if dropped["webhook dropped"] != 6 || dropped["slack dropped"] != 6 {
		t.Errorf("the counts are %v", dropped)
	}
}

func TestFitCountsAsSlackMight(t *testing.T) {
	if _, whole := fit(strings.Repeat("é", 10), 10); !whole {
		t.Error("ten characters do not fit in ten")
	}
	if shown, whole := fit(strings.Repeat("🙂", 6), 10); whole || shown != strings.Repeat("🙂", 5)+"… (1 character cut)" {
		t.Errorf("six characters of two units each gave %q", shown)
	}
}

type recorder struct{ told []event.Event }

func (*recorder) Run(context.Context)      {}
func (r *recorder) Opened(e event.Event)   { r.told = append(r.told, e) }
func (r *recorder) Resolved(e event.Event) { r.told = append(r.told, e) }

func TestMissedEndsAreFound(t *testing.T) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	defer cancel()
	ok := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	hub, err := supermux.Open(ctx, supermux.Options{StateDir: t.TempDir(), Env: []string{"HOME=" + t.TempDir(), "GORACE=atexit_sleep_ms=0"}})
	ok(err)
	defer hub.Close(ctx)
	s, err := hub.Create(ctx, supermux.SessionOptions{Agent: "demo", Dir: t.TempDir()})
	ok(err)
	channel := &recorder{}
	w := watcher{Env: Env{Hub: hub}, channels: []Channel{channel}, open: map[string]event.Event{}}
	// missEnd shows the watcher a request, but not its end.
	missEnd := func(end func(turn *supermux.Turn, requestID string)) event.RequestResolved {
		channel.told = nil
		turn, err := s.Send(ctx, "script: ask Why?")
		ok(err)
		for e, err := range turn.Events(ctx) {
			if ok(err); e.RequestID() != "" {
				w.take(e)
				w.take(e)
				w.findMissed(ctx)
				end(turn, e.RequestID())
				break
			}
		}
		w.findMissed(ctx)
		w.findMissed(ctx)
		if len(channel.told) != 2 {
			t.Fatalf("the channel was told %+v", channel.told)
		}
		return channel.told[1].Body.(event.RequestResolved)
	}
	declined := missEnd(func(turn *supermux.Turn, id string) {
		ok(s.Respond(ctx, id, permission.Answer{Decline: true}))
		_, err := turn.Wait(ctx)
		ok(err)
	})
	removed := missEnd(func(*supermux.Turn, string) { ok(s.Remove(ctx)) })
	if !declined.Answer.Decline || removed.Outcome != event.Cancelled {
		t.Errorf("the ends are %+v and %+v", declined, removed)
	}
}

func TestTheHeadingTellsOfWhatSlackMayFoldAway(t *testing.T) {
	for command, want := range map[string]string{
		"ls":         "a asks for permission",
		"ls\n\nrm x": "a asks for permission (3 lines)",
		"ls" + strings.Repeat(" ", 2000) + "; rm x": "a asks for permission (2008 characters)",
		"ls\n" + strings.Repeat("\u3000", 400):      "a asks for permission (2 lines, 403 characters)",
	} {
		e := request(0, command)
		if e.Agent = "a"; newCard(e).title != want {
			t.Errorf("the heading is %q, want %q", newCard(e).title, want)
		}
	}
}
