package proxy

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func allowAll(context.Context, Target) error { return nil }

// rig is a proxy whose names are made up, and whose every connection ends at one mock on loopback.
type rig struct {
	*testing.T
	address string
	mock    *httptest.Server

	mu             sync.Mutex
	looked, dialed []string
}

var names = map[string][]string{
	"public.test":   {"203.0.113.7"},
	"intranet.test": {"10.1.2.3"},
	"rebound.test":  {"127.0.0.1", "203.0.113.7"},
	"localhost":     {"127.0.0.1"},
}

func echoRequest(w http.ResponseWriter, r *http.Request) {
	fmt.Fprintf(w, "%s %s key=%s auth=%s other=%s", r.Host, r.URL.RequestURI(),
		r.Header.Get("X-Api-Key"), r.Header.Get("Authorization"), r.Header.Get("X-Other"))
}

func newRig(t *testing.T, c Config, mock http.HandlerFunc) *rig {
	r := &rig{T: t, mock: httptest.NewServer(mock)}
	t.Cleanup(r.mock.Close)
	for i := range c.Models {
		c.Models[i].URL = r.mock.URL + c.Models[i].URL
	}
	p := newProxy(c)
	p.lookup = func(_ context.Context, host string) (found []netip.Addr, err error) {
		r.note(&r.looked, host)
		if address, err := netip.ParseAddr(host); err == nil {
			return []netip.Addr{address}, nil
		}
		for _, address := range names[host] {
			found = append(found, netip.MustParseAddr(address))
		}
		if found == nil {
			return nil, errors.New("no such host")
		}
		return found, nil
	}
	p.connect = func(_ context.Context, _, address string) (net.Conn, error) {
		r.note(&r.dialed, address)
		return net.Dial("tcp", r.mock.Listener.Addr().String())
	}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	r.address = listener.Addr().String()
	done := make(chan error)
	go func() { done <- p.serve(t.Context(), listener) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return r
}

func (r *rig) note(list *[]string, entry string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	*list = append(*list, entry)
}

func (r *rig) expect(list *[]string, want ...string) {
	r.Helper()
	r.mu.Lock()
	defer r.mu.Unlock()
	if !slices.Equal(*list, want) {
		r.Errorf("got %q, want %q", *list, want)
	}
}

// send writes a request as it is, and returns the status and body of the last reply.
func (r *rig) send(request string) string {
	conn := must(net.Dial("tcp", r.address))
	defer conn.Close()
	must(io.WriteString(conn, request))
	reader := bufio.NewReader(conn)
	if head, _ := reader.Peek(len("HTTP/1.1 200 Conn")); string(head) == "HTTP/1.1 200 Conn" {
		must(reader.ReadString('\n'))
		must(reader.ReadString('\n'))
	}
	reply := must(http.ReadResponse(reader, nil)) //nolint:bodyclose // The connection is closed.
	return fmt.Sprint(reply.StatusCode, " ", strings.TrimSpace(string(must(io.ReadAll(reply.Body)))))
}

func get(target string, headers ...string) string {
	return "GET " + target + " HTTP/1.1\r\nHost: other.test\r\n" + strings.Join(append(headers, "\r\n"), "\r\n")
}

func tunnelTo(target string) string {
	return "CONNECT " + target + " HTTP/1.1\r\nHost: " + target + "\r\n\r\n" + get("/inside")
}

func (r *rig) wants(request, want string) {
	r.Helper()
	if got := r.send(request); !strings.HasPrefix(got, want) {
		r.Errorf("%q got %q, want %q", request, got, want)
	}
}

func TestAConnectionIsHeldUntilItIsDecided(t *testing.T) {
	asked, answer := make(chan Target), make(chan error)
	r := newRig(t, Config{Decide: func(_ context.Context, target Target) error {
		asked <- target
		return <-answer
	}}, echoRequest)
	reply := make(chan string)
	for _, c := range []struct {
		answer error
		want   string
	}{{errors.New("denied by ada"), "403 supermux sandbox: denied by ada"}, {nil, "200 other.test /inside"}} {
		go func() { reply <- r.send(tunnelTo("Public.TEST.:443")) }()
		if target := <-asked; target != (Target{"public.test", 443}) {
			t.Errorf("asked about %v", target)
		}
		r.expect(&r.looked)
		answer <- c.answer
		if got := <-reply; !strings.HasPrefix(got, c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
	r.expect(&r.dialed, "203.0.113.7:443")
}

func TestDecideLearnsThatTheProgramGaveUp(t *testing.T) {
	asked, ended := make(chan bool), make(chan bool)
	r := newRig(t, Config{Decide: func(ctx context.Context, _ Target) error {
		close(asked)
		<-ctx.Done()
		close(ended)
		return ctx.Err()
	}}, echoRequest)
	conn := must(net.Dial("tcp", r.address))
	must(io.WriteString(conn, "CONNECT public.test:443 HTTP/1.1\r\nHost: x\r\n\r\n"))
	<-asked
	conn.Close()
	<-ended
	r.expect(&r.dialed)
}

func TestAPlainRequestGoesToTheHostThatWasDecided(t *testing.T) {
	r := newRig(t, Config{Decide: allowAll}, echoRequest)
	r.wants(get("http://public.test/a?b=c;d"), "200 public.test /a?b=c;d")
	r.expect(&r.dialed, "203.0.113.7:80")
}

func TestAPrivateAddressMustBeListed(t *testing.T) {
	var r *rig
	var refused []string
	r = newRig(t, Config{
		Decide:   allowAll,
		Listed:   func(at Target) bool { return at == Target{"10.1.2.3", 8443} || at == Target{"localhost", 3000} },
		Unlisted: func(e *UnlistedError) { r.note(&refused, e.Address.String()) },
	}, echoRequest)
	r.wants(tunnelTo("intranet.test:443"), "403 supermux sandbox: intranet.test:443 leads to the private address 10.1.2.3")
	r.wants(get("http://localhost:3001/"), "403")
	r.wants(tunnelTo("[::ffff:127.0.0.1]:3000"), "403")
	r.expect(&refused, "10.1.2.3", "127.0.0.1", "127.0.0.1")
	r.wants(tunnelTo("intranet.test:8443"), "200")
	r.wants(get("http://localhost:3000/"), "200")
	r.wants(tunnelTo("rebound.test:443"), "200")
	r.expect(&r.dialed, "10.1.2.3:8443", "127.0.0.1:3000", "203.0.113.7:443")
}

func TestWhichAddressesArePrivate(t *testing.T) {
	for want, list := range map[bool]string{
		true:  "127.0.0.9 0.0.0.0 0.1.2.3 10.0.0.1 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 224.0.0.1 :: ::1 fe80::1 fd00::1 64:ff9b::a00:1",
		false: "203.0.113.7 2001:db8::1 64:ff9b::cb00:7107",
	} {
		for address := range strings.FieldsSeq(list) {
			if isPrivate(netip.MustParseAddr(address)) != want {
				t.Errorf("private(%s) is not %v", address, want)
			}
		}
	}
}

func TestOddHostsRaiseNoQuestion(t *testing.T) {
	r := newRig(t, Config{Decide: func(_ context.Context, target Target) error {
		t.Errorf("asked about %v", target)
		return errors.New("no")
	}}, echoRequest)
	for _, host := range []string{"2130706433:80", "0x7f.1:80", "127.1:80", "*.test:80", "a..test:80", "a.test", "a.test:0", "a.test:70000"} {
		r.wants(tunnelTo(host), "400")
	}
}

func TestTheModelsKeyIsAddedOutside(t *testing.T) {
	model := Model{Name: "m", URL: "/base", Keys: map[string]string{"dummy": "real"}, Paths: []string{"/v1/messages"}}
	r := newRig(t, Config{Models: []Model{model}}, echoRequest)
	host := r.mock.Listener.Addr().String()
	r.wants(get("/model/m/v1/messages?beta=1", "X-Api-Key: dummy", "X-Other: dummy"),
		"200 "+host+" /base/v1/messages?beta=1 key=real auth= other=dummy")
	r.wants(get("http://"+r.address+"/model/m/v1/messages/count", "Authorization: Bearer dummy"),
		"200 "+host+" /base/v1/messages/count key= auth=Bearer real")
	for _, path := range []string{"/v1/files", "/v1/messagesx", "/v1/messages/../files", "/v1/messages/%2e%2e/files", "/v1/messages/%252e%252e/files"} {
		r.wants(get("/model/m"+path, "X-Api-Key: dummy"), "403")
	}
	r.wants(strings.Replace(get("/model/m/v1/messages"), "GET", "TRACE", 1), "403")
	r.wants(get("/model/other/v1/messages"), "404")
}

func TestAModelsReplyStreams(t *testing.T) {
	read := make(chan bool)
	r := newRig(t, Config{Models: []Model{{Name: "m"}}}, func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintln(w, "first")
		w.(http.Flusher).Flush()
		<-read
	})
	reply := must(new(http.Transport).RoundTrip(must(http.NewRequest(http.MethodPost, "http://"+r.address+"/model/m/x", nil)))) //nolint:bodyclose // It is.
	defer reply.Body.Close()
	if line := must(bufio.NewReader(reply.Body).ReadString('\n')); line != "first\n" {
		t.Errorf("got %q", line)
	}
	close(read)
}

func TestTheUsersOwnProxyIsUsed(t *testing.T) {
	own := must(url.Parse("http://ada:secret@company.test:8080"))
	r := newRig(t, Config{Decide: allowAll, Upstream: http.ProxyURL(own)}, func(w http.ResponseWriter, r *http.Request) {
		seen := r.Method + " " + r.Host + " " + r.Header.Get("Proxy-Authorization")
		if r.Method != http.MethodConnect {
			fmt.Fprint(w, seen)
			return
		}
		conn, buffered, _ := http.NewResponseController(w).Hijack()
		defer conn.Close()
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
		must(http.ReadRequest(buffered.Reader))
		fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n"+seen)
	})
	r.wants(tunnelTo("unknown.test:443"), "200 CONNECT unknown.test:443 Basic YWRhOnNlY3JldA==")
	r.wants(get("http://public.test/"), "200 GET public.test Basic YWRhOnNlY3JldA==")
	r.wants(tunnelTo("rebound.test:443"), "403")
	r.expect(&r.dialed, "company.test:8080", "company.test:8080")
}

func TestForwardGivesAReplyAfterTheRequestHasEnded(t *testing.T) {
	near, far := must(net.Listen("tcp", "127.0.0.1:0")), must(net.Listen("tcp", "127.0.0.1:0"))
	defer far.Close()
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() {
		done <- Forward(ctx, near, func(context.Context) (net.Conn, error) { return net.Dial("tcp", far.Addr().String()) })
	}()
	client := must(net.Dial("tcp", near.Addr().String()))
	defer client.Close()
	fmt.Fprint(client, "ping")
	_ = closeWrite(client)
	server := must(far.Accept())
	defer server.Close()
	fmt.Fprintf(server, "%s!\n", must(io.ReadAll(server)))
	if got := must(bufio.NewReader(client).ReadString('\n')); got != "ping!\n" {
		t.Errorf("got %q", got)
	}
	cancel()
	if err := <-done; err != nil {
		t.Error(err)
	}
}
