// Package golden checks the files that record what a release promises: its API,
// its JSON, its commands and its formats. Such a file may grow, and never shrink.
package golden

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
)

// Promises lists what a text promises. Each promise says where it stands, so
// that the same words in another place cannot make up for its loss.
type Promises func(text string) []string

// Check fails if got differs from the file. With update it rewrites the file
// instead, unless got has lost one of the file's promises.
func Check(t testing.TB, path, got string, update bool, promises Promises) {
	t.Helper()
	stored, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	want := string(stored)
	if got == want {
		return
	}
	kept := promises(got)
	lost := slices.DeleteFunc(promises(want), func(promise string) bool { return slices.Contains(kept, promise) })
	switch {
	case len(lost) > 0:
		t.Errorf("%d promises of %s are broken, which -update does not accept. If no release has made one, "+
			"delete it from the file by hand.\n%s", len(lost), path, strings.Join(lost[:min(len(lost), 20)], "\n"))
	case !update:
		t.Errorf("%s lacks something new; run this test with -update\n%s", path, udiff.Unified("want", "got", want, got))
	default:
		if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
}

// Lines makes a promise of each line.
func Lines(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") }

// GoAPI reads Go declarations that are grouped under "package" lines. A line's
// place is its package and its declaration. An interface is promised whole,
// because a new method breaks the types that implement it.
func GoAPI(text string) (promises []string) {
	var pkg, declaration string
	for _, line := range Lines(text) {
		switch {
		case line == "" || line == "}" || line == ")":
		case strings.HasPrefix(line, "package "):
			pkg = line
		case !strings.HasPrefix(line, "\t"):
			declaration = pkg + ": " + line
			promises = append(promises, declaration)
		case strings.HasSuffix(declaration, " interface {"):
			promises[len(promises)-1] += line
		default:
			promises = append(promises, declaration+line)
		}
	}
	return promises
}

// JSON reads one or more JSON values, and makes a promise of each path to a
// plain value. Summaries and descriptions are prose, which may be reworded.
func JSON(text string) (promises []string) {
	values := json.NewDecoder(strings.NewReader(text))
	for {
		var value any
		err := values.Decode(&value)
		if errors.Is(err, io.EOF) {
			slices.Sort(promises)
			return promises
		}
		if err != nil {
			return []string{err.Error()}
		}
		promises = appendPaths(promises, nameOf(value), value)
	}
}

func appendPaths(paths []string, path string, value any) []string {
	switch v := value.(type) {
	case map[string]any:
		paths = append(paths, path)
		for key, member := range v {
			_, isText := member.(string)
			isProse := key == "summary" || key == "description"
			if isText && isProse {
				member = "(prose)"
			}
			paths = appendPaths(paths, path+"/"+key, member)
		}
	case []any:
		for _, element := range v {
			paths = appendPaths(paths, path+"["+nameOf(element)+"]", element)
		}
	default:
		paths = append(paths, fmt.Sprintf("%s = %#v", path, v))
	}
	return paths
}

// nameOf tells an element from its neighbours without its index, which an
// addition may change. A parameter has a name, and an event has a kind.
func nameOf(value any) string {
	object, _ := value.(map[string]any)
	body, _ := object["event"].(map[string]any)
	name, _ := object["name"].(string)
	kind, _ := body["kind"].(string)
	return name + kind
}
