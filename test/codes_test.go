package test

import (
	"go/ast"
	"go/token"
	"go/types"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// codeOf returns the expression that a node gives as the code of a warning or an error event, or nil. That is
// the Code of a literal, or the first argument of a function whose name starts with "warn".
func codeOf(node ast.Node) ast.Expr {
	switch n := node.(type) {
	case *ast.CompositeLit:
		if n.Type == nil || !regexp.MustCompile(`^event\.(Warning|Error)$`).MatchString(types.ExprString(n.Type)) {
			return nil
		}
		for _, element := range n.Elts {
			if field, ok := element.(*ast.KeyValueExpr); ok && types.ExprString(field.Key) == "Code" {
				return field.Value
			}
		}
	case *ast.CallExpr:
		name := types.ExprString(n.Fun)
		if len(n.Args) > 1 && strings.HasPrefix(name[strings.LastIndex(name, ".")+1:], "warn") {
			return n.Args[0]
		}
	}
	return nil
}

// textOf gives the value of a string literal, of a constant, or of either one converted to a string.
func textOf(e ast.Expr, pkg string, constants map[string]string) (text string, known bool) {
	switch e := e.(type) {
	case *ast.BasicLit:
		text, err := strconv.Unquote(e.Value)
		return text, err == nil
	case *ast.CallExpr:
		if types.ExprString(e.Fun) == "string" {
			return textOf(e.Args[0], pkg, constants)
		}
	case *ast.Ident:
		text, known = constants[pkg+"."+e.Name]
	case *ast.SelectorExpr:
		text, known = constants[types.ExprString(e)]
	}
	return text, known
}

// The manual describes in words the codes that are passed on from an agent or from a failed operation.
func TestEveryCodeOfAnEventIsDocumented(t *testing.T) {
	files := token.NewFileSet()
	packages := sources(t, files)
	each := func(visit func(pkg string, node ast.Node)) {
		for _, sources := range packages {
			for _, source := range sources {
				if source.Name.Name == "cli" {
					continue // its warnings are about the command, and are no events
				}
				for node := range ast.Preorder(source) {
					visit(source.Name.Name, node)
				}
			}
		}
	}
	constants, literals := map[string]string{}, map[string]bool{}
	each(func(pkg string, node ast.Node) {
		switch n := node.(type) {
		case *ast.BasicLit:
			literals[n.Value] = true
		case *ast.ValueSpec:
			for i, value := range n.Values {
				if text, known := textOf(value, pkg, nil); known {
					constants[pkg+"."+n.Names[i].Name] = text
				}
			}
		}
	})

	_, manual, _ := strings.Cut(string(must(os.ReadFile("docs/events.md"))), "\n## Codes")
	listed := map[string]bool{}
	for _, cell := range regexp.MustCompile("(?m)^\\| (`[^|]+)").FindAllStringSubmatch(manual, -1) {
		for _, code := range regexp.MustCompile(`\w+`).FindAllString(cell[1], -1) {
			listed[code] = true
			if !literals[strconv.Quote(code)] {
				t.Errorf("docs/events.md lists the code %s, which is nowhere in the source", code)
			}
		}
	}
	found := 0
	each(func(pkg string, node ast.Node) {
		code, known := textOf(codeOf(node), pkg, constants)
		if !known {
			return
		}
		found++
		if !listed[code] {
			t.Errorf("%s: add the code %s to a table under \"Codes\" in docs/events.md", files.Position(node.Pos()), code)
		}
	})
	if found < len(listed)/2 {
		t.Errorf("only %d uses of %d codes were found, so this test no longer sees how events are made", found, len(listed))
	}
}
