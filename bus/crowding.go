package bus

import (
	"sync"
	"time"
)

const (
	// cachedSeconds is how long the embedded server keeps what was written in memory. It has no setting for that.
	cachedSeconds = 11
	// cacheBudget is how much that may be before floods are slowed.
	cacheBudget = 56 << 20
)

// recentBytes counts what was stored in each of the last seconds.
type recentBytes struct {
	mu      sync.Mutex
	seconds [cachedSeconds]struct{ at, bytes int64 }
}

func (r *recentBytes) add(now time.Time, bytes int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	second := &r.seconds[now.Unix()%cachedSeconds]
	if second.at != now.Unix() {
		second.at, second.bytes = now.Unix(), 0
	}
	second.bytes += int64(bytes)
}

func (r *recentBytes) total(now time.Time) (bytes int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, second := range r.seconds {
		if age := now.Unix() - second.at; age >= 0 && age < cachedSeconds {
			bytes += second.bytes
		}
	}
	return bytes
}

// Crowded reports whether this process holds so much of what was lately stored that a session that floods should slow down.
func (w *Writer) Crowded() bool {
	return w.conn.side == onEmbedded && w.recent.total(time.Now()) > cacheBudget
}
