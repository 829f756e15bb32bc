package cli

import (
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/daemon"
)

var (
	// givesWork are the commands whose whole purpose is to set an agent to work.
	givesWork = []string{"supermux run", "supermux send", "supermux fork", "supermux compact", "supermux adopt", "supermux acp"}
	// mayGiveWork can do that too, but are also how a person answers a program's requests.
	mayGiveWork = []string{"supermux attach", "supermux serve"}
)

// checkHubsConfig keeps the user's rules from being passed over without a word, which would happen if
// a program's own hub held the state folder, or if the hub were another machine's.
func (a *app) checkHubsConfig(ctx context.Context, hub *supermux.Hub) error {
	refuses, warns := slices.Contains(givesWork, a.command), slices.Contains(mayGiveWork, a.command)
	matters := refuses || warns
	if !matters || !a.config.ConcernsHub() {
		return nil
	}
	if a.server != "" {
		if rules := a.config.SDK.Rules; len(rules.Deny)+len(rules.Ask) > 0 {
			a.warn("config", "the deny and ask rules in "+a.config.Path+" do not hold on a server, which follows its own config")
		}
		return nil
	}
	info, err := hub.Info(ctx)
	if err != nil {
		return err
	}
	// The command's hubs of the first release follow the file, but do not say so.
	olderOwnHub := info.ConfigFile == "" && daemon.IsOwnProcess(info.PID)
	if olderOwnHub || sameFile(info.ConfigFile, a.config.Path) {
		return nil
	}
	problem := fmt.Sprintf("the hub that has %s (pid %d) does not follow %s, so your rules would not hold", supermux.DefaultStateDir(), info.PID, a.config.Path)
	if warns {
		a.warn("config", problem)
		return nil
	}
	return api.Errorf(api.ErrInvalidInput, "%s; have its program open it with config.Load or another StateDir, "+
		"or make way with supermux hub stop --detach", problem)
}

func sameFile(a, b string) bool {
	first, errFirst := os.Stat(a)
	second, errSecond := os.Stat(b)
	return errFirst == nil && errSecond == nil && os.SameFile(first, second)
}
