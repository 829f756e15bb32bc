// Package wire is what a client and a hub say to each other on the bus: the
// operations with their subjects, and the headers.
package wire

import (
	"crypto/rand"
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// Op is an operation, with the types of its request and reply.
type Op[Request, Reply any] struct {
	// Name is the subject after "supermux.HUB.". A * in it stands for an id.
	Name string
	// Role is the least that a caller needs.
	Role api.Role
	// This keeps a bare literal from standing in for [define].
	_ struct{}
}

// Local is the role of an operation that only a local caller may use.
const Local api.Role = "local"

// The operations.
var (
	HubInfo = define[None, HubReply]("hub.info", api.Viewer)
	HubStop = define[StopRequest, None]("hub.stop", Local)
	Agents  = define[None, []api.Agent]("agents.list", api.Viewer)

	Create      = define[CreateRequest, api.Session]("sessions.create", api.Admin)
	List        = define[None, []api.Session]("sessions.list", api.Viewer)
	Get         = define[None, api.Session]("sessions.*.get", api.Viewer)
	Send        = define[SendRequest, SendReply]("sessions.*.send", api.Admin)
	Resume      = define[Environment, api.Session]("sessions.*.resume", api.Admin)
	Fork        = define[ForkRequest, api.Session]("sessions.*.fork", api.Admin)
	Permissions = define[permission.Spec, AppliedReply]("sessions.*.permissions", api.Admin)
	Model       = define[ModelRequest, AppliedReply]("sessions.*.model", api.Admin)
	Budget      = define[api.Budgets, api.Session]("sessions.*.budget", api.Admin)
	Interrupt   = define[InterruptRequest, None]("sessions.*.interrupt", api.Approver)
	Close       = define[None, None]("sessions.*.close", api.Admin)
	Remove      = define[None, None]("sessions.*.remove", api.Admin)

	Requests = define[None, []event.Event]("requests.list", api.Viewer)
	Answer   = define[permission.Answer, event.RequestResolved]("requests.*.answer", api.Approver)

	Grants      = define[None, []permission.Grant]("grants.list", api.Viewer)
	RevokeGrant = define[None, None]("grants.*.revoke", api.Admin)

	CreateToken = define[api.Token, api.Token]("tokens.create", Local)
	Tokens      = define[None, []api.Token]("tokens.list", Local)
	RevokeToken = define[None, None]("tokens.*.revoke", Local)
	CheckToken  = define[TokenRequest, api.Token]("tokens.check", Local)
)

// defined holds the name of every operation.
var defined = map[string]bool{}

// define makes an operation, and lets a client on HTTP call it too.
func define[Request, Reply any](name string, role api.Role) Op[Request, Reply] {
	defined[name] = true
	return Op[Request, Reply]{Name: name, Role: role}
}

// CheckOperation reports a name that is no operation's, or one that lacks its id.
func CheckOperation(name, id string) error {
	if !defined[name] {
		return api.Errorf(api.ErrUnsupportedOperation, "the server has no operation %.80q; update supermux there", name)
	}
	if strings.Contains(name, "*") {
		return CheckID("id", id)
	}
	return nil
}

// Subject is where a hub takes the operation; id fills its *.
func (o Op[Request, Reply]) Subject(hub, id string) string {
	return "supermux." + hub + "." + strings.Replace(o.Name, "*", id, 1)
}

// ThisHub stands for the hub's id on its local connection, where there is only one.
const ThisHub = "_"

// Caller is who asks for an operation.
type Caller struct {
	// Local comes from the transport and is never sent.
	Local bool   `json:"-"`
	User  string `json:"user,omitempty"`
	// Role can only narrow what the transport allows. Empty is admin.
	Role api.Role `json:"role,omitempty"`
	// Session, if set, keeps an answer from reaching another session's request.
	Session string `json:"session,omitempty"`
	// Key is the same in every attempt at one operation.
	Key string `json:"key,omitempty"`
}

// None is an empty request or reply.
type None struct{}

// HubReply describes the hub, and tells a local client where the events are.
type HubReply struct {
	api.Hub
	Cluster  *Cluster      `json:"cluster,omitempty"`
	Problems []api.Problem `json:"problems,omitempty"`
}

// Cluster is how to reach an existing NATS cluster.
type Cluster struct {
	URL         string `json:"url"`
	Token       string `json:"token,omitempty"`
	Credentials string `json:"credentials,omitempty"`
	TLSCA       string `json:"tlsCa,omitempty"`
	TLSCert     string `json:"tlsCert,omitempty"`
	TLSKey      string `json:"tlsKey,omitempty"`
}

// StopRequest ends a hub.
type StopRequest struct {
	Detach bool `json:"detach,omitempty"`
}

// Environment is what a local caller would have an agent start from.
type Environment struct {
	Env []string `json:"env,omitempty"`
	// Chosen marks one that was built for the session, not merely the caller's own.
	Chosen bool `json:"envChosen,omitempty"`
}

// CreateRequest creates a session.
type CreateRequest struct {
	api.NewSession
	Environment
}

// ForkRequest copies a session's conversation into a new one.
type ForkRequest struct {
	ID    string  `json:"id,omitempty"`
	Owner *string `json:"owner,omitempty"`
	Agent string  `json:"agent,omitempty"`
	Environment
}

// SendRequest sends a message. The environment is for a resume.
type SendRequest struct {
	api.Message
	Environment
}

// SendReply names the turn, whose events all lie past the stream sequence After.
type SendReply struct {
	TurnID string `json:"turnId"`
	After  uint64 `json:"after"`
}

// ModelRequest changes those of its fields that are set.
type ModelRequest struct {
	Model  string `json:"model,omitempty"`
	Effort string `json:"effort,omitempty"`
}

// AppliedReply says when a change takes effect.
type AppliedReply struct {
	Applied permission.Applied `json:"applied"`
}

// InterruptRequest stops the named turn, running or queued, or else the running one.
type InterruptRequest struct {
	TurnID string `json:"turnId,omitempty"`
}

// TokenRequest finds a token by its secret.
type TokenRequest struct {
	Secret string `json:"token"`
}

// CheckID reports an id that could not stand in a subject.
func CheckID(what, id string) error {
	valid := len(id) >= 1 && len(id) <= 64 && !strings.ContainsFunc(id, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-'
	})
	if !valid {
		return api.Errorf(api.ErrInvalidInput, "%.80q is not a valid %s; use 1 to 64 letters, digits, _ and -", id, what)
	}
	return nil
}

// NewKey returns a value for [Caller.Key].
func NewKey() string { return NewID("k") + NewID("") }

// NewID returns the prefix and ten random letters and digits.
func NewID(prefix string) string { return prefix + strings.ToLower(rand.Text()[:10]) }
