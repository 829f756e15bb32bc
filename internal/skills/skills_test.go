package skills

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestFindingAndListing(t *testing.T) {
	dir := t.TempDir()
	for name, content := range map[string]string{
		"team/deploy/SKILL.md": "\ufeff---\r\nname: deploy\r\ndescription: Use when: shipping\r\n---\r\nThe body.\r\n",
		"team/review/SKILL.md": "Replaced.",
		"team/notes/README.md": "",
		"review/SKILL.md":      "# Reviewing\nThe body.",
	} {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var all []string
	for _, folder := range []string{dir + "/team", dir + "/review/"} {
		found, err := In(folder)
		if err != nil {
			t.Fatal(err)
		}
		all = Add(all, found...)
	}
	if want := []string{dir + "/team/deploy", dir + "/review"}; !slices.Equal(all, want) {
		t.Fatalf("found %q, want %q", all, want)
	}
	want := "\n\nSkill deploy, in " + dir + "/team/deploy/SKILL.md\nname: deploy\ndescription: Use when: shipping" +
		"\n\nSkill review, in " + dir + "/review/SKILL.md\n# Reviewing"
	if got := Listing(all); !strings.HasSuffix(got, want) {
		t.Errorf("the listing is %q, want it to end in %q", got, want)
	}
	for folder, want := range map[string]string{"team": "is relative", dir + "/gone": "no such file", dir + "/team/notes": "holds no skill"} {
		if _, err := In(folder); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", folder, err, want)
		}
	}
}
