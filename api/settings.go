package api

import (
	"time"

	"github.com/supermux-go/supermux/permission"
)

// Approvals is how a hub treats requests. The zero value is the default.
type Approvals struct {
	// Wait is how long a request stays open. Zero is as long as its turn.
	Wait time.Duration
	// KeepAsking goes on raising requests in a turn in which one expired.
	KeepAsking bool
	// UnattendedGrantAge is how recent an Always must be for an unattended
	// session to use it. Zero is 30 days; a negative age ignores them all.
	UnattendedGrantAge time.Duration
	// LocalOnly keeps other devices from answering or changing permissions.
	LocalOnly bool
	// NoToolSentences leaves the plain sentence off MCP cards.
	NoToolSentences bool
}

// Project holds further settings for the sessions in one folder, or in any
// worktree of its repository. It can add to the hub's, but not take from them.
type Project struct {
	Dir       string
	Rules     permission.Rules
	LocalOnly bool
	// Level is for sessions that give no permissions, in place of the hub's default level.
	Level permission.Level
	// Trust lets the repository's own agent settings take effect, on every agent.
	Trust bool
	// Skills and MCPServers are as in the hub's config. One of the same name takes the place of the hub's.
	Skills     []string
	MCPServers []MCPServer
	Sandbox    Sandbox
	// Worktree is for the sessions that get one of their own.
	Worktree WorktreeSetup
}

// Limits bounds what a hub takes on. A zero field is its default.
type Limits struct {
	// MaxPending is the open requests of one session: 128.
	MaxPending int
	// MaxSessions is the open sessions: 1,000.
	MaxSessions int
	// MaxQueue is the messages that wait in one session: 64.
	MaxQueue int
	// MaxPrompt is the bytes of a message, with its images: 16 MiB.
	MaxPrompt int64
	// MaxLine is the bytes of one line from an agent: 64 MiB.
	MaxLine int64
	// MaxJournal is the bytes that an agent can write between two quiet points: 2 GiB.
	MaxJournal int64
	// ParkedDeadline is how long a request waits while no hub runs: 10 minutes.
	ParkedDeadline time.Duration
	// Handshake is how long an agent may take to start: 30 seconds. A resume, and a
	// CLI that is known to start slowly, get more.
	Handshake time.Duration
	// Hook is how long a hook or the judge may take: 30 seconds.
	Hook time.Duration
	// IdleClose, if set, closes a session that has been idle for that long. A message resumes it.
	IdleClose time.Duration
	// MaxDepth is how long a chain of delegation can be, below the session that starts it: 2.
	MaxDepth int
	// MaxChildren is how often one turn can delegate: 16.
	MaxChildren int
}
