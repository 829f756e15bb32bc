// Package pinned installs exact versions of npm packages into the user's cache folder, so that tests
// and benchmarks run known programs and never whatever the machine happens to have.
package pinned

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

// ErrNoNPM means that a package is missing from the cache and npm is not there to fetch it.
var ErrNoNPM = errors.New("npm is not on PATH")

// Package is one version of an npm package that holds a program.
//
// Install scripts never run, because some write into the user's home. Program therefore names the
// real file, which for a native program usually lies in a package for the platform.
type Package struct {
	Name    string
	Version string
	// Program is a glob below node_modules. {os} and {arch} stand for the platform, in npm's words.
	// They work in Name too.
	Program string
	// Brotli says that the package ships Program compressed, with ".br" appended.
	Brotli bool
}

// The agents' CLIs that conformance runs. Gemini and Qwen are scripts and need node on PATH.
var (
	Claude   = Package{Name: "@anthropic-ai/claude-code", Version: "2.1.358", Program: "@anthropic-ai/claude-code-{os}-{arch}/claude"}
	Codex    = Package{Name: "@openai/codex", Version: "0.177.3", Program: "@openai/codex-{os}-{arch}/vendor/*/bin/codex"}
	OpenCode = Package{Name: "opencode-ai", Version: "1.19.5", Program: "opencode-{os}-{arch}/bin/opencode"}
	Gemini   = Package{Name: "@google/gemini-cli", Version: "0.72.0", Program: "@google/gemini-cli/bundle/gemini.js"}
	Grok     = Package{Name: "@xai-official/grok", Version: "1.0.41", Program: "@xai-official/grok-{os}-{arch}/bin/grok", Brotli: true}
	Qwen     = Package{Name: "@qwen-code/qwen-code", Version: "0.24.4", Program: "@qwen-code/qwen-code/cli-entry.js"}
	Copilot  = Package{Name: "@github/copilot", Version: "1.0.102", Program: "@github/copilot-{os}-{arch}/copilot"}
	// OpenCode2 is the agent opencode too, in its second major version.
	OpenCode2 = Package{Name: "@opencode/cli", Version: "2.2.5", Program: "@opencode/cli-{os}-{arch}/bin/opencode"}
)

// Agents holds the pinned CLIs by their built-in agent's name.
var Agents = map[string]Package{
	"claude": Claude, "codex": Codex, "opencode": OpenCode, "gemini": Gemini, "grok": Grok, "qwen": Qwen, "copilot": Copilot,
}

// All returns every pinned CLI.
func All() []Package { return append(slices.Collect(maps.Values(Agents)), OpenCode2) }

// String is the package as npm names it: NAME@VERSION.
func (p Package) String() string { return forPlatform(p.Name) + "@" + p.Version }

// Dir is the folder that holds the package's node_modules, once it is installed.
func (p Package) Dir() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", fmt.Errorf("find a folder for %s: %w", p, err)
	}
	name := strings.NewReplacer("@", "", "/", "-").Replace(forPlatform(p.Name))
	return filepath.Join(cache, "supermux", "clis", name+"-"+p.Version), nil
}

// Install returns the path of the program, fetching the package first if it is missing. Any number
// of goroutines and processes may call it at once. An installed package needs neither npm nor a network.
func (p Package) Install(ctx context.Context) (string, error) {
	dir, err := p.Dir()
	if err != nil {
		return "", err
	}
	if program, err := p.find(dir, ""); err == nil {
		return program, nil
	}
	if _, err := exec.LookPath("npm"); err != nil {
		return "", fmt.Errorf("install %s: %w", p, ErrNoNPM)
	}
	held, err := lock(ctx, dir+".lock")
	if err != nil {
		return "", fmt.Errorf("install %s: %w", p, err)
	}
	defer held.Close()
	if program, err := p.find(dir, ""); err == nil {
		return program, nil
	}
	if err := p.fetch(ctx, dir); err != nil {
		return "", fmt.Errorf("install %s: %w", p, err)
	}
	return p.find(dir, "")
}

// fetch builds the package beside dir and renames it, so dir is never half written.
func (p Package) fetch(ctx context.Context, dir string) error {
	partial := dir + ".partial"
	if err := errors.Join(os.RemoveAll(partial), os.Mkdir(partial, 0o755)); err != nil {
		return err
	}
	defer os.RemoveAll(partial)
	err := run(ctx, partial, "npm", "install", "--prefix", partial, "--ignore-scripts", "--include=optional",
		"--no-audit", "--no-fund", "--no-package-lock", "--loglevel=error", p.String())
	if err != nil {
		return err
	}
	if p.Brotli {
		if err := p.unpack(ctx, partial); err != nil {
			return err
		}
	}
	program, err := p.find(partial, "")
	if err != nil {
		return err
	}
	if err := errors.Join(os.Chmod(program, 0o755), os.RemoveAll(dir)); err != nil {
		return err
	}
	return os.Rename(partial, dir)
}

// unpack borrows node's Brotli, since node is there wherever npm is.
func (p Package) unpack(ctx context.Context, dir string) error {
	packed, err := p.find(dir, ".br")
	if err != nil {
		return err
	}
	const script = `const fs = require("fs"), [from, to] = process.argv.slice(1);
fs.writeFileSync(to, require("zlib").brotliDecompressSync(fs.readFileSync(from)))`
	return run(ctx, dir, "node", "-e", script, packed, strings.TrimSuffix(packed, ".br"))
}

func (p Package) find(dir, suffix string) (string, error) {
	pattern := "node_modules/" + forPlatform(p.Program) + suffix
	matches, err := fs.Glob(os.DirFS(dir), pattern)
	if err != nil {
		return "", err
	}
	if len(matches) == 0 {
		return "", fmt.Errorf("the package has no %s", pattern)
	}
	return filepath.Join(dir, matches[0]), nil
}

func forPlatform(text string) string {
	arch := runtime.GOARCH
	if arch == "amd64" {
		arch = "x64"
	}
	return strings.NewReplacer("{os}", runtime.GOOS, "{arch}", arch).Replace(text)
}

func run(ctx context.Context, dir, name string, args ...string) error {
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = dir
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%s: %w\n%s", name, err, output)
	}
	return nil
}

// lock polls, because a blocking flock cannot be cancelled. Closing the file releases it.
func lock(ctx context.Context, path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o644)
	if err != nil {
		return nil, err
	}
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return file, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			return nil, errors.Join(err, file.Close())
		}
		select {
		case <-ctx.Done():
			return nil, errors.Join(ctx.Err(), file.Close())
		case <-time.After(50 * time.Millisecond):
		}
	}
}
