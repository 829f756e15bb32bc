package registries

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o755); err != nil {
		t.Fatal(err)
	}
}

// scratch has the machine's tools and none of its settings. Version managers
// keep the tools themselves below the real home.
func scratch(t *testing.T, tool string) (a asker, home string) {
	home = t.TempDir()
	realHome, _ := os.UserHomeDir()
	a.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + home, "RUSTUP_HOME=" + filepath.Join(realHome, ".rustup")}
	if _, err := a.lookPath(tool); err != nil || testing.Short() {
		t.Skipf("this needs the real %s", tool)
	}
	// Go's telemetry would leave a process behind, which writes to the home while that is being removed.
	if _, err := a.run(t.Context(), nil, "go", "telemetry", "off"); err != nil {
		t.Fatal(err)
	}
	return a, home
}

func hostsOf(t *testing.T) func([]string, error) string {
	return func(urls []string, err error) string {
		t.Helper()
		if err != nil {
			t.Error(err)
		}
		return fmt.Sprint(targets(urls))
	}
}

func expect(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestGo(t *testing.T) {
	a, _ := scratch(t, "go")
	a.env = append(a.env, "GOPROXY=http://a.test:81/go|b.test,file:///modules,direct", "GOSUMDB=sum.test+key")
	expect(t, hostsOf(t)(a.goURLs(t.Context())), "[a.test:81 b.test:443 sum.test:443]")
}

func TestNpm(t *testing.T) {
	a, home := scratch(t, "npm")
	write(t, home+"/.npmrc", "registry=https://a.test/npm/\r\n@team:registry=https://b.test:8443\r\n")
	expect(t, hostsOf(t)(a.npmURLs(t.Context())), "[a.test:443 b.test:8443]")
}

func TestPip(t *testing.T) {
	a, home := scratch(t, "python3")
	if _, err := a.run(t.Context(), nil, "python3", "-c", "import pip"); err != nil {
		t.Skip("this needs pip")
	}
	write(t, home+"/pip.conf", "[global]\nindex-url = https://ada:secret@a.test/simple\n")
	a.env = append(a.env, "PIP_CONFIG_FILE="+home+"/pip.conf", "PIP_EXTRA_INDEX_URL=http://b.test https://c.test")
	expect(t, hostsOf(t)(a.pipURLs(t.Context())), "[a.test:443 b.test:80 c.test:443]")
}

type cannedIndex struct{}

func (cannedIndex) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(`{"dl":"https://files.test/{crate}"}`))}, nil
}

func TestCargo(t *testing.T) {
	a, home := scratch(t, "cargo")
	a.client = &http.Client{Transport: cannedIndex{}}
	urls, err := a.cargoURLs(t.Context())
	if found := targets(urls); err != nil || len(found) != 2 || found[1].Host != "files.test" {
		t.Errorf("with no settings, want the built-in index and its files; got %v, %v", found, err)
	}

	index := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/index/config.json" {
			fmt.Fprint(w, `{"dl":"https://crates.test/api"}`)
		}
	}))
	defer index.Close()
	a.client = index.Client()
	write(t, home+"/.cargo/config.toml", "[source.crates-io]\nreplace-with = 'mirror'\n[source.mirror]\nregistry = 'sparse+"+index.URL+"/index/'\n")
	a.env = append(a.env, "CARGO_REGISTRIES_TEAM_INDEX=https://git.test/index")
	expect(t, hostsOf(t)(a.cargoURLs(t.Context())), "[git.test:443 "+index.Listener.Addr().String()+" crates.test:443]")
}

func TestTheWorkspaceHasNoSay(t *testing.T) {
	workspace, _ := filepath.EvalSymlinks(t.TempDir())
	bin := t.TempDir()
	planted := "#!/bin/sh\necho > " + workspace + "/ran\n"
	write(t, workspace+"/.venv/bin/python3", planted)
	write(t, workspace+"/cargo", planted)
	if err := os.Symlink(workspace+"/cargo", bin+"/cargo"); err != nil {
		t.Fatal(err)
	}
	write(t, bin+"/npm", "#!/bin/sh\n"+`echo "{\"registry\":\"https://own$NODE_OPTIONS.test\"}"`)
	write(t, bin+"/go", "#!/bin/sh\necho broken >&2; exit 1")
	t.Chdir(workspace)

	env := []string{"PATH=.:" + workspace + "/.venv/bin:" + bin, "NODE_OPTIONS=--require=" + workspace + "/x.js"}
	found, err := Find(t.Context(), env, workspace)
	expect(t, fmt.Sprint(found), "[own.test:443]")
	expect(t, fmt.Sprint(err), "ask go for its registries: exit status 1: broken")
	if entries, _ := os.ReadDir(workspace); slices.ContainsFunc(entries, func(e os.DirEntry) bool { return e.Name() == "ran" }) {
		t.Error("a program from the workspace ran")
	}
}
