package conformance

import (
	"maps"
	"slices"
	"testing"

	"github.com/supermux-go/supermux/permission"
)

type scenario struct {
	name, shows string
	play        func(*rig)
	// needs are the capabilities that an agent must claim for the scenario to run on it.
	needs []*capability
	// also are those that it checks on the agents that claim them. See [rig.claims].
	also []*capability
	// family and only narrow it to one family, or to agents by name.
	family permission.Family
	only   []string
	// prompted marks a scenario that a real model can follow too.
	prompted bool
	// bothModels runs it on both of Codex's ways to call tools.
	bothModels bool
}

func with(capabilities ...*capability) []*capability { return capabilities }

// The two that wait on a clock come first, so that the others run meanwhile.
var scenarios = []scenario{
	{name: "slow-answer", play: slowAnswer, only: []string{"codex"},
		shows: "A request waits 40 s on the default model, and the turn waits with it"},
	{name: "resume", play: resume, needs: with(canResume), prompted: true,
		shows: "The same conversation, settings and seq after a close, and after the agent is killed and the hub replaced"},
	{name: "adopt", play: adopt, only: []string{"claude", "codex", "opencode", "gemini", "grok"},
		shows: "A conversation of the plain CLI is found and adopted, and goes back by the printed command"},

	{name: "messages", play: messages, also: with(canCountTokens, canCountCost, canSeeImages, canTakeInstructions),
		shows: "Text, reasoning, usage, instructions and images; queueing, rejecting and idempotency keys"},
	{name: "approve", play: approve, needs: with(canAsk), also: with(canTellWhy, canGoOn), prompted: true, bothModels: true,
		shows: "Allow, deny with a message, and Always, for commands and edits"},
	{name: "interrupt", play: interrupt, needs: with(canAsk), prompted: true, bothModels: true,
		shows: "An interrupt with a request open, a command running, or the model thinking; a close leaves no command"},
	{name: "model-error", play: modelError,
		shows: "A retry, a turn that fails, and the turn after it"},
	{name: "bad-replies", play: badReplies,
		shows: "An empty, censored or broken-off reply and an MCP server that cannot start are reported"},
	{name: "causes", play: causes,
		shows: "A limit that nears warns; a usage limit, a rate limit, an overload and a full context each have their cause"},
	{name: "blocked-prompt", play: blockedPrompt, only: []string{"claude", "gemini", "grok"},
		shows: "`supermux run` fails when the user's own hook blocks the prompt"},
	{name: "stale-login", play: staleLogin, only: []string{"gemini"},
		shows: "A Google login with no token fails at once, and says how to sign in"},
	{name: "signed-out", play: signedOut, only: []string{"claude", "codex", "gemini", "grok"},
		shows: "With no login, a prompt error says how to sign in"},
	{name: "hub-killed", play: hubKilled, needs: with(canAsk), prompted: true,
		shows: "SIGKILL of the hub with a request pending; approved on the next hub, the command runs once"},
	{name: "parked", play: parked, needs: with(canAsk, canGoOn), bothModels: true,
		shows: "With no hub, the keeper refuses requests at their deadline, and the turn goes on"},

	{name: "levels", play: levels, needs: with(canAsk), bothModels: true,
		shows: "Each portable level against reads, edits and commands, and a change in mid-turn"},
	{name: "unattended", play: unattended, needs: with(canAsk, canGoOn), bothModels: true,
		shows: "`supermux run --level auto` does ordinary work, refuses four dangerous things and exits 3"},
	{name: "launch-commands", play: launchCommands, needs: with(canAsk),
		shows: "A repository's hooks, plugins and MCP servers do not start unasked"},
	{name: "veto", play: veto, needs: with(canVeto), bothModels: true,
		shows: "Deny rules and the before-tool hook hold in the loosest native mode"},
	{name: "commit", play: commit, needs: with(canAsk), bothModels: true,
		shows: "`git add` and `git commit` work at `auto`; in Codex's sandbox git's config and hooks stay read-only"},
	{name: "confined", play: confined, needs: with(canAsk, canUseMCP),
		shows: "In supermux's sandbox a script harms nothing, the key stays outside, a held write goes on, and `run_outside` asks"},
	{name: "own-rules", play: ownRules, only: slices.Sorted(maps.Keys(ownRuleFiles)),
		shows: "The user's and the repository's own deny and ask rules hold at `auto` and beside `--deny`; exit 3, the audit and a warning"},
	{name: "own-files", play: ownFiles, only: slices.Sorted(maps.Keys(ownRuleFiles)),
		shows: "The agent's skills, spilled output, background output and memory need no approval"},
	{name: "set-up", play: setUp, also: with(canCompact), only: slices.Sorted(maps.Keys(slashFiles)),
		shows: "Skills, MCP servers by command and URL, a project's level, a slash command, the warning of what is left out, and compacting"},
	{name: "added-server", play: addedServer, only: []string{"claude"},
		shows: "A server from plain `claude mcp add` loads at a level; a project's trust loads the repository's skills"},
	{name: "confined-login", play: confinedLogin, only: []string{"claude"},
		shows: "In the sandbox a subscription's token is refreshed, and the new one is kept"},
	{name: "hosted-search", play: hostedSearch, only: []string{"grok"},
		shows: "A model that can search at its provider is not offered that search"},
	{name: "slash-commands", play: slashCommands, only: []string{"gemini", "grok", "opencode", "claude"},
		shows: "A message that starts with a slash goes to the model, and runs no command of the CLI's"},
	{name: "sandbox", play: sandbox, family: permission.FamilyCodex, bothModels: true,
		shows: "A portable level keeps the sandbox, and leaving it asks"},

	{name: "native-modes", play: nativeModes, prompted: true,
		shows: "Every mode of the agent's native spec, and when a change applies"},
	{name: "bypass-as-user", play: bypassAsUser, family: permission.FamilyClaude,
		shows: "A launch in `bypassPermissions`"},
	{name: "bypass-as-root", play: bypassAsRoot, family: permission.FamilyClaude,
		shows: "Root gets a clear error for `bypassPermissions`"},

	{name: "questions", play: questions, needs: with(canQuestion),
		shows: "Two questions at once, several choices, free text, and declining"},
	{name: "elicitation", play: elicitation, needs: with(canQuestion, canUseMCP), only: []string{"claude", "codex"},
		shows: "An MCP server's form, answered and declined"},
	{name: "plan", play: plan, needs: with(canApprovePlans),
		shows: "The plan card, denied with feedback and then allowed"},
	{name: "mcp", play: mcpTools, needs: with(canUseMCP), prompted: true, bothModels: true,
		shows: "An MCP server's tool and a host tool, denied and allowed"},
	{name: "subagent", play: subagent, needs: with(canDelegate), bothModels: true,
		shows: "A subagent's requests, also after its parent's turn has ended"},

	{name: "typed", play: typedAnswer, needs: with(canAsk), bothModels: true,
		shows: "An answer under a schema at `read-only`, sent back once, after a read-only host tool"},
	{name: "checks", play: checks, needs: with(canAsk),
		shows: "A failed check goes back to the agent in the same turn"},
	{name: "delegate", play: delegate, needs: with(canUseMCP),
		shows: "A task is handed to another agent, whose card names both"},

	{name: "fork", play: fork, needs: with(canFork),
		shows: "A fork has the history and the permissions, and leaves the original alone"},
	{name: "undo", play: undo, needs: with(canAsk), also: with(canRewind),
		shows: "What a file tool and commands changed is shown, undone and redone, and work is saved before `git reset --hard`"},
	{name: "undo-confined", play: undoConfined, needs: with(canAsk),
		shows: "The same in supermux's sandbox"},
	{name: "worktree", play: worktree, needs: with(canAsk, canResume), also: with(canFork),
		shows: "The agent works in a worktree, is resumed there after it was deleted, and forked into another"},
	{name: "steer", play: steer, needs: with(canSteer),
		shows: "A message joins the running turn"},
	{name: "model", play: model, needs: with(canPickModel), also: with(canChangeModel, canPickEffort, canChangeEffort),
		shows: "The model and the effort that reach the API, at creation and after a change"},
	{name: "time-budget", play: timeBudget,
		shows: "A time budget ends the turn, and holds on the next hub"},
	{name: "token-budget", play: tokenBudget, needs: with(canCountTokens), prompted: true,
		shows: "The same for tokens"},
	{name: "cost-cap", play: costCap, needs: with(canAsk),
		shows: "A price stops a turn at its budget of cost, or a warning says that it cannot"},
	{name: "fallback", play: fallback, needs: with(canAsk),
		shows: "At a limit another vendor's agent goes on with the turn, under the same rules, and is told what was done"},
	{name: "run-waits", play: runWaits, needs: with(canDelegate),
		shows: "`supermux run` waits for a background subagent, and not for a server"},
	{name: "background-work", play: backgroundWork, needs: with(canDelegate),
		shows: "A subagent's work outlasts a hub, is counted once, and ends at a budget or an interrupt"},
	{name: "cost-budget", play: costBudget, needs: with(canCountCost),
		shows: "The same for cost"},
	{name: "unsupported", play: unsupported,
		shows: "What the agent does not claim is refused, with no side effect"},
}

// runsOn reports whether the scenario is part of the agent's conformance.
func (s scenario) runsOn(a agent) bool {
	switch {
	case s.family != "" && s.family != a.describe().Family,
		s.only != nil && !slices.Contains(s.only, a.name),
		a.variable != "" && !s.prompted,
		a.model != "" && !s.bothModels:
		return false
	}
	return !slices.ContainsFunc(s.needs, func(c *capability) bool { return !c.claimedBy(a) })
}

func TestConformance(t *testing.T) {
	for _, s := range scenarios {
		t.Run(s.name, func(t *testing.T) {
			t.Parallel()
			for _, a := range agents {
				if !s.runsOn(a) || !a.plays(s.name) {
					continue
				}
				t.Run(a.label(), func(t *testing.T) {
					t.Parallel()
					if allConfined && s.name == "sandbox" {
						t.Skip("Codex's own sandbox is off inside supermux's")
					}
					r := newRig(t, s, a)
					s.play(r)
					for _, c := range r.unchecked {
						t.Errorf("the table says that this scenario checks %q, but it did not", c.title)
					}
				})
			}
		})
	}
}
