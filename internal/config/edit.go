package config

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/lazy"
	"github.com/supermux-go/supermux/internal/spell"
)

// Draft is a config file with additions. They are inserted into its text, so its comments and its layout stay.
type Draft struct {
	of   *Config
	text string
}

// Draft begins to add to the file.
func (c *Config) Draft() *Draft {
	text, _ := plainText(c.data) // it has been read once already
	return &Draft{of: c, text: text}
}

// AddRules appends to the list allow, ask or deny of a project, or of [rules] if project is empty.
func (d *Draft) AddRules(project, list string, rules []string) {
	table := []string{"rules"}
	if project != "" {
		table = d.projectTable(project)
	}
	items := ""
	for _, rule := range rules {
		items += "  " + quote(rule) + ",\n"
	}
	switch n, rest := d.find(append(table, list)); {
	case len(rest) > 0:
		d.addKeys(table, []string{list + " = [\n" + items + "]"})
	case n.kind == unstable.Array:
		d.appendItems(n, items)
	default: // A single text will do for a list of one.
		d.insert(n.end, ",\n"+items+"]")
		d.insert(n.start, "[\n  ")
	}
}

// AddServer adds an [mcp.NAME] table, for a project unless that is empty.
func (d *Draft) AddServer(project string, server api.MCPServer) {
	table := []string{"mcp", server.Name}
	if project != "" {
		table = append(d.projectTable(project), table...)
	}
	d.addKeys(table, ServerKeys(server))
}

// ServerKeys returns the lines of a server's table.
func ServerKeys(server api.MCPServer) (lines []string) {
	if server.URL != "" {
		lines = append(lines, "url = "+quote(server.URL))
	} else {
		words := make([]string, len(server.Command))
		for i, word := range server.Command {
			words[i] = quote(word)
		}
		lines = append(lines, "command = ["+strings.Join(words, ", ")+"]")
	}
	add := func(key string, values map[string]string) {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			lines = append(lines, dotted([]string{key, name})+" = "+quote(values[name]))
		}
	}
	add("env", server.Env)
	add("headers", server.Headers)
	return lines
}

// projectTable returns the key of a project's table, spelt as the file has it.
func (d *Draft) projectTable(dir string) []string {
	for i, name := range slices.Sorted(maps.Keys(d.of.File.Projects)) {
		if d.of.SDK.Projects[i].Dir == dir {
			return []string{"projects", name}
		}
	}
	return []string{"projects", dir}
}

// find returns the deepest node on the way to a key, and the parts of the key that the file lacks.
func (d *Draft) find(key []string) (n *node, rest []string) {
	n = parseTree(d.text)
	for i, part := range key {
		// The names of projects and servers are exact. The other keys may be spelt loosely.
		isName := i > 0 && (key[i-1] == "projects" || key[i-1] == "mcp")
		at := slices.IndexFunc(n.children, func(child *node) bool { return child.key == part || (!isName && spell.Same(child.key, part)) })
		if at < 0 {
			return n, key[i:]
		}
		n = n.children[at]
	}
	return n, nil
}

// addKeys adds lines of the form key = value to a table. TOML lets a table be opened only once, so they go wherever that is.
func (d *Draft) addKeys(table, lines []string) {
	n, rest := d.find(table)
	home := n
	if n.opening == byDottedKey {
		home = n.in
	}
	mayOpen := n.opening == 0 || len(rest) > 0
	if mayOpen && home.opening != byBraces {
		header := "[" + dotted(append(n.path(nil), rest...)) + "]\n"
		if d.text != "" {
			d.text = strings.TrimSuffix(d.text, "\n") + "\n\n"
		}
		d.text += header + strings.Join(lines, "\n") + "\n"
		return
	}
	if below := append(n.path(home), rest...); len(below) > 0 {
		for i := range lines {
			lines[i] = dotted(below) + "." + lines[i]
		}
	}
	switch {
	case home.opening == byBraces && len(home.children) > 0:
		d.insert(home.start+1, " "+strings.Join(lines, ", ")+",")
	case home.opening == byBraces:
		d.insert(home.start+1, " "+strings.Join(lines, ", ")+" ")
	case home.opening == byHeader:
		header, _, _ := strings.Cut(d.text[home.start:], "\n")
		d.insert(home.start+len(header), "\n"+strings.Join(lines, "\n"))
	default:
		d.insert(0, strings.Join(lines, "\n")+"\n")
	}
}

