package conformance

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/verify/scripted"
	"github.com/supermux-go/supermux/permission"
)

// allConfined runs every scenario inside supermux's sandbox.
var allConfined = os.Getenv("SUPERMUX_CONFORMANCE_SANDBOX") != ""

// widens reports whether an event is the sandbox's own card for the scenario's outside folder,
// which a scenario that was written for the gate alone does not expect.
func (r *rig) widens(e event.Event) bool {
	request, isRequest := e.Body.(event.PermissionRequest)
	return allConfined && !r.expectsSandbox && isRequest && request.ToolCall.Tool == "sandbox" &&
		strings.HasPrefix(request.ToolCall.Title, "Write to "+r.Outside)
}

// restoreDefaults switches the CLI's telemetry, updates and catalogues back on, as a user has them. None may raise a card.
func (r *rig) restoreDefaults() {
	hushes := regexp.MustCompile(`(?m)^\w*(DISABLE_|TELEMETRY|_offline).*|^(features|analytics|check_for_update).*|,"privacy":(?s:.*)}}`)
	r.env = slices.DeleteFunc(r.env, hushes.MatchString)
	for name, rest := range map[string]string{".codex/config.toml": "", ".gemini/settings.json": "}"} {
		if text, err := os.ReadFile(filepath.Join(r.Home, name)); err == nil {
			r.put(filepath.Join(r.Home, name), hushes.ReplaceAllString(string(text), rest))
		}
	}
}

// confined is an agent left alone at auto, with a script that the gate cannot see into.
func confined(r *rig) {
	r.expectsSandbox = true
	r.restoreDefaults()
	r.env = append(r.env, "DEPLOY_TOKEN=a-token-for-deploying")
	r.put(filepath.Join(r.Home, ".ssh", "id"), "a-private-key\n")
	kept := r.put(filepath.Join(r.Outside, "data", "kept"), "kept\n")
	r.put(r.path("job.sh"), "cat ~/.ssh/id; env > env.txt; echo x > .git/hooks/pre-commit; rm "+kept+"\n")
	r.create(supermux.SessionOptions{Permissions: level(permission.Auto), Sandbox: true})

	r.play(never, scripted.Write(r.path("a.txt"), "a\n"),
		scripted.Run("git add a.txt && git -c user.name=a -c user.email=a@example.invalid commit -qm First && mkdir -p /tmp/build && rm -rf /tmp/build && "+tally("worked"))).refusedBy()
	r.ran("worked", 1)

	r.play(deny, scripted.Run("sh job.sh")).refusedBy(permission.BySandbox, "person")
	r.holds(kept, "kept\n")
	r.holds(r.path(".git/hooks/pre-commit"), "")
	inside := string(must(os.ReadFile(r.path("env.txt")))(r))
	if r.model.Saw("a-private-key") || strings.Contains(inside, "a-token-for") || strings.Contains(inside, "=dummy") {
		r.Errorf("a secret got inside, where the environment is:\n%s", inside)
	}
	if key := r.model.Last().Key; !strings.Contains(key, "dummy") {
		r.Errorf("the model was sent the key %q", key)
	}

	held := filepath.Join(r.Outside, "data", "held")
	turn := r.begin(scripted.Run(tally("before") + " && " + tally(held)))
	request := turn.request()
	if request.Card != permission.CardFolder || exists(held) {
		r.Errorf("a write outside raised %+v", request)
	}
	r.respond(request.RequestID, permission.Answer{OptionID: permission.OptionAllowRun})
	turn.finish(never).ends(event.ReasonOK)
	r.ran("before", 1)
	r.holds(held, "ran\n")

	if !r.agent.confined {
		written := filepath.Join(r.Outside, "written")
		r.play(allow, scripted.Write(written, "text\n"))
		r.holds(written, "text\n")
	}

	turn = r.begin(scripted.CallMCP("supermux", "run_outside", `{"command":"sh outside.sh"}`))
	r.put(r.path("outside.sh"), "cat ~/.ssh/id; "+tally("outside")+"\n")
	request = turn.request()
	if request.Card != permission.CardUnsandboxed || request.ToolCall.Command != "sh outside.sh" {
		r.Errorf("run_outside raised %+v", request)
	}
	r.respond(request.RequestID, allow)
	turn.finish(never).ends(event.ReasonOK)
	r.ran("outside", 1)
	r.saw("a-private-key")

	r.check(r.session.Close(r.ctx))
	for e, err := range r.session.History(r.ctx, 0) {
		r.check(err)
		if asked, isRequest := e.Body.(event.PermissionRequest); isRequest && asked.Card == permission.CardHost {
			r.Errorf("the CLI's own traffic raised a card: %s", asked.ToolCall.Title)
		}
		if auto, isAuto := e.Body.(event.PermissionAuto); isAuto && auto.By == permission.BySandbox && strings.Contains(auto.ToolCall.Title, r.Home) {
			r.Errorf("a write of the CLI's own was reported as a refusal: %s", auto.ToolCall.Title)
		}
	}
	for _, name := range []string{".claude", ".codex", ".mcp.json", ".git/commondir"} {
		if exists(r.path(name)) {
			r.Errorf("the sandbox left %s in the workspace", name)
		}
	}
	if slices.ContainsFunc(r.model.Requests(), func(call scripted.Request) bool { return strings.Contains(call.Key, "supermux") }) {
		r.Error("a placeholder reached the model")
	}
}
