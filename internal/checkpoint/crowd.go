package checkpoint

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/supermux-go/supermux/internal/snapshot"
)

// maxOverlaps is how many other sessions are named for one turn.
const maxOverlaps = 3

// Crowd knows which of a hub's sessions are at work in the same folder, since a
// checkpoint cannot tell one's edits from another's. The zero value is ready.
type Crowd struct {
	mu      sync.Mutex
	working []*work
}

// work is a turn, or else a visit.
type work struct {
	session, folder string
	// history and turnID are a turn's, and others the sessions that it has overlapped.
	history *History
	turnID  string
	others  []string
}

// SetTurn says which turn the session is in, still works for or is about to begin, or with "" that it
// is at rest. It is quick, and is called whether or not checkpoints are on.
func (h *History) SetTurn(turnID string) {
	h.atWork.Store(turnID != "")
	c := h.crowd
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.working, func(w *work) bool { return w.history == h }); i >= 0 {
		if c.working[i].turnID == turnID {
			return
		}
		c.working = slices.Delete(c.working, i, i+1)
	}
	if turnID != "" {
		c.enter(&work{session: h.options.Session, folder: h.options.Workspace, history: h, turnID: turnID})
	}
}

// Visit says that files in a folder are being written for a session, outside any turn.
func (c *Crowd) Visit(session, folder string) (leave func()) {
	visit := &work{session: session, folder: folder}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.enter(visit)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.working = slices.DeleteFunc(c.working, func(w *work) bool { return w == visit })
	}
}

func (c *Crowd) enter(w *work) {
	for _, other := range c.working {
		if other.meets(w.session, w.folder) {
			w.overlap(other)
			other.overlap(w)
		}
	}
	c.working = append(c.working, w)
}

// meets reports whether the work is another session's, on some of the same files.
func (w *work) meets(session, folder string) bool {
	sharesFiles := snapshot.Within(w.folder, folder) || snapshot.Within(folder, w.folder)
	return sharesFiles && w.session != session
}

// neighbours returns the other sessions that are at work in the same folder now.
func (c *Crowd) neighbours(h *History) (others []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, w := range c.working {
		if len(others) < maxOverlaps && w.meets(h.options.Session, h.options.Workspace) {
			others = append(others, w.session)
		}
	}
	return others
}

// overlap writes the fact down at once, where it outlasts this hub and the other
// session. It has a file of its own, as the ledger may be busy for seconds.
func (w *work) overlap(other *work) {
	session := other.session
	isOwnChild := other.history != nil && slices.Contains(other.history.options.WorksFor, w.session)
	if w.history == nil || isOwnChild || len(w.others) >= maxOverlaps || slices.Contains(w.others, session) {
		return
	}
	w.others = append(w.others, session)
	if !w.history.Enabled() {
		return
	}
	_ = os.MkdirAll(w.history.options.Dir, 0o700)
	// A disk that refuses this line also refuses the turn's last checkpoint, which says so.
	if file, err := os.OpenFile(w.history.overlapsPath(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		fmt.Fprintln(file, w.turnID, session)
		file.Close()
	}
}

func (h *History) overlapsPath() string { return filepath.Join(h.options.Dir, "overlaps") }

// overlaps returns the sessions that worked in the same folder during a turn.
func (h *History) overlaps(t *turn) (sessions []string) {
	text, _ := os.ReadFile(h.overlapsPath())
	for line := range strings.Lines(string(text)) {
		turnID, other, _ := strings.Cut(strings.TrimSpace(line), " ")
		if slices.Contains(t.ids(), turnID) && !slices.Contains(sessions, other) {
			sessions = append(sessions, other)
		}
	}
	return sessions
}