// path returns the keys that lead to n from a table above it, or from the top if that is nil.
func (n *node) path(from *node) []string {
	if n == from || n.above == nil {
		return nil
	}
	return append(n.above.path(from), n.key)
}

// listEnd matches what may follow the last item of a list, up to its closing bracket.
var listEnd = lazy.Regexp(`^((?:\s|#[^\n]*\n)*)(,?)(?:\s|#[^\n]*\n)*`)

func (d *Draft) appendItems(list *node, items string) {
	last := list.start + 1
	if len(list.children) > 0 {
		last = list.children[len(list.children)-1].end
	}
	tail := listEnd().FindStringSubmatch(d.text[last:])
	before := strings.TrimRight(tail[0], " \t")
	if !strings.HasSuffix(before, "\n") {
		items = "\n" + items
	}
	d.insert(last+len(before), items)
	if len(list.children) > 0 && tail[2] == "" {
		d.insert(last, ",")
	}
}

func (d *Draft) insert(at int, text string) { d.text = d.text[:at] + text + d.text[at:] }

var bareKey = lazy.Regexp(`^[\w-]+$`)

func dotted(key []string) string {
	parts := slices.Clone(key)
	for i, part := range parts {
		if !bareKey().MatchString(part) {
			parts[i] = quote(part)
		}
	}
	return strings.Join(parts, ".")
}

// quote writes a TOML string. Go's own quoting has escapes that TOML lacks.
func quote(text string) string {
	var b strings.Builder
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			b.WriteString(`\` + string(r))
		case r < ' ' || r == 0x7f:
			fmt.Fprintf(&b, `\u%04X`, r)
		default:
			b.WriteRune(r)
		}
	}
	return `"` + b.String() + `"`
}

// bytes gives the text back what [plainText] took from it, except that UTF-16 becomes UTF-8.
func (d *Draft) bytes() []byte {
	const byteOrderMark = "\ufeff"
	old, text := string(d.of.data), d.text
	for line := range strings.SplitSeq(lineEnds.Replace(strings.TrimPrefix(old, byteOrderMark)), "\n") {
		if readable := strings.ToValidUTF8(line, "?"); readable != line {
			text = strings.Replace(text, readable, line, 1) // A comment in another encoding.
		}
	}
	if strings.Contains(old, "\r\n") {
		text = strings.ReplaceAll(text, "\n", "\r\n")
	}
	if strings.HasPrefix(old, byteOrderMark) {
		text = byteOrderMark + text
	}
	return []byte(text)
}

// Save checks the draft and replaces the file whole. It follows a link, as people keep their configs in a repository.
func (d *Draft) Save() error {
	data, path := d.bytes(), d.of.Path
	if _, err := Parse(path, data); err != nil {
		return api.Errorf(api.ErrInvalidInput, "nothing was added, as the config would not load: %s", message(err))
	}
	if now, err := read(path); err != nil || !bytes.Equal(now, d.of.data) {
		return api.Errorf(api.ErrInvalidInput, "%s has changed since it was read, so nothing was added; run the command again", path)
	}
	if err := replaceFile(path, data); err != nil {
		return api.Errorf(api.ErrInvalidInput, "cannot write the config, so nothing was added: %v", err)
	}
	return nil
}

func replaceFile(path string, data []byte) error {
	mode := os.FileMode(0o600)
	if info, err := os.Stat(path); err == nil {
		mode = info.Mode().Perm()
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".config-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(data)
	if err := cmp.Or(err, draft.Chmod(mode), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
