package server

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/gorilla/websocket"
)

// fakeSlack is the part of Slack's Web API and Socket Mode that the server
// uses. It was written from Slack's documentation, not from recorded traffic.
type fakeSlack struct {
	t       *testing.T
	url     string
	calls   chan slackCall
	sockets chan *websocket.Conn
	// down makes every method a 503, and limited makes the next chat call a 429.
	down, limited atomic.Bool
	// closedUntil is when the last Retry-After ends, in Unix nanoseconds.
	closedUntil, serial atomic.Int64
}

type slackCall struct {
	method, ts, user, summary, rawBlocks string
	// texts holds every text of the blocks, and buttons each button by its label.
	texts   []string
	buttons map[string]slackNode
}

type slackNode struct {
	Type     string          `json:"type"`
	Text     json.RawMessage `json:"text,omitempty"`
	Elements []slackNode     `json:"elements,omitempty"`
	ActionID string          `json:"action_id"`
	Value    string          `json:"value"`
}

func newFakeSlack(t *testing.T) *fakeSlack {
	f := &fakeSlack{t: t, calls: make(chan slackCall, 64), sockets: make(chan *websocket.Conn, 8)}
	server := httptest.NewServer(f)
	t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

func (f *fakeSlack) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	method := strings.TrimPrefix(r.URL.Path, "/api/")
	token := cmp.Or(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), r.PostFormValue("token"))
	w.Header().Set("Content-Type", "application/json")
	switch {
	case f.down.Load():
		w.WriteHeader(http.StatusServiceUnavailable)
	case method == "/link":
		f.link(w, r)
	case method == "apps.connections.open" && token == "xapp-test":
		fmt.Fprintf(w, `{"ok":true,"url":"ws://%s/link"}`, r.Host)
	case token != "xoxb-test":
		fmt.Fprint(w, `{"ok":false,"error":"invalid_auth"}`)
	case f.limited.Swap(false):
		f.closedUntil.Store(time.Now().Add(time.Second).UnixNano())
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusTooManyRequests)
	default:
		f.chat(w, r, method)
	}
}

func (f *fakeSlack) link(w http.ResponseWriter, r *http.Request) {
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}
	if socket, err := upgrader.Upgrade(w, r, nil); err == nil {
		_ = socket.WriteMessage(websocket.TextMessage, []byte(`{"type":"hello","num_connections":1}`))
		_ = socket.WriteControl(websocket.PingMessage, nil, time.Now().Add(time.Minute))
		f.sockets <- socket
	}
}

func (f *fakeSlack) chat(w http.ResponseWriter, r *http.Request, method string) {
	call := slackCall{
		method: method, ts: cmp.Or(r.PostFormValue("ts"), fmt.Sprintf("1700000000.%06d", f.serial.Add(1))), user: r.PostFormValue("user"),
		summary: r.PostFormValue("text"), rawBlocks: r.PostFormValue("blocks"), buttons: map[string]slackNode{},
	}
	var blocks []slackNode
	switch err := json.Unmarshal([]byte(call.rawBlocks), &blocks); {
	case err != nil, len(blocks) > 50, call.summary == "", r.PostFormValue("channel") != "C1":
		f.t.Errorf("Slack would refuse %s: %v", method, r.PostForm)
	case time.Now().UnixNano() < f.closedUntil.Load():
		f.t.Error("a call came before Retry-After had passed")
	case r.PostFormValue("unfurl_links") != "false" || r.PostFormValue("unfurl_media") != "false":
		f.t.Error("Slack would fetch the links in the message")
	}
	f.collect(&call, blocks)
	f.calls <- call
	fmt.Fprintf(w, `{"ok":true,"channel":"C1","ts":%q,"message_ts":%[1]q}`, call.ts)
}

func (f *fakeSlack) collect(call *slackCall, nodes []slackNode) {
	for _, node := range nodes {
		switch node.Type {
		case "rich_text", "rich_text_section", "rich_text_preformatted", "actions":
			f.collect(call, node.Elements)
		case "button":
			var label struct{ Text string }
			_ = json.Unmarshal(node.Text, &label)
			call.buttons[label.Text] = node
		case "text":
			var text string
			if _ = json.Unmarshal(node.Text, &text); text == "" || utf8.RuneCountInString(text) > 3000 {
				f.t.Errorf("a text has %d characters", utf8.RuneCountInString(text))
			}
			call.texts = append(call.texts, text)
		default:
			f.t.Errorf("a %q could hold markup", node.Type)
		}
	}
}

// click presses a button of a message, and waits for the acknowledgement.
func (f *fakeSlack) click(socket *websocket.Conn, message slackCall, label, member string) {
	f.t.Helper()
	id, button := fmt.Sprint("envelope-", f.serial.Add(1)), message.buttons[label]
	envelope := fmt.Sprintf(`{"envelope_id":%q,"type":"interactive","accepts_response_payload":false,"payload":{
		"type":"block_actions","team":{"id":"T1"},"user":{"id":%q,"username":"ada","name":"ada"},"channel":{"id":"C1"},
		"container":{"type":"message","message_ts":%q,"channel_id":"C1"},"message":{"type":"message","ts":%[3]q,"blocks":%s},
		"actions":[{"type":"button","block_id":"b1","action_id":%q,"value":%q,"action_ts":"1700000001.000000"}]}}`,
		id, member, message.ts, message.rawBlocks, button.ActionID, button.Value)
	var ack struct {
		ID string `json:"envelope_id"`
	}
	err := cmp.Or(socket.SetReadDeadline(time.Now().Add(time.Minute)), socket.WriteMessage(websocket.TextMessage, []byte(envelope)), socket.ReadJSON(&ack))
	if err != nil || ack.ID != id {
		f.t.Fatalf("the acknowledgement is %+v: %v", ack, err)
	}
}
