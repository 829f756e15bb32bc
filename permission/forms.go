package permission

import (
	"encoding/json"
	"fmt"
)

// Form is any way to write a spec: [Portable], [Claude], [Codex], [ACP],
// [Antigravity], or a [Spec] itself.
type Form interface{ Spec() Spec }

// Portable sends every call of any agent through the gate.
type Portable struct {
	Level Level
	// AskKinds are the categories that level [Auto] leaves to the rules.
	AskKinds []Category
	// ReadableRoots are further folders in which reads and searches are allowed.
	ReadableRoots []string
}

// Claude leaves Claude Code its own permission system.
type Claude struct {
	// PermissionMode is default, acceptEdits, plan, auto, dontAsk or bypassPermissions.
	PermissionMode string
}

// Codex leaves Codex its own permission system.
type Codex struct {
	// ApprovalPolicy is untrusted, on-request (the default) or never.
	ApprovalPolicy string
	// Sandbox is read-only, workspace-write (the default) or danger-full-access.
	Sandbox string
}

// ACP has the hub answer an ACP agent's requests by a policy.
type ACP struct {
	Policy Policy
	// NativeMode is one of the agent's own session modes, or empty.
	NativeMode string
	// AskKinds narrows [PolicyAsk] to these categories; the rest are allowed.
	AskKinds []Category
	// ReadableRoots are the folders in which reads and searches are allowed.
	ReadableRoots []string
}

// Antigravity leaves Antigravity its own permission system.
type Antigravity struct {
	// Mode is default, acceptEdits, plan or bypass.
	Mode string
}

// Spec returns the tagged form.
func (p Portable) Spec() Spec {
	return Spec{Kind: FamilyPortable, Level: p.Level, AskKinds: p.AskKinds, ReadableRoots: p.ReadableRoots}
}

// Spec returns the tagged form.
func (c Claude) Spec() Spec { return Spec{Kind: FamilyClaude, PermissionMode: c.PermissionMode} }

// Spec returns the tagged form.
func (c Codex) Spec() Spec {
	return Spec{Kind: FamilyCodex, ApprovalPolicy: c.ApprovalPolicy, Sandbox: c.Sandbox}
}

// Spec returns the tagged form.
func (a ACP) Spec() Spec {
	return Spec{Kind: FamilyACP, Policy: a.Policy, NativeMode: a.NativeMode, AskKinds: a.AskKinds, ReadableRoots: a.ReadableRoots}
}

// Spec returns the tagged form.
func (a Antigravity) Spec() Spec { return Spec{Kind: FamilyAntigravity, Mode: a.Mode} }

// MarshalJSON writes the tagged form.
func (p Portable) MarshalJSON() ([]byte, error) { return json.Marshal(p.Spec()) }

// MarshalJSON writes the tagged form.
func (c Claude) MarshalJSON() ([]byte, error) { return json.Marshal(c.Spec()) }

// MarshalJSON writes the tagged form.
func (c Codex) MarshalJSON() ([]byte, error) { return json.Marshal(c.Spec()) }

// MarshalJSON writes the tagged form.
func (a ACP) MarshalJSON() ([]byte, error) { return json.Marshal(a.Spec()) }

// MarshalJSON writes the tagged form.
func (a Antigravity) MarshalJSON() ([]byte, error) { return json.Marshal(a.Spec()) }

// UnmarshalJSON reads the tagged form, and refuses another kind.
func (p *Portable) UnmarshalJSON(data []byte) error {
	s, err := unmarshalKind(data, FamilyPortable)
	*p = Portable{s.Level, s.AskKinds, s.ReadableRoots}
	return err
}

// UnmarshalJSON reads the tagged form, and refuses another kind.
func (c *Claude) UnmarshalJSON(data []byte) error {
	s, err := unmarshalKind(data, FamilyClaude)
	*c = Claude{s.PermissionMode}
	return err
}

// UnmarshalJSON reads the tagged form, and refuses another kind.
func (c *Codex) UnmarshalJSON(data []byte) error {
	s, err := unmarshalKind(data, FamilyCodex)
	*c = Codex{s.ApprovalPolicy, s.Sandbox}
	return err
}

// UnmarshalJSON reads the tagged form, and refuses another kind.
func (a *ACP) UnmarshalJSON(data []byte) error {
	s, err := unmarshalKind(data, FamilyACP)
	*a = ACP{s.Policy, s.NativeMode, s.AskKinds, s.ReadableRoots}
	return err
}

// UnmarshalJSON reads the tagged form, and refuses another kind.
func (a *Antigravity) UnmarshalJSON(data []byte) error {
	s, err := unmarshalKind(data, FamilyAntigravity)
	*a = Antigravity{s.Mode}
	return err
}

func unmarshalKind(data []byte, want Family) (Spec, error) {
	var s Spec
	if err := json.Unmarshal(data, &s); err != nil {
		return Spec{}, err
	}
	if s.Kind != want && !s.IsZero() {
		return Spec{}, fmt.Errorf("the spec's kind is %q, not %q; read it into a permission.Spec", s.Kind, want)
	}
	return s, nil
}
