package notify

import (
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cenkalti/backoff/v5"
)

func TestRetryAfterIsSecondsOrADate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(http.TimeFormat) }
		for header, want := range map[string]time.Duration{
			"90": 90 * time.Second, in(90 * time.Second): 90 * time.Second, in(time.Hour): 10 * time.Minute,
			in(-time.Hour): 0, "soon": 0, "": 0,
		} {
			var got time.Duration
			err := judge(&http.Response{StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {header}}})
			if wait, ok := errors.AsType[*backoff.RetryAfterError](err); ok {
				got = wait.Duration
			}
			if err == nil || got != want {
				t.Errorf("after %q it waits %v (%v), want %v", header, got, err, want)
			}
		}
	})
}
