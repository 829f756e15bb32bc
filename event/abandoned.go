package event

// KindMessageAbandoned is the kind of [MessageAbandoned].
const KindMessageAbandoned Kind = "message-abandoned"

// MessageAbandoned takes an earlier [AssistantMessage] out of the agent's answer. The model
// call behind it broke off or was stopped, and the agent may try again in a new message.
type MessageAbandoned struct {
	MessageID string `json:"messageId"`
}

func (MessageAbandoned) Kind() Kind { return KindMessageAbandoned }
func (MessageAbandoned) body()      {}

// Summary says what happened, for a person.
func (MessageAbandoned) Summary() string {
	return "the agent abandoned some text, which is not part of its answer"
}
