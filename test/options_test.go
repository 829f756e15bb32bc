package test

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/testkit/sample"
	"github.com/supermux-go/supermux/permission"
)

func TestEverySessionOptionPassesThroughTheSDK(t *testing.T) {
	request := sample.Filled(api.NewSession{}, sample.Field.Name)
	request.Permissions = level(permission.Auto).Spec()
	var back api.NewSession
	if err := json.Unmarshal(must(json.Marshal(supermux.SessionOptionsFrom(request))), &back); err != nil {
		t.Fatal(err)
	}
	for field, value := range reflect.ValueOf(request).Fields() {
		if got := reflect.ValueOf(back).FieldByIndex(field.Index).Interface(); !reflect.DeepEqual(got, value.Interface()) {
			t.Errorf("%s came back as %v; convert it both ways in sessionoptions.go", field.Name, got)
		}
	}
}
