// Package layout decides what a sandbox holds: what is writable, read-only and
// hidden, which hosts need no rule, and which variables stay outside.
package layout

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/lazy"
	"github.com/supermux-go/supermux/internal/sandbox"
	"github.com/supermux-go/supermux/internal/sandbox/confine"
	"github.com/supermux-go/supermux/internal/sandbox/proxy"
	"github.com/supermux-go/supermux/internal/vendors"
)

// Input is all that a sandbox depends on. Its paths are absolute.
type Input struct {
	// Dir is where the program starts, Workspace what it may change, and Project
	// the folder whose sessions share their caches.
	Dir, Workspace, Project, Home string
	// Env is the program's environment, and Given the part of it that the user gave.
	Env, Given []string
	// Passed names the secret-looking variables that go inside, and Secret tells those that are secret whatever they look like.
	Passed []string
	Secret func(value string) bool

	// Secrets and Private are hidden, and Startup stays read-only. No grant may lie in or above one.
	Secrets, Private, Startup []string
	// Settings are the names of the agents' settings in a workspace.
	Settings []string
	// Writable, Frozen, Unreadable and Hosts come from the user's rules.
	Writable, Frozen, Unreadable, Hosts []string
	// Shown must be readable, even in a hidden folder. Visible are the programs and
	// files that the private /tmp is not to cover, if they are paths at all.
	Shown, Visible []string

	Needs vendors.Needs
}

// builder gathers a spec. Its first error is the one reported.
type builder struct {
	Input
	spec     sandbox.Spec
	err      error
	resolved map[string]string
}

// Build returns the sandbox. It makes the folders that are to be mounted.
func Build(in Input) (sandbox.Spec, error) {
	b := &builder{Input: in, resolved: map[string]string{}}
	b.machine()
	b.agent()
	b.workspace()
	b.caches()
	b.rules()
	b.shims()
	b.network()
	b.environment()
	return b.spec, b.err
}

func (b *builder) getenv(name string) string { return vendors.Launch{Env: b.Env}.Getenv(name) }

func (b *builder) fail(err error) { b.err = cmp.Or(b.err, err) }

// mount follows a path's symlinks. What protects covers the link too, which could otherwise be replaced.
func (b *builder) mount(access confine.Access, paths ...string) {
	for _, path := range paths {
		if !filepath.IsAbs(path) || b.real(path) == "/" || b.real(path) == os.DevNull {
			continue
		}
		b.add(confine.Mount{Path: b.real(path), Access: access})
		if link := b.unfollowed(path); link != b.real(path) && (access == confine.Guarded || access == confine.Hidden) {
			b.add(confine.Mount{Path: link, Access: confine.Guarded})
		}
	}
}

func (b *builder) add(m confine.Mount) {
	if !slices.Contains(b.spec.Mounts, m) {
		b.spec.Mounts = append(b.spec.Mounts, m)
	}
}

// real resolves the symlinks in as much of a path as exists. Most paths share their
// folders, so remembering the answers saves most of a launch's system calls.
func (b *builder) real(path string) string {
	if !filepath.IsAbs(path) || filepath.Clean(path) == "/" {
		return filepath.Clean(path)
	}
	resolved, known := b.resolved[path]
	if known {
		return resolved
	}
	resolved = b.unfollowed(path)
	if _, err := os.Readlink(resolved); err == nil {
		if target, err := filepath.EvalSymlinks(resolved); err == nil {
			resolved = target
		}
	}
	b.resolved[path] = resolved
	return resolved
}

// unfollowed resolves all but the last element.
func (b *builder) unfollowed(path string) string {
	path = filepath.Clean(path)
	return filepath.Join(b.real(filepath.Dir(path)), filepath.Base(path))
}

func (b *builder) makeFolder(path string) {
	if err := os.MkdirAll(path, 0o700); err != nil {
		b.fail(fmt.Errorf("the sandbox needs the folder %s: %w", path, err))
	}
}

func below(folder string, names ...string) (paths []string) {
	for _, name := range names {
		paths = append(paths, filepath.Join(folder, name))
	}
	return paths
}

