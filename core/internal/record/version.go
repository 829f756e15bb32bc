package record

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/state"
)

// A hub that reads version 1 ignores an option that it does not know, and erases
// it when it next saves the record. That could take a sandbox off a session. So
// a record is written as version 2, which that hub refuses, whenever it holds
// something newer. A hub that reads version 2 refuses an unknown option by
// itself, so no further version is needed for a new option.
const (
	plainVersion  = 1
	strictVersion = 2
)

// optionsV1 is all that a hub of version 1 knows of a session's options. It
// describes a release, and so nothing is ever added to it.
type optionsV1 struct {
	Agent, Dir, ID, Hub, Run, Owner, Wait, Model, Effort, Instructions string
	Unattended, LocalOnly, NoTools                                     bool
	Tools                                                              []string

	Permissions struct {
		Kind, Level, PermissionMode, ApprovalPolicy, Sandbox, Policy, NativeMode, Mode string
		AskKinds, ReadableRoots                                                        []string
	}
	Rules  struct{ Allow, Ask, Deny []string }
	Budget struct {
		Time    string
		Tokens  int64
		CostUSD float64
	}
	MCPServers []struct {
		Name    string
		Command []string
		Env     map[string]string
	}
}

func decodeStrictly[T any](data []byte, into *T) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	return decoder.Decode(into)
}

func fitsV1(options []byte) bool { return decodeStrictly(options, new(optionsV1)) == nil }

// Write replaces the record at path, in the lowest version that holds it.
func Write(path string, r Record) error {
	options, err := json.Marshal(r.Options)
	if err != nil {
		return err
	}
	// A hub of version 1 would also forget a held turn and never complete it, free a child of its
	// parent, and lose a budget that was changed.
	budgets := r.Facts.Budgets.Budgets
	firstBudgets := budgets == api.Budgets{} || budgets == api.Budgets{Session: r.Options.Budget}
	if fitsV1(options) && r.Facts.Turn == nil && r.Parent == nil && firstBudgets {
		return state.WriteVersion(path, plainVersion, r)
	}
	return state.WriteVersion(path, strictVersion, r)
}

// Read returns the record at path. It fails with [state.ErrNewer] for a later
// version, and for an option that this hub does not know.
func Read(path string) (Record, error) {
	var stored struct {
		Record
		Options json.RawMessage `json:"options"`
	}
	if err := state.ReadVersion(path, strictVersion, &stored); err != nil {
		return Record{}, err
	}
	r := stored.Record
	if err := json.Unmarshal(stored.Options, &r.Options); err != nil {
		return Record{}, fmt.Errorf("%s is damaged (%w); restore it, or move it away", path, err)
	}
	if err := decodeStrictly(stored.Options, new(api.NewSession)); err != nil {
		return Record{}, fmt.Errorf("%s has an option that this hub does not know (%w), and so %w", path, err, state.ErrNewer)
	}
	return r, nil
}
