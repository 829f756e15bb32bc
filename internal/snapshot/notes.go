package snapshot

import (
	"context"
	"iter"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/supermux-go/supermux/internal/git"
)

// Snapshot names one saved state. The zero value is none.
type Snapshot struct {
	// Tree is the files, and Notes a blob with what a git tree cannot say.
	Tree  string `json:"tree"`
	Notes string `json:"notes"`
}

// The reasons why a path is not covered. A large file's is followed by a
// newline, its size and its time, so that a change to it shows.
const (
	skipIgnoredFolder = "an ignored folder"
	skipInIgnored     = "in an ignored folder"
	skipManyIgnored   = "one of too many ignored files"
	skipLarge         = "too large"
	skipUnreadable    = "not readable"
	skipRepository    = "a repository's own data"
	skipReserved      = "a name that git reserves"
)

// notes is what a snapshot knows beyond its tree. Each map is by path.
type notes struct {
	// skipped has the reason for each file or folder that was there but is not in the
	// tree. Without it, a file that comes to be covered would look newly made, and
	// an undo would delete it.
	skipped map[string]string
	// ignored has the files in the tree that git ignores.
	ignored map[string]string
	// empty has the folders with nothing in them.
	empty map[string]string
	// private has the permissions, in octal, of the files that only their owner may use.
	private map[string]string
}

func newNotes() notes {
	return notes{map[string]string{}, map[string]string{}, map[string]string{}, map[string]string{}}
}

// sections names the maps as they are stored.
func (n notes) sections() map[string]map[string]string {
	return map[string]map[string]string{
		"skipped": n.skipped, "ignored": n.ignored, "empty": n.empty, "private": n.private,
	}
}

// encode writes a section, a path and a value for each note, each ended by a
// zero byte. JSON would change the names that are not UTF-8.
func (n notes) encode() []byte {
	var fields []string
	sections := n.sections()
	for _, section := range sortedKeys(sections) {
		for _, name := range sortedKeys(sections[section]) {
			fields = append(fields, section, name, sections[section][name])
		}
	}
	return git.Input(fields)
}

func decodeNotes(data []byte) notes {
	n := newNotes()
	sections := n.sections()
	for note := range slices.Chunk(git.Fields(data), 3) {
		if section := sections[note[0]]; section != nil && len(note) == 3 {
			section[note[1]] = note[2]
		}
	}
	return n
}

func (s *Store) readNotes(ctx context.Context, snapshots ...Snapshot) ([]notes, error) {
	all := make([]notes, len(snapshots))
	var ids []string
	for _, snapshot := range snapshots {
		ids = append(ids, snapshot.Notes)
	}
	err := s.eachBlob(ctx, ids, func(i int, data []byte) error {
		all[i] = decodeNotes(data)
		return nil
	})
	return all, err
}

// skips reports whether the path, or a folder above it, is not covered.
func (n notes) skips(name string) bool {
	for p := range selfAndParents(name) {
		if _, skipped := n.skipped[p]; skipped {
			return true
		}
	}
	return false
}

// skipsFile reports whether there is a file of that very name which is not covered.
func (n notes) skipsFile(name string) bool {
	return has(n.skipped, name) && n.skipped[name] != skipIgnoredFolder
}

// selfAndParents yields a/b/c, a/b and a.
func selfAndParents(name string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for name != "." && name != "" && yield(name) {
			name = path.Dir(name)
		}
	}
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }

func has[V any](m map[string]V, key string) bool {
	_, ok := m[key]
	return ok
}

// Show returns a path in a form that survives JSON.
func Show(name string) string {
	if utf8.ValidString(name) {
		return name
	}
	return strconv.Quote(name)
}

// Within reports whether a path is the folder or lies below it. Every path is within "".
func Within(name, folder string) bool {
	rest, ok := strings.CutPrefix(name, folder)
	return folder == "" || (ok && (rest == "" || rest[0] == '/'))
}
