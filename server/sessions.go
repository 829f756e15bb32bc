package server

import (
	"cmp"
	"strings"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

type newSession struct {
	api.NewSession
	Owner *string `json:"owner,omitempty" doc:"The one user who may answer. The default is the caller; an empty string is nobody."`
}

func createSession(c *call, in newSession) (api.Session, error) {
	in.NewSession.Owner = *cmp.Or(in.Owner, &c.token.User)
	options := supermux.SessionOptionsFrom(in.NewSession)
	if key := c.r.Header.Get("Idempotency-Key"); key != "" {
		s, err := c.hub.CreateOnce(c.ctx, key, options)
		return describe(c, s, err)
	}
	s, err := c.hub.Create(c.ctx, options)
	return describe(c, s, err)
}

// describe returns the session's state after an operation, or the operation's error.
func describe(c *call, s *supermux.Session, err error) (api.Session, error) {
	if err != nil {
		return api.Session{}, err
	}
	return s.Info(c.ctx)
}

// sessionFilters are the parameters of listSessions.
var sessionFilters = []parameter{
	{"query", "dir", "string", "Only those of this folder and the folders below it."},
	{"query", "state", "string", "Only those in these states, with commas between them."},
	{"query", "run", "string", "Only those of this run."},
	{"query", "agent", "string", "Only those of this agent."},
	{"query", "label", "string", "Only those with these labels, each KEY or KEY=VALUE, with commas between them."},
}

func listSessions(c *call, _ none) ([]api.Session, error) {
	items := func(name string) []string {
		return strings.FieldsFunc(c.query.Get(name), func(r rune) bool { return r == ',' })
	}
	filter := api.SessionFilter{Dir: c.query.Get("dir"), Run: c.query.Get("run"), Agent: c.query.Get("agent"), Labels: items("label")}
	for _, state := range items("state") {
		filter.States = append(filter.States, event.State(state))
	}
	if err := filter.Validate(); err != nil {
		return nil, err
	}
	sessions, err := c.hub.Sessions(c.ctx)
	return filter.Select(sessions), err
}

func getSession(c *call, _ none) (api.Session, error) { return c.session().Info(c.ctx) }

func removeSession(c *call, _ none) (none, error) {
	force, err := c.flag("force", false)
	if err != nil {
		return none{}, err
	}
	if force {
		return none{}, c.session().ForceRemove(c.ctx)
	}
	return none{}, c.session().Remove(c.ctx)
}

func interruptSession(c *call, _ none) (api.Session, error) {
	s := c.session()
	return describe(c, s, s.Interrupt(c.ctx))
}

func closeSession(c *call, _ none) (api.Session, error) {
	s := c.session()
	return describe(c, s, s.Close(c.ctx))
}

func resumeSession(c *call, _ none) (api.Session, error) {
	s := c.session()
	return describe(c, s, s.Resume(c.ctx, supermux.ResumeOptions{}))
}

type fork struct {
	ID    string  `json:"id,omitempty" doc:"The new session's id. The hub picks one by default."`
	Owner *string `json:"owner,omitempty" doc:"As for a new session."`
	Agent string  `json:"agent,omitempty" doc:"Another agent, to hand the conversation over to."`
}

func forkSession(c *call, in fork) (api.Session, error) {
	s, err := c.session().Fork(c.ctx, supermux.ForkOptions{ID: in.ID, Agent: in.Agent, Owner: cmp.Or(in.Owner, &c.token.User)})
	return describe(c, s, err)
}

type sent struct {
	TurnID string `json:"turnId"`
}

func (s *Server) sendMessage(c *call, m api.Message) (sent, error) {
	key := c.r.Header.Get("Idempotency-Key")
	m.Key = cmp.Or(m.Key, key)
	if key != "" && key != m.Key {
		return sent{}, invalid("the Idempotency-Key header and the body's idempotencyKey differ; give one")
	}
	size := len(m.Text)
	for _, image := range m.Images {
		size += len(image.Data)
	}
	if int64(size) > s.options.MaxPrompt {
		return sent{}, tooLarge("the message", s.options.MaxPrompt)
	}
	turn, err := c.session().SendMessage(c.ctx, m)
	if err != nil {
		return sent{}, err
	}
	return sent{turn.ID()}, nil
}

func compactSession(c *call, _ none) (sent, error) {
	if err := c.needsAdmin(); err != nil {
		return sent{}, err
	}
	turn, err := c.session().Compact(c.ctx)
	if err != nil {
		return sent{}, err
	}
	return sent{turn.ID()}, nil
}

type change struct {
	Applied permission.Applied `json:"applied"`
}

func setPermissions(c *call, spec permission.Spec) (change, error) {
	if spec.IsZero() {
		return change{}, invalid(`the body must be a spec, such as {"kind":"portable","level":"ask"}`)
	}
	applied, err := c.session().SetPermissions(c.ctx, spec)
	return change{applied}, err
}

type model struct {
	Model  string `json:"model,omitempty"`
	Effort string `json:"effort,omitempty"`
}

func setModel(c *call, in model) (change, error) {
	applied, err := c.session().SetModel(c.ctx, supermux.ModelOptions{Model: in.Model, Effort: in.Effort})
	return change{applied}, err
}

func setBudgets(c *call, in api.Budgets) (api.Session, error) {
	return c.session().SetBudgets(c.ctx, in)
}

func waitForTurn(c *call, _ none) (supermux.Result, error) {
	ctx, cancel := untilStop(c.ctx)
	defer cancel()
	all, err := c.flag("all", false)
	if err != nil {
		return supermux.Result{}, err
	}
	turn := c.session().Turn(c.r.PathValue("turn"))
	if all {
		return turn.WaitAll(ctx)
	}
	return turn.Wait(ctx)
}

func interruptTurn(c *call, _ none) (api.Session, error) {
	s := c.session()
	return describe(c, s, s.Turn(c.r.PathValue("turn")).Interrupt(c.ctx))
}

func exportSession(c *call) error {
	c.w.Header().Set("Content-Type", "text/markdown; charset=utf-8")
	return c.session().Export(c.ctx, c.w)
}
