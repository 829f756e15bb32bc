package hosttools

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"reflect"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

type pair struct {
	A int64 `json:"a"`
	B int64 `json:"b,omitempty"`
}

type testKey struct{}

func server(t testing.TB, tools ...Tool) *Server {
	s, err := NewServer(append(tools,
		New("swap", "Swaps.", func(_ context.Context, in pair) (pair, error) { return pair{in.B, in.A}, nil }),
		New("who", "", func(ctx context.Context, _ struct{}) (string, error) { return fmt.Sprint(ctx.Value(testKey{})), nil }),
		New("list", "", func(context.Context, struct{}) ([]int, error) { return []int{1}, nil }),
		New("fail", "", func(context.Context, struct{}) (string, error) { return "", errors.New("no luck") }),
		New("panic", "", func(context.Context, struct{}) (string, error) { panic("oops") }),
	))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func callLine(params string) string {
	return `{"jsonrpc":"2.0","id":7,"method":"tools/call","params":` + params + `}`
}

// Every line goes to a new server, as if the hub restarted each time.
func TestRealClientInEveryVersion(t *testing.T) {
	for _, version := range mcp.SupportedProtocolVersions() {
		t.Run(version, func(t *testing.T) {
			near, far := net.Pipe()
			go func() {
				for lines := bufio.NewScanner(far); lines.Scan(); {
					reply := server(t).Handle(t.Context(), lines.Bytes())
					if name, _, _ := ParseCall(lines.Bytes()); name == "who" {
						reply = Refusal(lines.Bytes(), "denied")
					}
					if reply != nil {
						fmt.Fprintf(far, "%s\n", reply)
					}
				}
			}()
			client := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
			session, err := client.Connect(t.Context(), &mcp.IOTransport{Reader: near, Writer: near}, &mcp.ClientSessionOptions{ProtocolVersion: version})
			if err != nil {
				t.Fatal(err)
			}
			defer session.Close()
			if got := session.InitializeResult().ProtocolVersion; got != version {
				t.Errorf("negotiated %s", got)
			}
			if list, err := session.ListTools(t.Context(), nil); err != nil || len(list.Tools) != 5 {
				t.Fatalf("listed %v, %v", list, err)
			}
			for name, want := range map[string]string{"swap": `false {"a":2,"b":1}`, "who": "true denied"} {
				result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: pair{1, 2}})
				if err != nil || fmt.Sprint(result.IsError, " ", result.Content[0].(*mcp.TextContent).Text) != want {
					t.Errorf("%s gave %+v, %v", name, result, err)
				}
			}
		})
	}
}

func TestHandle(t *testing.T) {
	s, ctx := server(t), context.WithValue(t.Context(), testKey{}, "caller")
	for line, want := range map[string]string{
		callLine(`{"name":"who"}`):                                     `"id":7,"result":{"content":[{"type":"text","text":"caller"}]}`,
		callLine(`{"name":"swap","arguments":{"a":9007199254740993}}`): `"structuredContent":{"a":0,"b":9007199254740993}`,
		callLine(`{"name":"list","arguments":null}`):                   `"text":"[1]"}]}`,
		callLine(`{"name":"swap","arguments":{"a":"x"}}`):              `"isError":true`,
		callLine(`{"name":"swap","arguments":{"a":1,"A":2}}`):          `"isError":true`,
		callLine(`{"name":"fail"}`):                                    `no luck"}],"isError":true`,
		callLine(`{"name":"panic"}`):                                   `oops"}],"isError":true`,
		callLine(`{"name":"absent"}`):                                  `-32602`,
		`{"jsonrpc":"2.0","id":"x","method":"resources/unknown"}`:      `"id":"x","error":{"code":-32601`,
		`[{"jsonrpc":"2.0","id":1,"method":"ping"}]`:                   `[{"jsonrpc":"2.0","id":1,"result":{}}]`,
		`{"jsonrpc":"2.0","method":"notifications/initialized"}`:       ``,
		`{"jsonrpc":"2.0","id":1,"result":{}}`:                         ``,
		`junk`:                                                         `"id":null,"error":{"code":-32700`,
		`[]`:                                                           `-32600`,
	} {
		if got := string(s.Handle(ctx, []byte(line))); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("%s\ngave %s\nwant %s", line, got, want)
		}
	}
}

func TestHandleEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		release := make(chan struct{})
		defer close(release)
		s := server(t, New("hang", "", func(ctx context.Context, _ struct{}) (string, error) {
			cancel()
			<-ctx.Done()
			<-release
			return "", nil
		}))
		if got := s.Handle(ctx, []byte(callLine(`{"name":"hang"}`))); !strings.Contains(string(got), "canceled") {
			t.Errorf("got %s", got)
		}
	})
}

func TestBadTools(t *testing.T) {
	fine := func(context.Context, pair) (string, error) { return "", nil }
	for want, tools := range map[string][]Tool{
		"letters":     {New("a b", "", fine)},
		"1 to 49":     {New(strings.Repeat("a", 50), "", fine)},
		"rename":      {New("a", "", fine), New("a", "", fine)},
		"no function": {{Name: "a"}},
		"struct":      {New("a", "", func(context.Context, int) (string, error) { return "", nil })},
		"chan":        {New("a", "", func(context.Context, struct{ C chan int }) (string, error) { return "", nil })},
	} {
		if _, err := NewServer(tools); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// The gate judges what ParseCall reports, so nothing else may ever run.
func FuzzOnlyWhatParseCallReportsRuns(f *testing.F) {
	for _, line := range []string{
		callLine(`{"name":"spy","arguments":{"a":[1,{"b":2}]}}`),
		callLine(`{"n\u0061me":"spy"}`),
		callLine(`{"name":"who","name":"spy"}`),
		callLine(`{"name":"spy","Name":"who"}`),
		callLine(`{"name":"spy","arguments":{"a":1},"argumentſ":{"a":2}}`),
		callLine(`{"name":"spy","arguments":{"a":{"b":1,"b":2}}}`),
		callLine(`{"name":"spy"},"METHOD":"ping"`),
		callLine(`{"name":"spy"}`) + callLine(`{"name":"spy"}`),
		"[" + callLine(`{"name":"spy"}`) + "]",
		`{"jsonrpc":"2.0","method":"tools/call","params":{"name":"spy"}}`,
		`{"jsonrpc":"2.0","id":null,"method":"tools/call","params":{"name":"spy"}}`,
	} {
		f.Add([]byte(line))
	}
	var ran []map[string]any
	s := server(f, New("spy", "", func(_ context.Context, in map[string]any) (string, error) {
		ran = append(ran, in)
		return "", nil
	}))
	f.Fuzz(func(t *testing.T, line []byte) {
		ran = nil
		if reply := s.Handle(t.Context(), line); reply != nil && (!json.Valid(reply) || strings.Contains(string(reply), "\n")) {
			t.Errorf("the reply is %q", reply)
		}
		name, arguments, ok := ParseCall(line)
		var want map[string]any
		_ = json.Unmarshal(arguments, &want)
		if len(ran) > 0 && (len(ran) > 1 || !ok || name != "spy" || !reflect.DeepEqual(ran[0], want)) {
			t.Errorf("ran with %v, but ParseCall gave %q %s %v", ran, name, arguments, ok)
		}
	})
}
