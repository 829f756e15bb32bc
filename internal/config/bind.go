package config

import (
	"encoding"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/supermux-go/supermux/internal/spell"
)

// binder fills a struct from a tree, by its toml tags. Keys match in any letter
// case; a single value will do for a list of one.
type binder struct {
	// dir is where relative paths start.
	dir string
	// lines holds the line of each key, and of each item, such as "rules.allow.0".
	lines map[string]int
}

// located is a value that is read relative to the config's folder.
type located interface{ read(text, dir string) error }

func (b *binder) bind(n *node, into reflect.Value, key string) error {
	b.lines[key] = n.line
	if n.kind == unstable.ArrayTable {
		return problemAt(n.line, "write [%s], with single brackets", key)
	}
	switch into.Kind() {
	case reflect.Pointer:
		into.Set(reflect.New(into.Type().Elem()))
		return b.bind(n, into.Elem(), key)
	case reflect.Struct, reflect.Map:
		if n.kind != unstable.Table {
			return problemAt(n.line, "%s is a table; write [%s], and its keys on the lines below", key, key)
		}
		if into.Kind() == reflect.Map {
			return b.bindMap(n, into, key)
		}
		return b.bindStruct(n, into, key)
	case reflect.Slice:
		return b.bindList(n, into, key)
	}
	if err := b.bindValue(n, into); err != nil {
		return problemAt(n.line, "%s: %v", strings.TrimRight(key, ".0123456789"), err)
	}
	return nil
}

func (b *binder) bindStruct(n *node, into reflect.Value, table string) error {
	keys := keysOf(into.Type())
	for _, child := range n.children {
		i := slices.IndexFunc(keys, func(key string) bool { return spell.Same(key, child.key) })
		if i < 0 {
			return problemAt(child.line, "unknown key %.80q; %s", join(table, child.key), hintFor(child.key, keys))
		}
		key := join(table, keys[i])
		if first, twice := b.lines[key]; twice {
			return problemAt(child.line, "%s is already set on line %d; keep one of them", key, first)
		}
		if err := b.bind(child, into.Field(i), key); err != nil {
			return err
		}
	}
	return nil
}

func (b *binder) bindMap(n *node, into reflect.Value, table string) error {
	into.Set(reflect.MakeMap(into.Type()))
	for _, child := range n.children {
		value := reflect.New(into.Type().Elem()).Elem()
		if value.Kind() == reflect.Struct && child.kind != unstable.Table {
			return problemAt(child.line, `%s holds one table for each name; put %.80q under a line like [%s."NAME"]`, table, child.key, table)
		}
		if err := b.bind(child, value, join(table, child.key)); err != nil {
			return err
		}
		into.SetMapIndex(reflect.ValueOf(child.key), value)
	}
	return nil
}

func (b *binder) bindList(n *node, into reflect.Value, key string) error {
	items := n.children
	switch {
	case n.kind == unstable.Array:
	case n.kind == unstable.String && !strings.ContainsAny(n.text, ",\n") && (into.Type() != reflect.TypeFor[command]() || !strings.Contains(n.text, " ")):
		items = []*node{n}
	default:
		return problemAt(n.line, `%s is a list; write each item in its own quotes, like ["one", "two"]`, key)
	}
	into.Set(reflect.MakeSlice(into.Type(), len(items), len(items)))
	for i, item := range items {
		if err := b.bind(item, into.Index(i), join(key, strconv.Itoa(i))); err != nil {
			return err
		}
	}
	return nil
}

func (b *binder) bindValue(n *node, into reflect.Value) error {
	if n.kind == unstable.Table || n.kind == unstable.Array {
		return errors.New("it takes one value, not a list or a table")
	}
	switch value := into.Addr().Interface().(type) {
	case located:
		return value.read(n.text, b.dir)
	case encoding.TextUnmarshaler:
		return value.UnmarshalText([]byte(n.text))
	case *bool:
		word, err := spell.Choose(n.text, "true", "on", "yes", "1", "false", "off", "no", "0")
		if err != nil {
			return fmt.Errorf("%.80q is neither true nor false", n.text)
		}
		*value = slices.Contains([]string{"true", "on", "yes", "1"}, word)
	case *int:
		number, err := strconv.ParseInt(strings.ReplaceAll(strings.TrimSpace(n.text), "_", ""), 10, 32)
		if err != nil || number < 1 {
			return fmt.Errorf("%.80q is not a whole number from 1 to 2147483647", n.text)
		}
		*value = int(number)
	case *string:
		if n.kind != unstable.String {
			return fmt.Errorf("it takes text; write %q, in quotes", n.text)
		}
		*value = n.text
	default:
		return fmt.Errorf("no way to read a %s", into.Type())
	}
	return nil
}

func keysOf(table reflect.Type) []string {
	keys := make([]string, table.NumField())
	for i := range keys {
		keys[i] = table.Field(i).Tag.Get("toml")
	}
	return keys
}

// hintFor also knows the keys that are spelt right, but stand in the wrong table.
func hintFor(key string, valid []string) string {
	if _, likely := spell.Nearest(key, valid); !likely {
		for field := range reflect.TypeFor[File]().Fields() {
			name := field.Tag.Get("toml")
			if field.Type.Kind() == reflect.Struct && slices.Contains(keysOf(field.Type), key) {
				return fmt.Sprintf("it belongs under [%s]", name)
			} else if name == key {
				return "it belongs at the top of the file, above the first [table]"
			}
		}
	}
	return spell.Hint(key, valid)
}

func join(table, key string) string { return strings.TrimPrefix(table+"."+key, ".") }
