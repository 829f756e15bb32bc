package mcpconfig

import (
	"os"
	"reflect"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/api"
)

type values = map[string]string

func TestCheck(t *testing.T) {
	run := []string{"server"}
	for want, servers := range map[string][]api.MCPServer{
		"":                       {{Name: "a", Command: run}, {Name: "b", URL: "https://example.com/mcp"}, {Name: "c", URL: "${BASE}/mcp"}},
		"a command or a url":     {{Name: "a"}},
		"not both":               {{Name: "a", Command: run, URL: "https://example.com"}},
		"go with a url":          {{Name: "a", Command: run, Headers: values{"A": "b"}}},
		"goes with a command":    {{Name: "a", URL: "https://example.com", Env: values{"A": "b"}}},
		"starts with https://":   {{Name: "a", URL: "example.com/mcp"}},
		"of one line":            {{Name: "a", URL: "https://example.com", Headers: values{"A": "b\r\nC: d"}}},
		"the name of a variable": {{Name: "a", Command: run, Env: values{"A=b": ""}}},
		"a has a name that is":   {{Name: "a", Command: run}, {Name: "a", Command: run}},
		"supermux has a name":    {{Name: HostTools, Command: run}},
		"MCP server name":        {{Name: "a b", Command: run}},
	} {
		err := Check(servers)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", servers, err, want)
		}
	}
}

func TestExpand(t *testing.T) {
	file := t.TempDir() + "/key"
	if err := os.WriteFile(file, []byte("\ufefffrom-file\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	getenv := func(name string) string { return values{"KEY": "k${KEY}", "TWO": "a\nb"}[name] }
	written := api.MCPServer{
		Command: []string{"server", "--key=${KEY}", "${PORT:-80}", "$KEY", "env:KEY"},
		Env:     values{"A": "env:KEY", "B": "file:" + file, "C": "file:///data.db"},
	}
	want := api.MCPServer{
		Command: []string{"server", "--key=k${KEY}", "80", "$KEY", "env:KEY"},
		Env:     values{"A": "k${KEY}", "B": "from-file", "C": "file:///data.db"},
	}
	if got, err := Expand(written, getenv); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v (%v), want %+v", got, err, want)
	}
	if written.Env["A"] != "env:KEY" || written.Command[1] != "--key=${KEY}" {
		t.Errorf("the config's own server became %+v", written)
	}
	for value, want := range map[string]string{
		"Bearer ${GONE}": "GONE is not set", "env:GONE": "GONE is not set", "file:" + file + "x": "no such file", "${TWO}": "one line",
	} {
		_, err := Expand(api.MCPServer{URL: "https://example.com", Headers: values{"Key": value}}, getenv)
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", value, err, want)
		}
	}
}
