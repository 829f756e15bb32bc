package sandbox

import "encoding/json"

// Channel is the keeper's side channel on which a warden asks.
const Channel = "sandbox"

// Kind says what an [Ask] is about.
type Kind string

// The kinds of ask.
const (
	// Write asks to make Grant writable, so that Path can be changed. With no Grant,
	// it reports a write that was refused since nothing can be offered for it.
	Write Kind = "write"
	// Connect asks to reach Host.
	Connect Kind = "connect"
	// Listed asks only whether a rule names the private address Host outright. Nobody is to be asked.
	Listed Kind = "listed"
	// Unlisted reports that Host was refused, since it led to the private Address.
	Unlisted Kind = "unlisted"
	// Missed reports that Grant or Host was allowed after the command had given up.
	Missed Kind = "missed"
)

// Ask is one line from a warden. Its JSON is stored in journals. A program inside can
// send one too, but then gets the answer itself, which widens nothing.
type Ask struct {
	ID   uint64 `json:"id"`
	Kind Kind   `json:"kind"`

	Path  string `json:"path,omitempty"`
	Grant string `json:"grant,omitempty"`
	// IsFile says that Grant is one file, and no folder.
	IsFile bool `json:"isFile,omitempty"`

	Host    string `json:"host,omitempty"`
	Port    uint16 `json:"port,omitempty"`
	Address string `json:"address,omitempty"`
	// Private says that Host is on this machine or its own network, so no wildcard allows it.
	Private bool `json:"private,omitempty"`
	// Registry says that one of the user's package tools fetches from Host.
	Registry bool `json:"registry,omitempty"`
}

// Answer is the reply to an [Ask]. Its JSON is stored in journals.
type Answer struct {
	ID     uint64 `json:"id"`
	Allow  bool   `json:"allow,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// ParseAsk gives a line that is no ask an empty kind.
func ParseAsk(line []byte) Ask {
	var ask Ask
	if json.Unmarshal(line, &ask) != nil {
		return Ask{}
	}
	return ask
}

// Reply returns the line that answers the ask, with no newline.
func (a Ask) Reply(allow bool, reason string) []byte {
	line, _ := json.Marshal(Answer{ID: a.ID, Allow: allow, Reason: reason}) // it holds nothing that can fail
	return line
}
