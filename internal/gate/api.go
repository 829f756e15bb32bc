// Package gate decides whether an agent's call runs, is refused or asks.
package gate

import "github.com/supermux-go/supermux/permission"

// RuleSet is compiled rules. Nil is empty.
type RuleSet struct{ deny bool }

// CompileRules merges and indexes rules.
func CompileRules(sets ...permission.Rules) (*RuleSet, error) {
	r := &RuleSet{}
	for _, s := range sets {
		r.deny = r.deny || len(s.Deny) > 0
	}
	return r, nil
}

// HasDeny reports whether there is a deny rule.
func (r *RuleSet) HasDeny() bool { return r != nil && r.deny }

// Grants is compiled remembered answers. Nil is empty.
type Grants struct{}

// CompileGrants indexes the grants that apply to a session.
func CompileGrants([]permission.Grant) *Grants { return nil }

// CheckProtected reports a malformed entry.
func CheckProtected(permission.Protected) error { return nil }

// Place is where a call is made.
type Place struct {
	Workspace, Dir, Home string
	TempDirs, Private    []string
	Protected            permission.Protected
	Env                  []string
}

// Facts is what a call would do.
type Facts struct{}

// Inspect works out what a call would do.
func Inspect(call permission.Call, place Place) *Facts { return &Facts{} }

// Input is all that a decision depends on.
type Input struct {
	Facts                             *Facts
	Spec                              permission.Spec
	Rules                             *RuleSet
	Grants                            *Grants
	VetoOnly                          bool
	BeforeTool, Judge, BeforeApproval Step
	Unattended, StoppedAsking         bool
	AgentOptions                      []permission.Option
	HasSecret                         func(string) bool
}

// Step is the state of a hook or the judge.
type Step struct {
	Configured, Done bool
	Ruling           permission.Ruling
	Err              error
}

// Verdict is the gate's answer.
type Verdict struct {
	Decision   permission.Decision
	By, Reason string
	Protected  bool
	Card       permission.Card
	Options    []permission.Option
	Need       string
}

// Decide asks about everything until the checks are in place.
func Decide(Input) Verdict {
	return Verdict{Decision: permission.Undecided, By: permission.ByLevel, Card: permission.CardTool, Options: []permission.Option{
		{ID: "allow_once", Kind: permission.AllowOnce, Label: "Allow"}, {ID: "reject_once", Kind: permission.RejectOnce, Label: "Deny"},
	}}
}

// Covers reports whether second asks for nothing more than first.
func Covers(first, second *Facts) bool { return false }

// Describe words an MCP call.
func Describe(call permission.Call) (sentence string, destinations []string) { return "", nil }

// Project names the project that dir belongs to.
func Project(dir string) string { return dir }
