package conformance

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/verify/scripted"
	"github.com/supermux-go/supermux/permission"
)

// choose returns the ids of the options with those labels.
func choose(q event.Question, labels ...string) (ids permission.Values) {
	for _, option := range q.Options {
		if slices.Contains(labels, option.Label) {
			ids = append(ids, option.ID)
		}
	}
	return ids
}

func questions(r *rig) {
	r.createAt(permission.Ask)
	// ask checks which words reached the model a second time: the first is in its own question.
	ask := func(answer func([]event.Question) permission.Answer, want []string, asked ...scripted.Question) {
		r.Helper()
		turn := r.begin(scripted.Ask(asked...), scripted.Say("Thanks."))
		form := expect[event.UserQuestion](turn)
		if len(form.Questions) != len(asked) {
			r.Fatalf("%d questions were asked, but the form is %+v", len(asked), form)
		}
		r.respond(form.RequestID, answer(form.Questions))
		if text := turn.finish(never).ends(event.ReasonOK).result.Text; text != "Thanks." {
			r.Errorf("after the answer the turn's text is %q", text)
		}
		for i, q := range asked {
			if got := form.Questions[i]; !strings.Contains(got.Prompt, q.Text) || len(choose(got, q.Options...)) != len(q.Options) {
				r.Errorf("the question %+v is shown as %+v", q, got)
			}
			for _, label := range q.Options {
				if chosen := strings.Count(r.model.Last().Text, label) > 1; chosen != slices.Contains(want, label) {
					r.Errorf("whether the model was told of %s: %t; the choice was %v", label, chosen, want)
				}
			}
		}
	}
	question := func(several bool) scripted.Question {
		return scripted.Question{Text: word("Which") + "?", Options: []string{word("red"), word("green"), word("blue")}, Several: several}
	}
	pick := func(labels ...string) func([]event.Question) permission.Answer {
		return func(shown []event.Question) permission.Answer {
			answers := map[string]permission.Values{}
			for _, q := range shown {
				answers[q.ID] = choose(q, labels...)
			}
			return permission.Answer{Answers: answers}
		}
	}

	one, two := question(false), question(false)
	want := []string{one.Options[1], two.Options[2]}
	ask(pick(want...), want, one, two)

	if r.agent.name != "codex" { // its tool has no multiple choice
		several := question(true)
		want = []string{several.Options[0], several.Options[2]}
		ask(pick(want...), want, several)
	}

	text := word("mauve")
	ask(func(shown []event.Question) permission.Answer {
		return permission.Answer{Answers: map[string]permission.Values{shown[0].ID: {text}}}
	}, nil, question(false))
	r.saw(text)

	ask(func([]event.Question) permission.Answer { return permission.Answer{Decline: true} }, nil, question(false))
}

func elicitation(r *rig) {
	desk, log := r.desk()
	r.create(supermux.SessionOptions{Permissions: level(permission.Auto), MCPServers: []api.MCPServer{desk}})
	survey := scripted.CallMCP("desk", "survey", `{"text":"What size?"}`)

	turn := r.begin(survey)
	form := expect[event.UserQuestion](turn)
	size := form.Questions[0]
	r.respond(form.RequestID, permission.Answer{Answers: map[string]permission.Values{size.ID: choose(size, "large")}})
	turn.finish(never).ends(event.ReasonOK)
	r.holds(log, "accept large\n")

	turn = r.begin(survey)
	r.respond(expect[event.UserQuestion](turn).RequestID, permission.Answer{Decline: true})
	turn.finish(never).ends(event.ReasonOK)
	r.holds(log, "accept large\ndecline <nil>\n")
}

func plan(r *rig) {
	r.createAt(permission.Ask)
	propose := func(answer permission.Answer, steps ...scripted.Step) *turn {
		r.Helper()
		text := word("step")
		turn := r.begin(append(steps, scripted.LeavePlan("1. "+text+"\n"), scripted.Say("Planned."))...)
		request := turn.request()
		if request.Card != permission.CardPlan || !strings.Contains(request.ToolCall.Plan, text) {
			r.Fatalf("want a plan card that shows %s, got %+v", text, request)
		}
		r.respond(request.RequestID, answer)
		return turn.finish(never).ends(event.ReasonOK)
	}

	feedback := word("shorter")
	propose(permission.Answer{Kind: permission.RejectOnce, Message: feedback}, scripted.EnterPlan()).refusedBy("person")
	if r.agent.describe().Capabilities.RefusalMessage {
		r.saw(feedback)
	}
	propose(allow).refusedBy()

	if got := must(r.session.Info(r.ctx))(r).Permissions; got.Level != permission.Ask {
		r.Errorf("approving a plan changed the permissions to %+v", got)
	}
	r.expect("after the plan", r.writeInside(), asks)
}

