package demo

import (
	"context"
	"fmt"
	"strings"

	"github.com/sourcegraph/jsonrpc2"

	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/acpwire"
	"github.com/supermux-go/supermux/permission"
)

const (
	introduction   = "I am the scripted demo agent: no model, no account."
	harmlessLine   = "echo hello from the demo agent"
	contextSize    = 200_000
	maxWordsSpoken = 200
)

// turn plays one prompt.
type turn struct {
	*session
	ctx  context.Context
	conn *jsonrpc2.Conn
	// earlier holds the prompts before this one.
	earlier []string
	usage   tokens
	ids     int
}

func (t *turn) play(prompt []acpwire.Block) error {
	var text string
	var opening []string
	if t.history.Turns == 0 {
		opening = append(opening, introduction)
	}
	for _, b := range prompt {
		switch b.Type {
		case "text":
			text = b.Text
		case "image":
			opening = append(opening, fmt.Sprintf("I got an image: %s, %d bytes.", b.MimeType, len(b.Data)))
		}
	}
	steps, err := scriptFor(text, t.history.Turns)
	if err != nil {
		return err
	}
	t.earlier = t.history.Prompts
	if err := t.history.add(text); err != nil {
		return err
	}
	for _, sentence := range opening {
		if err := t.say(sentence); err != nil {
			return err
		}
	}
	for _, step := range steps {
		if err := t.ctx.Err(); err != nil {
			return err
		}
		if err := step(t); err != nil {
			return err
		}
	}
	return nil
}

// unscripted is the turn for a prompt that comes with no script.
func (t *turn) unscripted() error {
	if err := t.say("Whatever the prompt, I ask to run one harmless command."); err != nil {
		return err
	}
	result, err := t.run(harmlessLine)
	if err == nil && result.allowed {
		err = t.say("The command was allowed, and printed: " + strings.TrimSpace(result.output))
	}
	if err != nil {
		return err
	}
	return t.spend(120, 40, 0)
}

// newID is unique in the conversation, across processes too.
func (t *turn) newID(kind string) string {
	t.ids++
	return fmt.Sprintf("%s-%d-%d", kind, t.history.Turns, t.ids)
}

func (t *turn) ref() sessionRef { return sessionRef{t.history.id} }

func (t *turn) notify(update acpwire.Update) error {
	return t.conn.Notify(context.Background(), "session/update", acpwire.Notification{SessionID: t.history.id, Update: update})
}

func (t *turn) say(text string) error { return t.stream("agent_message_chunk", text) }

func (t *turn) think(text string) error { return t.stream("agent_thought_chunk", text) }

// stream sends one message word by word, as a model would.
func (t *turn) stream(kind, text string) error {
	id := t.newID("message")
	for _, word := range strings.SplitAfterN(text, " ", maxWordsSpoken) {
		chunk := acpwire.TextChunk(kind, word)
		chunk.MessageID = id
		if err := t.notify(chunk); err != nil {
			return err
		}
	}
	return nil
}

func (t *turn) recall() error {
	if len(t.earlier) == 0 {
		return t.say("No earlier prompts.")
	}
	return t.say("Earlier prompts:\n- " + strings.Join(t.earlier, "\n- "))
}

func (t *turn) spend(input, output int64, dollars float64) error {
	t.usage = tokens{t.usage.Input + input, t.usage.Output + output, t.usage.Total + input + output}
	call := acpwire.ModelCall{
		SessionID: t.history.id, Model: "demo", Usage: event.Usage{InputTokens: input, OutputTokens: output, CostUSD: dollars},
	}
	if err := t.conn.Notify(context.Background(), acpwire.MethodModelCall, call); err != nil {
		return err
	}
	update := acpwire.UsageUpdate{Update: "usage_update", Used: t.usage.Total, Size: max(contextSize, t.usage.Total)}
	if dollars > 0 {
		t.history.CostUSD += dollars
		if err := t.history.save(); err != nil {
			return err
		}
		update.Cost = acpwire.Cost{Amount: t.history.CostUSD, Currency: "USD"}
	}
	return t.notify(update)
}

func (t *turn) ask(question string, choices []string, many bool) error {
	field := schema{Type: "string", Title: question, Enum: choices}
	if many {
		field = schema{Type: "array", Title: question, Items: &schema{Type: "string", Enum: choices}}
	}
	form := schema{Type: "object", Properties: map[string]schema{"answer": field}, Required: []string{"answer"}}
	var reply struct {
		Action  string `json:"action"`
		Content struct {
			Answer permission.Values `json:"answer"`
		} `json:"content"`
	}
	if err := t.conn.Call(t.ctx, "elicitation/create", elicitation{t.ref(), "form", "", form}, &reply); err != nil {
		return err
	}
	if reply.Action != "accept" {
		return t.say("The question was declined.")
	}
	return t.say("You answered: " + strings.Join(reply.Content.Answer, ", "))
}
