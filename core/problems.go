package core

import (
	"cmp"
	"slices"

	"github.com/supermux-go/supermux/api"
)

// problems never waits for a session or the bus, since any of them may be what is wrong.
func (h *Hub) problems() []api.Problem {
	return append(h.writer.Problems(), h.sessions.problems()...)
}

func (t *sessions) problems() (problems []api.Problem) {
	for _, s := range t.all() {
		if problem, found := s.Problem(); found {
			problems = append(problems, problem)
		}
	}
	slices.SortFunc(problems, func(a, b api.Problem) int { return cmp.Compare(a.SessionID, b.SessionID) })
	return problems
}
