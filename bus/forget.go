package bus

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/supermux-go/supermux/event"
)

// Forget removes a session's events, and on the embedded server erases them from
// the disk. Its audit entries stay.
func (w *Writer) Forget(ctx context.Context, session string) error {
	if err := w.Failure(); err != nil {
		return err
	}
	w.removing.Lock()
	defer w.removing.Unlock()
	if err := w.forgetBodies(ctx, session); err != nil {
		return err
	}
	stream, err := w.conn.js.Stream(ctx, Events.name(w.hub))
	if err != nil {
		return err
	}
	before, subject := stream.CachedInfo(), Events.subject(w.hub, session, "")
	purged := erasure{Stream: before.Config.Name, Prefixes: []string{strings.TrimSuffix(subject, "*")}}
	purged.From, purged.To, err = spanOf(ctx, stream, subject)
	if err != nil {
		return err
	}
	return w.server.erase(purged, func() error {
		if err := stream.Purge(ctx, jetstream.WithPurgeSubject(subject)); err != nil {
			return err
		}
		return w.noteRemoval(ctx, stream, before)
	})
}

// spanOf returns the sequences of a subject's first and last message, or the stream's start if it has none.
func spanOf(ctx context.Context, stream jetstream.Stream, subject string) (from, to uint64, err error) {
	first, err := stream.GetMsg(ctx, 1, jetstream.WithGetMsgSubject(subject))
	if errors.Is(err, jetstream.ErrMsgNotFound) {
		start := stream.CachedInfo().State.FirstSeq
		return start, start, nil
	} else if err != nil {
		return 0, 0, err
	}
	last, err := stream.GetLastMsgForSubject(ctx, subject)
	if err != nil {
		return 0, 0, err
	}
	return first.Sequence, last.Sequence, nil
}

func (w *Writer) forgetBodies(ctx context.Context, session string) error {
	bucket := objectBucket(w.hub)
	store, err := w.conn.js.ObjectStore(ctx, bucket)
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	objects, err := store.List(ctx)
	if errors.Is(err, jetstream.ErrNoObjectsFound) {
		return nil
	} else if err != nil {
		return err
	}
	objects = slices.DeleteFunc(objects, func(o *jetstream.ObjectInfo) bool { return !strings.HasPrefix(o.Name, bodyPrefix(session, Events)) })
	purged := erasure{Stream: objectStream(bucket), To: flagTombstone - 1}
	for _, object := range objects {
		purged.Prefixes = append(purged.Prefixes, chunkSubject(bucket, object))
	}
	return w.server.erase(purged, func() (err error) {
		for _, object := range objects {
			err = errors.Join(err, store.Delete(ctx, object.Name))
		}
		return err
	})
}

// Removing the oldest session moves a stream's start, as retention does. This
// metadata holds the span that only removals emptied, where a cursor missed nothing.
const metaRemoved = "supermux.removed"

func (w *Writer) noteRemoval(ctx context.Context, stream jetstream.Stream, before *jetstream.StreamInfo) error {
	from, first := oldestCursor(before)+1, before.State.FirstSeq
	info, err := stream.Info(ctx)
	if err != nil || info.State.FirstSeq == first {
		return err
	}
	config := info.Config
	config.Metadata = map[string]string{}
	maps.Copy(config.Metadata, info.Config.Metadata)
	config.Metadata[metaRemoved] = fmt.Sprintf("%d-%d", from, info.State.FirstSeq)
	_, err = w.conn.js.UpdateStream(ctx, config)
	return err
}

func removedSpan(info *jetstream.StreamInfo) (from, to uint64) {
	_, _ = fmt.Sscanf(info.Config.Metadata[metaRemoved], "%d-%d", &from, &to) // zero if there is none
	return from, to
}

// oldestCursor is the least sequence after which nothing has aged out.
func oldestCursor(info *jetstream.StreamInfo) uint64 {
	first := max(info.State.FirstSeq, 1)
	if from, to := removedSpan(info); first <= to {
		first = from
	}
	return first - 1
}

// Sessions lists the sessions that have events in the store.
func (w *Writer) Sessions(ctx context.Context) ([]string, error) {
	sessions := map[string]bool{}
	err := w.conn.retry(ctx, func(ctx context.Context) error {
		stream, err := w.conn.js.Stream(ctx, Events.name(w.hub))
		if err != nil || stream.CachedInfo().State.Msgs == 0 {
			return err
		}
		// Each has a change of state, unless retention has taken them all in one long turn.
		info, err := stream.Info(ctx, jetstream.WithSubjectFilter(Events.subject(w.hub, "", string(event.KindSessionState))))
		if err != nil {
			return err
		}
		for subject := range info.State.Subjects {
			session, _ := sessionAndLeaf(subject)
			sessions[session] = true
		}
		return nil
	})
	return slices.Sorted(maps.Keys(sessions)), err
}
