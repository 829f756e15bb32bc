package core

import (
	"reflect"
	"slices"
	"testing"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/core/internal/policy"
	"github.com/supermux-go/supermux/internal/testkit/sample"
	"github.com/supermux-go/supermux/internal/wire"
)

// differing names the options in which a copy differs from its original.
func differing(original, copied api.NewSession) (names []string) {
	for field, value := range reflect.ValueOf(original).Fields() {
		if !reflect.DeepEqual(value.Interface(), reflect.ValueOf(copied).FieldByIndex(field.Index).Interface()) {
			names = append(names, field.Name)
		}
	}
	slices.Sort(names)
	return names
}

func TestEveryOptionSurvivesAFork(t *testing.T) {
	original := sample.Filled(api.NewSession{}, sample.Field.Name)
	got := differing(original, forkOptions(original, wire.Caller{Local: true}, wire.ForkRequest{}))
	if want := []string{"ID", "Publish"}; !slices.Equal(got, want) {
		t.Errorf("a fork differs in %q, want %q", got, want)
	}
}

func TestEveryOptionBindsAChild(t *testing.T) {
	parent := sample.Filled(api.NewSession{}, sample.Field.Name)
	child, err := policy.ChildOptions(parent, parent.Permissions, "child", parent.Delegates[0])
	want := []string{"Agent", "Base", "Branch", "Effort", "ID", "Model", "Permissions", "Publish", "Worktree"}
	if got := differing(parent, child); err != nil || !slices.Equal(got, want) {
		t.Errorf("a child differs in %q (%v), want %q", got, err, want)
	}
}
