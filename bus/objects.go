package bus

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/supermux-go/supermux/api"
)

const (
	// headerObject names the object that holds a message's whole body, as BUCKET/NAME.
	headerObject = "Supermux-Object"
	// headroom is kept free in a message for its headers.
	headroom = 4 << 10
)

// errBodyGone is for a large body that retention has taken.
var errBodyGone = api.Errorf(api.ErrCursorExpired, "a large body is past retention")

func objectBucket(hub string) string { return "SUPERMUX_BODIES_" + hub }

func objectStream(bucket string) string { return "OBJ_" + bucket }

func chunkSubject(bucket string, object *jetstream.ObjectInfo) string {
	return "$O." + bucket + ".C." + object.NUID
}

// bodyPrefix starts the names of a session's large bodies in a stream.
func bodyPrefix(session string, s Stream) string { return session + "/" + string(s) + "." }

// UseObjectsOf has the local side, which has no streams, keep its large replies
// on the shared one.
func (c *Conn) UseObjectsOf(shared *Conn) { c.js = shared.js }

// spill moves the body of a message over the limit into the object store.
func (c *Conn) spill(ctx context.Context, hub, name string, msg *nats.Msg, limit int) error {
	if len(msg.Data) <= limit-headroom {
		return nil
	}
	store, err := c.js.ObjectStore(ctx, objectBucket(hub))
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		store, err = c.createObjects(ctx, hub)
	}
	if err == nil {
		_, err = store.PutBytes(ctx, name, msg.Data)
	}
	if err != nil {
		return fmt.Errorf("storing a large body: %w", err)
	}
	msg.Header.Set(headerObject, objectBucket(hub)+"/"+name)
	msg.Data = nil
	return nil
}

// createObjects waits for the first large body, since most hubs never see one.
func (c *Conn) createObjects(ctx context.Context, hub string) (jetstream.ObjectStore, error) {
	events, err := c.js.Stream(ctx, Events.name(hub))
	if err != nil {
		return nil, err
	}
	err = fitObjects(hub, events.CachedInfo().Config, func(config jetstream.StreamConfig) error {
		_, err := c.createStream(ctx, config)
		return err
	})
	if err != nil {
		return nil, err
	}
	return c.js.ObjectStore(ctx, objectBucket(hub))
}

// findObjects looks up the stream of large bodies. It is no error that a hub has none yet.
func (c *Conn) findObjects(ctx context.Context, hub string) (stream jetstream.Stream, found bool, err error) {
	stream, err = c.js.Stream(ctx, objectStream(objectBucket(hub)))
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		return nil, false, nil
	}
	return stream, err == nil, err
}

// updateObjects has the large bodies, if there are any, follow the events' limits.
func (c *Conn) updateObjects(ctx context.Context, hub string, events jetstream.StreamConfig) error {
	stream, found, err := c.findObjects(ctx, hub)
	if !found {
		return err
	}
	// A small account is no reason to take less than it has granted, which could drop bodies.
	granted := min(stream.CachedInfo().Config.MaxBytes, objectBytes(events))
	return fitObjects(hub, events, func(config jetstream.StreamConfig) error {
		config.MaxBytes = max(config.MaxBytes, granted)
		_, err := c.updateLimits(ctx, stream, config)
		return err
	})
}

// trimObjects gives the account back the room that large bodies reserve and do not use.
func (c *Conn) trimObjects(ctx context.Context, hub string) error {
	stream, found, err := c.findObjects(ctx, hub)
	if !found {
		return err
	}
	info := stream.CachedInfo()
	config := info.Config
	config.MaxBytes = min(config.MaxBytes, int64(info.State.Bytes)+maxInline)
	_, err = c.updateLimits(ctx, stream, config)
	return err
}

// fitObjects applies the config of the store's stream, with as much room as the
// events have or as the account has left.
//
// The stream is made by hand, as a second call to adjust it could be lost. A usual
// one refuses new bodies when it is full, which would stall a session for good,
// and lets a replica that lags say that a new body is not there.
func fitObjects(hub string, events jetstream.StreamConfig, apply func(jetstream.StreamConfig) error) error {
	bucket := objectBucket(hub)
	keep := Retention{Age: events.MaxAge, Bytes: objectBytes(events)}
	config := streamConfig(objectStream(bucket), keep, events.Replicas, "$O."+bucket+".C.>", "$O."+bucket+".M.>")
	config.AllowRollup = true
	for ; ; config.MaxBytes /= 2 {
		if err := apply(config); !lacksRoom(err) || config.MaxBytes <= maxInline {
			return err
		}
	}
}

// minObjectBytes holds the largest body, a longest line with every byte escaped.
const minObjectBytes = 512 << 20

func objectBytes(events jetstream.StreamConfig) int64 { return max(events.MaxBytes, minObjectBytes) }

// gather returns a message's whole body.
func (c *Conn) gather(ctx context.Context, header nats.Header, data []byte) ([]byte, error) {
	bucket, name, spilled := strings.Cut(header.Get(headerObject), "/")
	if !spilled {
		return data, nil
	}
	data, err := c.fetch(undated{ctx}, bucket, name)
	if errors.Is(err, jetstream.ErrObjectNotFound) || errors.Is(err, jetstream.ErrBucketNotFound) {
		return nil, errBodyGone
	}
	return data, err
}

// fetch reads an object's chunks itself. The store's own Get has one timeout for
// any size, and when it is cancelled either hangs or reports a damaged object.
func (c *Conn) fetch(ctx context.Context, bucket, name string) ([]byte, error) {
	info, subject, err := c.findChunks(ctx, bucket, name)
	if err != nil {
		return nil, err
	}
	chunks, stop, err := c.open(ctx, objectStream(bucket), 0, subject)
	if err != nil {
		return nil, err
	}
	defer stop()
	data := make([]byte, 0, min(info.Size, minObjectBytes))
	for n := range uint64(info.Chunks) {
		chunk, err := nextStored(ctx, chunks)
		if err != nil {
			return nil, err
		}
		if meta, err := chunk.Metadata(); err != nil || meta.Sequence.Consumer != n+1 {
			return nil, errLinkChanged
		}
		data = append(data, chunk.Data()...)
	}
	return data, nil
}

// findChunks counts an object as not found once any of it has aged out.
func (c *Conn) findChunks(ctx context.Context, bucket, name string) (info *jetstream.ObjectInfo, subject string, err error) {
	store, err := c.js.ObjectStore(ctx, bucket)
	if err == nil {
		info, err = store.GetInfo(ctx, name)
	}
	if err != nil {
		return nil, "", err
	}
	backing, err := c.js.Stream(ctx, objectStream(bucket))
	if err != nil {
		return nil, "", err
	}
	subject = chunkSubject(bucket, info)
	kept, err := backing.Info(ctx, jetstream.WithSubjectFilter(subject))
	if err == nil && kept.State.Subjects[subject] < uint64(info.Chunks) {
		err = jetstream.ErrObjectNotFound
	}
	return info, subject, err
}

// discard removes the body of a call or reply, which is not blacked out. If that
// fails, retention does it.
func (c *Conn) discard(header nats.Header) {
	if bucket, name, spilled := strings.Cut(header.Get(headerObject), "/"); spilled {
		if store, err := c.js.ObjectStore(c.life, bucket); err == nil {
			_ = store.Delete(c.life, name)
		}
	}
}
