package checkpoint

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/testkit/scratch"
)

var seeds = flag.Int("seeds", 12, "how many random workspaces the property test tries")

// chaos makes random edits to a folder.
type chaos struct {
	*rand.Rand
	scratch.Folder
}

func pick[T any](c chaos, from []T) T { return from[c.IntN(len(from))] }

func (c chaos) name() string {
	names := []string{"a", "b", "c.txt", "with space", "-dash", ":colon", "*", `"quoted\`, "new\nline", "tab\t", "日本", "x.log", ".hidden"}
	if runtime.GOOS == "linux" {
		names = append(names, "not-utf8-\xff")
	}
	var parts []string
	for range 1 + c.IntN(3) {
		parts = append(parts, pick(c, names))
	}
	return path.Join(parts...)
}

func (c chaos) content() string {
	pieces := []string{"line\n", "crlf\r\n", "no end", "\x00\x01", "caf\xe9\n", "$Id$\n", "\ufeff", "<<<<<<<\n", fmt.Sprintln(c.Int())}
	var text strings.Builder
	for range c.IntN(6) {
		text.WriteString(pick(c, pieces))
	}
	return text.String()
}

// clear makes way for something new at a path.
func (c chaos) clear(name string) {
	for parent := path.Dir(name); parent != "."; parent = path.Dir(parent) {
		if kind, exists := c.Contents()[parent]; exists && kind != "folder" {
			_ = os.Remove(c.Path(parent))
		}
	}
	_ = os.RemoveAll(c.Path(name))
	_ = os.MkdirAll(path.Dir(c.Path(name)), 0o777)
}

// edit leaves the two files of settings alone. An edit that fails is one fewer.
func (c chaos) edit() {
	contents := c.Contents()
	delete(contents, ".gitignore")
	delete(contents, ".gitattributes")
	old := pick(c, append(slices.Sorted(maps.Keys(contents)), c.name()))
	kind, exists := contents[old]
	isFile := exists && kind != "folder" && !strings.HasPrefix(kind, "link ")
	switch fresh := c.name(); c.IntN(9) {
	case 0:
		if exists {
			_ = os.RemoveAll(c.Path(old))
		}
	case 1:
		if isFile {
			_ = os.Chmod(c.Path(old), pick(c, []os.FileMode{0o644, 0o755, 0o600}))
		}
	case 2:
		if isFile {
			c.Write(old, kind+c.content())
		}
	case 3:
		c.clear(fresh)
		_ = os.Symlink(pick(c, []string{"a", ".", "nowhere"}), c.Path(fresh))
	case 4:
		if exists {
			c.clear(fresh)
			_ = os.Rename(c.Path(old), c.Path(fresh))
		}
	case 5:
		c.clear(fresh)
		_ = os.Mkdir(c.Path(fresh), 0o777)
	default:
		c.clear(fresh)
		c.Write(fresh, c.content())
	}
}

func (c chaos) edits(n int) {
	for range n {
		c.edit()
	}
}

func TestUndoRestoresTheStartAndRedoTheEndOfRandomEdits(t *testing.T) {
	count := *seeds
	if testing.Short() {
		count = 3
	}
	for seed := range uint64(count) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			c := chaos{rand.New(rand.NewPCG(seed, 0)), scratch.New(t)}
			c.Write(".gitignore", "*.log\n!*.log/\n")
			c.Write(".gitattributes", "*.txt text eol=crlf ident\n")
			c.edits(15)
			if seed%3 != 0 {
				c.Sh(`git init -q --template=; git add -A; git commit -qm first`)
				c.edits(5)
			}
			checkRandomTurns(t, c)
		})
	}
}

func checkRandomTurns(t *testing.T, c chaos) {
	r := newRig(t, c.Folder, "s", new(Crowd))
	patched := scratch.New(t)
	patched.Sh(`cp -a ` + c.Dir + `/. .; rm -rf .git .gitattributes`)
	states := []scratch.Contents{c.Contents()}
	for turn := range 3 {
		id := r.start()
		c.edits(1 + c.IntN(10))
		c.Write(fmt.Sprint("turn", turn), "so that no turn is empty\n")
		r.end(id)
		states = append(states, c.Contents())
	}
	last := len(states) - 1
	for i := last - 1; i >= 0; i-- {
		r.undo(api.UndoOptions{})
		c.Expect(states[i])
	}
	for i := 1; i <= last; i++ {
		r.redo()
		c.Expect(states[i])
	}

	patch := scratch.New(t)
	patch.Write("all", r.diff(api.DiffOptions{}).Patch)
	patched.Sh(`find . -mindepth 1 -type d -empty -delete; git apply --whitespace=nowarn ` + patch.Path("all"))
	// A patch says nothing of folders.
	files := func(contents scratch.Contents) scratch.Contents {
		maps.DeleteFunc(contents, func(name, kind string) bool { return kind == "folder" || name == ".gitattributes" })
		return contents
	}
	if got, want := files(patched.Contents()), files(c.Contents()); !maps.Equal(got, want) {
		t.Fatalf("the patch gave\n%q, and not\n%q", got, want)
	}

	r.undo(api.UndoOptions{To: "c1"})
	c.Expect(states[0])
}
