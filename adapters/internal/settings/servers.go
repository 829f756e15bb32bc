package settings

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/vendors"
)

// ServerTable holds the entries of an agent's MCP servers by name, as JSON or TOML decodes them.
// The agents spell the same few keys differently, and no spelling means two things, so one reader serves them all.
type ServerTable map[string]map[string]any

// serverEntry is all that those keys can say.
type serverEntry struct {
	transport, url, bearerVariable  string
	command, args, passed, excluded words
	env, headers, headerVariables   map[string]scalar
	enabled, disabled               bool
}

// field returns where a key's value goes, or nil.
func (e *serverEntry) field(key string) any {
	return map[string]any{
		"type": &e.transport, "url": &e.url, "httpUrl": &e.url, "command": &e.command, "args": &e.args,
		"env": &e.env, "environment": &e.env, "env_vars": &e.passed,
		"headers": &e.headers, "http_headers": &e.headers,
		"env_http_headers": &e.headerVariables, "bearer_token_env_var": &e.bearerVariable,
		"excludeTools": &e.excluded, "disabled_tools": &e.excluded, "enabled": &e.enabled, "disabled": &e.disabled,
	}[key]
}

// unmatchedKeys are those without which a server would do more than before, or would not work.
var unmatchedKeys = map[string]string{
	"includeTools":  "it offers only some of its tools, and supermux would offer them all",
	"enabled_tools": "it offers only some of its tools, and supermux would offer them all",
	"cwd":           "it starts in a folder of its own, and supermux starts servers in the workspace",
	"headersHelper": "a command makes its headers, and supermux runs none",
	"oauth":         "it has sign-in settings, for which supermux has no key",
}

// words is a list of texts, or one text.
type words []string

func (w *words) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		data = slices.Concat([]byte("["), data, []byte("]"))
	}
	return json.Unmarshal(data, (*[]string)(w))
}

// scalar is a text, or a number or a switch taken as one.
type scalar string

func (s *scalar) UnmarshalJSON(data []byte) error {
	if strings.ContainsAny(string(data[:1]), `"[{`) {
		return json.Unmarshal(data, (*string)(s))
	}
	*s = scalar(data)
	return nil
}

// Servers returns the table's servers in the order of their names.
// variables rewrites the agent's way of naming a variable as ${NAME}. It may be nil.
func (t ServerTable) Servers(f File, variables func(string) string) (servers []vendors.Server) {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		server := vendors.Server{Source: f.Path, Repository: f.Repository}
		server.Name = name
		entry := readServerEntry(t[name], &server)
		if variables != nil {
			entry.rewrite(variables)
		}
		entry.fill(&server)
		servers = append(servers, server)
	}
	return servers
}

func readServerEntry(values map[string]any, server *vendors.Server) serverEntry {
	entry := serverEntry{enabled: true}
	for _, key := range slices.Sorted(maps.Keys(values)) {
		value, _ := json.Marshal(values[key]) // one that does not encode fails to decode below
		switch field := entry.field(key); {
		case field != nil && json.Unmarshal(value, field) != nil:
			server.Problem = fmt.Sprintf("its %s has a form that supermux does not read", key)
		case field != nil:
		case unmatchedKeys[key] != "" && string(value) != "false":
			server.Problem = unmatchedKeys[key]
		default:
			server.Ignored = append(server.Ignored, key)
		}
	}
	return entry
}

func (e *serverEntry) rewrite(variables func(string) string) {
	e.url = variables(e.url)
	for _, list := range []words{e.command, e.args} {
		for i := range list {
			list[i] = variables(list[i])
		}
	}
	for _, values := range []map[string]scalar{e.env, e.headers} {
		for name, value := range values {
			values[name] = scalar(variables(string(value)))
		}
	}
}

func (e *serverEntry) fill(server *vendors.Server) {
	server.Command, server.URL, server.Excluded = slices.Concat(e.command, e.args), e.url, e.excluded
	server.Env, server.Headers = map[string]string{}, map[string]string{}
	for _, name := range e.passed {
		server.Env[name] = "${" + name + ":-}"
	}
	for name, value := range e.env {
		server.Env[name] = string(value)
	}
	for name, value := range e.headers {
		server.Headers[name] = string(value)
	}
	for name, variable := range e.headerVariables {
		server.Headers[name] = "${" + string(variable) + "}"
	}
	if e.bearerVariable != "" {
		server.Headers["Authorization"] = "Bearer ${" + e.bearerVariable + "}"
	}
	// Where the entry names no transport, or only "remote", the agent tries both.
	if (e.transport == "" || e.transport == "remote") && strings.HasSuffix(e.url, "/sse") {
		e.transport = "sse"
	}
	switch {
	case e.disabled || !e.enabled:
		server.Problem = switchedOff
	case !slices.Contains([]string{"", "stdio", "local", "http", "streamable-http", "remote"}, e.transport):
		server.Problem = cmp.Or(server.Problem, "it speaks "+e.transport+", and supermux takes a command or streamable HTTP")
	}
}

const switchedOff = "it is switched off"

// SwitchOff marks the servers that a list elsewhere in the agent's settings has switched off.
func SwitchOff(servers []vendors.Server, names []string) {
	for i := range servers {
		if slices.Contains(names, servers[i].Name) {
			servers[i].Problem = switchedOff
		}
	}
}

// InnermostFirst lists a file of each project folder, from the agent's folder up, and then the user's own.
func InnermostFirst(l vendors.Launch, inProject, usersOwn string) (files []File) {
	for _, folder := range slices.Backward(ProjectFolders(l)) {
		files = append(files, File{Path: folder + "/" + inProject, Repository: true})
	}
	return append(files, File{Path: usersOwn})
}

// TOMLServers reads the [mcp_servers] tables of the files, which Codex and Grok Build write alike.
func TOMLServers(files []File) (servers []vendors.Server, err error) {
	var off []string
	for _, file := range files {
		var config struct {
			Servers ServerTable `toml:"mcp_servers"`
			Off     []string    `toml:"disabled_mcp_servers"`
		}
		if err := ReadTOML(file, &config); err != nil {
			return nil, fmt.Errorf("%s: %w", file.Path, err)
		}
		servers, off = append(servers, config.Servers.Servers(file, nil)...), append(off, config.Off...)
	}
	SwitchOff(servers, off)
	return servers, nil
}
