package conformance

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/verify/scripted"
	"github.com/supermux-go/supermux/permission"
)

// capability is a field of [api.Capabilities], and a row of the support table.
type capability struct {
	field, title string
	// options ask for it in a new session, and use asks for it during a turn. A capability with
	// neither is the agent's to exercise, so a caller cannot ask for it.
	options *supermux.SessionOptions
	use     func(*rig) error
}

var (
	canAsk = &capability{field: "Asks", title: "Permission requests and portable levels",
		options: &supermux.SessionOptions{Permissions: level(permission.Ask)}}
	canVeto = &capability{field: "Veto", title: "Deny rules under a native spec",
		options: &supermux.SessionOptions{Rules: permission.Rules{Deny: []string{"git push"}}}}
	canTellWhy      = &capability{field: "RefusalMessage", title: "A refusal's message reaches the model"}
	canGoOn         = &capability{field: "GoesOn", title: "The turn goes on after a refusal"}
	canQuestion     = &capability{field: "Questions", title: "Questions"}
	canApprovePlans = &capability{field: "PlanApproval", title: "Plan approval"}
	canDelegate     = &capability{field: "Subagents", title: "Subagents"}
	canResume       = &capability{field: "Resume", title: "Resume"}
	canFork         = &capability{field: "Fork", title: "Fork",
		use: func(r *rig) error { return errorOf(r.session.Fork(r.ctx, supermux.ForkOptions{})) }}
	canRewind = &capability{field: "Rewind", title: "Rewind the conversation, with an undo",
		use: func(r *rig) error { return errorOf(r.session.Undo(r.ctx, api.UndoOptions{Conversation: true})) }}
	canSteer = &capability{field: "Steer", title: "Steer a running turn",
		use: func(r *rig) error {
			return errorOf(r.session.SendMessage(r.ctx, api.Message{Text: "unsupported", IfBusy: api.Steer}))
		}}
	canCompact = &capability{field: "Compact", title: "Compact on request",
		use: func(r *rig) error { return errorOf(r.session.Compact(r.ctx)) }}
	canPickModel = &capability{field: "Model", title: "Model, at creation",
		options: &supermux.SessionOptions{Model: "one"}}
	canChangeModel = &capability{field: "LiveModel", title: "Model, live",
		use: func(r *rig) error {
			return errorOf(r.session.SetModel(r.ctx, supermux.ModelOptions{Model: r.agent.models[0]}))
		}}
	canPickEffort = &capability{field: "Effort", title: "Effort, at creation",
		options: &supermux.SessionOptions{Effort: "high"}}
	canChangeEffort = &capability{field: "LiveEffort", title: "Effort, live",
		use: func(r *rig) error { return errorOf(r.session.SetModel(r.ctx, supermux.ModelOptions{Effort: "high"})) }}
	canSeeImages = &capability{field: "Images", title: "Images",
		use: func(r *rig) error {
			return errorOf(r.session.SendMessage(r.ctx, api.Message{Text: "unsupported", Images: []api.Image{picture()}}))
		}}
	canTakeInstructions = &capability{field: "Instructions", title: "Extra instructions",
		options: &supermux.SessionOptions{Instructions: "Be brief."}}
	canUseMCP = &capability{field: "MCP", title: "MCP servers and host tools",
		options: &supermux.SessionOptions{MCPServers: []api.MCPServer{{Name: "desk", Command: []string{"/bin/cat"}}}}}
	canCountTokens = &capability{field: "Tokens", title: "Token usage and budget",
		options: &supermux.SessionOptions{Budget: api.Budget{Tokens: 1000}}}
	canCountCost = &capability{field: "Cost", title: "Cost and cost budget",
		options: &supermux.SessionOptions{Budget: api.Budget{CostUSD: 1}}}
)

var capabilities = []*capability{
	canAsk, canVeto, canTellWhy, canGoOn, canQuestion, canApprovePlans, canDelegate, canResume, canFork, canRewind, canSteer,
	canPickModel, canChangeModel, canPickEffort, canChangeEffort, canSeeImages, canTakeInstructions, canUseMCP,
	canCountTokens, canCountCost, canCompact,
}

func (c *capability) claimedBy(a agent) bool {
	return reflect.ValueOf(a.describe().Capabilities).FieldByName(c.field).Bool()
}

func errorOf[T any](_ T, err error) error { return err }

// unsupported asks for everything that the agent does not claim.
func unsupported(r *rig) {
	var options, uses []*capability
	for _, c := range capabilities {
		if !c.claimedBy(r.agent) && c.options != nil {
			options = append(options, c)
		} else if !c.claimedBy(r.agent) && c.use != nil {
			uses = append(uses, c)
		}
	}
	refused := func(what string, want api.Code, err error) {
		if !errors.Is(err, want) {
			r.Errorf("%s: got %v, want %s", what, err, want)
		}
	}

	// The real program is behind a wrapper that notes each start.
	started := filepath.Join(r.Work, "started")
	r.command = []string{"/bin/sh", "-c", `: > "$0"; exec "$@"`, started, r.command[0]}
	foreign := supermux.SessionOptions{Permissions: permission.Spec{Kind: permission.FamilyAntigravity}}
	refused("another family's spec", api.ErrInvalidInput, errorOf(r.tryCreate(foreign)))
	for _, c := range options {
		refused(c.title, api.ErrUnsupportedOperation, errorOf(r.tryCreate(*c.options)))
	}
	if _, err := os.Stat(started); err == nil || len(must(r.hub.Sessions(r.ctx))(r)) > 0 {
		r.Error("a refused session left a process or a record behind")
	}
	if len(uses) == 0 {
		return
	}

	r.create(supermux.SessionOptions{})
	hold := scripted.NewHold()
	turn := r.begin(hold.Step())
	r.await(hold.Reached(), "the model call")
	for _, c := range uses {
		refused(c.title, api.ErrUnsupportedOperation, c.use(r))
	}
	hold.Release()
	turn.finish(never).ends(event.ReasonOK)
	sessions := must(r.hub.Sessions(r.ctx))(r)
	if s := sessions[0]; len(sessions) != 1 || s.Queued != 0 || s.Model != "" || s.Effort != "" || len(r.model.Requests()) != 1 {
		r.Errorf("a refused operation had an effect: %d model calls, sessions %+v", len(r.model.Requests()), sessions)
	}
}
