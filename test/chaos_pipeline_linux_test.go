package test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/testkit/scratch"
	"github.com/supermux-go/supermux/permission"
)

// TestChaosInAPipeline kills the hub at random while sessions raise sandbox cards, delegate,
// fall back, are checked and are undone. The disk then says whether anything was lost or done twice.
func TestChaosInAPipeline(t *testing.T) {
	outside := outsideFolder(t)
	k := newKillable(t, api.Limits{}, 3*time.Minute+time.Duration(*kills)*3*time.Second)
	var over atomic.Bool
	var rounds int
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		for ; rounds == 0 || !over.Load(); rounds++ {
			pipelineRound(k.rig, filepath.Join(outside, fmt.Sprint(rounds)))
		}
	}()
	random := rand.New(rand.NewPCG(*chaosSeed, 1))
	for i := 0; i < *kills && !t.Failed(); i++ {
		time.Sleep(time.Duration(random.IntN(400_000)) * time.Microsecond)
		k.kill()
		k.start()
	}
	over.Store(true)
	<-finished
	t.Logf("%d kills in %d rounds: nothing lost or repeated", *kills, rounds)
}

func pipelineRound(r *rig, outside string) {
	r.ok(os.Mkdir(outside, 0o700))
	repo := scratch.Repository(r, "echo precious > notes")
	repo.Write("job.sh", "echo ran >> job; echo ran >> "+outside+"/job")
	before := repo.Contents()
	o := confinedAt(permission.Bypass)
	o.Dir, o.Fallback, o.Delegates = repo.Dir, []string{"spare"}, []string{"demo"}
	s := r.create(o)
	turn := must(s.SendMessage(r.ctx, api.Message{Checks: []string{"test -e child"}, Text: "script: run sh job.sh ;; run rm -r notes ;; " +
		`mcp supermux delegate {"agent":"demo","prompt":"script: run echo ran >> child\nsay from-the-child"} ;; usage-limit`}))
	cards := 0
	for e, err := range turn.Events(r.ctx) {
		r.ok(err)
		if request, ok := e.Body.(event.PermissionRequest); ok {
			cards++
			r.ok(s.Respond(r.ctx, request.RequestID, permission.Answer{OptionID: request.Options[0].ID}))
		}
	}
	result := r.wait(turn, event.ReasonOK)
	equal(r, "the cards, agent, checks and refusals", fmt.Sprint(cards, result.Agent, len(result.Checks), len(result.Refusals)), "1spare1 0")
	answers := 0
	for _, message := range bodies[event.AssistantMessage](r.history(s)) {
		answers += strings.Count(message.Text, "from-the-child")
	}
	equal(r, "the child's answers", answers, 1)
	equal(r, "the changes", result.Changes.String(), "3 files changed, +2 -1")
	r.holds(outside+"/job", "ran")

	after := repo.Contents()
	_, err := s.Undo(r.ctx, api.UndoOptions{})
	r.ok(err)
	repo.Expect(before)
	_, err = s.Redo(r.ctx, api.RedoOptions{})
	r.ok(err)
	repo.Expect(after)
	r.holds(repo.Path("job"), "ran")
	r.holds(repo.Path("child"), "ran")
	for _, info := range must(r.hub.Sessions(r.ctx)) {
		if err := r.hub.Session(info.ID).Remove(r.ctx); !errors.Is(err, api.ErrSessionNotFound) {
			r.ok(err)
		}
	}
}
