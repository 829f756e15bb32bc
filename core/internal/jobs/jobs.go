// Package jobs has the host tools answer the lines that came over their bridge
// and that the gate allowed.
package jobs

import (
	"context"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/core/internal/launch"
	"github.com/supermux-go/supermux/core/internal/loop"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/internal/hosttools"
)

// Call is what a host tool can learn of the call that it serves.
type Call struct {
	Session string
	// ID is the same whichever hub runs the call, and is valid as a session's id.
	ID string
	// Life ends with the hub. The call's own context also ends with an interrupt.
	Life context.Context
}

type callKey struct{}

// CallOf returns the call from a host tool's context.
func CallOf(ctx context.Context) Call {
	call, _ := ctx.Value(callKey{}).(Call)
	return call
}

// Runner runs the jobs of one launch. It is used only in its session's rounds.
type Runner struct {
	Session string
	View    *projection.Projection
	Process *launch.Process
	Loop    *loop.Loop
	// Tools are those that the session is offered.
	Tools []hosttools.Tool

	server *hosttools.Server
	// running has a way to cancel each job that was started, by its entry.
	running map[uint64]context.CancelFunc
}

// Advance starts the jobs that are new, and cancels those that nobody waits for.
func (r *Runner) Advance() {
	turnStopped := !r.View.Sweep.IsZero() || r.View.Interrupted()
	for entry, cancel := range r.running {
		switch job := r.View.Jobs[entry]; {
		case job == nil:
			delete(r.running, entry)
			cancel()
		case job.AllowedAt != 0 && turnStopped:
			cancel()
		}
	}
	for entry, job := range r.View.Jobs {
		switch {
		case r.running[entry] != nil:
		case job.AllowedAt != 0 && r.Process.Inherited(job.AllowedAt) && !r.repeatable(job):
			r.refuse(entry, job, "The host restarted during this call, so whether it took effect is unknown.")
		default:
			r.start(entry, job)
			r.Loop.Wake() // the turn may have been stopped already
		}
	}
}

func (r *Runner) repeatable(job *projection.Job) bool {
	name, _, _ := hosttools.ParseCall(job.Line)
	return hosttools.Find(r.Tools, name).Repeatable
}

func (r *Runner) start(entry uint64, job *projection.Job) {
	if r.server == nil {
		r.server, _ = hosttools.NewServer(r.Tools) // the hub checked them all when it opened
		r.running = map[uint64]context.CancelFunc{}
	}
	call := Call{Session: r.Session, ID: r.View.NameAfter("s", entry), Life: r.Loop.Life}
	ctx, cancel := context.WithCancel(context.WithValue(r.Process.Life, callKey{}, call))
	r.running[entry] = cancel
	r.Loop.Guest(func() {
		r.server.Serve(ctx, job.Line, func(reply []byte) {
			r.Loop.Post(func() { r.reply(entry, job, reply) })
		})
	})
}

func (r *Runner) reply(entry uint64, job *projection.Job, reply []byte) {
	if r.Process.Life.Err() != nil || r.View.Exited {
		return
	}
	err := r.Process.TryCommit(projection.Note{}, adapters.Frame{To: entry, Line: reply})
	if err != nil {
		r.refuse(entry, job, "The tool ran, but its result is too large.")
	}
}

func (r *Runner) refuse(entry uint64, job *projection.Job, message string) {
	r.Process.Commit(projection.Note{}, adapters.Frame{To: entry, Line: job.Source.Refuse(job.Line, message)})
}
