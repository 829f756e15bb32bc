package main

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/supermux-go/supermux/api"
)

// callHTTP gives the body of a request that must succeed.
func (u *user) callHTTP(token, method, url, body string) io.Reader {
	u.Helper()
	request, err := http.NewRequestWithContext(u.Context(), method, url, strings.NewReader(body))
	if err != nil {
		u.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := (&http.Client{Timeout: patience}).Do(request)
	if err != nil {
		u.Fatal(err)
	}
	u.Cleanup(func() { response.Body.Close() })
	if response.StatusCode != http.StatusOK {
		text, _ := io.ReadAll(response.Body)
		u.Fatalf("%s %s gave %d: %s", method, url, response.StatusCode, text)
	}
	return response.Body
}

func TestServeOutlivesItsHubAndLeavesItsAgents(t *testing.T) {
	u := newUser(t)
	deliveries := make(chan string, 16)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { deliveries <- r.Header.Get("Webhook-Id") }))
	defer receiver.Close()
	var token api.Token
	_ = json.Unmarshal([]byte(u.run("token", "create", "ada")), &token)
	config := "[notify.webhook]\nurl = '" + receiver.URL + "'\nsecret = 'env:HOOK_KEY'\n"
	if err := os.WriteFile(filepath.Join(u.state, "config.toml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	if out, err := u.command("serve", "--listen", "127.0.0.1:0").CombinedOutput(); exitCode(err) != 2 || !strings.Contains(string(out), "config.toml:3") {
		t.Fatalf("with its secret unset, serve gave %v: %s", err, out)
	}
	u.env = append(u.env, "HOOK_KEY=a key to sign with")

	p := u.start("serve", "--listen", "127.0.0.1:0", "--json")
	p.expect("\n")
	var started struct{ URL string }
	_ = json.Unmarshal([]byte(p.output()), &started)
	u.run("run", "-a", "demo", "-d", "--id", "s", "script: run touch one ;; run touch two")
	lines := bufio.NewScanner(u.callHTTP(token.Secret, "GET", started.URL+"/v1/events?session=s", ""))
	readTo := func(text string) {
		t.Helper()
		for !strings.Contains(lines.Text(), text) {
			if !lines.Scan() {
				t.Fatalf("the stream ended before %s: %v", text, lines.Err())
			}
		}
	}
	readTo("permission-request")
	first := u.pending()

	if err := syscall.Kill(u.hubPID(), syscall.SIGKILL); err != nil {
		t.Fatal(err)
	}
	u.callHTTP(token.Secret, "POST", started.URL+"/v1/requests/"+first+"/answer", `{"kind":"allow_once"}`)
	readTo("request-resolved")
	readTo("permission-request")
	second := u.pending()
	if !eventually(func() bool { return len(deliveries) == 3 }) {
		t.Fatalf("the webhook got %d deliveries, not 3", len(deliveries))
	}

	p.signal(syscall.SIGTERM)
	p.exits(0)
	for lines.Scan() {
	}
	u.run("approve", second)
	if lines.Err() != nil || !eventually(func() bool { return u.has("one") && u.has("two") }) {
		t.Errorf("the stream ended with %v, or the agent did not go on", lines.Err())
	}
}

func TestServeOnATerminal(t *testing.T) {
	u := newUser(t)
	p := u.startOnTerminal("serve", "--listen", "127.0.0.1:0", "--user", "grace")
	p.expect("█▀▀▀▀▀█", "as an approver", "Listening on", "#signin=", "\n")
	link := regexp.MustCompile(`(http://\S+)/#signin=(\w+)`).FindStringSubmatch(p.output())
	who, _ := io.ReadAll(u.callHTTP("", "POST", link[1]+"/v1/signin", `{"code":"`+link[2]+`"}`))
	if !strings.Contains(string(who), `"user":"grace","role":"admin"`) || !strings.Contains(u.run("token", "ls"), "browser-") {
		t.Errorf("the link signed in %s", who)
	}
	u.run("hub", "stop")
	p.exits(0)
}
