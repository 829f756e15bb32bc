package claude

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/supermux-go/supermux/adapters/internal/common"
)

// title names the agent in a message.
const title = "Claude Code"

// notice reads what the CLI would show its user in a terminal.
func (d *decoder) notice(f *frame) {
	switch f.Subtype {
	case "informational":
		d.informed(f)
	case "model_refusal_fallback", "model_fallback":
		d.warn("model_changed", fmt.Sprintf("%s is using %s instead of %s", title, f.FallbackModel, f.OriginalModel))
	case "compact_boundary":
		d.emit(f.subagent(), common.Compacted(title))
	case "session_writes_lost":
		d.warn("conversation_not_saved", title+" could not save all of the conversation, so a resume may miss "+
			"a part of it; free some disk space")
	}
}

func (d *decoder) informed(f *frame) {
	if f.StopsTurn && d.turn.open {
		d.turn.stoppedBy = cmp.Or(f.Submitted.Reason, f.Content, "it gave no reason")
	} else if f.Level == "warning" && f.Content != "" {
		d.warn("agent_warning", f.Content)
	}
}

// checkServers reads the list that opens every turn, and reports each failure once.
func (d *decoder) checkServers(servers []serverStatus) {
	for _, server := range servers {
		if server.Status == "failed" && !slices.Contains(d.FailedServers, server.Name) {
			d.FailedServers = append(d.FailedServers, server.Name)
			d.emit("", common.ServerFailed(server.Name, ""))
		}
	}
}

// checkAccount warns a subscriber who is about to pay by the token. On pipes the CLI prefers a key
// without asking, even one that the user has turned down in its own dialog.
func (d *decoder) checkAccount(a account) {
	hasKey := a.KeySource != "" && a.KeySource != "none"
	if a.TokenSource == "claude.ai" && hasKey {
		d.warn("api_key_in_use", fmt.Sprintf("%s uses the key from %s instead of your subscription, so you are "+
			"billed by the token; unset it to use the subscription", title, a.KeySource))
	}
}
