package vendors

import (
	"strconv"
	"strings"
)

// ProxyURL stands for the URL of a sandbox's proxy, which is not known before it runs.
const ProxyURL = "http://supermux-proxy.invalid"

// Confinable is an adapter that knows what its agent needs inside a sandbox. Any
// other agent gets what the user's rules allow.
type Confinable interface {
	// Needs changes nothing. The launch's environment is that of the adapter's own plan.
	Needs(Launch) Needs
}

// Needs is what an agent needs inside a sandbox. Paths are absolute.
type Needs struct {
	// Folders are its own. Changes in one end with the sandbox, but for what it names.
	Folders []OwnFolder
	// State are folders that hold nothing that the agent would run or obey, and are simply writable.
	State []string
	// Settings stay readable and read-only, even if they count as credentials.
	Settings []string
	// Defaults are files that the agent cannot start without, and makes if they are missing.
	Defaults map[string]string
	// Rewritten are settings files that the agent sees with another content.
	Rewritten map[string]string
	// QuietPaths are globs for writes that it tries and can do without.
	QuietPaths []string

	// Endpoints are the URLs of its model and its login. QuietHosts are hosts that it
	// calls and can do without, where "*." stands for any subdomain.
	Endpoints, QuietHosts []string
	Routes                []Route

	// Set adds NAME=VALUE to its environment, and Args adds to its command line.
	Set, Unset, Args []string
	// Keychain says that its login is in the keychain on macOS.
	Keychain bool
}

// OwnFolder is a folder in which an agent keeps both its settings and its state.
type OwnFolder struct {
	Path string
	// Kept are the folders in it that last, and Logins the files. Settings are read-only.
	Kept, Logins, Settings []string
}

// Route is a model's API, whose keys stay outside the sandbox.
type Route struct {
	Name, URL string
	// Variables hold the keys, and Paths are those below URL that may be called.
	Variables, Paths []string
}

// Route lets the agent reach a model's API. If one of the variables holds a key, it
// returns the base URL that the agent must use, at which the proxy adds that key.
func (n *Needs) Route(l Launch, url string, paths []string, variables ...string) (through string) {
	n.Endpoints = append(n.Endpoints, url)
	route := Route{Name: strconv.Itoa(len(n.Routes)), URL: url, Paths: paths}
	for _, name := range variables {
		if l.Getenv(name) != "" {
			route.Variables = append(route.Variables, name)
		}
	}
	isWeb := strings.HasPrefix(url, "http://") || strings.HasPrefix(url, "https://")
	if route.Variables == nil || !isWeb {
		return ""
	}
	n.Routes = append(n.Routes, route)
	return ProxyURL + "/model/" + route.Name
}

// RouteBy is Route for a base URL that the agent takes from a variable.
func (n *Needs) RouteBy(l Launch, base, usual string, paths []string, variables ...string) {
	if url := l.Getenv(base); url != "" {
		usual = url
	}
	if through := n.Route(l, usual, paths, variables...); through != "" {
		n.Set = append(n.Set, base+"="+through)
	}
}

// OpenAIPaths are the calls to a model in the APIs that follow OpenAI's, below a base that ends in its version.
var OpenAIPaths = []string{"/responses", "/chat/completions", "/completions", "/messages", "/models"}
