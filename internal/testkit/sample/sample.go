// Package sample makes values in which every field is set, for tests that must
// fail when a new field is overlooked.
package sample

import (
	"encoding/json"
	"reflect"
	"time"
)

// Field is the place of a string in a value.
type Field struct {
	// Path has a step for each struct on the way, such as {"ToolCall.ToolCall", "Call.Command"}.
	Path []string
	// Type is string, a named string type, or [json.RawMessage].
	Type reflect.Type
}

// Name is the last step of the path.
func (f Field) Name() string { return f.Path[len(f.Path)-1] }

// Filled returns a value of the same dynamic type as like, with every field set.
// Each list and map has one element, and text gives the value of each string.
func Filled[T any](like T, text func(Field) string) T {
	value := reflect.New(reflect.TypeOf(like)).Elem()
	fill(value, nil, text)
	return value.Interface().(T)
}

func fill(v reflect.Value, path []string, text func(Field) string) {
	switch v.Interface().(type) {
	case time.Time:
		v.Set(reflect.ValueOf(time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)))
		return
	case json.RawMessage:
		v.SetBytes([]byte(text(Field{path, v.Type()})))
		return
	}
	switch v.Kind() {
	case reflect.Struct:
		for field, value := range v.Fields() {
			fill(value, append(path[:len(path):len(path)], v.Type().Name()+"."+field.Name), text)
		}
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(v.Index(0), path, text)
	case reflect.Map:
		element := reflect.New(v.Type().Elem()).Elem()
		fill(element, path, text)
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.ValueOf("q1").Convert(v.Type().Key()), element)
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem(), path, text)
	case reflect.String:
		v.SetString(text(Field{path, v.Type()}))
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Interface:
	default:
		v.Set(reflect.ValueOf(1).Convert(v.Type()))
	}
}

// IsJSON reports whether the field must be given valid JSON.
func (f Field) IsJSON() bool { return f.Type == reflect.TypeFor[json.RawMessage]() }

// IsText reports whether the field holds free text, and not one of a named type's constants.
func (f Field) IsText() bool { return f.Type == reflect.TypeFor[string]() || f.IsJSON() }
