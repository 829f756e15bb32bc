package editor

import (
	"cmp"
	"context"
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/acpwire"
	"github.com/supermux-go/supermux/internal/testkit/pinned"
	"github.com/supermux-go/supermux/internal/verify/scripted"
	"github.com/supermux-go/supermux/permission"
)

func TestMain(m *testing.M) { os.Exit(pinned.Main(m, pinned.Claude, pinned.Codex)) }

// playReal has a real CLI play the steps for an editor that picks those options in
// turn. It gives the requests that the editor got, and the files that were made.
func playReal(t *testing.T, agent string, picks []string, steps func(work string) []scripted.Step) (asked, files []string) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	program := pinned.Require(t, pinned.Agents[agent])
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	scratch, err := scripted.NewScratch()
	must(err)
	defer func() { _ = scratch.Remove() }()
	model, err := scripted.Start(agent)
	must(err)
	defer model.Close()
	env, err := model.Env(scratch.Home)
	must(err)
	must(model.Play(append(steps(scratch.Work), scripted.Say("Finished"))...))
	hub, err := supermux.Open(ctx, supermux.Options{StateDir: scratch.State, Env: env, Config: supermux.Config{
		Agents: map[string]supermux.Agent{agent: {Command: []string{program}}},
	}})
	must(err)
	defer hub.Close(t.Context())

	ours, theirs := net.Pipe()
	served := make(chan error, 1)
	go func() {
		session := supermux.SessionOptions{Agent: agent, Permissions: permission.Portable{Level: permission.Ask}}
		served <- Serve(ctx, ctx, hub, Options{Agent: api.Agent{Name: agent}, Session: session, Create: hub.Create}, ours, ours)
	}()
	var said string
	editor := jsonrpc2.NewConn(ctx, jsonrpc2.NewPlainObjectStream(theirs), jsonrpc2.HandlerWithError(
		func(_ context.Context, _ *jsonrpc2.Conn, r *jsonrpc2.Request) (any, error) {
			var response acpwire.PermissionResponse
			if r.Notif {
				var n struct{ Update acpwire.Chunk }
				if json.Unmarshal(*r.Params, &n) == nil && n.Update.Update == agentChunk {
					said += n.Update.Content.Text
				}
			} else if asked = append(asked, string(*r.Params)); len(asked) <= len(picks) {
				response.Outcome.Outcome, response.Outcome.OptionID = "selected", picks[len(asked)-1]
			}
			return response, nil
		}))
	var created sessionResponse
	var end promptResponse
	must(editor.Call(ctx, "session/new", sessionRequest{Cwd: scratch.Work}, &created))
	must(editor.Call(ctx, "session/prompt", json.RawMessage(`{"sessionId":"`+created.SessionID+`","prompt":[{"type":"text","text":"go"}]}`), &end))
	must(cmp.Or(editor.Close(), <-served))
	if end.StopReason != "end_turn" || len(asked) != len(picks) || strings.Count(said, "Finished") != 1 {
		t.Fatalf("it said %q and ended with %s, after asking %q", said, end.StopReason, asked)
	}
	files, _ = filepath.Glob(scratch.Work + "/*.txt")
	for i, file := range files {
		files[i] = filepath.Base(file)
	}
	return asked, files
}

func TestRealClaude(t *testing.T) {
	asked, files := playReal(t, "claude", []string{"allow_once", "reject_once"}, func(work string) []scripted.Step {
		return []scripted.Step{scripted.Write(work+"/yes.txt", "hello\n"), scripted.Run("touch no.txt")}
	})
	if !slices.Equal(files, []string{"yes.txt"}) || !strings.Contains(asked[0], `"newText":"hello\n"`) {
		t.Errorf("it made %q, after asking %q", files, asked)
	}
}

func TestRealCodexLeavesItsSandboxForGoodOnlyIfConfirmed(t *testing.T) {
	picks := []string{"allow_always", "reject_once", "allow_always", "confirm:allow_always"}
	asked, files := playReal(t, "codex", picks, func(string) []scripted.Step {
		return []scripted.Step{scripted.RunUnsandboxed("touch no.txt"), scripted.RunUnsandboxed("touch yes.txt")}
	})
	if !slices.Equal(files, []string{"yes.txt"}) || !strings.Contains(asked[3], "Are you sure?") {
		t.Errorf("it made %q, after asking %q", files, asked)
	}
}