// harmless are writes below the home folder that programs try, and do without.
var harmless = []string{
	".{cache,config,local,local/share}", ".cache/**", ".local/state/**", ".npm/**", ".config/{go,configstore}/**", ".pki/**",
	".*_history*", ".{lesshst,wget-hsts,viminfo,zcompdump}*", ".oh-my-zsh/{cache,log}/**",
}

// machine hides what is secret, and the places where the user's sockets are.
func (b *builder) machine() {
	b.mount(confine.Private, "/tmp")
	if info, err := os.Lstat("/run"); err == nil && info.IsDir() {
		b.mount(confine.Hidden, "/run")
		b.mount(confine.Shown, "/run/media")
		b.add(confine.Mount{Path: "/run/current-system", Access: confine.Shown}) // where NixOS has its programs
	}
	b.mount(confine.Hidden, b.Private...)
	own := slices.Concat(b.Needs.Settings, b.Needs.State)
	for _, folder := range b.Needs.Folders {
		own = append(own, folder.Path)
	}
	for _, secret := range b.Secrets {
		isOwn := func(path string) bool { return confine.Within(b.real(secret), b.real(path)) }
		if !slices.ContainsFunc(own, isOwn) {
			b.hide(secret)
		}
	}
	b.mount(confine.Guarded, b.Startup...)
	for _, path := range slices.Concat(b.Secrets, b.Private, b.Startup) {
		if filepath.IsAbs(path) {
			b.spec.NeverOffered = append(b.spec.NeverOffered, b.real(path))
		}
	}
	b.spec.NeverOffered = slices.Compact(b.spec.NeverOffered)

	b.mount(confine.Shown, b.Shown...)
	b.showThroughTemp()
	b.spec.QuietPaths = append([]string{"**/__pycache__/**", "**/.{pyenv,rbenv,nodenv}/shims/**"}, b.Needs.QuietPaths...)
	for _, glob := range harmless {
		b.spec.QuietPaths = append(b.spec.QuietPaths, escape(b.real(b.Home))+"/"+glob)
	}
	if config := b.getenv("XDG_CONFIG_HOME"); filepath.IsAbs(config) {
		b.spec.QuietPaths = append(b.spec.QuietPaths, escape(b.real(config))+"{,/go/**,/configstore/**}")
	}
}

// showThroughTemp keeps what the user has put in /tmp for the agent, as a job in CI may.
func (b *builder) showThroughTemp() {
	paths := slices.Concat(filepath.SplitList(b.getenv("PATH")), b.Visible, []string{b.Home})
	for _, name := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "RUSTUP_HOME", "CARGO_HOME"} {
		paths = append(paths, b.getenv(name))
	}
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			continue
		}
		path = b.real(path)
		if above, _, isPackage := strings.Cut(path, "/node_modules/"); isPackage {
			path = above + "/node_modules"
		}
		isSecret := slices.ContainsFunc(b.spec.NeverOffered, func(never string) bool { return confine.Within(path, never) })
		if strings.HasPrefix(path, "/tmp/") && !isSecret {
			b.mount(confine.Shown, path)
		}
	}
}

var escape = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `{`, `\{`).Replace

// npmSetting matches the names of the settings that say where and how to install.
var npmSetting = lazy.Regexp(`^\s*((@[\w.-]+:)?registry|cafile|strict-ssl|ignore-scripts|min-release-age|save-\w+|legacy-peer-deps|audit|fund)\s*$`)

// hide leaves npm the name of its registry, which shares a file with its tokens.
func (b *builder) hide(secret string) {
	text, err := "", fs.ErrNotExist
	if filepath.Base(secret) == ".npmrc" {
		text, err = readText(secret)
	}
	if err != nil {
		b.mount(confine.Hidden, secret)
		return
	}
	var kept strings.Builder
	kept.WriteString("; supermux keeps the rest of this file outside the sandbox\n")
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(line, "=")
		if npmSetting().MatchString(name) && !strings.Contains(value, "@") && !b.Secret(line) {
			kept.WriteString(line)
		}
	}
	b.rewrite(secret, kept.String())
}

func (b *builder) rewrite(path, content string) {
	b.spec.Mounts = slices.DeleteFunc(b.spec.Mounts, func(m confine.Mount) bool { return m.Path == b.real(path) })
	b.add(confine.Mount{Path: b.real(path), Access: confine.Hidden, Content: content})
}

