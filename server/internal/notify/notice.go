package notify

import (
	"github.com/supermux-go/supermux/event"
)

// notice is what a browser is pushed. It shows on a locked screen, so it holds only the
// session's id, the agent's name and words of our own: no command, path, prompt or error.
type notice struct {
	// Tag names what it is about. A later notice with the same tag takes its place.
	Tag   string `json:"tag"`
	Title string `json:"title,omitempty"`
	Body  string `json:"body,omitempty"`
	// URL is the fragment of the page that it opens.
	URL string `json:"url,omitempty"`
	// Withdraw removes the notification with this tag.
	Withdraw bool `json:"withdraw,omitempty"`

	session, request string
}

func requestNotice(e event.Event) notice {
	id := e.RequestID()
	n := notice{Tag: "request-" + id, session: e.SessionID, request: id}
	switch e.Body.(type) {
	case event.RequestResolved:
		n.Withdraw = true
		return n
	case event.UserQuestion:
		n.Title, n.Body = e.SessionID+" has a question", e.Agent+" is waiting for your answer."
	default:
		n.Title, n.Body = e.SessionID+" needs approval", e.Agent+" is waiting for your decision."
	}
	n.URL = "#/sessions/" + e.SessionID + "?request=" + id
	return n
}

// endNotice tells of a turn that finished or failed, or of a session that failed. Whoever
// interrupted a turn knows of that already.
func endNotice(e event.Event) (n notice, worthTelling bool) {
	n = notice{Tag: "session-" + e.SessionID, URL: "#/sessions/" + e.SessionID, session: e.SessionID}
	end, _ := e.Body.(event.TurnComplete)
	change, _ := e.Body.(event.SessionState)
	if work, ok := e.Body.(event.WorkComplete); ok {
		end = work.Outcome()
	}
	switch {
	case end.Continues: // the end of its work will tell
	case end.Reason == event.ReasonOK:
		n.Title, n.Body = e.SessionID+" finished", e.Agent+" has finished its turn."
	case end.Reason == event.ReasonBudget:
		n.Title, n.Body = e.SessionID+" is over its budget", e.Agent+" was stopped."
	case end.Reason == event.ReasonError, change.State == event.Failed:
		n.Title, n.Body = e.SessionID+" failed", e.Agent+" stopped with an error."
	}
	return n, n.Title != ""
}
