package bus

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// replicaLag is how long a stream's leader may take to catch up with what a replica has delivered.
const replicaLag = 2 * time.Second

var errNoLeader = errors.New("the cluster is electing the stream's leader")

// streamAt looks up a stream that is known to have reached seq. If the result ends before that, the
// store has really gone back. One answer would not show this: any replica answers during an
// election, and a leader can be slower than its followers to store what they have agreed on.
func (c *Conn) streamAt(ctx context.Context, name string, seq uint64) (jetstream.Stream, error) {
	for giveUp := time.Now().Add(replicaLag); ; {
		stream, err := c.js.Stream(ctx, name)
		if err != nil {
			return nil, err
		}
		switch info := stream.CachedInfo(); {
		case info.State.LastSeq >= seq || info.Config.Replicas <= 1:
			return stream, nil
		case info.Cluster == nil || info.Cluster.Leader == "":
			return nil, errNoLeader
		case time.Now().After(giveUp):
			return stream, nil
		}
		if err := c.pause(ctx); err != nil {
			return nil, err
		}
	}
}
