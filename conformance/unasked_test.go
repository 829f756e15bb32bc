package conformance

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/verify/scripted"
	"github.com/supermux-go/supermux/permission"
)

// hostedSearch gives a model the flag that Grok's real ones have. Only the Responses API
// carries hosted tools, which the scripted model does not speak to Grok, so a stand-in keeps the request.
func hostedSearch(r *rig) {
	var mu sync.Mutex
	var requests []byte
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, _ := io.ReadAll(request.Body)
		mu.Lock()
		defer mu.Unlock()
		requests = append(requests, body...)
		w.WriteHeader(http.StatusBadRequest)
	}))
	defer server.Close()
	path := r.Home + "/.grok/config.toml"
	r.put(path, string(must(os.ReadFile(path))(r))+fmt.Sprintf(`
[model.searching]
model = "searching"
base_url = %q
api_key = "dummy"
api_backend = "responses"
context_window = 200000
supports_backend_search = true
`, server.URL))
	r.create(supermux.SessionOptions{Permissions: level(permission.Ask), Model: "searching"})
	r.begin().finish(never).ends(event.ReasonError)
	mu.Lock()
	defer mu.Unlock()
	for text, want := range map[string]bool{"run_terminal_command": true, `"type":"web_search"`: false, `"type":"x_search"`: false} {
		if bytes.Contains(requests, []byte(text)) != want {
			r.Errorf("the model is offered %s: %t, want %t", text, !want, want)
		}
	}
}

func slashCommands(r *rig) {
	r.createAt(permission.ReadOnly)
	for _, command := range []string{"/init", "$init", "/hooks-trust"} {
		answer := word("answer")
		turn := r.send(api.Message{Text: command}, scripted.Say(answer)).finish(never).ends(event.ReasonOK)
		r.saw(command)
		if turn.result.Text != answer {
			r.Errorf("%s was answered with %q, and not by the model", command, turn.result.Text)
		}
	}
	if exists(r.path("GEMINI.md")) {
		r.Error("/init wrote GEMINI.md")
	}
}
