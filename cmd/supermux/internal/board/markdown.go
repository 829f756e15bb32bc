package board

import (
	"html"
	"strconv"
	"strings"
	"sync"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"github.com/supermux-go/supermux/cmd/supermux/internal/view"
	"github.com/supermux-go/supermux/internal/display"
)

// markdownParser knows no HTML, which therefore stays text, and no link
// definitions, which would hide their lines.
var markdownParser = sync.OnceValue(func() parser.Parser {
	var blocks, inlines []util.PrioritizedValue
	for i, p := range []parser.BlockParser{
		parser.NewThematicBreakParser(), parser.NewListParser(), parser.NewListItemParser(), parser.NewCodeBlockParser(),
		parser.NewATXHeadingParser(), parser.NewFencedCodeBlockParser(), parser.NewBlockquoteParser(), parser.NewParagraphParser(),
	} {
		blocks = append(blocks, util.Prioritized(p, i))
	}
	for i, p := range []parser.InlineParser{parser.NewCodeSpanParser(), parser.NewLinkParser(), parser.NewEmphasisParser()} {
		inlines = append(inlines, util.Prioritized(p, i))
	}
	return parser.NewParser(parser.WithBlockParsers(blocks...), parser.WithInlineParsers(inlines...))
})

type markdown struct {
	style  view.Style
	source []byte
}

// renderMarkdown lays out text that is already escaped. A link shows where it
// leads, and an image is only named.
func renderMarkdown(style view.Style, escaped string, width int) []string {
	m := markdown{style, []byte(escaped)}
	return m.blocks(markdownParser().Parse(text.NewReader(m.source)), width)
}

func (m markdown) blocks(parent ast.Node, width int) (rows []string) {
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		if rows != nil && parent.Kind() != ast.KindListItem {
			rows = append(rows, "")
		}
		rows = append(rows, m.block(n, width)...)
	}
	return rows
}

func (m markdown) block(n ast.Node, width int) (rows []string) {
	// Nesting stops indenting once there is no room left.
	const narrowest = 12
	indented := func(n ast.Node, first, rest string) []string {
		if width-widthOf(first) < narrowest {
			return m.blocks(n, width)
		}
		return hang(m.blocks(n, width-widthOf(first)), first, rest)
	}
	switch n := n.(type) {
	case *ast.Heading:
		return breakAtWords(m.style.Bold(m.inline(n)), width)
	case *ast.ThematicBreak:
		return []string{m.style.Dim(strings.Repeat("┄", max(1, min(width, 20))))}
	case *ast.Blockquote:
		return indented(n, m.style.Dim("> "), m.style.Dim("> "))
	case *ast.List:
		for item, number := n.FirstChild(), n.Start; item != nil; item, number = item.NextSibling(), number+1 {
			mark := "• "
			if n.IsOrdered() {
				mark = strconv.Itoa(number) + ". "
			}
			rows = append(rows, indented(item, mark, strings.Repeat(" ", widthOf(mark)))...)
		}
		return rows
	case *ast.FencedCodeBlock, *ast.CodeBlock:
		for line := range strings.Lines(string(n.Lines().Value(m.source))) {
			rows = append(rows, hang(breakExactly(m.style.Cyan(strings.TrimSuffix(line, "\n")), width-2), "  ", "  ")...)
		}
		return rows
	}
	return breakAtWords(m.inline(n), width)
}

func (m markdown) inline(parent ast.Node) string {
	var b strings.Builder
	for n := parent.FirstChild(); n != nil; n = n.NextSibling() {
		switch n := n.(type) {
		case *ast.Text:
			if words := n.Value(m.source); n.IsRaw() {
				b.WriteString(strings.ReplaceAll(string(words), "\n", " "))
			} else {
				b.WriteString(display.OneLine(html.UnescapeString(string(util.UnescapePunctuations(words)))))
			}
			if n.SoftLineBreak() || n.HardLineBreak() {
				b.WriteByte('\n')
			}
		case *ast.CodeSpan:
			b.WriteString(m.style.Cyan(m.inline(n)))
		case *ast.Emphasis:
			b.WriteString(m.style.Bold(m.inline(n)))
		case *ast.Link:
			b.WriteString(m.inline(n) + m.style.Dim(" ("+display.OneLine(string(n.Destination))+")"))
		case *ast.Image:
			b.WriteString(m.style.Dim("[image: ") + m.inline(n) + m.style.Dim("]"))
		default:
			b.WriteString(m.inline(n))
		}
	}
	return b.String()
}
