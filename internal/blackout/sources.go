package blackout

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/textfile"
)

const (
	// minGuess is the shortest value that is hidden without having been named.
	minGuess = 8
	// minURLPassword is lower, since its place leaves no doubt what it is.
	minURLPassword = 6
	maxFile        = 64 << 10
)

var (
	secretWords = []string{"KEY", "KEYS", "PASS", "PWD", "PAT", "AUTH", "AUTHORIZATION", "COOKIE", "DSN", "WEBHOOK", "JWT", "BEARER"}
	secretParts = []string{"SECRET", "TOKEN", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "APIKEY", "PRIVATEKEY", "ACCESSKEY"}
	// aboutSecrets end the name of a variable that only describes a secret.
	aboutSecrets = []string{
		"FILE", "PATH", "DIR", "SOCK", "NAME", "USER", "USERNAME", "TYPE", "METHOD", "MODE", "PROVIDER", "BACKEND",
		"HELPER", "COMMAND", "CMD", "HOST", "DOMAIN", "ENDPOINT", "REGION", "HEADER", "TOKENS", "TTL", "TIMEOUT",
	}
	commonValues = []string{
		"password", "postgres", "changeme", "disabled", "required", "optional", "undefined", "localhost",
		"production", "development", "default", "secret", "example", "keychain",
	}
	urlPassword = pattern(`://[^\s/:@]*:([^\s/]+)@`)
)

// FromEnv returns the values of env's secret-looking variables, and the
// passwords in its URLs. It leaves out what would blot ordinary text: short
// values, common words and paths.
func FromEnv(env []string) []string {
	var values []string
	for _, entry := range env {
		name, value, _ := strings.Cut(entry, "=")
		value = strings.TrimSpace(value)
		values = append(values, urlPasswords(value)...)
		if SecretName(name) && secretValue(name, value) {
			values = append(values, value)
			if scheme, credential, _ := strings.Cut(value, " "); (scheme == "Bearer" || scheme == "Basic") && len(credential) >= minGuess {
				values = append(values, credential)
			}
		}
	}
	return values
}

// SecretName reports whether a variable, a header or an option of this name is likely to hold a secret.
func SecretName(name string) bool {
	name = strings.ToUpper(name)
	words := strings.FieldsFunc(name, func(r rune) bool { return r < 'A' || r > 'Z' })
	if len(words) == 0 || slices.Contains(aboutSecrets, words[len(words)-1]) ||
		slices.Contains(words, "PUBLIC") || strings.HasPrefix(name, "GIT_CONFIG_KEY_") {
		return false
	}
	return slices.ContainsFunc(words, func(w string) bool { return slices.Contains(secretWords, w) }) ||
		slices.ContainsFunc(secretParts, func(p string) bool { return strings.Contains(name, p) })
}

func secretValue(name, value string) bool {
	if len(value) < minGuess || common(value) || isPath(value) {
		return false
	}
	if strings.HasPrefix(value, "http://") || strings.HasPrefix(value, "https://") {
		name = strings.ToUpper(name)
		return strings.Contains(name, "WEBHOOK") || strings.Contains(name, "DSN") || strings.Contains(value, "?")
	}
	return true
}

func common(value string) bool { return slices.Contains(commonValues, strings.ToLower(value)) }

// isPath lets through the one base64 secret in 64 that starts with a slash.
func isPath(value string) bool {
	if strings.HasPrefix(value, "/") {
		first, _, _ := strings.Cut(value[1:], "/")
		return base64Chars.run(value, len(value)) < len(value) || !looksRandom(value) ||
			slices.Contains([]string{"home", "Users", "Volumes", "tmp", "var", "private", "opt", "mnt", "etc", "run", "usr", "root"}, first)
	}
	return strings.HasPrefix(value, "~/") || strings.HasPrefix(value, "./") || strings.HasPrefix(value, "../")
}

func urlPasswords(value string) []string {
	if !strings.Contains(value, "://") {
		return nil
	}
	var found []string
	for _, match := range urlPassword().FindAllStringSubmatch(value, -1) {
		password := match[1]
		if len(password) < minURLPassword || common(password) {
			continue
		}
		found = append(found, password)
		if plain, err := url.PathUnescape(password); err == nil && plain != password {
			found = append(found, plain)
		}
	}
	return found
}

// Load returns the values that the sources name: "env:NAME", which is skipped if
// env lacks it, or "file:PATH". A file counts as a whole and line by line.
func Load(sources []string, env []string) ([]string, error) {
	var values []string
	for _, source := range sources {
		found, err := load(source, env)
		if err != nil {
			return nil, fmt.Errorf("secret %q: %w", source, err)
		}
		values = append(values, found...)
	}
	return values, nil
}

func load(source string, env []string) ([]string, error) {
	scheme, name, _ := strings.Cut(source, ":")
	var text string
	switch {
	case scheme == "env" && name != "":
		text = lookup(env, name)
	case scheme == "file" && name != "":
		var err error
		text, err = readFile(name, env)
		if err != nil {
			return nil, fmt.Errorf("%w; fix that, or take it out of secrets", err)
		}
	default:
		return nil, errors.New(`write "env:NAME" or "file:PATH"`)
	}
	text = strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))
	if text == "" {
		return nil, nil
	}
	if len(text) < minValue {
		return nil, fmt.Errorf("a value of under %d characters cannot be blacked out; take it out of secrets", minValue)
	}
	return append([]string{text}, parts(text)...), nil
}

// parts returns what of text may be printed alone: its lines, or of a line
// such as NAME=VALUE or "name": "value", the value.
func parts(text string) []string {
	found := urlPasswords(text)
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if strings.HasPrefix(line, "#") || strings.HasPrefix(line, "-----") {
			continue
		}
		if i := strings.IndexAny(line, "=:"); i > 0 && strings.Trim(line[i:], "=") != "" {
			line = strings.Trim(line[i+1:], " \t\"',")
		}
		if line != text && len(line) >= minGuess && !common(line) && !isPath(line) {
			found = append(found, line)
		}
	}
	return found
}

func lookup(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

func readFile(path string, env []string) (string, error) {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home := lookup(env, "HOME")
		if home == "" {
			home = os.Getenv("HOME")
		}
		path = filepath.Join(home, rest)
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", fmt.Errorf("%s is not a plain file", path)
	case info.Size() > maxFile:
		return "", fmt.Errorf("%s is larger than %d KiB", path, maxFile>>10)
	}
	data, err := textfile.Read(path)
	return string(data), err
}

// LooksSecret reports whether a variable looks like one that holds a secret. It takes
// shorter values than [FromEnv], which must not black out ordinary words.
func LooksSecret(name, value string) bool {
	short := len(value) >= minURLPassword && len(value) < minGuess && !common(value) && !isPath(value)
	return len(FromEnv([]string{name + "=" + value})) > 0 || (short && SecretName(name))
}
