package state

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func nameOf(dir string) (string, error) {
	f, err := Lock(dir, "")
	if err != nil {
		return "", err
	}
	defer f.Unlock()
	f.KeepSpareName()
	return f.Hub, nil
}

func TestALostNameIsRecovered(t *testing.T) {
	for fault, spoil := range map[string]func(path string) error{
		"truncated":  func(path string) error { return os.Truncate(path, 9) },
		"emptied":    func(path string) error { return os.Truncate(path, 0) },
		"moved away": os.Remove,
	} {
		dir := t.TempDir()
		first, _ := nameOf(dir)
		if err := spoil(filepath.Join(dir, "hub.json")); err != nil {
			t.Fatal(err)
		}
		if second, err := nameOf(dir); second != first || err != nil {
			t.Errorf("%s: the hub %s became %q: %v", fault, first, second, err)
		}
	}
}

func TestAFolderWithNoSpareNameGoesByItsStreams(t *testing.T) {
	withStreams := func(hubs ...string) string {
		dir := t.TempDir()
		for _, hub := range hubs {
			if err := os.MkdirAll(filepath.Join(dir, "bus", "jetstream", "$G", "streams", streamPrefix+hub), 0o700); err != nil {
				t.Fatal(err)
			}
		}
		return dir
	}
	if name, err := nameOf(withStreams("east")); name != "east" {
		t.Errorf("the name is %q: %v", name, err)
	}
	if _, err := nameOf(withStreams("east", "west")); err == nil || !strings.Contains(err.Error(), "east and west") {
		t.Errorf("with two to choose from: %v", err)
	}
}

func TestTheHolderIsNamedOnlyWhileItHoldsTheLock(t *testing.T) {
	dir := t.TempDir()
	f, err := Lock(dir, "")
	if err != nil {
		t.Fatal(err)
	}
	during := Holder(dir)
	text, _ := os.ReadFile(LockPath(dir))
	f.Unlock()
	after := Holder(dir)
	// A pid that outlived its hub, and is now another process's.
	if err := os.WriteFile(LockPath(dir), text, 0o600); err != nil {
		t.Fatal(err)
	}
	if reused := Holder(dir); during != os.Getpid() || after != 0 || reused != 0 {
		t.Errorf("the holder was %d, then %d, then %d", during, after, reused)
	}
}
