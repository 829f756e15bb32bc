package server

import (
	"encoding/json"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

func (s *Server) routes() []route {
	var (
		session = parameter{"query", "session", "string", "A session's id. The default is all sessions."}
		after   = parameter{"query", "after", "integer", "The seq to go on from. It needs session."}
		cursor  = parameter{"query", "cursor", "string", "An event's cursor, or one from /v1/cursor, to go on from."}
		kinds   = parameter{"query", "kinds", "string", "Kinds of event, with commas between them. The default is all."}
		follow  = parameter{"query", "follow", "boolean", "With false, the stream ends at the latest stored event."}
		edits   = parameter{"query", "transcript", "boolean", "With true, an event also says what it does to the transcript."}
		limit   = parameter{"query", "limit", "integer", "Gives only the last so many, up to 10000."}
		lastID  = parameter{"header", "Last-Event-ID", "string", "A seq or a cursor, which takes the place of after and cursor."}
		key     = parameter{"header", "Idempotency-Key", "string", "The same key again gives the first turn, and sends nothing."}
		once    = parameter{"header", "Idempotency-Key", "string", "The same key again gives the first session, and starts nothing."}
		before  = parameter{"query", "before", "integer", "Keeps the events with a lower seq. It needs session."}
		search  = parameter{"query", "q", "string", "Keeps the decisions that show this text, in either case."}
		older   = parameter{"query", "before", "string", "The cursor of a page's first entry, to get the page before it."}
	)
	var routes []route
	add := func(pattern string, role api.Role, name, summary string, h handler, parameters ...parameter) {
		routes = append(routes, route{pattern, name, summary, role, h, parameters})
	}
	// Images are in base64, which is a third longer.
	messageRoom := s.options.MaxPrompt*4/3 + maxBody

	add("POST /v1/sessions", api.Admin, "createSession", "Start a session", typed(createSession), once)
	add("GET /v1/sessions", api.Viewer, "listSessions", "List the sessions, the oldest first", typed(listSessions), sessionFilters...)
	add("GET /v1/sessions/{id}", api.Viewer, "getSession", "Describe a session", typed(getSession))
	add("DELETE /v1/sessions/{id}", api.Admin, "removeSession", "Close a session, and forget it and its events", typed(removeSession),
		parameter{"query", "force", "boolean", "With true, a worktree goes even if it holds uncommitted or unmerged work."})
	add("POST /v1/sessions/{id}/messages", api.Admin, "sendMessage", "Begin or queue a turn", typed(s.sendMessage).upTo(messageRoom), key)
	add("PUT /v1/sessions/{id}/permissions", api.Admin, "setPermissions", "Change a session's permissions", typed(setPermissions))
	add("PUT /v1/sessions/{id}/model", api.Admin, "setModel", "Change a session's model or effort", typed(setModel))
	add("PUT /v1/sessions/{id}/budget", api.Admin, "setBudgets", "Raise or lower a session's budgets", typed(setBudgets))
	add("POST /v1/sessions/{id}/interrupt", api.Approver, "interruptSession", "End the open turn", typed(interruptSession))
	add("POST /v1/sessions/{id}/close", api.Admin, "closeSession", "Stop the agent, and keep the history", typed(closeSession))
	add("POST /v1/sessions/{id}/resume", api.Admin, "resumeSession", "Start a closed session's agent again", typed(resumeSession))
	add("POST /v1/sessions/{id}/compact", api.Admin, "compactSession", "Have the agent summarize its conversation", typed(compactSession))
	add("POST /v1/sessions/{id}/fork", api.Admin, "forkSession", "Start a session from a copy of this one", typed(forkSession))
	add("GET /v1/sessions/{id}/turns/{turn}", api.Viewer, "waitForTurn", "Wait for a turn's result", typed(waitForTurn),
		parameter{"query", "all", "boolean", "With true, it also waits for the subagents and follow-up turns."})
	add("POST /v1/sessions/{id}/turns/{turn}/interrupt", api.Approver, "interruptTurn", "End one turn, open or queued", typed(interruptTurn))

	add("GET /v1/sessions/{id}/export", api.Viewer, "exportSession", "Give the history as a Markdown transcript", raw[string]("text/markdown", exportSession))
	add("GET /v1/events", api.Viewer, "followEvents", "Follow events, as server-sent events",
		raw[event.Event]("text/event-stream", s.followEvents), session, after, cursor, kinds, follow, lastID, edits)
	add("GET /v1/history", api.Viewer, "listEvents", "List the stored events",
		raw[[]event.Event]("", listEvents), session, after, cursor, kinds, limit, edits, before)
	add("GET /v1/cursor", api.Viewer, "getCursor", "Give the present end of all events", typed(getCursor))

	add("GET /v1/requests", api.Viewer, "listRequests", "List the pending requests, as their events", typed(listRequests), session)
	add("POST /v1/requests/{id}/answer", api.Approver, "answerRequest", "Answer a request; the first valid answer wins", typed(answerRequest))
	add("GET /v1/grants", api.Viewer, "listGrants", "List the remembered answers", typed(listGrants))
	add("DELETE /v1/grants/{id}", api.Admin, "revokeGrant", "Forget a remembered answer", typed(revokeGrant))
	add("GET /v1/audit", api.Viewer, "listAudit", "List the decisions, the oldest first",
		raw[[]auditEntry]("", listAudit), session, limit, search, older)

	add("GET /v1/status", api.Viewer, "getStatus", "Sum up each run in a line", typed(getStatus))
	add("GET /v1/agents", api.Viewer, "listAgents", "List the agents that the hub can start", typed(listAgents))
	add("GET /v1/problems", api.Viewer, "listProblems", "List what is wrong around the hub", typed(listProblems))
	add("GET /v1/hubs", api.Viewer, "listHubs", "List the running hubs, this server's own first", typed(listHubs))

	add("POST /v1/relay", api.Viewer, "relay", "Carry one request of the Go SDK or the command, in a form of their own",
		raw[json.RawMessage]("text/event-stream", s.relay).upTo(messageRoom))

	add("GET /v1/me", api.Viewer, "getIdentity", "Describe the caller's token", typed(me))
	add("POST /v1/signin", public, "signIn", "Trade a link's code or a token for a cookie", typed(s.signIn))
	add("POST /v1/signout", api.Viewer, "signOut", "Drop the cookie, and revoke a token that came from a link", typed(s.signOut))
	add("POST /v1/signin-links", api.Admin, "createSignInLink", "Make a one-time link for another of the caller's devices", typed(s.newLink))
	add("GET /v1/signin-links/{id}", api.Viewer, "getSignInLink", "Say whether a link can still be used", typed(s.getLink))

	add("GET /v1/push", api.Viewer, "getPushKey", "Give the key that a browser subscribes to pushes with", typed(s.getPushKey))
	add("POST /v1/push/subscriptions", api.Viewer, "subscribeToPush", "Push to a browser for as long as the caller's token lasts", typed(s.subscribeToPush))
	add("DELETE /v1/push/subscriptions/{id}", api.Viewer, "unsubscribeFromPush", "End one of the token's subscriptions", typed(s.unsubscribeFromPush))

	add("GET /healthz", public, "getHealth", "Say whether the hub answers", typed(s.getHealth))
	add("GET /metrics", api.Viewer, "getMetrics", "Give metrics for Prometheus", raw[string]("text/plain", s.getMetrics))
	add("GET /openapi.json", api.Viewer, "getOpenAPI", "Give this document", raw[json.RawMessage]("", s.getDocument))
	return append(routes, changeRoutes()...)
}
