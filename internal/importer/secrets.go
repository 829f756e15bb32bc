package importer

import (
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/blackout"
	"github.com/supermux-go/supermux/internal/lazy"
)

// secrets puts variables in the place of the secrets in servers.
type secrets struct {
	plan *Plan
	// values holds what each variable so far stands for, so that no two secrets get one name.
	values map[string]string
}

var (
	reference = lazy.Regexp(`\$\{\w+(:-)?\}`)
	fallback  = lazy.Regexp(`\$\{(\w+):-([^}]+)\}`)
	// plainValue matches a word, a number, a path or an address.
	plainValue = lazy.Regexp(`^([A-Za-z][a-z_,. -]*|[A-Z_]+|v?[\d.]{1,15}|[a-z-]+-\d{1,6}|(~|\.{1,2})?/.*|[a-z+]+://.*|` +
		`[a-z]+/[a-z.+-]+|[a-z.+-]+@[a-z-]+(\.[a-z]+)+|localhost:\d+|)$`)
	scheme    = lazy.Regexp(`^(?i)(bearer|basic|token) `)
	notInName = lazy.Regexp(`[^A-Z0-9]+`)
)

// takeOut returns the server without its secrets, and a note for each variable that the user must now set.
func (s secrets) takeOut(server api.MCPServer) (clean api.MCPServer, notes []string) {
	hide := func(value, variable, place string) string {
		if other, used := s.values[variable]; used && other != value {
			variable = variableName(server.Name, variable)
		}
		s.values[variable] = value
		notes = append(notes, fmt.Sprintf("%s may be a secret and is not copied; set %s in your environment", place, variable))
		return "${" + variable + "}"
	}
	clean = api.MCPServer{Name: server.Name, URL: s.withoutFallbacks(server.URL), Env: map[string]string{}, Headers: map[string]string{}}
	if s.plan.holdsSecret(clean.URL) {
		clean.URL = hide(clean.URL, variableName(server.Name, "URL"), "its url")
	}
	for i, word := range server.Command {
		word = s.withoutFallbacks(word)
		name, value, joined := strings.Cut(word, "=")
		afterSecretOption := i > 0 && takesSecret(server.Command[i-1], word) && !strings.HasPrefix(word, "-")
		variable, place := variableName(server.Name, fmt.Sprint("ARG", i)), fmt.Sprintf("its argument %d", i)
		switch {
		case joined && optionName().MatchString(name) && s.isSecret(name, value):
			word = name + "=" + hide(value, variable, "the value in "+place)
		case afterSecretOption && !onlyReferences(word), s.plan.holdsSecret(word):
			word = hide(word, variable, place)
		}
		clean.Command = append(clean.Command, word)
	}
	for _, name := range slices.Sorted(maps.Keys(server.Env)) {
		value := s.withoutFallbacks(server.Env[name])
		if s.isSecret(name, value) || !isPlain(value) {
			value = hide(value, variableName(name), "the value of "+name)
		}
		clean.Env[name] = value
	}
	for _, name := range slices.Sorted(maps.Keys(server.Headers)) {
		value := s.withoutFallbacks(server.Headers[name])
		start := scheme().FindString(value)
		if rest := value[len(start):]; s.isSecret(name, rest) || !isPlain(rest) {
			value = start + hide(rest, variableName(server.Name, name), "its header "+name)
		}
		clean.Headers[name] = value
	}
	return clean, notes
}

var optionName = lazy.Regexp(`^[\w-]+$`)

func isSecretOption(word string) bool {
	return strings.HasPrefix(word, "-") && optionName().MatchString(word) && blackout.SecretName(word)
}

var (
	// portOrPackage matches what else -p is for: a port, a version, a path or a package with its scope or version.
	portOrPackage = lazy.Regexp(`^(\d{1,5}|[\d.:]*[.:]\d{1,5}(/tcp|/udp)?|[~.]*/.*|@[\w.-]+/.*|[a-z\d-]+@(latest|[~^]?\d+\.[\d.]+))$`)
	// userAndGroup matches the user of a container, which has no password after its colon.
	userAndGroup = lazy.Regexp(`^\d+:\d+$`)
)

// takesSecret reports whether an option's value may be a secret.
func takesSecret(option, value string) bool {
	switch option {
	case "-p", "-P":
		return !portOrPackage().MatchString(value)
	case "-u", "--user":
		return strings.Contains(value, ":") && !strings.Contains(value, "://") && !userAndGroup().MatchString(value)
	}
	return isSecretOption(option)
}

