// Package registries finds the hosts behind the allow rule @registries. It has
// no list of its own: it asks the user's go, npm, pip and cargo where they
// fetch from.
package registries

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/supermux-go/supermux/internal/sandbox/proxy"
)

// patience bounds the asking of all the tools, which run side by side.
const patience = 30 * time.Second

// errNotInstalled is no failure: a tool that is not there has no registry.
var errNotInstalled = errors.New("it is not installed")

// Find returns where the tools fetch from, given the user's environment. That
// takes about a second, so call it when a connection first needs it.
//
// The tools run outside any sandbox. So nothing in the writable folders (the
// workspace and whatever else the agent can change) has a say: no program, no
// settings file, and no variable that points there.
//
// The error names each tool that could not be asked. The others' targets are
// returned all the same.
func Find(ctx context.Context, env []string, writable ...string) ([]proxy.Target, error) {
	return asker{env: without(env, writable), writable: writable, client: http.DefaultClient}.all(ctx)
}

// asker runs the user's tools.
type asker struct {
	env, writable []string
	client        *http.Client
}

func (a asker) all(ctx context.Context) ([]proxy.Target, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	tools := []struct {
		name string
		ask  func(context.Context) ([]string, error)
	}{{"go", a.goURLs}, {"npm", a.npmURLs}, {"pip", a.pipURLs}, {"cargo", a.cargoURLs}}
	urls, failures := make([][]string, len(tools)), make([]error, len(tools))
	var asking sync.WaitGroup
	for i, tool := range tools {
		asking.Go(func() {
			var err error
			urls[i], err = tool.ask(ctx)
			if err != nil && !errors.Is(err, errNotInstalled) {
				failures[i] = fmt.Errorf("ask %s for its registries: %w", tool.name, err)
			}
		})
	}
	asking.Wait()
	return targets(slices.Concat(urls...)), errors.Join(failures...)
}

// targets passes over what is not on the web, such as a folder or Go's "direct".
func targets(urls []string) (found []proxy.Target) {
	for _, text := range urls {
		u, err := url.Parse(text)
		if err != nil || !slices.Contains([]string{"http", "https"}, u.Scheme) {
			continue
		}
		if target, err := proxy.TargetOf(u); err == nil && !slices.Contains(found, target) {
			found = append(found, target)
		}
	}
	return found
}

// run returns what a tool prints. It runs in the root folder, which is no project's.
func (a asker) run(ctx context.Context, moreEnv []string, name string, args ...string) ([]byte, error) {
	program, err := a.lookPath(name)
	if err != nil {
		return nil, err
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Env, cmd.Stderr, cmd.WaitDelay = "/", slices.Concat(a.env, moreEnv), &stderr, time.Second
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("%w: %.300s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}

// runJSON decodes what a tool prints.
func runJSON[T any](ctx context.Context, a asker, moreEnv []string, name string, args ...string) (T, error) {
	var value T
	out, err := a.run(ctx, moreEnv, name, args...)
	if err != nil {
		return value, err
	}
	err = json.Unmarshal(out, &value)
	return value, err
}

func (a asker) lookPath(name string) (string, error) {
	for _, folder := range filepath.SplitList(a.getenv("PATH")) {
		if program, err := exec.LookPath(filepath.Join(folder, name)); err == nil && !isIn(program, a.writable) {
			return program, nil
		}
	}
	return "", errNotInstalled
}

func (a asker) getenv(name string) string {
	for _, entry := range slices.Backward(a.env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

// without takes the folders out of PATH, and drops other variables that name them.
func without(env, folders []string) []string {
	kept := []string{} // never nil, which would mean this process's environment
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		if name == "PATH" {
			path := slices.DeleteFunc(filepath.SplitList(value), func(folder string) bool {
				return !filepath.IsAbs(folder) || isIn(folder, folders)
			})
			kept = append(kept, "PATH="+strings.Join(path, string(filepath.ListSeparator)))
			continue
		}
		words := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(`:= ,"'`, r) })
		if !slices.ContainsFunc(append(words, value), func(word string) bool { return isIn(word, folders) }) {
			kept = append(kept, entry)
		}
	}
	return kept
}

// isIn reports whether the path lies in one of the folders, as written or through a link.
func isIn(path string, folders []string) bool {
	if !filepath.IsAbs(path) {
		return false
	}
	resolved, _ := filepath.EvalSymlinks(path) // a missing path is judged as written
	return slices.ContainsFunc(folders, func(folder string) bool {
		below := strings.TrimSuffix(folder, "/") + "/"
		return strings.HasPrefix(filepath.Clean(path)+"/", below) || strings.HasPrefix(resolved+"/", below)
	})
}
