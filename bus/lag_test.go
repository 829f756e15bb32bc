package bus

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/supermux-go/supermux/api"
)

// answers is a cluster that describes its stream in each of these ways in turn, and then keeps to the last.
type answers struct {
	jetstream.JetStream
	left []described
}

type described struct {
	jetstream.Stream
	leader string
	last   uint64
}

func (a *answers) Stream(context.Context, string) (jetstream.Stream, error) {
	next := a.left[0]
	if len(a.left) > 1 {
		a.left = a.left[1:]
	}
	return next, nil
}

func (d described) CachedInfo() *jetstream.StreamInfo {
	return &jetstream.StreamInfo{
		Config:  jetstream.StreamConfig{Replicas: 3},
		Cluster: &jetstream.ClusterInfo{Leader: d.leader},
		State:   jetstream.StreamState{FirstSeq: 1, LastSeq: d.last},
	}
}

func TestALaggingNodeDoesNotExpireACursor(t *testing.T) {
	for name, tc := range map[string]struct {
		answers []described
		want    error
	}{
		"the leader catches up":   {[]described{{leader: "a", last: 7}, {leader: "a", last: 9}}, nil},
		"there is no leader":      {[]described{{last: 7}}, errNoLeader},
		"the store has gone back": {[]described{{leader: "a", last: 7}}, api.ErrCursorExpired},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				for _, seq := range []uint64{0, 4} {
					conn := &Conn{js: &answers{left: tc.answers}, life: t.Context()}
					r := reader{conn: conn, Query: Query{Stream: Events, Hub: "h", After: 9, Exact: true}, seq: seq}
					if err := r.checkStart(t.Context()); !errors.Is(err, tc.want) {
						t.Errorf("at seq %d: %v, want %v", seq, err, tc.want)
					}
				}
			})
		})
	}
}
