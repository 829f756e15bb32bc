package confine

import (
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAnOlderKernelGetsEachSocketCovered(t *testing.T) {
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	for _, name := range []string{"/a b", "/allowed"} {
		listener, err := net.Listen("unix", dir+name)
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
	}
	ours := slices.DeleteFunc(hideSockets([]string{dir + "/allowed"}), func(m Mount) bool { return !Within(m.Path, dir) })
	if want := []Mount{{Path: dir + "/a b", Access: Hidden}}; !slices.Equal(ours, want) {
		t.Errorf("got %v, want %v", ours, want)
	}
}

func TestEachCauseHasItsCure(t *testing.T) {
	for file, c := range map[string]struct{ value, want string }{
		"proc/sys/user/max_user_namespaces":                     {"0\n", "sysctl user.max_user_namespaces"},
		"proc/sys/kernel/unprivileged_userns_clone":             {"0\n", "sysctl kernel.unprivileged_userns_clone"},
		"proc/sys/kernel/apparmor_restrict_unprivileged_userns": {"1\n", "supermux doctor"},
		".dockerenv": {"", "--security-opt"},
		"other":      {"", "Linux 5.19"},
	} {
		root := t.TempDir() + "/"
		_ = os.MkdirAll(filepath.Dir(root+file), 0o700)
		_ = os.WriteFile(root+file, []byte(c.value), 0o600)
		if got := cure(root); !strings.Contains(got, c.want) {
			t.Errorf("with %s: %s", file, got)
		}
	}
}
