package config

import (
	"slices"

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
}

type treeBuilder struct {
	parser   unstable.Parser
	newlines []int
}

// parseTree reads text whose syntax has been checked.
func parseTree(text string) *node {
	var b treeBuilder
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
			table.kind = expression.Kind
		}
	}
	return root
}

// descend follows a dotted key, and makes the tables on its way.
func (b *treeBuilder) descend(from *node, keyed *unstable.Node) *node {
	for parts := keyed.Key(); parts.Next(); {
		key := string(parts.Node().Data)
		i := slices.IndexFunc(from.children, func(child *node) bool { return child.key == key })
		if i < 0 {
			i = len(from.children)
			from.children = append(from.children, &node{key: key, line: b.line(parts.Node()), kind: unstable.Table})
		}
		from = from.children[i]
	}
	return from
}

func (b *treeBuilder) fill(n *node, value *unstable.Node) {
	n.kind = value.Kind
	switch value.Kind {
	case unstable.InlineTable:
		n.kind = unstable.Table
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
		n.text = string(value.Data)
	}
}

func (b *treeBuilder) line(n *unstable.Node) int {
	before, _ := slices.BinarySearch(b.newlines, int(n.Raw.Offset))
	return before + 1
}
