package event

// Cause says what kind of trouble made an agent fail, so that a program can choose between waiting,
// another agent and giving up. A Cause is itself an error, for use with errors.Is.
type Cause string

// The causes. A failure of any other kind has none.
const (
	// CauseUsageLimit means that the account's subscription, quota or credit is used up.
	CauseUsageLimit Cause = "usage_limit"
	// CauseRateLimit means that the provider wants fewer calls for a while.
	CauseRateLimit Cause = "rate_limit"
	// CauseOverloaded means that the provider cannot serve anyone well just now.
	CauseOverloaded Cause = "overloaded"
	// CauseSignedOut means that the agent has no login or key that the provider accepts.
	CauseSignedOut Cause = "signed_out"
	// CauseContextFull means that the conversation no longer fits the model.
	CauseContextFull Cause = "context_full"
	// CauseCrashed means that the agent's process ended unasked.
	CauseCrashed Cause = "crashed"
)

func (c Cause) Error() string { return string(c) }
