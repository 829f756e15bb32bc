package api

// Problem is something amiss around a hub that goes on running. While there is
// one, an empty list or a quiet stream may mean "unknown" and not "nothing".
type Problem struct {
	Code ProblemCode `json:"code"`
	// Message names the cause and the cure.
	Message string `json:"message"`
	// Hub or SessionID is set if the problem is about another hub, or about one session.
	Hub       string `json:"hub,omitempty"`
	SessionID string `json:"sessionId,omitempty"`
}

// ProblemCode is the stable part of a [Problem].
type ProblemCode string

// The problems.
const (
	// EventsNotStored means that no new event reaches anyone. They wait in the journals.
	EventsNotStored ProblemCode = "events_not_stored"
	// EventsLost means that some stored events are gone for good.
	EventsLost ProblemCode = "events_lost"
	// HubSilent means that a hub is there but does not answer, so its sessions and requests are not listed.
	HubSilent ProblemCode = "hub_silent"
	// RecordDamaged means that a session's record cannot be read.
	RecordDamaged ProblemCode = "record_damaged"
	// SessionStuck means that the hub cannot take over a session's agent, so its requests are not listed.
	SessionStuck ProblemCode = "session_stuck"
)
