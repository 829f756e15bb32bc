package codex

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/event"
)

type itemEvent struct {
	origin
	Item item `json:"item"`
}

// item has the fields of every type of item that matters here.
type item struct {
	Type   string `json:"type"`
	ID     string `json:"id"`
	Status string `json:"status"`

	Text      string          `json:"text"`
	ClientID  string          `json:"clientId"`
	Summary   []string        `json:"summary"`
	Questions []looseQuestion `json:"questions"`

	Command   string `json:"command"`
	Cwd       string `json:"cwd"`
	ProcessID string `json:"processId"`
	Output    string `json:"aggregatedOutput"`
	ExitCode  *int   `json:"exitCode"`

	Changes []change `json:"changes"`

	Server    string          `json:"server"`
	Tool      string          `json:"tool"`
	Arguments json.RawMessage `json:"arguments"`
	Result    struct {
		Content    parts           `json:"content"`
		Structured json.RawMessage `json:"structuredContent"`
	} `json:"result"`
	Error struct {
		Message string `json:"message"`
	} `json:"error"`

	Prompt      string   `json:"prompt"`
	Receivers   []string `json:"receiverThreadIds"`
	Kind        string   `json:"kind"`
	AgentThread string   `json:"agentThreadId"`
	AgentPath   string   `json:"agentPath"`

	Query  string `json:"query"`
	Action struct {
		URL string `json:"url"`
	} `json:"action"`
	Path string `json:"path"`
}

// parts is content of which only the text is kept.
type parts []struct {
	Text string `json:"text"`
}

func (p parts) text() string {
	var texts []string
	for _, part := range p {
		if part.Text != "" {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n")
}

func (it item) output() string {
	text := cmp.Or(it.Output, it.Error.Message, it.Result.Content.text())
	if structured := string(it.Result.Structured); text == "" && structured != "null" {
		return structured
	}
	return text
}

func phaseOf(status string) event.Phase {
	if status == "completed" || status == "" {
		return event.PhaseCompleted
	}
	return event.PhaseFailed
}

func (d *decoder) text(p delta) {
	if p.Delta == "" {
		return
	}
	if d.open && p.ThreadID == d.Thread {
		d.streaming = p.ItemID
	}
	d.emit(p.ThreadID, event.AssistantDelta{MessageID: p.ItemID, Text: p.Delta})
}

func (d *decoder) reasoningPart(params json.RawMessage) {
	p := read[struct {
		delta
		Index int `json:"summaryIndex"`
	}](params)
	if p.Index > 0 {
		d.emit(p.ThreadID, event.ReasoningDelta{MessageID: p.ItemID, Text: "\n\n"})
	}
}

func (d *decoder) commandOutput(p delta) {
	if c := d.calls[p.ItemID]; c != nil {
		c.running = true
	}
	d.emit(p.ThreadID, event.CommandOutput{CallID: p.ItemID, Text: p.Delta})
}

func (d *decoder) planUpdated(params json.RawMessage) {
	p := read[struct {
		origin
		Plan []struct {
			Step   string `json:"step"`
			Status string `json:"status"`
		} `json:"plan"`
	}](params)
	steps := make([]event.PlanStep, len(p.Plan))
	for i, step := range p.Plan {
		status := strings.Replace(step.Status, "inProgress", "in_progress", 1)
		steps[i] = event.PlanStep{Text: step.Step, Status: status}
	}
	d.emit(p.ThreadID, event.Plan{Steps: steps})
}

func (d *decoder) itemStarted(e itemEvent) {
	it := e.Item
	if e.ThreadID == d.Thread && d.open {
		d.noteHeard(it)
	}
	described, isCall := itemCall(it)
	if !isCall {
		return
	}
	c := d.openCall(e.ThreadID, described)
	c.item, c.running = &it, it.ProcessID != ""
	passesHook := it.Type == "commandExecution" || it.Type == "fileChange" || it.Type == "mcpToolCall"
	if d.hooked && !d.HookSeen && passesHook {
		d.gateBroke("it skipped its hook")
	}
}

// noteHeard tracks whether the model has yet to see a steer. Any item but a user's message shows that it has.
func (d *decoder) noteHeard(it item) {
	if it.Type != "userMessage" {
		d.unheard = false
		return
	}
	wasSteer := d.dropSteer(it.ClientID)
	d.unheard = d.unheard || wasSteer
}

func (d *decoder) itemCompleted(e itemEvent) {
	switch it := e.Item; it.Type {
	case "contextCompaction":
		d.emit(e.ThreadID, common.Compacted(title))
	case "agentMessage", "plan":
		if it.ID == d.streaming {
			d.streaming = ""
		}
		d.emit(e.ThreadID, event.AssistantMessage{MessageID: it.ID, Text: it.Text})
		d.askLooseQuestions(e.ThreadID, it.Questions)
	case "reasoning":
		if text := strings.Join(it.Summary, "\n\n"); text != "" {
			d.emit(e.ThreadID, event.Reasoning{MessageID: it.ID, Text: text})
		}
	case "subAgentActivity":
		if it.Kind == "started" {
			d.spawned(it.AgentThread, it.ID, it.AgentPath)
		}
	default:
		d.callCompleted(e.ThreadID, it)
	}
}

func (d *decoder) callCompleted(threadID string, it item) {
	described, isCall := itemCall(it)
	c := d.calls[it.ID]
	endedByInterrupt := c == nil && slices.Contains(d.Killed, it.ID)
	if !isCall || endedByInterrupt {
		return
	}
	if c == nil {
		// It is a command that outlived its turn.
		c = &toolCall{call: described, threadID: threadID, refused: true}
	}
	switch {
	case it.Status == "declined" && !c.refused:
		d.refusedByCodex(c, cmp.Or(it.Output, "Codex's own policy refused it"))
	case it.Status == "completed":
		for _, changed := range it.Changes {
			d.emit(threadID, event.FileDiff{CallID: it.ID, Path: changed.target(), Diff: changed.unified()})
		}
	}
	if it.Type == "collabAgentToolCall" && it.Tool == "spawnAgent" {
		for _, receiver := range it.Receivers {
			d.spawned(receiver, it.ID, it.Prompt)
		}
	}
	if it.Type == "webSearch" {
		// Its query is known only now.
		c.call = described
	}
	d.closeCall(c, event.ToolCall{Phase: phaseOf(it.Status), Output: it.output(), ExitCode: it.ExitCode})
}

// sameJSON reports whether two values are equal, whatever their spacing and order of keys.
func sameJSON(a, b json.RawMessage) bool { return canonical(a) == canonical(b) }

func canonical(data json.RawMessage) string {
	var value any
	decoder := json.NewDecoder(strings.NewReader(string(data)))
	decoder.UseNumber()
	if decoder.Decode(&value) != nil || value == nil {
		return "{}"
	}
	return string(rpc.Marshal(value))
}
