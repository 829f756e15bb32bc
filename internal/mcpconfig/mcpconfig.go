// Package mcpconfig checks the definition of an MCP server, and fills in the
// variables and secrets that a configured one refers to.
package mcpconfig

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/lazy"
	"github.com/supermux-go/supermux/internal/textfile"
	"github.com/supermux-go/supermux/internal/wire"
)

// HostTools is the name of the server through which agents call the hub's own tools.
const HostTools = "supermux"

// Check reports the first thing wrong with a list of servers, and its cure.
func Check(servers []api.MCPServer) error {
	taken := map[string]bool{HostTools: true}
	for _, server := range servers {
		if err := wire.CheckID("MCP server name", server.Name); err != nil {
			return err
		}
		err := checkOne(server)
		if taken[server.Name] {
			err = errors.New("has a name that is taken; choose another")
		}
		if err != nil {
			return api.Errorf(api.ErrInvalidInput, "MCP server %s %v", server.Name, err)
		}
		taken[server.Name] = true
	}
	return nil
}

func checkOne(s api.MCPServer) error {
	started, reached := len(s.Command) > 0, s.URL != ""
	switch {
	case started == reached:
		return errors.New("needs a command or a url, and not both")
	case started && len(s.Headers) > 0:
		return errors.New("has headers, which go with a url; give a command its env")
	case reached && len(s.Env) > 0:
		return errors.New("has an env, which goes with a command; give a url its headers")
	case reached && !isURL(s.URL):
		return errors.New("needs a url that starts with https:// or http://")
	}
	for name := range s.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return fmt.Errorf("has %.80q in its env, which is not the name of a variable", name)
		}
	}
	for name, value := range s.Headers {
		if !headerName().MatchString(name) || strings.ContainsAny(value, "\r\n\x00") {
			return fmt.Errorf("has the header %.80q, which must be one word with a value of one line", name)
		}
	}
	return nil
}

// isURL passes one that a reference has yet to complete.
func isURL(text string) bool {
	if isReference(text) || variable().MatchString(text) {
		return true
	}
	u, err := url.Parse(text)
	if err != nil || u.Host == "" {
		return false
	}
	return u.Scheme == "http" || u.Scheme == "https"
}

var (
	variable   = lazy.Regexp(`\$\{([A-Za-z_]\w*)(:-[^}]*)?\}`)
	headerName = lazy.Regexp(`^[\w.-]+$`)
)

// isReference leaves out a file:// URL, which is how some servers are told of a database.
func isReference(text string) bool {
	namesFile := strings.HasPrefix(text, "file:") && !strings.HasPrefix(text, "file://")
	return namesFile || strings.HasPrefix(text, "env:")
}

// Expand returns the server with ${NAME} and ${NAME:-DEFAULT} filled in. The url, a variable or a
// header may also be "env:NAME" or "file:PATH" as a whole. The error names what is missing.
func Expand(server api.MCPServer, getenv func(string) string) (api.MCPServer, error) {
	e := expander{getenv: getenv}
	server.Command, server.URL = slices.Clone(server.Command), e.value(server.URL)
	for i, word := range server.Command {
		server.Command[i] = e.text(word)
	}
	server.Env, server.Headers = e.values(server.Env), e.values(server.Headers)
	if e.failure != nil {
		return server, e.failure
	}
	if err := checkOne(server); err != nil {
		return server, fmt.Errorf("with its variables filled in, it %w", err)
	}
	return server, nil
}

// expander keeps the first failure.
type expander struct {
	getenv  func(string) string
	failure error
}

func (e *expander) variable(name string) string {
	value := e.getenv(name)
	if value == "" {
		e.failure = cmp.Or(e.failure, fmt.Errorf("the variable %s is not set", name))
	}
	return value
}

func (e *expander) text(text string) string {
	return variable().ReplaceAllStringFunc(text, func(reference string) string {
		name, fallback, optional := strings.Cut(reference[len("${"):len(reference)-1], ":-")
		if optional {
			return cmp.Or(e.getenv(name), fallback)
		}
		return e.variable(name)
	})
}

func (e *expander) value(text string) string {
	if name, ok := strings.CutPrefix(text, "env:"); ok {
		return e.variable(name)
	}
	if isReference(text) {
		content, err := textfile.Read(strings.TrimPrefix(text, "file:"))
		e.failure = cmp.Or(e.failure, err)
		return strings.TrimSpace(string(content))
	}
	return e.text(text)
}

func (e *expander) values(all map[string]string) map[string]string {
	all = maps.Clone(all)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		all[name] = e.value(all[name])
	}
	return all
}

// Variables returns the servers' variables, headers and URLs as NAME=VALUE, for finding the secrets among them.
func Variables(servers []api.MCPServer) (pairs []string) {
	for _, server := range servers {
		pairs = append(pairs, "URL="+server.URL)
		for _, values := range []map[string]string{server.Env, server.Headers} {
			for name, value := range values {
				pairs = append(pairs, name+"="+value)
			}
		}
	}
	return pairs
}
