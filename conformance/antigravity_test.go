package conformance

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"testing"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/verify/scripted"
	"github.com/supermux-go/supermux/permission"
)

func init() { roles["as-agy"] = serveFakeAgy }

// TestFakeAntigravity takes the adapter through the SDK against a fake that is written from the
// documented frames. It shows nothing about the real CLI.
func TestFakeAntigravity(t *testing.T) {
	for name, play := range map[string]func(*rig){
		"native-modes": nativeModes, "token-budget": tokenBudget,
		"interrupt": agyInterrupt, "lost-conversation": agyLostConversation, "cannot-ask": agyCannotAsk,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(context.Background(), patience())
			t.Cleanup(cancel)
			r := &rig{T: t, ctx: ctx, agent: agent{name: "antigravity"}}
			r.Scratch, r.command = must(scripted.NewScratch())(r), []string{must(os.Executable())(r), "as-agy"}
			t.Cleanup(func() { r.check(r.Remove()) })
			r.env = []string{"HOME=" + r.Home, "PATH=" + os.Getenv("PATH")}
			play(r)
		})
	}
}

func agyInterrupt(r *rig) {
	r.create(supermux.SessionOptions{Permissions: permission.Antigravity{Mode: "bypass"}})
	for range 3 {
		turn := r.begin(scripted.Run("sleep 600"), scripted.Run(tally("late")))
		for e, err := range turn.handle.Events(r.ctx) {
			if r.check(err); e.Body.Kind() == event.KindToolCall {
				break
			}
		}
		// The next prompt is waiting just as the interrupted process exits.
		next := r.begin(scripted.Run(tally("next")))
		r.check(r.session.Interrupt(r.ctx))
		turn.finish(never).ends(event.ReasonInterrupted)
		next.finish(never).ends(event.ReasonOK)
	}
	r.ran("late", 0)
	r.ran("next", 3)
	if got := must(filepath.Glob(r.Home + "/conversation*"))(r); len(got) != 1 {
		r.Errorf("want one conversation, got %q", got)
	}
}

func agyLostConversation(r *rig) {
	r.create(supermux.SessionOptions{Permissions: permission.Antigravity{Mode: "bypass"}})
	r.play(never, scripted.Say("Hello."))
	r.check(r.session.Close(r.ctx))
	stored := must(filepath.Glob(r.Home + "/conversation*"))(r)[0]
	r.check(os.Rename(stored, r.Home+"/away"))
	if err := r.session.Resume(r.ctx, supermux.ResumeOptions{}); !errors.Is(err, api.ErrAgentFailed) {
		r.Fatalf("resuming a lost conversation: got %v, want agent_failed", err)
	}
	r.check(os.Rename(r.Home+"/away", stored))
	r.play(never, scripted.Say("Again."))
	if got := string(must(os.ReadFile(stored))(r)); !strings.Contains(got, "Hello.") || !strings.Contains(got, "Again.") {
		r.Errorf("the conversation holds %q", got)
	}
}

func agyCannotAsk(r *rig) {
	for _, o := range []supermux.SessionOptions{{Permissions: level(permission.Auto)}, {Rules: permission.Rules{Deny: []string{"rm"}}}} {
		if _, err := r.tryCreate(o); !errors.Is(err, api.ErrUnsupportedOperation) {
			r.Errorf("%+v: got %v, want unsupported_operation", o, err)
		}
	}
	if got := must(os.ReadDir(r.Home))(r); len(got) > 0 {
		r.Errorf("the CLI was started, and left %v", got)
	}
}

// fakeAgy follows a prompt that is made of [scripted.Step.Words].
type fakeAgy struct {
	mode   string
	bypass bool
	step   int
}

func serveFakeAgy(ctx context.Context, args []string) error {
	var a fakeAgy
	flags := flag.NewFlagSet("agy", flag.ContinueOnError)
	flags.String("input-format", "", "")
	flags.String("output-format", "", "")
	flags.StringVar(&a.mode, "mode", "", "")
	flags.BoolVar(&a.bypass, "dangerously-skip-permissions", false, "")
	id := flags.String("conversation", "none", "")
	if err := flags.Parse(args); err != nil {
		return err
	}
	stored := func() string { return filepath.Join(os.Getenv("HOME"), *id) }
	if !exists(stored()) {
		*id = word("conversation")
	}
	if err := appendLine(stored(), "launched"); err != nil {
		return err
	}
	a.step = 100 * os.Getpid() // the real count goes on across launches
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	fmt.Printf(`{"event":"init","conversation_id":%q,"init":{}}`+"\nnot JSON\n", *id)
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var in struct {
			Message struct{ Content []struct{ Text string } }
		}
		if err := errors.Join(json.Unmarshal(lines.Bytes(), &in), appendLine(stored(), lines.Text())); err != nil {
			return err
		}
		result := a.turn(ctx, in.Message.Content[0].Text)
		if ctx.Err() != nil {
			fmt.Println(`{"event":"result","result":{"status":"ERROR","error":"interrupted"}}`)
			return ctx.Err()
		}
		fmt.Printf(`{"event":"result","result":{"status":"SUCCESS"%s}}`+"\n", result)
	}
	return nil
}

func (a *fakeAgy) update(state, kind, fields string) {
	fmt.Printf(`{"event":"step_update","step_update":{"step_index":%d,"state":%q,"step_type":%q,%s}}`+"\n", a.step, state, kind, fields)
}

// turn returns further fields for the result. A denial ends it, as a success.
func (a *fakeAgy) turn(ctx context.Context, prompt string) string {
	for _, order := range strings.Split(prompt, "\n- ")[1:] {
		a.step++
		verb, object, _ := strings.Cut(order, ": ")
		switch {
		case ctx.Err() != nil:
		case strings.HasPrefix(verb, "Reply"):
			a.update("DONE", "agent_response", fmt.Sprintf(`"text_delta":%q,"usage":{"input_tokens":100,"output_tokens":10}`, object))
		case strings.HasPrefix(verb, "Run"):
			if !a.tool(ctx, "run_command", "CommandLine", object, a.bypass, exec.CommandContext(ctx, "sh", "-c", "exec "+object).Run) {
				return `,"denied_actions":[{"action":"command","display_name":"RunCommand"}]`
			}
		default:
			path := strings.Fields(verb)[5]
			write := func() error { return os.WriteFile(path, []byte(object), 0o600) }
			if !a.tool(ctx, "write_to_file", "TargetFile", path, a.bypass || a.mode == "accept-edits", write) {
				return `,"denied_actions":[{"action":"write_file","display_name":"WriteFile"}]`
			}
		}
	}
	return ""
}

func (a *fakeAgy) tool(ctx context.Context, name, key, value string, allowed bool, do func() error) bool {
	fields := fmt.Sprintf(`"tool_name":%q,"tool_info":{"parameters":{%q:%q}}`, name, key, value)
	a.update("ACTIVE", "tool", fields)
	state := "DONE"
	if allowed && do() != nil {
		state = "ERROR"
	}
	if ctx.Err() == nil {
		a.update(state, "tool", fields)
	}
	return allowed
}
