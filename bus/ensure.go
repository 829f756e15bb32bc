package bus

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/supermux-go/supermux/api"
)

const (
	// manyConsumers lifts the server's default of 1,000, as each follower may have one.
	manyConsumers = 100_000
	// noDuplicateWindow is the least that the server takes. The chain needs no window,
	// and at its start the server reads every message that lies within it.
	noDuplicateWindow = 100 * time.Millisecond
)

// The server's error codes that nats.go has no name for.
const (
	codeTooManyConsumers jetstream.ErrorCode = 10026
	codeTooManyStreams   jetstream.ErrorCode = 10027
	codeNoPeers          jetstream.ErrorCode = 10005
	codeNoResources      jetstream.ErrorCode = 10023
	codeNoStorage        jetstream.ErrorCode = 10047
	codeAccountFull      jetstream.ErrorCode = 10002
	codeStreamTooLarge   jetstream.ErrorCode = 10122
	codeNotClustered     jetstream.ErrorCode = 10074
)

func codeOf(err error) jetstream.ErrorCode {
	if failure, ok := errors.AsType[*jetstream.APIError](err); ok {
		return failure.ErrorCode
	}
	return 0
}

func lacksRoom(err error) bool {
	code := codeOf(err)
	return code == codeNoStorage || code == codeAccountFull || code == codeNoResources || code == codeStreamTooLarge
}

func streamConfig(name string, keep Retention, replicas int, subjects ...string) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name: name, Subjects: subjects, Storage: jetstream.FileStorage, Discard: jetstream.DiscardOld,
		MaxAge: keep.Age, MaxBytes: keep.Bytes, Replicas: max(replicas, 1),
		MaxConsumers: manyConsumers, Duplicates: noDuplicateWindow,
	}
}

// createStream leaves the number of consumers to an account that limits it.
func (c *Conn) createStream(ctx context.Context, config jetstream.StreamConfig) (jetstream.Stream, error) {
	stream, err := c.js.CreateStream(ctx, config)
	if codeOf(err) == codeTooManyConsumers {
		config.MaxConsumers = -1
		return c.js.CreateStream(ctx, config)
	}
	return stream, err
}

// updateLimits brings a stream's retention and replicas up to date.
func (c *Conn) updateLimits(ctx context.Context, stream jetstream.Stream, want jetstream.StreamConfig) (jetstream.Stream, error) {
	config := stream.CachedInfo().Config
	sameRetention := config.MaxAge == want.MaxAge && config.MaxBytes == want.MaxBytes
	if sameRetention && config.Replicas == want.Replicas && config.Duplicates == want.Duplicates {
		return stream, nil
	}
	config.MaxAge, config.MaxBytes, config.Replicas, config.Duplicates = want.MaxAge, want.MaxBytes, want.Replicas, want.Duplicates
	return c.js.UpdateStream(ctx, config)
}

// explainStart says what to do about a failure to open a hub's streams.
func (c *Conn) explainStart(ctx context.Context, o WriterOptions, err error) error {
	if c.side != onCluster {
		return fmt.Errorf("opening the hub's streams: %w; check that the state folder's bus/ is writable, and its disk not full", err)
	}
	account, accountErr := c.js.AccountInfo(ctx)
	var cure string
	switch code := codeOf(err); {
	case errors.Is(accountErr, jetstream.ErrJetStreamNotEnabled), errors.Is(accountErr, jetstream.ErrJetStreamNotEnabledForAccount):
		cure = "enable JetStream for this account"
	case lacksRoom(err):
		cure = fmt.Sprintf("retention reserves %d MiB for events and %d MiB for the audit on each replica", o.Events.Bytes>>20, o.Audit.Bytes>>20)
		if accountErr == nil && account.Limits.MaxStore > 0 {
			cure += fmt.Sprintf(", and the account may store %d MiB in all", account.Limits.MaxStore>>20)
			if wouldFitAlone := o.Events.Bytes+o.Audit.Bytes <= account.Limits.MaxStore; wouldFitAlone {
				cure += ", counting every replica, large bodies and the streams of others"
			}
		}
		cure += "; lower retention.event_bytes and retention.audit_bytes, or give the account more"
	case code == codeTooManyStreams:
		cure = "each hub needs three streams; raise the account's max_streams"
	case code == codeNoPeers, code == codeNotClustered:
		cure = fmt.Sprintf("the cluster needs %d running nodes with room for the streams; lower bus.replicas or [retention]", max(o.Replicas, 1))
	default:
		return api.Errorf(api.ErrHubUnavailable, "JetStream at bus.url does not open the hub's streams (%v); check that most of its nodes run", err)
	}
	return api.Errorf(api.ErrInvalidInput, "NATS at bus.url refuses the hub's streams (%v): %s", err, cure)
}
