// Package permission is the vocabulary of the gate: the specs that say how
// much an agent may do, the calls that it wants to make, and the answers.
package permission

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Family says whose permission system a [Spec] describes.
type Family string

// The families. A portable spec suits every agent; each other one is native to
// the agents of that family.
const (
	FamilyPortable    Family = "portable"
	FamilyClaude      Family = "claude"
	FamilyCodex       Family = "codex"
	FamilyACP         Family = "acp"
	FamilyAntigravity Family = "antigravity"
)

// Level is a portable setting, which means the same on every agent.
type Level string

// The levels, from the strictest to the loosest.
const (
	ReadOnly    Level = "read-only"
	Ask         Level = "ask"
	Allowlist   Level = "allowlist"
	AcceptEdits Level = "accept-edits"
	Smart       Level = "smart"
	Auto        Level = "auto"
	Bypass      Level = "bypass"
)

// Levels lists every level, from the strictest to the loosest.
func Levels() []Level {
	return []Level{ReadOnly, Ask, Allowlist, AcceptEdits, Smart, Auto, Bypass}
}

// Policy is how the hub answers an ACP agent under a native spec.
type Policy string

// The ACP policies.
const (
	PolicyAsk         Policy = "ask"
	PolicyReadOnly    Policy = "read-only"
	PolicyAutoApprove Policy = "auto-approve"
)

// Applied says when a change of spec takes effect.
type Applied string

// The moments at which a change can take effect.
const (
	Now      Applied = "now"
	NextTurn Applied = "next-turn"
)

// Spec is a session's permissions, tagged by Kind. Only the fields of that kind
// may be set. It is the form to store and to read back; to write one, the forms
// [Portable], [Claude], [Codex], [ACP] and [Antigravity] are shorter. The zero
// Spec stands for the agent's default, and is null in JSON.
type Spec struct {
	Kind           Family     `json:"kind"`
	Level          Level      `json:"level,omitempty"`
	PermissionMode string     `json:"permissionMode,omitempty"`
	ApprovalPolicy string     `json:"approvalPolicy,omitempty"`
	Sandbox        string     `json:"sandbox,omitempty"`
	Policy         Policy     `json:"policy,omitempty"`
	NativeMode     string     `json:"nativeMode,omitempty"`
	Mode           string     `json:"mode,omitempty"`
	AskKinds       []Category `json:"askKinds,omitempty"`
	ReadableRoots  []string   `json:"readableRoots,omitempty"`
}

// Spec returns s, so that a Spec is itself a [Form].
func (s Spec) Spec() Spec { return s }

// IsZero reports whether nothing is set.
func (s Spec) IsZero() bool { return s.Kind == "" && len(s.setFields()) == 0 }

// WithDefaults returns s with the defaults of its kind in every empty field.
func (s Spec) WithDefaults() Spec {
	switch s.Kind {
	case FamilyClaude:
		s.PermissionMode = cmp.Or(s.PermissionMode, "default")
	case FamilyCodex:
		s.ApprovalPolicy = cmp.Or(s.ApprovalPolicy, "on-request")
		s.Sandbox = cmp.Or(s.Sandbox, "workspace-write")
	case FamilyACP:
		s.Policy = cmp.Or(s.Policy, PolicyAsk)
	case FamilyAntigravity:
		s.Mode = cmp.Or(s.Mode, "default")
	}
	return s
}

var fieldsOf = map[Family][]string{
	FamilyPortable:    {"level", "askKinds", "readableRoots"},
	FamilyClaude:      {"permissionMode"},
	FamilyCodex:       {"approvalPolicy", "sandbox"},
	FamilyACP:         {"policy", "nativeMode", "askKinds", "readableRoots"},
	FamilyAntigravity: {"mode"},
}

// Validate reports the first thing wrong with s, and what would be right.
func (s Spec) Validate() error {
	if err := oneOf("kind", s.Kind, FamilyPortable, FamilyClaude, FamilyCodex, FamilyACP, FamilyAntigravity); err != nil {
		return err
	}
	for _, field := range s.setFields() {
		if !slices.Contains(fieldsOf[s.Kind], field) {
			return fmt.Errorf("a %s spec has no %s; it takes %s", s.Kind, field, strings.Join(fieldsOf[s.Kind], ", "))
		}
	}
	for _, kind := range s.AskKinds {
		if err := oneOf("askKinds", kind, Categories()...); err != nil {
			return err
		}
	}
	for _, root := range s.ReadableRoots {
		if !filepath.IsAbs(root) {
			return fmt.Errorf("readableRoots holds %q; give an absolute path", root)
		}
	}
	return s.WithDefaults().validateValues()
}

func (s Spec) validateValues() error {
	switch s.Kind {
	case FamilyClaude:
		return oneOf("permissionMode", s.PermissionMode, "default", "acceptEdits", "plan", "auto", "dontAsk", "bypassPermissions")
	case FamilyCodex:
		return cmp.Or(
			oneOf("approvalPolicy", s.ApprovalPolicy, "untrusted", "on-request", "never"),
			oneOf("sandbox", s.Sandbox, "read-only", "workspace-write", "danger-full-access"))
	case FamilyACP:
		return oneOf("policy", s.Policy, PolicyAsk, PolicyReadOnly, PolicyAutoApprove)
	case FamilyAntigravity:
		return oneOf("mode", s.Mode, "default", "acceptEdits", "plan", "bypass")
	}
	if err := oneOf("level", s.Level, Levels()...); err != nil {
		return err
	}
	if len(s.AskKinds) > 0 && s.Level != Auto {
		return errors.New("askKinds are the switches of level auto; choose that level or leave them out")
	}
	return nil
}

func (s Spec) setFields() (names []string) {
	for _, f := range []struct {
		name string
		size int
	}{
		{"level", len(s.Level)}, {"permissionMode", len(s.PermissionMode)},
		{"approvalPolicy", len(s.ApprovalPolicy)}, {"sandbox", len(s.Sandbox)},
		{"policy", len(s.Policy)}, {"nativeMode", len(s.NativeMode)}, {"mode", len(s.Mode)},
		{"askKinds", len(s.AskKinds)}, {"readableRoots", len(s.ReadableRoots)},
	} {
		if f.size > 0 {
			names = append(names, f.name)
		}
	}
	return names
}

func oneOf[T ~string](field string, got T, valid ...T) error {
	if slices.Contains(valid, got) {
		return nil
	}
	names := make([]string, len(valid))
	for i, v := range valid {
		names[i] = string(v)
	}
	return fmt.Errorf("%s is %q; use one of %s", field, got, strings.Join(names, ", "))
}

type plainSpec Spec

// MarshalJSON writes the tagged object.
func (s Spec) MarshalJSON() ([]byte, error) {
	if s.IsZero() {
		return []byte("null"), nil
	}
	return json.Marshal(plainSpec(s))
}

// ParseSpec reads a spec that a person wrote. Unlike [json.Unmarshal], which
// passes over the fields of a newer version, it refuses whatever it does not know.
func ParseSpec(data []byte) (Spec, error) {
	var s Spec
	dec := json.NewDecoder(bytes.NewReader(data))
	dec.DisallowUnknownFields()
	err := dec.Decode(&s)
	if err == nil && len(bytes.TrimSpace(data[dec.InputOffset():])) > 0 {
		err = errors.New("text follows the object")
	}
	if err != nil {
		return Spec{}, fmt.Errorf(`%w; a spec looks like {"kind":"portable","level":"ask"}`, err)
	}
	return s, s.Validate()
}
