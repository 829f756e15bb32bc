package managed

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/permission"
)

var me = uint32(os.Geteuid())

func write(t *testing.T, text string) (path string) {
	dir := t.TempDir()
	if os.Chmod(dir, 0o755) != nil || os.WriteFile(dir+"/managed.toml", []byte(text), 0o644) != nil {
		t.Fatal("cannot write the policy")
	}
	return dir + "/managed.toml"
}

func TestReading(t *testing.T) {
	const full = "loosest_level = 'auto'\n[approvals]\nlocal_only = true\n[sandbox]\nenabled = true\n[rules]\ndeny = ['Read(./.env)']\n"
	required := Policy{Present: true, LocalOnly: true, Sandbox: true, Deny: []string{"Read(./.env)"}, Loosest: permission.Auto}
	for text, want := range map[string]Policy{
		full: required,
		"\ufeff" + strings.ReplaceAll(full, "\n", "\r\n"): required,
		"":                         {Present: true},
		"loosest_level = 'bypass'": {Present: true},
	} {
		if got, err := read(write(t, text), me); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: got %+v (%v), want %+v", text, got, err, want)
		}
	}
	if got, err := read(t.TempDir()+"/none/managed.toml", me); err != nil || got.Present {
		t.Errorf("with no file: got %+v (%v)", got, err)
	}
}

func TestAPolicyThatCannotBeAppliedIsAnError(t *testing.T) {
	fails := func(path string, owner uint32, want string) {
		t.Helper()
		if _, err := read(path, owner); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), path) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for text, want := range map[string]string{
		"local_only = true":           `line 1 has the unknown key "local_only"; the keys are`,
		"[rules]\nallow = ['ls']":     `line 2 has the unknown key "rules.allow"`,
		"\nsandbox = true":            "line 2 is not valid",
		"loosest_level = 'yolo'":      "use one of read-only",
		"[rules]\ndeny = ['nope:a']":  `deny rule "nope:a"`,
		"[rules]\ndeny = ['unclosed]": "line 2",
	} {
		fails(write(t, text), me, want)
	}
	path := write(t, "")
	fails(path, me+1, "chown root")
	_ = os.Chmod(path, 0o664)
	fails(path, me, "chmod go-w")
	_ = os.Remove(path)
	_ = os.Symlink("gone", path)
	fails(path, me, "no such file")
}
