package cli

import (
	"cmp"
	"context"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/console"
)

// This file is run beyond one prompt to a new session: with --continue, and with no prompt.

// flagsOfATurn are the flags of run that are about its one prompt.
func flagsOfATurn() (names []string) {
	var scratch cobra.Command
	new(turnFlags).register(&scratch)
	scratch.Flags().VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	return names
}

// givenFlag returns one of the command's own flags that was given and that matches, or "".
func givenFlag(cmd *cobra.Command, matches func(name string) bool) (found string) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && matches(flag.Name) {
			found = flag.Name
		}
	})
	return found
}

// refuseTurnFlags is for a command that sends no prompt, and so would drop them.
func refuseTurnFlags(cmd *cobra.Command, except ...string) error {
	ofTurn := flagsOfATurn()
	needsPrompt := func(name string) bool {
		return (slices.Contains(ofTurn, name) || name == "ephemeral") && !slices.Contains(except, name)
	}
	if name := givenFlag(cmd, needsPrompt); name != "" {
		return usagef("--%s goes with a PROMPT, and there is none", name)
	}
	return nil
}

// promptUnlessOnTerminal lets run go without its PROMPT where one can be written.
func promptUnlessOnTerminal(cmd *cobra.Command, args []string) error {
	if len(args) == 0 && console.Usable(os.Stdin) && console.Usable(os.Stderr) {
		return nil
	}
	return takes("PROMPT")(cmd, args)
}

// converse opens the prompt, on a new session or on the latest.
func (a *app) converse(cmd *cobra.Command, f *runFlags) error {
	if err := cmp.Or(f.check(cmd), refuseTurnFlags(cmd)); err != nil {
		return err
	}
	return a.onHub(func(ctx context.Context, hub *supermux.Hub, _ []string) (err error) {
		var s target
		if f.goOn {
			s, err = a.latestHere(cmd, hub, f)
		} else {
			s, err = a.createTarget(ctx, hub, f)
		}
		if err != nil {
			return err
		}
		wasOpen := f.goOn && s.info.State.Open()
		return cmp.Or(a.attach(ctx, s, nil), a.leave(s, f.keep || wasOpen))
	})(cmd, nil)
}

// createTarget starts a session that is given no prompt yet.
func (a *app) createTarget(ctx context.Context, hub *supermux.Hub, f *runFlags) (target, error) {
	a.noteIdleRules(f.specFlags, f.session.Rules)
	f.session.Permissions, f.session.Unattended = f.form(), f.ask == askNobody
	s, _, err := a.createAsking(ctx, hub, f.session, nil) // the prompt takes the terminal afterwards
	if err != nil {
		return target{}, err
	}
	a.noteWorktree(s, f.session)
	return findSession(ctx, hub, s.ID())
}

// leave closes a session that has nothing to do, as run does, and says how to come back.
func (a *app) leave(s target, keep bool) error {
	info, err := s.Info(a.life)
	if err != nil {
		return err
	}
	if info.TurnID != "" || info.Queued > 0 || info.Pending > 0 || keep {
		a.notef("Session %s goes on. Come back with: supermux attach %[1]s", s.ID())
		return nil
	}
	if neverPrompted(info) {
		return s.Close(a.life)
	}
	a.notef("Closed %s. Go on with: supermux run --continue", s.ID())
	a.noteWayOut(info)
	return s.Close(a.life)
}

func neverPrompted(s api.Session) bool { return s.NativeID == "" && s.UpdatedAt.Equal(s.CreatedAt) }

func (a *app) noteWayOut(s api.Session) {
	if s.ResumeCommand != "" {
		a.notef("Without supermux and its gate: %s", s.ResumeCommand)
	}
}

// continueLatest sends a prompt to this folder's latest session, and leaves it as open or closed as it was.
func (a *app) continueLatest(cmd *cobra.Command, f *runFlags, prompt string) error {
	message, err := a.turnMessage(cmd, &f.turnFlags, prompt)
	if err := cmp.Or(f.check(cmd), err); err != nil {
		return err
	}
	terminal, err := f.settleAsking(prompt)
	if err != nil {
		return err
	}
	return a.onHub(func(ctx context.Context, hub *supermux.Hub, _ []string) error {
		s, err := a.latestHere(cmd, hub, f)
		if err != nil {
			return err
		}
		a.noteUnreadInput(&f.turnFlags, prompt)
		return a.sendTo(ctx, s, &f.turnFlags, message, terminal, !f.keep && !s.info.State.Open())
	})(cmd, nil)
}

// latestHere finds the folder's latest conversation, and gives it the settings that the flags change.
func (a *app) latestHere(cmd *cobra.Command, hub *supermux.Hub, f *runFlags) (target, error) {
	ctx, o := cmd.Context(), f.session
	usable := append(flagsOfATurn(), "continue", "agent", "dir", "run", "keep", "level", "permissions", "model", "effort")
	if name := givenFlag(cmd, func(name string) bool { return !slices.Contains(usable, name) }); name != "" {
		return target{}, usagef("--%s is fixed when a session is created, so --continue cannot apply it; leave one of them out", name)
	}
	sessions, err := hub.Sessions(ctx)
	if err != nil {
		return target{}, err
	}
	dir := realPath(o.Dir)
	sessions = slices.DeleteFunc(api.SessionFilter{Agent: o.Agent, Run: o.Run}.Select(sessions), func(s api.Session) bool {
		isHere := s.Dir == dir || homeOf(s) == dir
		return !isHere || neverPrompted(s) || s.Parent != ""
	})
	if len(sessions) == 0 {
		return target{}, api.Errorf(api.ErrSessionNotFound,
			"there is no conversation to continue in %s; leave out --continue, or take one in with supermux adopt", dir)
	}
	id := slices.MinFunc(sessions, latestFirst).ID
	if form := f.form(); form != nil {
		_, err = hub.Session(id).SetPermissions(ctx, form)
	}
	if err == nil && o.Model+o.Effort != "" {
		_, err = hub.Session(id).SetModel(ctx, supermux.ModelOptions{Model: o.Model, Effort: o.Effort})
	}
	if err != nil {
		return target{}, err
	}
	s, err := findSession(ctx, hub, id)
	if err == nil {
		a.notef("Continuing %s (%s): %s", id, s.info.Agent, s.info.Title)
	}
	return s, err
}
