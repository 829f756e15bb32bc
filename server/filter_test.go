package server

import (
	"testing"

	"github.com/supermux-go/supermux/api"
)

func TestSessionsAreFiltered(t *testing.T) {
	r := newRig(t, setup{})
	token := r.token("lister", "ada", api.Viewer)
	dir := r.create("one", `,"run":"docs","title":"First","labels":{"team":"web"}`).Dir
	r.create("two", "")
	for query, want := range map[string]int{
		"": 2, "run=docs": 1, "label=team%3Dweb&state=idle,closed": 1, "label=team%3Dapi": 0, "agent=claude": 0, "dir=" + dir: 2, "dir=/nowhere": 0,
	} {
		equal(t, query, len(as[[]api.Session](r.do(token, "GET /v1/sessions?"+query, "").is(200, "["))), want)
	}
	r.do(token, "GET /v1/sessions?state=asleep", "").fails(400, api.ErrInvalidInput, "not a state")
}
