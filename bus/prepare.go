package bus

import (
	"encoding/json"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/wire"
)

// Prepare has encoding/json study the types that a first turn sends over the bus, which
// it would otherwise do in the middle of that turn. It is for a process that has time or
// a core to spare as it starts.
func Prepare() {
	_, _ = json.Marshal(struct { // only its side effect is wanted
		Server   nats.ServerInfo
		Caller   wire.Caller
		Hub      wire.HubReply
		Create   wire.CreateRequest
		Session  api.Session
		Send     wire.SendRequest
		Sent     wire.SendReply
		Consumer jetstream.ConsumerInfo
		State    event.SessionState
		Start    event.TurnStart
		Warning  event.Warning
		End      event.TurnComplete
	}{})
}
