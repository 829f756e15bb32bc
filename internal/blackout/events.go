package blackout

import (
	"encoding/json"
	"reflect"
	"strings"
	"sync"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// Body returns a copy of an event's body with its secrets hidden. It goes
// through every string at any depth, so a new kind or field is safe without
// being named here. It passes over ids (a field named like CallID), values of a
// named string type such as [event.Phase], and the fields in [exceptions].
func (f *Filter) Body(body event.Body) event.Body {
	hide := hiderOf(reflect.TypeOf(body))
	if hide == nil {
		return body
	}
	copied := reflect.New(reflect.TypeOf(body)).Elem()
	copied.Set(reflect.ValueOf(body))
	hide(f, copied)
	return copied.Interface().(event.Body)
}

// Call returns a copy of a call with its secrets hidden, as [Filter.Body] does.
func (f *Filter) Call(call permission.Call) permission.Call {
	hiderOf(reflect.TypeFor[permission.Call]())(f, reflect.ValueOf(&call).Elem())
	return call
}

// treatment is what is done to a field in place of [Filter.String].
type treatment int

const (
	// asCommand is for a field that may quote a shell line. See [Filter.Command].
	asCommand treatment = iota + 1
	// inStream is for text that has been through a [Stream], which also finds a secret that is split between two events.
	inStream
	// kept fields hold the hub's own words, or values that programs act on and so must get exactly.
	kept
)

// exceptions are keyed by the struct's name and the field's. A treatment covers all that is inside the field.
var exceptions = map[string]treatment{
	"Call.Command":             asCommand,
	"PermissionRequest.Reason": asCommand,
	"PermissionAuto.Reason":    asCommand,
	"Refusal.Reason":           asCommand,

	"AssistantDelta.Text":   inStream,
	"AssistantMessage.Text": inStream,
	"ReasoningDelta.Text":   inStream,
	"Reasoning.Text":        inStream,
	"CommandOutput.Text":    inStream,

	// The gate offers no rule that holds a secret, and describes a call only after its secrets are hidden.
	"PermissionRequest.Options":      kept,
	"PermissionRequest.Sentence":     kept,
	"PermissionRequest.Destinations": kept,

	// Users, machines and settings.
	"PermissionAuto.By":           kept,
	"PermissionsUpdate.By":        kept,
	"Refusal.By":                  kept,
	"RequestResolved.By":          kept,
	"PermissionRequest.AnswerOn":  kept,
	"UserQuestion.AnswerOn":       kept,
	"PermissionsUpdate.Spec":      kept,
	"PermissionsUpdate.Workspace": kept,

	// Names that programs match on.
	"Error.Code":      kept,
	"Warning.Code":    kept,
	"PlanStep.Status": kept,
	"Question.ID":     kept,
	"Question.Format": kept,
}

// A hider hides the secrets in a value that can be set. It replaces slices, maps
// and pointers rather than write through them, since the original shares those.
type hider func(*Filter, reflect.Value)

// hiders holds the hider of each type, so that its fields are looked through only once.
var hiders sync.Map

func hiderOf(t reflect.Type) hider {
	known, found := hiders.Load(t)
	if !found {
		known, _ = hiders.LoadOrStore(t, newHider(t))
	}
	return known.(hider)
}

// newHider returns nil for a type that has nothing to hide.
func newHider(t reflect.Type) hider {
	switch t {
	case reflect.TypeFor[string]():
		return func(f *Filter, v reflect.Value) { v.SetString(f.String(v.String())) }
	case reflect.TypeFor[json.RawMessage]():
		return func(f *Filter, v reflect.Value) { v.SetBytes(f.JSON(v.Bytes())) }
	case reflect.TypeFor[permission.Call]():
		return callHider(structHider(t))
	}
	switch t.Kind() {
	case reflect.Struct:
		return structHider(t)
	case reflect.Slice, reflect.Map, reflect.Pointer:
		if inner := newHider(t.Elem()); inner != nil {
			return func(f *Filter, v reflect.Value) { hideInside(f, v, inner) }
		}
	}
	return nil
}

// callHider treats a command's title as a command, because agents often repeat the command there.
func callHider(hideFields hider) hider {
	return func(f *Filter, v reflect.Value) {
		call := v.Addr().Interface().(*permission.Call)
		title, isCommand := call.Title, call.Command != "" || call.Category == permission.Execute
		if !isCommand {
			hideFields(f, v)
			return
		}
		call.Title = ""
		hideFields(f, v)
		call.Title = f.Command(title)
	}
}

func structHider(t reflect.Type) hider {
	var steps []hider
	for i := range t.NumField() {
		if hide := fieldHider(t, t.Field(i)); hide != nil {
			steps = append(steps, func(f *Filter, v reflect.Value) { hide(f, v.Field(i)) })
		}
	}
	if len(steps) == 0 {
		return nil
	}
	return func(f *Filter, v reflect.Value) {
		for _, step := range steps {
			step(f, v)
		}
	}
}

func fieldHider(owner reflect.Type, field reflect.StructField) hider {
	switch exceptions[owner.Name()+"."+field.Name] {
	case asCommand:
		return func(f *Filter, v reflect.Value) { v.SetString(f.Command(v.String())) }
	case inStream, kept:
		return nil
	}
	// A bare ID is not passed over: that of a question's option is often the option's text.
	isID := field.Name != "ID" && strings.HasSuffix(field.Name, "ID")
	if isID || !field.IsExported() {
		return nil
	}
	hide := newHider(field.Type)
	alwaysWritten := !strings.Contains(field.Tag.Get("json"), ",omit")
	isList := field.Type.Kind() == reflect.Slice && field.Type != reflect.TypeFor[json.RawMessage]()
	if hide == nil || !isList || !alwaysWritten {
		return hide
	}
	// The copy of a nil list is an empty one, so that the event's JSON has [] and not null.
	return func(f *Filter, v reflect.Value) {
		if v.IsNil() {
			v.Set(reflect.MakeSlice(v.Type(), 0, 0))
		}
		hide(f, v)
	}
}

// hideInside replaces a slice, a map or a pointer by a copy in which each element has been through hide.
func hideInside(f *Filter, v reflect.Value, hide hider) {
	if v.IsNil() {
		return
	}
	hidden := func(element reflect.Value) reflect.Value {
		copied := reflect.New(element.Type()).Elem()
		copied.Set(element)
		hide(f, copied)
		return copied
	}
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(hidden(v.Elem()).Addr())
	case reflect.Map:
		copied := reflect.MakeMapWithSize(v.Type(), v.Len())
		for key, element := range v.Seq2() {
			copied.SetMapIndex(key, hidden(element))
		}
		v.Set(copied)
	default:
		copied := reflect.MakeSlice(v.Type(), v.Len(), v.Len())
		reflect.Copy(copied, v)
		for i := range copied.Len() {
			hide(f, copied.Index(i))
		}
		v.Set(copied)
	}
}
