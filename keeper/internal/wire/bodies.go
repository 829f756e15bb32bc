package wire

import "slices"

// The arguments that turn a program into a keeper or a side program.
const (
	KeeperArg = "--supermux-keeper"
	SideArg   = "--supermux-side"
)

// SandboxArg is the first argument of an agent that is a sandbox's warden.
const SandboxArg = "--supermux-sandbox"

// The modes of a side program.
const (
	SideOnce   = "once"
	SideStream = "stream"
)

// The files in a launch's folder, besides the journal's segments.
const (
	ControlSocket = "keeper.sock"
	SideSocket    = "keeper-side.sock"
	SideScript    = "keeper-side.sh"
	RosterFile    = "keeper.roster"
)

// The descriptors that a new keeper is given.
const (
	HubFD = 3 + iota
	FolderFD
	MasterFD
	TerminalFD
)

// Frame is one line for the agent.
type Frame struct {
	To   uint64
	Line []byte
}

// AppendFrame adds a frame to the body of a Commit or Expired record, which
// starts with the note as a text.
func AppendFrame(b []byte, frame Frame) []byte {
	return AppendText(AppendUint(b, frame.To), frame.Line)
}

// Frame reads a frame.
func (f *Fields) Frame() Frame { return Frame{To: f.Uint(), Line: f.Bytes()} }

// Ending is the body of an Exit record.
type Ending struct {
	Status string
	Code   int
	Limit  bool
}

// Encode returns the body.
func (e Ending) Encode() []byte {
	return appendBool(AppendUint(AppendText(nil, e.Status), uint64(e.Code+1)), e.Limit)
}

// Ending reads the body of an Exit record.
func (f *Fields) Ending() Ending {
	return Ending{Status: f.Text(), Code: int(f.Uint()) - 1, Limit: f.Uint() != 0}
}

// Greeting is the body of a Welcome message.
type Greeting struct {
	KeeperPID, AgentPID   int
	Head                  uint64
	MaxCommit, MaxUnacked int64
	Env, Memo             []string
}

// Encode returns the body.
func (g Greeting) Encode() []byte {
	var b []byte
	for _, n := range []uint64{uint64(g.KeeperPID), uint64(g.AgentPID), g.Head, uint64(g.MaxCommit), uint64(g.MaxUnacked)} {
		b = AppendUint(b, n)
	}
	return AppendList(AppendList(b, g.Env), g.Memo)
}

// Greeting reads the body of a Welcome message.
func (f *Fields) Greeting() Greeting {
	return Greeting{
		KeeperPID: int(f.Uint()), AgentPID: int(f.Uint()), Head: f.Uint(),
		MaxCommit: int64(f.Uint()), MaxUnacked: int64(f.Uint()), Env: f.List(), Memo: f.List(),
	}
}

// Pattern says how to spot a request and how to refuse it.
type Pattern struct {
	Channel string
	Match   map[string]string
	ID      string
	Refusal string
}

// Config is the body of a Launch message.
type Config struct {
	Path, WorkDir   string
	Marker          string // the NAME=value that marks the agent's descendants
	Args, Env, Memo []string
	TTY             bool

	ParkedDeadline                  int64 // nanoseconds
	MaxLine, MaxUnacked, MaxJournal int64
	Requests                        []Pattern
}

// Encode returns the body.
func (c Config) Encode() []byte {
	b := AppendText(AppendText(AppendText(nil, c.Path), c.WorkDir), c.Marker)
	b = appendBool(AppendList(AppendList(AppendList(b, c.Args), c.Env), c.Memo), c.TTY)
	for _, n := range []int64{c.ParkedDeadline, c.MaxLine, c.MaxUnacked, c.MaxJournal, int64(len(c.Requests))} {
		b = AppendUint(b, uint64(n))
	}
	for _, p := range c.Requests {
		b = AppendText(AppendText(AppendText(b, p.Channel), p.ID), p.Refusal)
		paths := make([]string, 0, len(p.Match))
		for path := range p.Match {
			paths = append(paths, path)
		}
		slices.Sort(paths)
		b = AppendUint(b, uint64(len(paths)))
		for _, path := range paths {
			b = AppendText(AppendText(b, path), p.Match[path])
		}
	}
	return b
}

// Config reads the body of a Launch message.
func (f *Fields) Config() Config {
	c := Config{
		Path: f.Text(), WorkDir: f.Text(), Marker: f.Text(), Args: f.List(), Env: f.List(), Memo: f.List(), TTY: f.Uint() != 0,
		ParkedDeadline: int64(f.Uint()), MaxLine: int64(f.Uint()), MaxUnacked: int64(f.Uint()), MaxJournal: int64(f.Uint()),
	}
	for n := f.count(); n > 0 && f.Err == nil; n-- {
		p := Pattern{Channel: f.Text(), ID: f.Text(), Refusal: f.Text(), Match: map[string]string{}}
		for pairs := f.count(); pairs > 0 && f.Err == nil; pairs-- {
			path := f.Text()
			p.Match[path] = f.Text()
		}
		c.Requests = append(c.Requests, p)
	}
	return c
}
