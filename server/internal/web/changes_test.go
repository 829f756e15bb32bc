package web_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/testkit/scratch"
	"github.com/supermux-go/supermux/permission"
)

func (r *rig) holds(name, want string) {
	r.Helper()
	if got := string(must(os.ReadFile(filepath.Join(r.dir, name)))); got != want {
		r.Fatalf("%s holds %q, want %q", name, got, want)
	}
}

// commit makes the workspace a repository that holds these files.
func (r *rig) commit(files map[string]string) {
	folder := scratch.At(r.T, r.dir)
	for name, content := range files {
		folder.Write(name, content)
	}
	folder.Sh("git init -q -b main && git config user.name Ana && git config user.email ana@example.com && git add -A && git commit -qm Start")
}

// file selects the row of the nth changed file.
func file(n int) string { return fmt.Sprintf(".changed-file:nth-child(%d) ", n) }

func TestChangesAreReviewedAndUndone(t *testing.T) {
	atBothWidths(t, func(r *rig) {
		r.commit(map[string]string{"cart.go": "one\ntwo\n", "old.txt": "gone\n"})
		first := r.start(inRun("s1", permission.Bypass), `write cart.go one\nthree\n`, "run rm old.txt")
		r.ends(first, event.ReasonOK)
		session := r.hub.Session("s1")
		second := must(session.Send(r.ctx, `script: write new.txt hello\n`))
		r.ends(second, event.ReasonOK)
		b := r.signIn("ana", api.Admin)
		b.open("#/sessions/s1")
		b.click(`.tabs a[href$=changes]`)
		b.sees(".change-totals", "3 files changed", "+2 −2")
		b.sees(file(1)+".removed", "-two")

		b.click(file(1) + ".added .number")
		b.press("Why three?")
		b.click(file(3) + ".removed .number")
		b.press("Keep it.")
		b.save("changes", false)
		b.do(chromedp.Reload())
		b.counts(".comment", 2)
		b.click(".send-comments")
		b.counts(".review-tray, .comment", 0)
		want := "Please address these comments on your changes.\n\ncart.go:2\n> three\nWhy three?\n\nold.txt, removed line 1\n> gone\nKeep it."
		for e, err := range session.Events(r.ctx, 0) {
			r.ok(err)
			if start, ok := e.Body.(event.TurnStart); ok && !strings.HasPrefix(start.Prompt, "script:") {
				if start.Prompt != want {
					r.Errorf("the agent was sent %q", start.Prompt)
				}
				r.ends(session.Turn(e.TurnID), event.ReasonOK)
				break
			}
		}

		b.counts(".changes > .notice", 0)
		b.click(file(3) + ".undo-file")
		b.sees("dialog", "Creates old.txt")
		r.onDisk(".git", "cart.go", "new.txt")
		b.click("dialog .danger")
		b.sees(".change-totals", "2 files changed")
		r.holds("old.txt", "gone\n")

		b.choose("[name=turn]", second.ID())
		b.sees(".change-totals", "1 file changed")
		b.click(".undo-turn")
		b.click("dialog .danger")
		b.sees("#announcements p + p + p", "Undone: 1 file")
		r.onDisk(".git", "cart.go", "old.txt")
		b.click(".redo")
		b.click("dialog .danger")
		b.sees("#announcements", "Redone")
		r.holds("new.txt", "hello\n")

		r.ok(os.WriteFile(filepath.Join(r.dir, "new.txt"), []byte("mine\n"), 0o600))
		b.click(".undo-turn")
		b.sees(".changes > .problem", "conflict", "new.txt")
		r.holds("new.txt", "mine\n")
	})
}

func TestWorktreeIsCommittedAndApplied(t *testing.T) {
	r := newRig(t)
	r.commit(map[string]string{"cart.go": "one\n"})
	b := r.signIn("ana", api.Admin)
	b.click(".new-session")
	b.typeIn("[name=id]", "s1")
	b.click("[name=dir]")
	b.insert(r.dir)
	b.choose("dialog [name=level]", "accept-edits")
	b.click("[name=worktree]")
	b.click("[name=prompt]")
	b.insert(`script: write cart.go two\n`)
	b.click("dialog .primary")
	b.sees(".log", "Turn finished")
	b.sees(".facts", "Branch")
	b.click(`.tabs a[href$=changes]`)
	b.click(".commit")
	b.press("Count to two" + kb.Tab + kb.Enter)
	b.sees("#announcements", "Committed 1 file")
	r.holds("cart.go", "one\n")
	b.click(".apply")
	b.sees("dialog", "Changes cart.go")
	b.click("dialog .primary")
	b.sees("#announcements", "Applied: 1 file")
	r.holds("cart.go", "two\n")
}

