package config

import (
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// node is a TOML value that knows its line, which decoding into a struct forgets.
type node struct {
	// key is empty for an item of a list.
	key      string
	line     int
	kind     unstable.Kind
	text     string
	children []*node
	above    *node
	// start is the offset of a key's value, and end the offset after a text or a number.
	start, end int
	// opening says how a table is written. For one with a header, start is after the header's last key.
	opening opening
	// in is the table from which a dotted key leads to this one.
	in *node
}

// opening is how a table comes to be. The zero value is for one that only a longer header names.
type opening uint8

const (
	byHeader opening = iota + 1
	byBraces
	byDottedKey
)

type treeBuilder struct {
	text     string
	parser   unstable.Parser
	newlines []int
}

// parseTree reads text whose syntax has been checked.
func parseTree(text string) *node {
	b := treeBuilder{text: text}
	for i := range len(text) {
		if text[i] == '\n' {
			b.newlines = append(b.newlines, i)
		}
	}
	b.parser.Reset([]byte(text))
	root := &node{kind: unstable.Table}
	for table := root; b.parser.NextExpression(); {
		switch expression := b.parser.Expression(); expression.Kind {
		case unstable.KeyValue:
			b.fill(b.descend(table, expression), expression.Value())
		case unstable.Table, unstable.ArrayTable:
			table = b.descend(root, expression)
			table.kind, table.opening = expression.Kind, byHeader
		}
	}
	return root
}

// descend follows a dotted key, and makes the tables on its way.
func (b *treeBuilder) descend(from *node, keyed *unstable.Node) *node {
	table := from
	for parts := keyed.Key(); parts.Next(); {
		key := string(parts.Node().Data)
		i := slices.IndexFunc(from.children, func(child *node) bool { return child.key == key })
		if i < 0 {
			i = len(from.children)
			from.children = append(from.children, &node{key: key, above: from, line: b.line(parts.Node()), kind: unstable.Table})
		}
		from = from.children[i]
		raw := parts.Node().Raw
		if keyed.Kind == unstable.KeyValue {
			from.opening, from.in = byDottedKey, table
		}
		if parts.IsLast() {
			from.start = int(raw.Offset + raw.Length)
		}
	}
	return from
}

func (b *treeBuilder) fill(n *node, value *unstable.Node) {
	n.kind = value.Kind
	// Only spaces and the equals sign stand between a key and its value.
	n.start = len(b.text) - len(strings.TrimLeft(b.text[n.start:], " \t="))
	switch value.Kind {
	case unstable.InlineTable:
		n.kind, n.opening = unstable.Table, byBraces
		for pairs := value.Children(); pairs.Next(); {
			b.fill(b.descend(n, pairs.Node()), pairs.Node().Value())
		}
	case unstable.Array:
		for items := value.Children(); items.Next(); {
			item := &node{line: max(n.line, b.line(items.Node()))}
			b.fill(item, items.Node())
			n.children = append(n.children, item)
		}
	default:
		n.text, n.end = string(value.Data), int(value.Raw.Offset+value.Raw.Length)
	}
}

func (b *treeBuilder) line(n *unstable.Node) int {
	before, _ := slices.BinarySearch(b.newlines, int(n.Raw.Offset))
	return before + 1
}
