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
	working map[*History]*work
}

// work is an open turn, or with no id an undo.
type work struct {
	turnID string
	others []string
}

// enter notes that a session is at work.
func (c *Crowd) enter(h *History, turnID string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.working == nil {
		c.working = map[*History]*work{}
	}
	if c.working[h] == nil || c.working[h].turnID != turnID {
		c.working[h] = &work{turnID: turnID}
	}
	for other, theirs := range c.working {
		if other != h && shareFiles(h, other) {
			c.working[h].overlap(h, other)
			theirs.overlap(other, h)
		}
	}
}

// neighbours returns the other sessions that are at work in the same folder now.
func (c *Crowd) neighbours(h *History) (others []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for other := range c.working {
		if other != h && shareFiles(h, other) {
			others = append(others, other.options.Session)
		}
	}
	slices.Sort(others)
	return others[:min(len(others), maxOverlaps)]
}

func (c *Crowd) leave(h *History) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.working, h)
}

func shareFiles(a, b *History) bool {
	one, other := a.options.Workspace, b.options.Workspace
	return snapshot.Within(one, other) || snapshot.Within(other, one)
}

// overlap writes the fact down at once, where it outlasts this hub and the other
// session. It has a file of its own, as the ledger may be busy for seconds.
func (w *work) overlap(h, other *History) {
	if len(w.others) >= maxOverlaps || slices.Contains(w.others, other.options.Session) {
		return
	}
	w.others = append(w.others, other.options.Session)
	if w.turnID == "" || !h.Enabled() {
		return
	}
	_ = os.MkdirAll(h.options.Dir, 0o700)
	// A disk that refuses this line also refuses the turn's last checkpoint, which says so.
	if file, err := os.OpenFile(h.overlapsPath(), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600); err == nil {
		fmt.Fprintln(file, w.turnID, other.options.Session)
		file.Close()
	}
}

func (h *History) overlapsPath() string { return filepath.Join(h.options.Dir, "overlaps") }

// overlaps returns the sessions that worked in the same folder during a turn.
func (h *History) overlaps(turnID string) (sessions []string) {
	text, _ := os.ReadFile(h.overlapsPath())
	for line := range strings.Lines(string(text)) {
		other, ok := strings.CutPrefix(strings.TrimSpace(line), turnID+" ")
		if ok && !slices.Contains(sessions, other) {
			sessions = append(sessions, other)
		}
	}
	return sessions
}
