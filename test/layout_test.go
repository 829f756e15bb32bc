package test

import (
	"flag"
	"go/ast"
	"go/doc"
	"go/format"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/internal/testkit/golden"
)

var update = flag.Bool("update", false, "rewrite the golden files")

const modulePath = "github.com/supermux-go/supermux"

// rows are the layers, from the top. A package belongs to the longest entry that
// it starts with, and imports only from its own entry and from rows below.
var rows = [][]string{
	{"cmd", "keeper/cmd", "examples", "conformance", "bench", "test"},
	{"internal/testkit"}, // so the product cannot import a test kit
	{"server", "internal/verify", "internal/importer", "config"},
	{"internal/config"},
	{"."},
	{"core", "internal/demo"},
	{"adapters/claude", "adapters/codex", "adapters/acp", "adapters/antigravity"},
	{"adapters/internal", "internal/managed", "internal/checkpoint", "internal/worktree"},
	{"adapters", "internal/gate", "requests", "bus", "internal/state", "internal/review"},
	{"keeper", "internal"},
	{"internal/unmap"},
	{"api"}, {"event"}, {"permission"},
}

func layerOf(dir string) (entry string, row int) {
	for i, entries := range rows {
		for _, e := range entries {
			if strings.HasPrefix(dir+"/", e+"/") && len(e) > len(entry) {
				entry, row = e, i
			}
		}
	}
	return entry, row
}

// sources parses every file but the tests, by folder.
func sources(t *testing.T, files *token.FileSet) map[string][]*ast.File {
	t.Chdir("..")
	packages := map[string][]*ast.File{}
	err := filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		// In a git worktree .git is a file, and SkipDir on a file would skip the rest of its folder.
		if entry.IsDir() && slices.Contains([]string{"testdata", "node_modules", ".git"}, entry.Name()) {
			return fs.SkipDir
		}
		if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
			packages[filepath.Dir(path)] = append(packages[filepath.Dir(path)], must(parser.ParseFile(files, path, nil, 0)))
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return packages
}

func TestEachPackageImportsOnlyFromBelow(t *testing.T) {
	vocabulary := []string{"api", "event", "permission"}
	// Every client shares the wording, and the server keeps its push subscriptions as the hub keeps its files.
	shared := []string{"/internal/display", "/internal/transcript", "/internal/state"}
	for dir, files := range sources(t, token.NewFileSet()) {
		entry, row := layerOf(dir)
		if entry == "" {
			t.Errorf("%s is in no layer", dir)
		}
		for _, file := range files {
			for _, spec := range file.Imports {
				path := strings.Trim(spec.Path.Value, `"`)
				rest, ours := strings.CutPrefix(path, modulePath)
				target, targetRow := layerOf(filepath.Clean("./" + rest))
				switch {
				case !ours && slices.Contains(vocabulary, dir) && strings.Contains(path, "."):
					t.Errorf("%s imports %s, beyond the standard library", dir, path)
				case ours && target != entry && targetRow <= row:
					t.Errorf("%s imports %s, which is not below it", dir, path)
				case ours && entry == "server" && !slices.Contains(append(vocabulary, "server", "."), target) && !slices.Contains(shared, rest):
					t.Errorf("%s imports %s, beneath the SDK", dir, path)
				}
			}
		}
	}
}

func TestCoreKnowsNoAgentByName(t *testing.T) {
	t.Chdir("..")
	names := regexp.MustCompile(`(?i)claude|codex|opencode|gemini|grok|antigravity|"cursor"|"demo"`)
	for _, pattern := range []string{"core/*.go", "core/internal/*/*.go", "bus/*.go", "requests/*.go"} {
		for _, path := range must(filepath.Glob(pattern)) {
			if name := names.Find(must(os.ReadFile(path))); name != nil && !strings.HasSuffix(path, "_test.go") {
				t.Errorf("%s names %s", path, name)
			}
		}
	}
}

// The golden file is a promise: lines may be added to it, never changed.
func TestTheExportedAPI(t *testing.T) {
	files := token.NewFileSet()
	packages := sources(t, files)
	var out strings.Builder
	for _, dir := range []string{".", "api", "event", "permission", "server", "adapters", "adapters/acp", "adapters/antigravity", "adapters/claude", "adapters/codex", "config"} {
		p := must(doc.NewFromFiles(files, packages[dir], filepath.Join(modulePath, dir)))
		out.WriteString("\npackage " + p.ImportPath + "\n")
		write := func(values []*doc.Value, funcs []*doc.Func) {
			for _, v := range values {
				out.WriteString(declaration(files, v.Decl))
			}
			for _, f := range funcs {
				out.WriteString(declaration(files, f.Decl))
			}
		}
		write(slices.Concat(p.Consts, p.Vars), p.Funcs)
		for _, typ := range p.Types {
			out.WriteString(declaration(files, typ.Decl))
			write(slices.Concat(typ.Consts, typ.Vars), slices.Concat(typ.Funcs, typ.Methods))
		}
	}
	golden.Check(t, "test/testdata/api.txt", out.String(), *update, golden.GoAPI)
}

// declaration has no padding or blank lines, so that an addition changes no other line.
func declaration(files *token.FileSet, node ast.Node) string {
	var text, lines strings.Builder
	_ = format.Node(&text, files, node)
	for line := range strings.Lines(text.String()) {
		if words := strings.Fields(line); len(words) > 0 && words[0] != "//" {
			lines.WriteString(line[:len(line)-len(strings.TrimLeft(line, "\t"))] + strings.Join(words, " ") + "\n")
		}
	}
	return lines.String()
}

func TestNoTypeInCoreHasOver45Methods(t *testing.T) {
	methods := map[string]int{}
	for dir, files := range sources(t, token.NewFileSet()) {
		for _, file := range files {
			for _, declaration := range file.Decls {
				if f, ok := declaration.(*ast.FuncDecl); ok && f.Recv != nil && strings.HasPrefix(dir+"/", "core/") {
					methods[dir+"."+strings.TrimPrefix(types.ExprString(f.Recv.List[0].Type), "*")]++
				}
			}
		}
	}
	for name, count := range methods {
		if count > 45 {
			t.Errorf("%s has %d methods; give one of its jobs a type of its own", name, count)
		}
	}
}
