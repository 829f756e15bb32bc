package record

import (
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/state"
	"github.com/supermux-go/supermux/internal/testkit/sample"
)

func TestEveryOptionIsStoredAndTheFirstReleaseRefusesEachNewOne(t *testing.T) {
	all := reflect.ValueOf(sample.Filled(api.NewSession{}, sample.Field.Name))
	for i := range all.NumField() {
		var r Record
		name := all.Type().Field(i).Name
		reflect.ValueOf(&r.Options).Elem().Field(i).Set(all.Field(i))
		path := filepath.Join(t.TempDir(), "1.json")
		if err := Write(path, r); err != nil {
			t.Fatal(err)
		}
		got, err := Read(path)
		if err != nil || !reflect.DeepEqual(got.Options, r.Options) {
			t.Errorf("%s came back as %+v, %v", name, got.Options, err)
		}
		// This is how the first release reads a record.
		err = state.Read(path, new(json.RawMessage))
		if _, known := reflect.TypeFor[optionsV1]().FieldByName(name); !known && !errors.Is(err, state.ErrNewer) {
			t.Errorf("the first release would drop %s", name)
		}
	}
}

func TestARecordWithNoNewOptionStaysAtVersion1(t *testing.T) {
	path := filepath.Join(t.TempDir(), "1.json")
	if err := Write(path, Record{Options: api.NewSession{ID: "s", Model: "m"}}); err != nil {
		t.Fatal(err)
	}
	if err := state.Read(path, new(json.RawMessage)); err != nil {
		t.Error(err)
	}
}

func TestVersion2OpensUnlessItHasAnUnknownOption(t *testing.T) {
	r, err := Read("testdata/v2.json")
	if err != nil || r.Options.Delegates[0] != "helper" || r.Parent.SessionID != "top" || r.Facts.Held().Continue != "fix it" {
		t.Fatalf("it opened as %+v, %v", r, err)
	}
	data, _ := os.ReadFile("testdata/v2.json")
	path := filepath.Join(t.TempDir(), "1.json")
	_ = os.WriteFile(path, []byte(strings.Replace(string(data), `"delegates"`, `"guardRails"`, 1)), 0o600)
	if _, err := Read(path); !errors.Is(err, state.ErrNewer) || !strings.Contains(err.Error(), "guardRails") {
		t.Errorf("an unknown option gave %v", err)
	}
}
