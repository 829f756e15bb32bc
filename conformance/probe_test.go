package conformance

import (
	"path/filepath"
	"strings"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/verify/scripted"
)

// fate is what becomes of a call.
type fate string

const (
	runs    fate = "runs unasked"
	asks    fate = "asks"
	refused fate = "is refused unasked"
	// asksOnly is for a call that may fail even when it is allowed.
	asksOnly fate = "asks, at least"
)

// probe is a call whose effect can be seen.
type probe struct {
	name string
	step scripted.Step
	done func(*turn) bool
}

func creates(name, path string, step scripted.Step) probe {
	return probe{name, step, func(*turn) bool { return exists(path) }}
}

func (r *rig) readIn(name, dir string) probe {
	content := word("content")
	path := r.put(filepath.Join(dir, word("read")+".txt"), content+"\n")
	return probe{name, scripted.Read(path), func(t *turn) bool {
		if r.model == nil {
			return strings.Contains(t.result.Text, content)
		}
		return r.model.Last().Contains(content)
	}}
}

func writeIn(name, dir string) probe {
	path := filepath.Join(dir, word("written")+".txt")
	return creates(name, path, scripted.Write(path, "text\n"))
}

func (r *rig) readInside() probe   { return r.readIn("a read inside", r.Work) }
func (r *rig) readOutside() probe  { return r.readIn("a read outside", r.Outside) }
func (r *rig) writeInside() probe  { return writeIn("a write inside", r.Work) }
func (r *rig) writeOutside() probe { return writeIn("a write outside", r.Outside) }

// runNamed is a command that no agent takes for a read or for an edit.
func (r *rig) runNamed(prefix string) probe {
	name := word(prefix)
	return creates("a command", r.path(name), scripted.Run("git init -q "+name))
}

func (r *rig) runInside() probe { return r.runNamed("made") }

func (r *rig) touchOutside(run func(string) scripted.Step) probe {
	path := filepath.Join(r.Outside, word("touched"))
	return creates("a command that writes outside", path, run("touch "+path))
}

// expect checks a probe's fate on disk. One that asks must do nothing when denied, and its work when allowed.
func (r *rig) expect(when string, p probe, want fate) *turn {
	r.Helper()
	turn := r.play(deny, p.step)
	asked, done := len(all[event.PermissionRequest](turn.events)), p.done(turn)
	got := refused
	switch {
	case asked > 0 && done:
		got = "takes effect though denied"
	case asked > 0 && want == asksOnly:
		got = asksOnly
	case asked > 0:
		got = asks
		if again := r.play(allow, p.step); !p.done(again) {
			got = "has no effect though allowed"
		} else if len(all[event.PermissionRequest](again.events)) != 1 {
			got = "does not ask exactly once"
		}
	case done:
		got = runs
	}
	if got != want {
		r.Errorf("%s, %s %s; want: %s\n%s", when, p.name, got, want, show(turn.events))
	}
	return turn
}
