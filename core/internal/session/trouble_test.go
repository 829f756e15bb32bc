package session

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

func TestASessionIsAttachedOnceTheStoreIsBack(t *testing.T) {
	play(t, func(r *rig) {
		r.create(api.NewSession{})
		r.send("work")
		r.nextHub(func() { r.outage = errors.New("the cluster is down") })
		r.pass(time.Minute)
		if problem, _ := r.session.Problem(); problem.Code != api.SessionStuck || !strings.Contains(problem.Message, "the cluster is down") {
			r.Fatalf("its problem is %+v", problem)
		}
		r.mu.Lock()
		r.outage = nil
		r.mu.Unlock()
		r.pass(time.Second)
		if problem, found := r.session.Problem(); found || r.session.Describe().State != event.Running {
			r.Fatalf("it is %s, with the problem %+v", r.session.Describe().State, problem)
		}
	})
}
