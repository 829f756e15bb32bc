package event

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestEveryKindHasOneRowInTheTable(t *testing.T) {
	var types, kinds []string
	for _, body := range Bodies() {
		if slices.Contains(kinds, string(body.Kind())) {
			t.Errorf("%s has two rows", body.Kind())
		}
		types, kinds = append(types, reflect.TypeOf(body).Name()), append(kinds, string(body.Kind()))
	}
	paths, _ := filepath.Glob("*.go")
	for _, path := range paths {
		source := read(t, path)
		for _, found := range regexp.MustCompile(`(?m)^func \((?:\w+ )?\*?(\w+)\) body\(\)`).FindAllStringSubmatch(source, -1) {
			if found[1] != "Unknown" && !slices.Contains(types, found[1]) {
				t.Errorf("%s is a body, but would be decoded as Unknown; add rowOf[%[1]s]() to the table", found[1])
			}
		}
		for _, found := range regexp.MustCompile(` Kind += "([a-z-]+)"`).FindAllStringSubmatch(source, -1) {
			if !slices.Contains(kinds, found[1]) {
				t.Errorf("no body in the table is of the kind %s", found[1])
			}
		}
	}
}

// A kind's own fields must be in its row of the manual's table. Those of the
// structs inside it may be described anywhere on the page.
func TestEveryKindAndFieldIsDocumented(t *testing.T) {
	manual := read(t, "../docs/events.md")
	for _, body := range Bodies() {
		row := regexp.MustCompile("(?m)^\\| [^|]*`" + string(body.Kind()) + "`.*").FindString(manual)
		if row == "" {
			t.Errorf("docs/events.md has no row for %s", body.Kind())
			continue
		}
		for field := range reflect.TypeOf(body).Fields() {
			if !strings.Contains(row, quotedName(field)) {
				t.Errorf("the row for %s in docs/events.md lacks %s", body.Kind(), quotedName(field))
			}
			for _, inner := range fieldsInside(field.Type) {
				if !strings.Contains(manual, quotedName(inner)) {
					t.Errorf("docs/events.md lacks %s, which is inside %s", quotedName(inner), body.Kind())
				}
			}
		}
	}
}

func quotedName(field reflect.StructField) string {
	name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
	return "`" + name + "`"
}

func fieldsInside(t reflect.Type) (fields []reflect.StructField) {
	switch t.Kind() {
	case reflect.Slice, reflect.Map, reflect.Pointer:
		return fieldsInside(t.Elem())
	case reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() {
				fields = append(append(fields, field), fieldsInside(field.Type)...)
			}
		}
	}
	return fields
}
