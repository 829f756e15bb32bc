package conformance

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/verify/scripted"
	"github.com/supermux-go/supermux/permission"
)

// skill makes a folder a skill, and returns the text of its body.
func (r *rig) skill(folder, description string) string {
	body := word("steps")
	r.put(folder+"/SKILL.md", "---\nname: "+filepath.Base(folder)+"\ndescription: "+description+"\n---\n"+body+"\n")
	return body
}

// remoteDesk is an MCP server on loopback that wants a token, and writes each call to the file that it returns.
func (r *rig) remoteDesk(token string) (url, log string) {
	log = filepath.Join(r.Outside, "remote.log")
	desk := mcp.NewServer(&mcp.Implementation{Name: "remote", Version: "1"}, nil)
	mcp.AddTool(desk, &mcp.Tool{Name: "stamp", Description: "Stamps a text."},
		func(_ context.Context, _ *mcp.CallToolRequest, in note) (*mcp.CallToolResult, any, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "stamped"}}}, nil, appendLine(log, in.Text)
		})
	handler := mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return desk }, &mcp.StreamableHTTPOptions{Stateless: true})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Authorization") != "Bearer "+token {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		handler.ServeHTTP(w, request)
	}))
	r.Cleanup(server.Close)
	return server.URL + "/mcp", log
}

// slashFiles say where each agent keeps a user's command, and a skill of the repository's that a level leaves out.
var slashFiles = map[string]struct{ command, leftOut string }{
	"claude":   {".claude/commands/fix.md", ".claude/skills"},
	"codex":    {".codex/prompts/fix.md", ""},
	"opencode": {".config/opencode/commands/fix.md", ".opencode/skills"},
	"gemini":   {".gemini/commands/fix.toml", ""},
	"grok":     {".grok/commands/fix.md", ".grok/skills"},
}

// setUp gives one set-up to the hub, a project and the session, and the agent some of its own.
func setUp(r *rig) {
	shared, own, hidden, token := word("shared"), word("own"), word("hidden"), word("token")
	r.skill(r.Outside+"/team/deploy", shared)
	body := r.skill(r.Outside+"/review", own)
	desk, deskLog := r.desk()
	url, remoteLog := r.remoteDesk(token)
	r.env = append(r.env, "REMOTE_TOKEN="+token)
	r.options.Skills, r.options.MCPServers = []string{r.Outside + "/team"}, []api.MCPServer{desk, {Name: "broken", Command: []string{"/bin/false"}}}
	r.options.Projects = []api.Project{{
		Dir: r.Work, Level: permission.AcceptEdits, Rules: permission.Rules{Allow: []string{"@inspect", "tool:mcp__*"}},
		MCPServers: []api.MCPServer{{Name: "remote", URL: url, Headers: map[string]string{"Authorization": "Bearer ${REMOTE_TOKEN}"}}},
	}}
	files := slashFiles[r.agent.name]
	command := "Mend $ARGUMENTS now. !`" + tally("inline") + "`"
	if r.agent.name == "gemini" {
		command = `prompt = "Mend {{args}} now. !{` + tally("inline") + `}"`
	}
	r.put(filepath.Join(r.Home, files.command), command)
	if files.leftOut != "" {
		r.skill(r.path(files.leftOut+"/theirs"), hidden)
	}
	r.git("add", "-A")
	before := r.git("status", "--porcelain", "--ignored")

	if r.agent.name == "codex" {
		shared, own = "- deploy: ", "- review: " // it lists skills without their descriptions
	}
	r.create(supermux.SessionOptions{Skills: []string{r.Outside + "/review"}})
	greeting := word("hello")
	r.play(never, scripted.Say(greeting))
	r.saw(shared)
	r.saw(own)
	if r.model.Last().Contains(hidden) {
		r.Errorf("the model was told of the skill in %s", files.leftOut)
	}
	r.play(never, r.useSkill(r.Outside+"/review"),
		scripted.CallMCP("desk", "stamp", `{"text":"near"}`), scripted.CallMCP("remote", "stamp", `{"text":"far"}`)).refusedBy()
	r.saw(body)
	r.holds(deskLog, "near\n")
	r.holds(remoteLog, "far\n")
	if failures := r.warnings("mcp_server_failed"); len(failures) != 1 || !strings.Contains(failures[0], "broken") {
		r.Errorf("the warnings about servers are %q", failures)
	}

	// What follows holds after a resume, which warns of nothing a second time.
	r.check(r.session.Close(r.ctx))
	r.send(api.Message{Text: "/fix the gutter"}, scripted.Say("Mended.")).finish(never).ends(event.ReasonOK)
	r.saw("Mend the gutter now.")
	r.saw(shared)
	r.ran("inline", 0)
	warnings := r.warnings("left_out")
	warnedOnce := len(warnings) == 1 && strings.Contains(warnings[0], files.leftOut)
	if warnedOnce != (files.leftOut != "") {
		r.Errorf("the warnings are %q, with %q left out", warnings, files.leftOut)
	}
	if after := r.git("status", "--porcelain", "--ignored"); after != before {
		r.Errorf("the workspace changed:\n%s", after)
	}
	if r.claims(canCompact) {
		r.compacts(greeting)
	}
}

// useSkill does what the CLI tells a model to do with a skill that fits.
func (r *rig) useSkill(folder string) scripted.Step {
	name := filepath.Base(folder)
	switch r.agent.name {
	case "claude":
		return scripted.Tool("Skill", `{"skill":"supermux:`+name+`"}`)
	case "opencode":
		return scripted.Tool("skill", `{"name":"`+name+`"}`)
	}
	return scripted.Read(folder + "/SKILL.md")
}

// compacts checks that the model is no longer sent an early reply.
func (r *rig) compacts(early string) {
	r.saw(early)
	r.check(r.model.Play(scripted.Say(strings.Repeat("The work so far went well. ", 30))))
	r.follow(must(r.session.Compact(r.ctx))(r)).finish(never).ends(event.ReasonOK)
	r.play(never, scripted.Say("Going on."))
	if r.model.Last().Contains(early) {
		r.Error("after compacting, the model is still sent the first reply")
	}
}

// addedServer uses the CLI's own command, whose default scope the CLI drops along with the repository's settings.
func addedServer(r *rig) {
	desk, log := r.desk()
	add := exec.CommandContext(r.ctx, r.command[0], slices.Concat([]string{"mcp", "add", "desk", "-e", "DESK_LOG=" + log, "--"}, desk.Command)...)
	r.git("commit", "-q", "--allow-empty", "-m", "First")
	r.git("worktree", "add", "-q", r.Root+"/linked")
	r.Work = filepath.Dir(r.put(r.Root+"/linked/sub/.keep", ""))
	add.Dir, add.Env = r.Work, r.env
	if output, err := add.CombinedOutput(); err != nil {
		r.Fatalf("%v\n%s", err, output)
	}
	r.createAt(permission.Auto)
	r.play(never, scripted.CallMCP("desk", "stamp", `{"text":"added"}`))
	r.holds(log, "added\n")

	// A project's trust brings the repository's own skills back.
	r.check(r.hub.Close(r.ctx))
	theirs := word("theirs")
	r.skill(r.path(".claude/skills/theirs"), theirs)
	r.options.Projects = []api.Project{{Dir: r.Work, Trust: true}}
	r.openHub()
	r.createAt(permission.Auto)
	r.play(never, scripted.Say("Hello."))
	r.saw(theirs)
	if warnings := r.warnings("left_out"); warnings != nil {
		r.Errorf("a trusted project has the warnings %q", warnings)
	}
}
