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

func objectBucket(hub string) string { return "SUPERMUX_BODIES_" + hub }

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
	like := events.CachedInfo().Config
	// The store's stream is made by hand, as a second call to adjust it could be lost. A
	// usual one refuses new bodies when it is full, which would stall a session for
	// good, and lets a replica that lags say that a new body is not there.
	bucket := objectBucket(hub)
	_, err = c.js.CreateStream(ctx, jetstream.StreamConfig{
		Name: "OBJ_" + bucket, Subjects: []string{"$O." + bucket + ".C.>", "$O." + bucket + ".M.>"}, AllowRollup: true,
		MaxAge: like.MaxAge, MaxBytes: max(like.MaxBytes, minObjectBytes), Discard: jetstream.DiscardOld, Replicas: like.Replicas,
	})
	if err != nil {
		return nil, err
	}
	return c.js.ObjectStore(ctx, bucket)
}

// minObjectBytes holds the largest body, a longest line with every byte escaped.
const minObjectBytes = 512 << 20

// gather returns a message's whole body.
func (c *Conn) gather(ctx context.Context, header nats.Header, data []byte) ([]byte, error) {
	bucket, name, spilled := strings.Cut(header.Get(headerObject), "/")
	if !spilled {
		return data, nil
	}
	data, err := c.fetch(undated{ctx}, bucket, name)
	if errors.Is(err, jetstream.ErrObjectNotFound) {
		return nil, api.Errorf(api.ErrCursorExpired, "the large body %s is past retention; read on from a later event", name)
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
	chunks, stop, err := c.open(ctx, "OBJ_"+bucket, subject, 0)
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
	backing, err := c.js.Stream(ctx, "OBJ_"+bucket)
	if err != nil {
		return nil, "", err
	}
	subject = "$O." + bucket + ".C." + info.NUID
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

func (c *Conn) deleteObjects(ctx context.Context, hub, prefix string) error {
	store, err := c.js.ObjectStore(ctx, objectBucket(hub))
	if errors.Is(err, jetstream.ErrBucketNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	objects, err := store.List(ctx)
	if errors.Is(err, jetstream.ErrNoObjectsFound) {
		return nil
	}
	for _, object := range objects {
		if strings.HasPrefix(object.Name, prefix) {
			err = errors.Join(err, store.Delete(ctx, object.Name))
		}
	}
	return err
}
