package session

import (
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/keeper"
)

// UnknownAgent is the agent of a session whose record was lost. No config can name one so.
const UnknownAgent = "(unknown)"

// keeperIsLate is how long a keeper may keep the hub waiting before clients are told.
const keeperIsLate = 2500 * time.Millisecond

// trouble is what keeps a session from going on, for any goroutine to read. A round may be stuck in it.
type trouble struct {
	mu       sync.Mutex
	stranded error
	// The keeper has owed the entry after this one since then, unless that is zero.
	entry uint64
	since time.Time
}

func (t *trouble) awaitKeeper(entry uint64) { t.update(false, entry, nil) }

func (t *trouble) update(caughtUp bool, entry uint64, stranded error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stranded = stranded
	if caughtUp {
		t.since = time.Time{}
	} else if t.since.IsZero() || t.entry != entry {
		t.entry, t.since = entry, time.Now()
	}
}

// Problem says what is wrong with the session itself, and not with its agent's work.
func (s *Session) Problem() (problem api.Problem, found bool) {
	t, id := &s.journal.trouble, s.Options.ID
	t.mu.Lock()
	stranded, since := t.stranded, t.since
	t.mu.Unlock()
	problem = api.Problem{Code: api.SessionStuck, SessionID: id}
	switch {
	case s.Options.Agent == UnknownAgent:
		problem.Code, problem.Message = api.RecordDamaged, s.describeDamage()
	case stranded != nil:
		problem.Message = fmt.Sprintf("session %s is parked, and its requests are not listed: %s", id, api.AsError(stranded, api.ErrInternal).Message)
	case !since.IsZero() && time.Since(since) > keeperIsLate:
		problem.Message = fmt.Sprintf("the keeper of session %s does not answer, so its requests may not be listed; "+
			"unless it is continued (kill -CONT), it is ended after 30 seconds", id)
	}
	return problem, problem.Message != ""
}

// wakeKeeper continues a keeper that was suspended, so that stopping its agent need not wait
// until the hub gives up on it. It is called from outside the rounds, which may be stuck on that keeper.
func (s *Session) wakeKeeper() {
	s.summary.mu.Lock()
	number := s.summary.launch
	s.summary.mu.Unlock()
	if number == 0 {
		return
	}
	if pid := keeper.PID(s.host.Folder.LaunchDir(number)); pid != 0 {
		_ = syscall.Kill(pid, syscall.SIGCONT) // one that stays silent is ended, as any other
	}
}

// CheckIntact refuses work that needs the session's record, if that was lost.
func (s *Session) CheckIntact() error {
	if s.Options.Agent != UnknownAgent {
		return nil
	}
	return api.Errorf(api.ErrUnsupportedOperation, "%s", s.describeDamage())
}

func (s *Session) describeDamage() string {
	id, path := s.Options.ID, s.journal.file.Path
	what := "is damaged"
	if _, err := os.Stat(path); err != nil {
		path, what = "in "+s.host.Folder.Dir, "is missing"
	}
	return fmt.Sprintf("the record of session %s, %s, %s; restore it and restart the hub, or end the session with `supermux rm %s`", id, path, what, id)
}
