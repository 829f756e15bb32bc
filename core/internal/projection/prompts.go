package projection

import "slices"

// keptPrompts is how many of a session's latest prompts its agent can be told to forget.
const keptPrompts = 256

// Prompts are those that went to an agent which can rewind, oldest first. Its JSON is a stored format.
type Prompts []SentPrompt

// SentPrompt is the id that a message had on the agent's wire. A turn can have several.
type SentPrompt struct {
	TurnID string `json:"turnId"`
	ID     string `json:"id"`
	// Forgotten says that the conversation has been rewound to before it.
	Forgotten bool `json:"forgotten,omitempty"`
}

// From returns the ids of the prompts that the agent remembers, from a turn's first
// on, and whether that turn had any.
func (ps Prompts) From(turnID string) (ids []string, found bool) {
	first := slices.IndexFunc(ps, func(p SentPrompt) bool { return p.TurnID == turnID })
	if first < 0 {
		return nil, false
	}
	for _, p := range ps[first:] {
		if !p.Forgotten {
			ids = append(ids, p.ID)
		}
	}
	return ids, true
}

// after returns the prompts once a note has been applied. It never writes to the old ones, which snapshots share.
func (ps Prompts) after(n *Note, open *Turn) Prompts {
	if n.PromptID != "" && open != nil {
		return keepLatest(slices.Clone(ps), SentPrompt{TurnID: open.ID, ID: n.PromptID}, keptPrompts)
	}
	if n.Rewound == "" {
		return ps
	}
	ps = slices.Clone(ps)
	reached := false
	for i := range ps {
		reached = reached || ps[i].TurnID == n.Rewound
		ps[i].Forgotten = ps[i].Forgotten || reached
	}
	return ps
}
