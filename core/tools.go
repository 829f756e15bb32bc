package core

import (
	"context"
	"slices"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/core/internal/projection"
	"github.com/supermux-go/supermux/internal/hosttools"
)

type toolSessionKey struct{}

// ToolSession returns the session on whose behalf a host tool runs.
func ToolSession(ctx context.Context) string {
	id, _ := ctx.Value(toolSessionKey{}).(string)
	return id
}

// tools are the host tools that the session is offered.
func (s *session) tools() []hosttools.Tool {
	return slices.DeleteFunc(slices.Clone(s.hub.options.Tools), func(t hosttools.Tool) bool {
		return s.options.NoTools || len(s.options.Tools) > 0 && !slices.Contains(s.options.Tools, t.Name)
	})
}

// answerToolLines has the host tools answer what the bridge sent and the gate allowed.
func (s *session) answerToolLines() {
	l, v := s.launch, s.view
	for entry, cancel := range l.running {
		line := v.ToolLines[entry]
		if line == nil {
			delete(l.running, entry)
		}
		if line == nil || line.AllowedAt != 0 && (!v.Sweep.IsZero() || v.Turn != nil && v.Turn.Ending != nil) {
			cancel()
		}
	}
	for entry, line := range v.ToolLines {
		if l.running[entry] != nil {
			continue
		}
		if line.AllowedAt != 0 && line.AllowedAt <= l.head {
			reply := hosttools.Refusal(line.Line, "The host restarted during this call, so whether it took effect is unknown.")
			s.commit(projection.Note{}, adapters.Frame{To: entry, Line: reply})
			continue
		}
		if l.tools == nil {
			l.tools, _ = hosttools.NewServer(s.tools()) // Open checked them all
		}
		ctx, cancel := context.WithCancel(context.WithValue(l.life, toolSessionKey{}, s.id))
		l.running[entry] = cancel
		go func() {
			reply := l.tools.Handle(ctx, line.Line)
			s.post(func() {
				if s.launch == l && s.live() && s.tryCommit(projection.Note{}, adapters.Frame{To: entry, Line: reply}) != nil {
					s.commit(projection.Note{}, adapters.Frame{To: entry, Line: hosttools.Refusal(line.Line, "The tool ran, but its result is too large.")})
				}
			})
		}()
	}
}
