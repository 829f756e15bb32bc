package layout

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/blackout"
	"github.com/supermux-go/supermux/internal/sandbox/confine"
	"github.com/supermux-go/supermux/internal/sandbox/proxy"
)

// unreachable name sockets and folders that the sandbox hides, and proxies other than its own.
var unreachable = []string{
	"SSH_AUTH_SOCK", "GPG_AGENT_INFO", "DBUS_SESSION_BUS_ADDRESS", "DISPLAY", "WAYLAND_DISPLAY", "XDG_RUNTIME_DIR", "TMP", "TEMP",
	"npm_config_proxy", "npm_config_https_proxy", "npm_config_noproxy", "NPM_CONFIG_CACHE", "PIP_PROXY", "CARGO_HTTP_PROXY", "GOTMPDIR",
}

// patient make the tools wait while a request is open. A user's own setting stays.
var patient = []string{"PIP_DEFAULT_TIMEOUT=600", "CARGO_HTTP_TIMEOUT=600", "UV_HTTP_TIMEOUT=600"}

func (b *builder) environment() {
	s := &b.spec
	s.Unset = slices.Concat(unreachable, b.Needs.Unset)
	// What an adapter adds, such as the password of the agent's own server, is meant for the agent.
	for _, entry := range b.Given {
		name, value, _ := strings.Cut(entry, "=")
		isSecret := blackout.LooksSecret(name, value) || b.Secret(value)
		if isSecret && value == b.getenv(name) && !slices.Contains(b.Passed, name) {
			s.Unset = append(s.Unset, name)
		}
	}
	s.Set = append(s.Set, "TMPDIR=/tmp")
	for _, entry := range patient {
		if name, _, _ := strings.Cut(entry, "="); b.getenv(name) == "" {
			s.Set = append(s.Set, entry)
		}
	}
	for _, route := range b.Needs.Routes {
		model := proxy.Model{Name: route.Name, URL: route.URL, Paths: route.Paths, Keys: map[string]string{}}
		for _, name := range route.Variables {
			if !slices.Contains(b.Passed, name) {
				placeholder := "supermux-keeps-" + name + "-outside"
				model.Keys[placeholder] = strings.TrimSpace(b.getenv(name))
				s.Set = append(s.Set, name+"="+placeholder)
			}
		}
		s.Models = append(s.Models, model)
	}
	s.Set = append(s.Set, b.Needs.Set...)
}

// cacheVariables lead each tool to a folder among the project's caches.
var cacheVariables = [][2]string{
	{"XDG_CACHE_HOME", ""}, {"GOCACHE", "go-build"}, {"GOPATH", "go"}, {"GOMODCACHE", "go/pkg/mod"}, {"CARGO_HOME", "cargo"},
	{"npm_config_cache", "npm"}, {"YARN_CACHE_FOLDER", "yarn"}, {"BUN_INSTALL_CACHE_DIR", "bun"}, {"PIP_CACHE_DIR", "pip"}, {"UV_CACHE_DIR", "uv"},
}

// caches gives the project caches of its own. Through the user's, an agent could
// plant code in builds that run outside any sandbox.
func (b *builder) caches() {
	users := b.getenv("XDG_CACHE_HOME")
	if !filepath.IsAbs(users) {
		users = filepath.Join(b.Home, ".cache")
	}
	sum := sha256.Sum256([]byte(b.Project))
	folder := filepath.Join(users, "supermux", "sandbox", filepath.Base(b.Project)+"-"+hex.EncodeToString(sum[:6]))
	b.makeFolder(folder)
	b.mount(confine.Writable, folder)
	for _, v := range cacheVariables {
		b.spec.Set = append(b.spec.Set, v[0]+"="+filepath.Join(b.real(folder), v[1]))
	}
	// Browsers are too large to fetch for each project.
	browsers := filepath.Join(users, "ms-playwright")
	if _, err := os.Stat(browsers); err == nil && b.getenv("PLAYWRIGHT_BROWSERS_PATH") == "" {
		b.spec.Set = append(b.spec.Set, "PLAYWRIGHT_BROWSERS_PATH="+browsers)
	}
	b.linkCargoConfig(folder)
}

// linkCargoConfig keeps cargo's settings, which share its home with its caches.
func (b *builder) linkCargoConfig(caches string) {
	config := filepath.Join(cmp.Or(b.getenv("CARGO_HOME"), filepath.Join(b.Home, ".cargo")), "config.toml")
	if _, err := os.Stat(config); err != nil {
		return
	}
	// An agent can write in the caches, so no link there may lead these calls elsewhere.
	root, err := os.OpenRoot(caches)
	if err == nil {
		defer root.Close()
		err = cmp.Or(root.MkdirAll("cargo", 0o700), root.Symlink(config, "cargo/config.toml"))
	}
	if !errors.Is(err, fs.ErrExist) {
		b.fail(err)
	}
}
