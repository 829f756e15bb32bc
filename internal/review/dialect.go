package review

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

// dialect is one vendor's way to ask a model for text.
type dialect struct {
	defaultURL string
	// endpoint completes the path of the configured URL.
	endpoint func(path string) string
	sign     func(h http.Header, key string)
	request  func(model, system, user string) chatRequest
	text     func(reply []byte) (string, error)
}

type chatRequest struct {
	Model     string        `json:"model"`
	System    string        `json:"system,omitempty"`
	MaxTokens int           `json:"max_tokens,omitempty"`
	Messages  []chatMessage `json:"messages"`
}

type chatMessage struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

var dialects = map[string]dialect{
	"openai": {
		defaultURL: "https://api.openai.com/v1",
		endpoint: func(path string) string {
			if path == "" {
				path = "/v1"
			}
			return strings.TrimSuffix(path, "/chat/completions") + "/chat/completions"
		},
		sign: func(h http.Header, key string) {
			if key != "" {
				h.Set("Authorization", "Bearer "+key)
			}
		},
		request: func(model, system, user string) chatRequest {
			return chatRequest{Model: model, Messages: []chatMessage{{"system", system}, {"user", user}}}
		},
		text: openAIText,
	},
	"anthropic": {
		defaultURL: "https://api.anthropic.com/v1",
		endpoint: func(path string) string {
			return strings.TrimSuffix(strings.TrimSuffix(path, "/messages"), "/v1") + "/v1/messages"
		},
		sign: func(h http.Header, key string) {
			h.Set("Anthropic-Version", "2023-06-01")
			if key != "" {
				h.Set("X-Api-Key", key)
			}
		},
		request: func(model, system, user string) chatRequest {
			return chatRequest{Model: model, System: system, MaxTokens: 1024, Messages: []chatMessage{{"user", user}}}
		},
		text: anthropicText,
	},
}

func openAIText(data []byte) (string, error) {
	var reply struct {
		Choices []struct {
			Message      chatMessage `json:"message"`
			FinishReason string      `json:"finish_reason"`
		} `json:"choices"`
	}
	if json.Unmarshal(data, &reply) != nil || len(reply.Choices) != 1 {
		return "", fmt.Errorf("the reply %.200q is not a chat completion; check the URL and the API", data)
	}
	choice := reply.Choices[0]
	return choice.Message.Content, finished(choice.FinishReason, "stop")
}

func anthropicText(data []byte) (string, error) {
	var reply struct {
		Content []struct {
			Type string `json:"type"`
			Text string `json:"text"`
		} `json:"content"`
		StopReason string `json:"stop_reason"`
	}
	if json.Unmarshal(data, &reply) != nil || len(reply.Content) == 0 {
		return "", fmt.Errorf("the reply %.200q is not a message; check the URL and the API", data)
	}
	var text strings.Builder
	for _, block := range reply.Content {
		if block.Type == "text" {
			text.WriteString(block.Text)
		}
	}
	return text.String(), finished(reply.StopReason, "end_turn")
}

func finished(reason, normal string) error {
	if reason != "" && reason != normal {
		return fmt.Errorf("the model stopped early (%.40q)", reason)
	}
	return nil
}
