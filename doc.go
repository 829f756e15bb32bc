// Package supermux drives coding agents, such as Claude Code, Codex and any ACP
// agent, behind one API and one permission gate.
//
// [Open] starts a hub in this process, and [Connect] joins one that is running.
// Both give a [Hub], which creates a [Session] for each agent. A message begins
// a [Turn], whose events include the agent's requests:
//
//	hub, err := supermux.Open(ctx, supermux.Options{StateDir: dir})
//	s, err := hub.Create(ctx, supermux.SessionOptions{Agent: "claude", Dir: repo})
//	turn, err := s.Send(ctx, "fix the failing test")
//	for e, err := range turn.Events(ctx) {
//		if request, ok := e.Body.(event.PermissionRequest); ok {
//			err = s.Respond(ctx, request.RequestID, permission.Answer{Kind: permission.AllowOnce})
//		}
//	}
//
// All handles are safe for concurrent use. Errors carry a code from package
// [github.com/supermux-go/supermux/api] and match with errors.Is. A session's
// events arrive once each and in order, however slowly they are read and however
// often the hub restarts.
//
// Each agent runs under a keeper, a process that outlives the hub. The keeper
// is this same program, entered from an init function before main, so an init
// function of yours may run there too. If that would do harm, set
// [Options.KeeperBinary].
package supermux
