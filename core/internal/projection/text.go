package projection

import (
	"slices"
	"strings"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/blackout"
)

// maxMessage bounds the text that is kept to report a message whole.
const maxMessage = 1 << 20

// streams is the text that is arriving in pieces. The filter holds back a tail that
// might be the start of a secret, so each stream must be closed to let that go.
type streams struct {
	out *emitter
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

func (s *streams) addText(key messageKey, subagent, text string) {
	if text == "" {
		return
	}
	i := s.laneOf(subagent)
	if i < 0 || s.lanes[i].messageKey != key {
		s.closeText(subagent)
		i = len(s.lanes)
		s.lanes = append(s.lanes, &lane{messageKey: key, subagent: subagent, stream: s.out.filter.Stream()})
		if s.streamed == nil {
			s.streamed = map[messageKey]bool{}
		}
		s.streamed[key] = true
	}
	l := s.lanes[i]
	s.emitDelta(l, l.stream.Write(text))
}

func (s *streams) laneOf(subagent string) int {
	return slices.IndexFunc(s.lanes, func(l *lane) bool { return l.subagent == subagent })
}

func (s *streams) emitDelta(l *lane, text string) {
	if text == "" {
		return
	}
	switch room := maxMessage - l.whole.Len(); {
	case l.truncated:
	case len(text) > room:
		l.whole.WriteString(strings.ToValidUTF8(text[:room], ""))
		l.truncated = true
	default:
		l.whole.WriteString(text)
	}
	if l.reasoning {
		s.out.emit(event.ReasoningDelta{MessageID: l.id, Text: text}, l.subagent)
	} else {
		s.out.emit(event.AssistantDelta{MessageID: l.id, Text: text}, l.subagent)
	}
}

// finishText takes a whole message, which may have been streamed already.
func (s *streams) finishText(key messageKey, subagent, text string) {
	if !s.streamed[key] {
		s.addText(key, subagent, text)
	}
	if i := s.laneOf(subagent); i >= 0 && s.lanes[i].messageKey == key {
		s.closeText(subagent)
	}
}

func (s *streams) closeText(subagent string) {
	i := s.laneOf(subagent)
	if i < 0 {
		return
	}
	l := s.lanes[i]
	s.lanes = slices.Delete(s.lanes, i, i+1)
	s.emitDelta(l, l.stream.Flush())
	if l.reasoning {
		s.out.emit(event.Reasoning{MessageID: l.id, Text: l.whole.String(), Truncated: l.truncated}, subagent)
	} else {
		s.out.emit(event.AssistantMessage{MessageID: l.id, Text: l.whole.String(), Truncated: l.truncated}, subagent)
	}
	if !l.reasoning && subagent == "" {
		s.out.said = l.whole.String()
	}
}

func (s *streams) addOutput(callID, subagent, text string) {
	i := slices.IndexFunc(s.outputs, func(o *output) bool { return o.callID == callID })
	if i < 0 {
		i = len(s.outputs)
		s.outputs = append(s.outputs, &output{callID, subagent, s.out.filter.Stream()})
	}
	safe := s.outputs[i].stream.Write(text)
	if safe != "" {
		s.out.emit(event.CommandOutput{CallID: callID, Text: safe}, subagent)
	}
}

func (s *streams) closeOutput(callID string) {
	s.outputs = slices.DeleteFunc(s.outputs, func(o *output) bool {
		if o.callID != callID {
			return false
		}
		rest := o.stream.Flush()
		if rest != "" {
			s.out.emit(event.CommandOutput{CallID: callID, Text: rest}, o.subagent)
		}
		return true
	})
}

func (s *streams) closeAll() {
	for len(s.lanes) > 0 {
		s.closeText(s.lanes[0].subagent)
	}
	for len(s.outputs) > 0 {
		s.closeOutput(s.outputs[0].callID)
	}
	*s = streams{out: s.out}
}

func (s *streams) empty() bool { return len(s.lanes)+len(s.outputs) == 0 }

// useFilter has the open streams go on with the emitter's filter.
func (s *streams) useFilter() {
	for _, l := range s.lanes {
		l.stream.SetFilter(s.out.filter)
	}
	for _, o := range s.outputs {
		o.stream.SetFilter(s.out.filter)
	}
}
