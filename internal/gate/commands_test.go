package gate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/permission"
)

// rows reads a file of testdata in which "== WANT LEVEL [RULE, ...]" heads the
// commands below it, one a line, with ⏎ for a newline.
func rows(t testing.TB, name string, each func(command, want string, level permission.Level, allow []string)) {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	if err != nil {
		t.Fatal(err)
	}
	var head, allow []string
	for row := range strings.SplitSeq(string(data), "\n") {
		if rest, ok := strings.CutPrefix(row, "== "); ok {
			if head, allow = strings.SplitN(rest, " ", 3), nil; len(head) == 3 {
				allow = strings.Split(head[2], ", ")
			}
		} else if row != "" && !strings.HasPrefix(row, "## ") {
			each(strings.ReplaceAll(row, "⏎", "\n"), head[0], permission.Level(head[1]), allow)
		}
	}
}

func checkRows(t *testing.T, name string, place Place) {
	rows(t, name, func(command, want string, level permission.Level, allow []string) {
		v := Decide(Input{Facts: Inspect(line(command), place), Spec: at(level), Rules: compile(t, permission.Rules{Allow: allow})})
		if got := outcome(v); got != want {
			t.Errorf("%s %q: got %s (%s), want %s", level, command, got, v.Reason, want)
		}
	})
}

func TestEverydayCommands(t *testing.T) { checkRows(t, "commands.txt", nowhere) }

func TestCommandsOnDisk(t *testing.T) { checkRows(t, "disk.txt", onDisk(t)) }

// tree makes files, folders (ending in /) and symlinks ("name -> target") in a new folder.
func tree(t testing.TB, entries ...string) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	for _, entry := range entries {
		name, target, isLink := strings.Cut(entry, " -> ")
		full := filepath.Join(root, name)
		err := os.MkdirAll(filepath.Dir(full), 0o755)
		switch {
		case err != nil:
		case isLink:
			err = os.Symlink(strings.ReplaceAll(target, "ROOT", root), full)
		case strings.HasSuffix(name, "/"):
			err = os.MkdirAll(full, 0o755)
		default:
			err = os.WriteFile(full, nil, 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return root
}

func onDisk(t testing.TB) Place {
	root := tree(t, "app/AGENTS.md", "app/README.md", "app/src/main.go", "app/web/dist/a.js", "app/docs/guide.md", "app/.git/config",
		"app/.github/copilot-instructions.md", "app/templates/CLAUDE.md", "app/odd/--pre=x", "other/data/notes.txt", "home/.ssh/id", "home/dotfiles/bashrc",
		"home/.bashrc -> dotfiles/bashrc", "app/out -> ROOT/other", "app/keys -> ../home/.ssh", "app/notes.txt -> AGENTS.md",
		"app/lib -> src", "app/loop -> loop", "app/dangling -> ROOT/other/new.txt", "app/links/secret -> ../keys/id", "alias -> app", "tmp/", "state/")
	return Place{Workspace: root + "/alias", Home: root + "/home", TempDirs: []string{root + "/tmp"}, Private: []string{root + "/state"}, Agents: knownAgents}
}

func TestCommandsAcrossEcosystems(t *testing.T) { checkRows(t, "everyday.txt", nowhere) }

func TestLosses(t *testing.T) { checkRows(t, "losses.txt", nowhere) }

func TestCommandsThatOnlyLook(t *testing.T) { checkRows(t, "looks.txt", nowhere) }
