package cli

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/config"
)

var errTimedOut = &exitError{exitTimedOut, api.Errorf("timeout", "the time ran out, and the turn goes on; wait again, or interrupt it")}

func (a *app) waitCommand() *cobra.Command {
	var timeout config.Duration
	var r report
	cmd := &cobra.Command{
		Use:   "wait [flags] ID...",
		Short: "Wait for sessions' latest turns, and exit with their code",
		Long: `Wait for the turn of each session's latest message, with all the work that it
caused. The exit code is that of the first one that did not end with 0, or 124
if the time ran out. It answers no requests, and stops no turn.`,
		Example: `  supermux wait "$(supermux run -d 'update the docs')" --timeout 20m
  supermux wait api web --result results.jsonl`,
		Args: takes("ID", "ID..."), ValidArgsFunction: completeSessions,
	}
	wait := a.onHub(func(ctx context.Context, hub *supermux.Hub, ids []string) error {
		if timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeoutCause(ctx, time.Duration(timeout), errTimedOut)
			defer cancel()
		}
		turns, err := latestTurns(ctx, hub, ids)
		if err != nil {
			return cmp.Or(context.Cause(ctx), err)
		}
		for _, turn := range turns {
			err = cmp.Or(err, a.waitFor(ctx, turn, &r))
		}
		return err
	})
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		if r.artifacts != "" && len(ids) > 1 {
			return usagef("--artifacts is for one session; wait for each with a folder of its own")
		}
		return a.reporting(&r, func() error { return wait(cmd, ids) })
	}
	durationFlag(cmd, &timeout, "timeout", "how long to wait (default: for ever)")
	r.register(cmd)
	return cmd
}

type sessionTurn struct {
	session *supermux.Session
	*supermux.Turn
}

func latestTurns(ctx context.Context, hub *supermux.Hub, ids []string) (turns []sessionTurn, err error) {
	for _, id := range ids {
		s, err := findSession(ctx, hub, id)
		if err != nil {
			return nil, err
		}
		info, err := s.current(ctx)
		if err != nil {
			return nil, err
		}
		if info.LastSent == "" {
			return nil, usagef("session %s has no turn to wait for; send it a prompt", s.ID())
		}
		turns = append(turns, sessionTurn{s.Session, s.Turn(info.LastSent)})
	}
	return turns, nil
}

func (a *app) waitFor(ctx context.Context, turn sessionTurn, r *report) error {
	result, err := turn.WaitAll(ctx)
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
		r.results = append(r.results, failed(supermux.Result{SessionID: turn.session.ID(), TurnID: turn.ID()}, err))
		return err
	}
	r.results = append(r.results, result)
	switch {
	case r.path == "-":
	case a.json:
		err = writeResult(a.screen.stdout(), result)
	default:
		err = a.print(nil, "%s %s", result.SessionID, result.Reason)
	}
	return cmp.Or(errors.Join(err, a.writeArtifacts(a.life, r.folder, turn.session)), outcome(result.TurnComplete))
}