func (s secrets) isSecret(name, value string) bool {
	return namesSecret(name, value) || s.plan.holdsSecret(value)
}

// namesSecret reports whether the name says that the value is a secret, and the value can be one.
func namesSecret(name, value string) bool {
	isSwitch := value == "true" || value == "false"
	_, noFile := os.Stat(value)
	namesFile := noFile == nil && filepath.IsAbs(value)
	value = strings.TrimPrefix(value, scheme().FindString(value))
	return blackout.SecretName(name) && !onlyReferences(value) && !isSwitch && !namesFile
}

func onlyReferences(value string) bool { return reference().ReplaceAllString(value, "") == "" }

// isPlain reports whether a value is surely no secret, given that its name does not say so. In doubt it is left out.
func isPlain(value string) bool {
	return plainValue().MatchString(reference().ReplaceAllString(fallback().ReplaceAllString(value, "$2"), ""))
}

// withoutFallbacks removes a secret that stands as a variable's default.
func (s secrets) withoutFallbacks(value string) string {
	return fallback().ReplaceAllStringFunc(value, func(whole string) string {
		parts := fallback().FindStringSubmatch(whole)
		if s.isSecret(parts[1], parts[2]) {
			return "${" + parts[1] + "}"
		}
		return whole
	})
}

func variableName(parts ...string) string {
	name := notInName().ReplaceAllString(strings.ToUpper(strings.Join(parts, "_")), "_")
	if name == "" || name[0] <= '9' {
		return "_" + name
	}
	return name
}

var (
	// longRun matches what may be a key: a long run of letters and digits, or a UUID. Its first choice passes over
	// a file's path and an image's digest, which often have such runs.
	longRun      = lazy.Regexp(`((?:^|[\s"'(=])[~.]*/\S*|sha256:\w+)|[A-Za-z0-9]{20,}|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	urlPassword  = lazy.Regexp(`(://[^\s/:@]*:)[^\s/@$][^\s/@]*@`)
	afterOption  = lazy.Regexp(`(--?[\w-]+)[ =]+["']?([^\s"'$*)-][^\s"')]*)`)
	secretHeader = lazy.Regexp(`([\w-]+): *((?i:bearer|basic|token) +)?([^\s"'$*)/][^\s"')]*)`)
	// namedValue matches a member of a JSON object, or a part of a connection string such as Uid=a;Pwd=b.
	namedValue = lazy.Regexp(`([\w-]+)\\?["']\s*:\s*\\?["']([^"'\\]+)|([\w-]+)=([^\s;,&"']+)`)
	// bareLogin matches user:password@host with no scheme, as some database drivers take it.
	bareLogin = lazy.Regexp(`(^|=)[\w.-]+:[^\s/:@$][^\s/@]*@(tcp\(|unix\(|[\w.-]+:\d+(/|$))`)
)

// redact hides more than a log would: what is hidden here is only left for the user to add by hand.
func (p *Plan) redact(text string) string {
	text = urlPassword().ReplaceAllString(p.filter.String(text), "${1}"+blackout.Mark+"@")
	text = afterOption().ReplaceAllStringFunc(text, func(whole string) string {
		if name := afterOption().FindStringSubmatch(whole)[1]; isSecretOption(name) {
			return name + " " + blackout.Mark
		}
		return whole
	})
	return longRun().ReplaceAllStringFunc(text, func(run string) string {
		if strings.ContainsAny(run, "0123456789") && !strings.ContainsAny(run, "/:") {
			return blackout.Mark
		}
		return run
	})
}

// holdsSecret is for a server's argument or value, which may also be a header or a URL with a key in its query.
func (p *Plan) holdsSecret(value string) bool {
	if header := secretHeader().FindStringSubmatch(value); header != nil && blackout.SecretName(header[1]) && !strings.Contains(value, "${") {
		return true
	}
	if address, err := url.Parse(value); err == nil {
		for name, values := range address.Query() {
			if blackout.SecretName(name) && !onlyReferences(values[0]) {
				return true
			}
		}
	}
	for _, pair := range namedValue().FindAllStringSubmatch(value, -1) {
		if namesSecret(pair[1]+pair[3], pair[2]+pair[4]) {
			return true
		}
	}
	return bareLogin().MatchString(value) || p.redact(value) != value
}
