package acp

import (
	"encoding/json"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
)

// Rewind is not part of ACP, so only a vendor's own method can do it.
func (dr driver) Rewind(promptIDs []string) adapters.Task {
	return dr.task(func(t *task) error {
		if t.vendor.rewind == nil {
			return api.Errorf(api.ErrUnsupportedOperation, "%s cannot rewind a conversation", t.vendor.title)
		}
		return t.vendor.rewind(t, len(promptIDs))
	})
}

// rewindGrok drops the latest prompts. Grok lists a point for each one, by its index.
func rewindGrok(t *task, prompts int) error {
	result, err := call[json.RawMessage](t, "_x.ai/rewind/points", sessionParams{t.session})
	if err != nil {
		return err
	}
	type point struct {
		Index int `json:"prompt_index"`
	}
	points := parse[[]point](member(grokResult(result), "rewind_points"))
	if len(points) < prompts {
		return api.Errorf(api.ErrAgentFailed, "Grok Build no longer has that turn in its conversation: %s", clip(string(result)))
	}
	result, err = call[json.RawMessage](t, "_x.ai/rewind/execute", struct {
		SessionID string `json:"sessionId"`
		Target    int    `json:"targetPromptIndex"`
		Force     bool   `json:"force"`
		Mode      string `json:"mode"`
	}{t.session, points[len(points)-prompts].Index, true, "conversation_only"})
	if err == nil && !parse[bool](member(grokResult(result), "success")) {
		err = api.Errorf(api.ErrAgentFailed, "Grok Build did not rewind the conversation: %s", clip(string(result)))
	}
	return err
}
