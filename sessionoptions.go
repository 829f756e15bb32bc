package supermux

import (
	"bytes"
	"encoding/json"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/permission"
)

// SessionOptions configures [Hub.Create]. Its fields are those of
// [api.NewSession], where all but Env are described.
type SessionOptions struct {
	Agent string
	// Dir may be relative, but not on the bus. The default is the working folder.
	Dir        string
	ID         string
	Hub        string
	Run        string
	Owner      string
	Unattended bool
	Title      string
	Labels     map[string]string
	Adopt      string
	// Permissions is nil for the config's level, or else the agent's own asking mode.
	Permissions  permission.Form
	Rules        permission.Rules
	Wait         api.Duration
	LocalOnly    bool
	Budget       api.Budget
	TurnBudget   api.Budget
	RunBudget    api.Budget
	MaxSilence   api.Duration
	Fallback     []string
	OnLimit      api.OnLimit
	Model        string
	Effort       string
	Instructions string
	MCPServers   []api.MCPServer
	Tools        []string
	NoTools      bool
	Delegates    []string
	Sandbox      bool
	NoSandbox    bool
	Publish      []int
	Checkpoints  *bool
	Worktree     bool
	Branch       string
	Base         string
	// Skills may be relative for a local caller.
	Skills []string
	// Env is the agent's whole environment, which only a local caller may give.
	// It is never stored: after a restart, give it again to [Session.Resume].
	Env []string
}

func (o SessionOptions) request() api.NewSession {
	return api.NewSession{
		Agent: o.Agent, Dir: o.Dir, ID: o.ID, Hub: o.Hub, Run: o.Run, Owner: o.Owner, Unattended: o.Unattended,
		Title: o.Title, Labels: o.Labels, Adopt: o.Adopt,
		Permissions: specOf(o.Permissions), Rules: o.Rules, Wait: o.Wait, LocalOnly: o.LocalOnly, Budget: o.Budget,
		TurnBudget: o.TurnBudget, RunBudget: o.RunBudget, MaxSilence: o.MaxSilence, Fallback: o.Fallback, OnLimit: o.OnLimit,
		Model: o.Model, Effort: o.Effort, Instructions: o.Instructions, MCPServers: o.MCPServers, Tools: o.Tools, NoTools: o.NoTools,
		Delegates: o.Delegates,
		Sandbox:   o.Sandbox, NoSandbox: o.NoSandbox, Publish: o.Publish,
		Checkpoints: o.Checkpoints, Worktree: o.Worktree, Branch: o.Branch, Base: o.Base,
		Skills: o.Skills,
	}
}

func specOf(form permission.Form) permission.Spec {
	if form == nil {
		return permission.Spec{}
	}
	return form.Spec()
}

// SessionOptionsFrom returns the options that a request stands for.
func SessionOptionsFrom(n api.NewSession) SessionOptions {
	o := SessionOptions{
		Agent: n.Agent, Dir: n.Dir, ID: n.ID, Hub: n.Hub, Run: n.Run, Owner: n.Owner, Unattended: n.Unattended,
		Title: n.Title, Labels: n.Labels, Adopt: n.Adopt,
		Rules: n.Rules, Wait: n.Wait, LocalOnly: n.LocalOnly, Budget: n.Budget,
		TurnBudget: n.TurnBudget, RunBudget: n.RunBudget, MaxSilence: n.MaxSilence, Fallback: n.Fallback, OnLimit: n.OnLimit,
		Model: n.Model, Effort: n.Effort, Instructions: n.Instructions, MCPServers: n.MCPServers, Tools: n.Tools, NoTools: n.NoTools,
		Delegates: n.Delegates,
		Sandbox:   n.Sandbox, NoSandbox: n.NoSandbox, Publish: n.Publish,
		Checkpoints: n.Checkpoints, Worktree: n.Worktree, Branch: n.Branch, Base: n.Base,
		Skills: n.Skills,
	}
	if !n.Permissions.IsZero() {
		o.Permissions = n.Permissions
	}
	return o
}

// MarshalJSON writes the options as an [api.NewSession], and so without Env.
func (o SessionOptions) MarshalJSON() ([]byte, error) { return json.Marshal(o.request()) }

// UnmarshalJSON reads an [api.NewSession], and refuses an unknown key.
func (o *SessionOptions) UnmarshalJSON(data []byte) error {
	var n api.NewSession
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields() // a misspelt key could lose a deny rule
	err := dec.Decode(&n)
	*o = SessionOptionsFrom(n)
	return err
}