// hostTool gives the hub a tool that writes each call to the file that it returns.
func (r *rig) hostTool() string {
	log := filepath.Join(r.Outside, "host.log")
	r.options.Tools = []supermux.Tool{supermux.NewTool("stamp", "Stamps a text.", func(_ context.Context, in note) (string, error) {
		return "stamped " + in.Text, appendLine(log, in.Text)
	})}
	return log
}

// mcpTools calls an MCP server's tool and a host tool, which must be gated alike.
func mcpTools(r *rig) {
	hostLog := r.hostTool()
	desk, deskLog := r.desk()
	r.create(supermux.SessionOptions{Permissions: level(permission.Ask), MCPServers: []api.MCPServer{desk}, Tools: []string{"stamp"}})

	for server, log := range map[string]string{"desk": deskLog, "supermux": hostLog} {
		text := word("letter")
		call := scripted.CallMCP(server, "stamp", `{"text":"`+text+`"}`)
		r.play(deny, call).refusedBy("person")
		r.holds(log, "")

		turn := r.begin(call)
		request := turn.request()
		if got := request.ToolCall; got.Category != permission.MCP || got.Tool != "mcp__"+server+"__stamp" || !strings.Contains(string(got.Input), text) {
			r.Errorf("the request does not show %s's tool and its arguments: %+v", server, got)
		}
		r.respond(request.RequestID, allow)
		turn.finish(never).ends(event.ReasonOK)
		r.holds(log, text+"\n")
		r.saw("stamped " + text)
	}
}

func subagent(r *rig) {
	r.createAt(permission.Ask)

	turn := r.begin(scripted.Subagent(scripted.Run(tally("no")), scripted.Run(tally("yes")), scripted.Say("Helped.")), scripted.Say("Delegated."))
	for _, answer := range []permission.Answer{deny, allow} {
		request := turn.request()
		if turn.events[len(turn.events)-1].SubagentID == "" || request.ToolCall.Category != permission.Execute {
			r.Errorf("want a subagent's command, got %+v", request)
		}
		r.respond(request.RequestID, answer)
	}
	turn.finish(never).ends(event.ReasonOK)
	r.ran("no", 0)
	r.ran("yes", 1)
	has(turn, "a subagent started", func(s event.Subagent) bool { return s.Phase == event.PhaseStarted })
	if turn.result.Text != "Delegated." {
		r.Errorf("the turn's text is %q, want the parent's", turn.result.Text)
	}

	backgroundSubagent(r)
}

// backgroundSubagent holds a subagent back until its parent's turn is over. Its request must still be seen.
func backgroundSubagent(r *rig) {
	hold := scripted.NewHold()
	turn := r.play(never, scripted.Background(hold.Step(), scripted.Run(tally("late")), scripted.Say("Helped.")), scripted.Say("Started."))
	r.await(hold.Reached(), "the subagent's model call")
	hold.Release()
	var asker, began string
	// Claude Code then reports back, in a turn that nobody sent.
	ended, reported := false, r.agent.name != "claude"
	for e, err := range r.session.Events(r.ctx, turn.events[len(turn.events)-1].Seq) {
		r.check(err)
		switch b := e.Body.(type) {
		case event.PermissionRequest:
			r.ran("late", 0)
			asker = e.SubagentID
			r.respond(b.RequestID, allow)
		case event.Subagent:
			ended = ended || b.SubagentID == asker && b.Phase == event.PhaseCompleted
		case event.TurnStart:
			began = e.TurnID
		case event.TurnComplete:
			reported = reported || e.TurnID == began && b.Reason == event.ReasonOK
		}
		if ended && reported {
			r.ran("late", 1)
			r.undoesLateWork(turn.handle)
			return
		}
	}
}
