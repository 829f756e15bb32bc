package projection

import (
	"slices"
	"strings"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/blackout"
)

// maxMessage bounds the text that is kept to report a message whole.
const maxMessage = 1 << 20

// textState is the text that is streaming. Blackout holds back a tail that might
// be the start of a secret, so each stream must be closed to let that go.
type textState struct {
	// lanes has the open message of the agent and of each subagent.
	lanes   []*lane
	outputs []*output
	// streamed is the messages of this turn that came as deltas.
	streamed map[messageKey]bool
}

type messageKey struct {
	id        string
	reasoning bool
}

type lane struct {
	messageKey
	subagent  string
	stream    *blackout.Stream
	whole     strings.Builder
	truncated bool
}

type output struct {
	callID, subagent string
	stream           *blackout.Stream
}

func (p *Projection) addText(key messageKey, subagent, text string) {
	if text == "" {
		return
	}
	i := p.laneOf(subagent)
	if i < 0 || p.text.lanes[i].messageKey != key {
		p.closeText(subagent)
		i = len(p.text.lanes)
		p.text.lanes = append(p.text.lanes, &lane{messageKey: key, subagent: subagent, stream: p.filter.Stream()})
		if p.text.streamed == nil {
			p.text.streamed = map[messageKey]bool{}
		}
		p.text.streamed[key] = true
	}
	l := p.text.lanes[i]
	p.emitDelta(l, l.stream.Write(text))
}

func (p *Projection) laneOf(subagent string) int {
	return slices.IndexFunc(p.text.lanes, func(l *lane) bool { return l.subagent == subagent })
}

func (p *Projection) emitDelta(l *lane, text string) {
	if text == "" {
		return
	}
	if room := maxMessage - l.whole.Len(); !l.truncated && len(text) > room {
		l.whole.WriteString(strings.ToValidUTF8(text[:room], ""))
		l.truncated = true
	} else if !l.truncated {
		l.whole.WriteString(text)
	}
	if l.reasoning {
		p.emit(event.ReasoningDelta{MessageID: l.id, Text: text}, l.subagent)
	} else {
		p.emit(event.AssistantDelta{MessageID: l.id, Text: text}, l.subagent)
	}
}

// finishText takes a whole message, which may have been streamed already.
func (p *Projection) finishText(key messageKey, subagent, text string) {
	if !p.text.streamed[key] {
		p.addText(key, subagent, text)
	}
	if i := p.laneOf(subagent); i >= 0 && p.text.lanes[i].messageKey == key {
		p.closeText(subagent)
	}
}

func (p *Projection) closeText(subagent string) {
	i := p.laneOf(subagent)
	if i < 0 {
		return
	}
	l := p.text.lanes[i]
	p.text.lanes = slices.Delete(p.text.lanes, i, i+1)
	p.emitDelta(l, l.stream.Flush())
	if l.reasoning {
		p.emit(event.Reasoning{MessageID: l.id, Text: l.whole.String(), Truncated: l.truncated}, subagent)
	} else {
		p.emit(event.AssistantMessage{MessageID: l.id, Text: l.whole.String(), Truncated: l.truncated}, subagent)
	}
}

func (p *Projection) addOutput(callID, subagent, text string) {
	i := slices.IndexFunc(p.text.outputs, func(o *output) bool { return o.callID == callID })
	if i < 0 {
		i = len(p.text.outputs)
		p.text.outputs = append(p.text.outputs, &output{callID, subagent, p.filter.Stream()})
	}
	if text = p.text.outputs[i].stream.Write(text); text != "" {
		p.emit(event.CommandOutput{CallID: callID, Text: text}, subagent)
	}
}

func (p *Projection) closeOutput(callID string) {
	p.text.outputs = slices.DeleteFunc(p.text.outputs, func(o *output) bool {
		if o.callID != callID {
			return false
		}
		if text := o.stream.Flush(); text != "" {
			p.emit(event.CommandOutput{CallID: callID, Text: text}, o.subagent)
		}
		return true
	})
}

func (p *Projection) closeAllText() {
	for len(p.text.lanes) > 0 {
		p.closeText(p.text.lanes[0].subagent)
	}
	for len(p.text.outputs) > 0 {
		p.closeOutput(p.text.outputs[0].callID)
	}
	p.text = textState{}
}