func (b *builder) agent() {
	n := b.Needs
	for path, content := range n.Defaults {
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
			b.makeFolder(filepath.Dir(path))
			b.fail(os.WriteFile(path, []byte(content), 0o600))
		}
	}
	for _, path := range n.State {
		b.makeFolder(path)
		b.mount(confine.Writable, path)
	}
	for _, folder := range n.Folders {
		b.makeFolder(folder.Path)
		b.mount(confine.Layered, folder.Path)
		for _, path := range below(folder.Path, folder.Kept...) {
			b.makeFolder(path)
			b.mount(confine.Writable, path)
		}
		for _, login := range below(b.real(folder.Path), folder.Logins...) {
			if b.real(login) == login {
				b.mount(confine.Synced, login)
			} else { // a link, which an agent writes through
				b.mount(confine.Writable, login)
			}
		}
		b.mount(confine.Guarded, below(folder.Path, folder.Settings...)...)
		b.spec.NeverOffered = append(b.spec.NeverOffered, b.real(folder.Path))
	}
	b.mount(confine.Shown, n.Settings...)
	b.mount(confine.Guarded, n.Settings...)
	for path, content := range n.Rewritten {
		b.rewrite(path, content)
	}
	b.spec.Keychain = n.Keychain
}

func (b *builder) workspace() {
	for _, folder := range []string{b.Dir, b.Workspace} {
		if folder == "/" {
			b.fail(errors.New("the whole disk cannot be a sandbox's workspace; name the project's folder"))
		}
		// An agent in the folder above could have put the link there since the session began.
		if b.real(folder) != filepath.Clean(folder) {
			b.fail(fmt.Errorf("the workspace %s now leads to %s by a symlink; start a new session there", folder, b.real(folder)))
			return
		}
		b.mount(confine.Writable, folder)
		for _, path := range below(folder, b.Settings...) {
			// In the home folder, the agent's own has a layer over it.
			if !slices.Contains(b.spec.Mounts, confine.Mount{Path: b.real(path), Access: confine.Layered}) {
				b.mount(confine.Guarded, path)
			}
		}
		b.repository(b.real(folder))
	}
	b.spec.GuardedInGrants = append([]string{".git/config", ".git/hooks"}, b.Settings...)
}

func (b *builder) rules() {
	for _, path := range b.Writable {
		_, err := os.Lstat(path)
		within := func(never string) bool { return confine.Within(path, never) }
		switch {
		// As in the gate, a rule does not reach through a symlink.
		case b.real(path) != path || slices.ContainsFunc(b.spec.NeverOffered, within):
		case slices.ContainsFunc(b.Frozen, within) || slices.ContainsFunc(b.Unreadable, within):
		case err != nil:
			b.spec.Expected = append(b.spec.Expected, path)
		default:
			b.mount(confine.Writable, path)
			b.guardExisting(below(path, b.spec.GuardedInGrants...)...)
		}
	}
	b.mount(confine.Guarded, b.Frozen...)
	b.mount(confine.Hidden, b.Unreadable...)
}

func (b *builder) guardExisting(paths ...string) {
	for _, path := range paths {
		if _, err := os.Lstat(path); err == nil && !slices.Contains(b.spec.Mounts, confine.Mount{Path: path, Access: confine.Layered}) {
			b.mount(confine.Guarded, path)
		}
	}
}

func (b *builder) network() {
	for _, endpoint := range b.Needs.Endpoints {
		u, err := url.Parse(endpoint)
		if err != nil {
			continue // the agent cannot call it either
		}
		if strings.HasPrefix(u.Host, "*.") {
			b.spec.Endpoints = append(b.spec.Endpoints, u.Host)
		} else if target, err := proxy.TargetOf(u); err == nil && !slices.Contains(b.spec.Endpoints, target.String()) {
			b.spec.Endpoints = append(b.spec.Endpoints, target.String())
		}
	}
	for _, host := range b.Needs.QuietHosts {
		domain := strings.TrimPrefix(host, "*")
		if !slices.ContainsFunc(b.Hosts, func(allowed string) bool { return strings.HasSuffix(allowed, domain) }) {
			b.spec.QuietHosts = append(b.spec.QuietHosts, host)
		}
	}
}
