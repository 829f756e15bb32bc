package api

// The codes of a turn whose work did not meet what its message asked for.
const (
	// ErrCheckFailed means that a check still failed at the last attempt.
	ErrCheckFailed Code = "check_failed"
	// ErrInvalidOutput means that the answer did not fit the schema, even after it was sent back.
	ErrInvalidOutput Code = "invalid_output"
)
