package api

// Sandbox is the config of supermux's own sandbox, for the hub or for a project.
// A project can add to the hub's, but not take from it.
type Sandbox struct {
	// Enabled confines every session but one that a local caller starts with NoSandbox.
	Enabled bool
	// Env names secret-looking variables that go inside all the same.
	Env []string
	// NoHold lets a write outside fail at once, with no request. It is for a program
	// that cannot bear its calls being held, and for running inside another sandbox.
	NoHold bool
}