// The list is made up here, as writing that many files would take long. Each file's diff is the real one's.
func TestDiffOfManyFilesStaysSmall(t *testing.T) {
	r := newRig(t)
	r.commit(map[string]string{"file4321": "one\n"})
	r.ends(r.start(inRun("s1", permission.Auto), `write file4321 two\n`), event.ReasonOK)
	many := api.Diff{Changes: event.Changes{Count: 5000}}
	for i := range many.Count {
		many.Files = append(many.Files, event.FileChange{Path: fmt.Sprint("file", i), Status: event.FileModified, Added: 1})
	}
	r.intercept(func(w http.ResponseWriter, req *http.Request) bool {
		return req.URL.Query().Has("stat") && json.NewEncoder(w).Encode(many) == nil
	})
	b := r.signIn("ana", api.Viewer)
	b.open("#/sessions/s1/changes")
	b.sees(".changes", "5,000 files changed", "other 4,900 files")
	b.counts(".changed-file", 100)
	b.typeIn("[name=files]", "4321")
	b.counts(".changed-file", 1)
	b.click(".changed-file summary")
	b.sees(".added", "+two")
	b.lacks(".undo-turn, .undo-file, button.number")
}

// uncovered holds when the control that has the focus can be seen at its top and at its bottom.
const uncovered = `((node, {left, top, bottom, width}) => [top + 2, bottom - 2].every((y) => document.elementFromPoint(left + width / 2, y) === node))
	(document.activeElement, document.activeElement.getBoundingClientRect())`

func TestNothingCoversWhatIsBeingReviewed(t *testing.T) {
	atBothWidths(t, func(r *rig) {
		r.commit(map[string]string{"cart.go": "one\n"})
		r.ends(r.start(inRun("s1", permission.Auto), "write cart.go "+strings.Repeat(`line\n`, 90)), event.ReasonOK)
		b := r.signIn("ana", api.Admin)
		b.open("#/sessions/s1/changes")
		// This line is at the foot of the screen, where the tray comes up with the first letter.
		b.click(".diff-lines > :nth-child(45) .number")
		b.press("Why?")
		b.counts(".review-tray", 1)
		b.until(uncovered)
		b.click(".review-tray summary")
		b.sees(".review-tray li", "cart.go:43", "Why?")
		b.save("comments", false)
		b.click(".review-tray summary")

		evaluate[bool](b, `document.querySelector(".diff-lines > :nth-child(45) .number").focus(), true`)
		for _, key := range strings.Repeat(kb.ArrowDown, 30) + strings.Repeat(kb.ArrowUp, 70) {
			if b.press(string(key)); !evaluate[bool](b, uncovered) {
				r.Fatalf("line %s has the focus, and is covered", b.text(":focus"))
			}
		}

		r.intercept(unavailable)
		r.http.CloseClientConnections()
		b.counts(".offline", 1)
		b.until(`(scrollTo(0, 1e9), ((box) => document.elementFromPoint(box.left + 30, box.top + 10).closest(".offline"))(document.querySelector(".offline").getBoundingClientRect()))`)
	})
}

func TestListOfChangesRecoversAndSaysWhenNothingMatches(t *testing.T) {
	r := newRig(t)
	r.commit(map[string]string{"cart.go": "one\n"})
	r.ends(r.start(inRun("s1", permission.Auto), `write cart.go two\n`), event.ReasonOK)
	r.intercept(func(w http.ResponseWriter, req *http.Request) bool {
		return req.URL.Query().Has("stat") && unavailable(w, req)
	})
	b := r.signIn("ana", api.Viewer)
	b.open("#/sessions/s1/changes")
	b.sees(".changes > .problem", "502")
	r.front.Store(nil)
	b.sees(".change-totals", "1 file changed")
	b.lacks(".problem:not(:empty)")
	b.typeIn("[name=files]", "basket")
	b.sees(".empty", "No changed file has that in its path")
}
