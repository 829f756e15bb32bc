package antigravity

import (
	"testing"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/adapters/internal/replay"
)

func decodeTurn(lines ...string) []adapters.Output {
	decoder, _ := New().Open(config, nil)
	return replay.Decode(decoder, replay.Script(append([]string{`>{"event":"user"}`}, lines...)...))
}

func TestAnEmptyReplyFailsAndTheCacheCounts(t *testing.T) {
	got := replay.Outline(decodeTurn(
		`<{"event":"step_update","step_update":{"state":"DONE","usage":{"input_tokens":100,"cache_read_tokens":40}}}`,
		`<{"event":"result","result":{"status":"SUCCESS"}}`))
	if want := "140 error:empty_reply"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestADenialFindsItsCall(t *testing.T) {
	for tool, action := range map[string]string{
		"list_dir": "read_file", "grep_search": "read_file", "find_by_name": "read_file", "sed_file": "write_file",
		"multi_replace_file_content": "write_file", "notebook_edit": "write_file", "send_command_input": "command",
	} {
		refused := replay.Only[adapters.Refused](decodeTurn(
			`<{"event":"step_update","step_update":{"state":"DONE","step_type":"tool","tool_name":"`+tool+`"}}`,
			`<{"event":"result","result":{"status":"SUCCESS","denied_actions":[{"action":"`+action+`"}]}}`))
		if len(refused) != 1 || refused[0].Call.Tool != tool {
			t.Errorf("the denial of %s is laid to %+v", tool, refused)
		}
	}
}
