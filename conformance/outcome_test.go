package conformance

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/verify/scripted"
	"github.com/supermux-go/supermux/permission"
)

func (t *turn) warned(code, text string) {
	t.r.Helper()
	has(t, "warns of "+code, func(w event.Warning) bool { return w.Code == code && strings.Contains(w.Message, text) })
}

// badReplies has all go wrong that a CLI would pass over in silence.
func badReplies(r *rig) {
	options := supermux.SessionOptions{
		Permissions: level(permission.Auto),
		MCPServers:  []api.MCPServer{{Name: "broken", Command: []string{"/bin/false"}}},
	}
	if r.agent.name == "codex" { // It refuses to start without a server.
		if _, err := r.tryCreate(options); !errors.Is(err, api.ErrAgentFailed) || !strings.Contains(err.Error(), "broken") {
			r.Errorf("with a broken server: %v", err)
		}
		options.MCPServers = nil
	}
	r.create(options)

	turn := r.play(never, scripted.BreakOff("Dead attempt. "), scripted.Say("Real one."))
	if options.MCPServers != nil {
		turn.warned("mcp_server_failed", `"broken"`)
	}
	if r.agent.describe().Retracts {
		has(turn, "text was abandoned", func(event.MessageAbandoned) bool { return true })
		if turn.result.Text != "Real one." {
			r.Errorf("the answer is %q", turn.result.Text)
		}
	}
	// A real model sends its reasoning only when asked to.
	r.saw(map[string]string{"claude": "display\nsummarized", "codex": "summary\nauto"}[r.agent.name])

	r.begin(scripted.Censor()).finish(never).ends(event.ReasonError)

	turn = r.begin(scripted.Silence())
	if r.agent.name == "grok" { // It tries again for minutes, and says so each time.
		turn.until(func(e event.Event) bool { return e.Body.Kind() == event.KindError })
		return
	}
	if failure := turn.finish(never).ends(event.ReasonError).result.Error; failure.Code != "empty_reply" {
		r.Errorf("an empty reply ends with %+v", failure)
	}
	r.play(never, scripted.Run("true"), scripted.Silence()).warned("empty_reply", "after its last tool call")
}

// until reads the turn up to an event that fits.
func (t *turn) until(fits func(event.Event) bool) event.Event {
	t.r.Helper()
	for {
		e, err, more := t.next()
		t.r.check(err)
		if !more {
			t.r.Fatal("the events ended before the one that was awaited")
		}
		t.events = append(t.events, e)
		if fits(e) {
			return e
		}
	}
}

// blockedPrompt has the user's own hook keep the prompt from the model.
func blockedPrompt(r *rig) {
	const hooks = `[{"hooks":[{"type":"command","command":"echo not today >&2; exit 2"}]}]`
	switch r.agent.name {
	case "claude":
		r.put(r.Home+"/.claude/settings.json", `{"hooks":{"UserPromptSubmit":`+hooks+`}}`)
		r.put(r.Home+"/.claude/.credentials.json",
			`{"claudeAiOauth":{"accessToken":"dummy","expiresAt":4102444800000,"scopes":["user:inference"]}}`)
	case "gemini":
		r.put(r.Home+"/.gemini/settings.json",
			`{"security":{"auth":{"selectedType":"gemini-api-key"}},"hooks":{"BeforeAgent":`+hooks+`}}`)
	case "grok":
		r.put(r.Home+"/.grok/hooks/block.json", `{"hooks":{"UserPromptSubmit":`+hooks+`}}`)
	}
	code, stdout, stderr := r.supermux("run", "-a", r.agent.name, "-C", r.Work, "--level", "auto", "Go on.")
	wanted := map[string][]string{
		"claude": {"prompt_blocked", "not today", "api_key_in_use"}, "gemini": {"empty_reply"}, "grok": {"prompt_blocked"},
	}[r.agent.name]
	missing := slices.ContainsFunc(wanted, func(text string) bool { return !strings.Contains(stderr, text) })
	if code != 1 || missing || len(r.model.Requests()) > 0 {
		r.Errorf("exit code %d after %d model calls, want 1 and %q\nstdout:\n%s\nstderr:\n%s",
			code, len(r.model.Requests()), wanted, stdout, stderr)
	}
}

// staleLogin has Gemini CLI set to a Google login that it has no token for, on a desktop with a browser.
func staleLogin(r *rig) {
	r.put(r.Home+"/.gemini/settings.json", `{"security":{"auth":{"selectedType":"oauth-personal"}}}`)
	r.env = slices.DeleteFunc(r.env, func(v string) bool {
		return strings.HasPrefix(v, "GEMINI_API_KEY=") || strings.HasPrefix(v, "GOOGLE_GEMINI_BASE_URL=")
	})
	r.env = append(r.env, "DISPLAY=:99", "BROWSER=/bin/true")
	_, err := r.tryCreate(supermux.SessionOptions{})
	if !strings.Contains(fmt.Sprint(err), r.agent.describe().SignIn) {
		r.Errorf("got %v", err)
	}
}
