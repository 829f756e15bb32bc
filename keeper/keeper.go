// Package keeper runs an agent under a small detached process, the keeper,
// which owns the agent's pipes, journals every line in both directions and
// outlives the hub that started it.
//
// The keeper is the calling program itself: importing this package installs an
// init hook that takes over when the program is started with the keeper's
// marker argument. docs/keeper.md describes the journal and the protocol.
package keeper

import (
	"errors"
	"time"
)

var (
	// ErrDead means that no keeper lives in the folder. Salvage reads what it left.
	ErrDead = errors.New("the keeper is not running")
	// ErrUnfit means that a commit was refused for what it holds. The link is unharmed.
	ErrUnfit = errors.New("it cannot be sent")
	// ErrNewer means that a newer version of supermux made the keeper or its
	// journal. Neither has been touched.
	ErrNewer = errors.New("made by a newer version of supermux; upgrade to use it")
)

// Config describes one launch of an agent.
type Config struct {
	// Dir is this launch's own folder, for the journal and the sockets. It may
	// exist already and hold other files.
	Dir string
	// Binary is the keeper's program. Empty means this executable.
	Binary string

	Path    string   // the agent's program
	Args    []string // its argv, including argv[0]
	Env     []string // its whole environment
	Memo    []string // held in memory for the next hub, and never read
	WorkDir string
	TTY     bool // put its stdin and stdout on a raw terminal

	// Requests tell a keeper with no hub which lines await an answer. The first
	// match wins.
	Requests []Pattern
	// ParkedDeadline is how long a request waits with no hub before it is
	// refused. Zero means for ever.
	ParkedDeadline time.Duration

	// Limits in bytes. Zero means 64 MiB, 128 MiB and 2 GiB.
	MaxLine, MaxUnacked, MaxJournal int64
}

// Pattern says how to spot one kind of request, and how to refuse it.
type Pattern struct {
	// Channel names a side channel. Empty means stdout.
	Channel string
	// Match maps dotted JSON paths to the strings required there. An empty
	// string requires only that the path is present. A step KEY=TEXT picks an
	// array's first object that has that text there.
	Match map[string]string
	// ID is the dotted path of the request's id, if it has one.
	ID string
	// Refusal is the line to answer with. Each {{id}} becomes the id's raw JSON,
	// and each {{PATH}} that of a path in Match.
	Refusal string
}

// Kind says what an Entry records.
type Kind uint8

// The kinds of entry. Their values are stored in journals.
const (
	Stdout   Kind = iota // a line of the agent's output
	Stderr               // a line of its diagnostics
	Commit               // a hub's note, and the frames that it explains
	Side                 // a line from a side program
	SideGone             // a side program went away unanswered
	Expired              // the keeper refused a parked request
	Exit                 // the agent and all its descendants have ended
)

// Frame is one line for the agent.
type Frame struct {
	// To is the Seq of the entry that this answers, or 0. An answer to a Side
	// entry goes to its side program, and any other frame to the agent's stdin.
	To uint64
	// Line has no newline. If it is empty, nothing is written to stdin.
	Line []byte
}

// Entry is one record of the journal.
type Entry struct {
	Seq  uint64 // from 1, with no gaps
	Time time.Time
	Kind Kind

	Line    []byte  // Stdout, Stderr, Side
	Channel string  // Side
	Ref     uint64  // SideGone: the Side entry that will get no answer
	Note    []byte  // Commit
	Frames  []Frame // Commit; Expired has the one refusal

	Status string // Exit: "exit status 1", "signal: killed", or why the keeper ended it
	Code   int    // Exit: the exit status, or -1 after a signal
	Limit  bool   // Exit: a limit or a failed journal write ended it
}
