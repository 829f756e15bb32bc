package scripted

import (
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// UsageLimit answers every model call as the provider does for a subscription that is used up
// until the reset, until the next [Model.Play].
func UsageLimit(reset time.Time) Step { return Step{action: usageLimit, reset: reset} }

// NearLimit has the next reply say that 96% of a subscription is used, on the APIs that can.
func NearLimit(reset time.Time) Step { return Step{action: nearLimit, reset: reset} }

// Overflow refuses every model call as too long for the model, until the next [Model.Play].
func Overflow() Step { return Step{action: overflow} }

// setLimitHeaders describes a window of five hours as Anthropic and OpenAI do.
func setLimitHeaders(h http.Header, percent int, reset time.Time) {
	at, status := strconv.FormatInt(reset.Unix(), 10), "allowed_warning"
	if percent == 100 {
		status = "rejected"
	}
	for name, value := range map[string]string{
		"status": status, "reset": at, "representative-claim": "five_hour", "5h-status": status, "5h-reset": at,
		"5h-utilization": fmt.Sprint(float64(percent) / 100), "5h-surpassed-threshold": "0.9",
	} {
		h.Set("anthropic-ratelimit-unified-"+name, value)
	}
	h.Set("x-codex-primary-used-percent", strconv.Itoa(percent))
	h.Set("x-codex-primary-window-minutes", "300")
	h.Set("x-codex-primary-reset-at", at)
}

func sendUsageLimit(w http.ResponseWriter, agent string, reset time.Time) {
	setLimitHeaders(w.Header(), 100, reset)
	seconds := int(time.Until(reset).Seconds())
	w.Header().Set("Retry-After", strconv.Itoa(seconds))
	body := fmt.Sprintf(`{"type":"usage_limit_reached","message":"The usage limit has been reached","resets_at":%d}`,
		reset.Unix())
	switch agent {
	case "claude":
		body = `{"type":"rate_limit_error","message":"This request would exceed your account's rate limit."}`
	case "gemini":
		body = fmt.Sprintf(`{"code":429,"status":"RESOURCE_EXHAUSTED",
"message":"You have exhausted your capacity on this model. Your quota will reset after %s.","details":[
{"@type":"type.googleapis.com/google.rpc.ErrorInfo","reason":"QUOTA_EXHAUSTED","domain":"cloudcode-pa.googleapis.com"},
{"@type":"type.googleapis.com/google.rpc.RetryInfo","retryDelay":"%ds"}]}`, time.Duration(seconds)*time.Second, seconds)
	}
	sendJSON(w, http.StatusTooManyRequests, `{"type":"error","error":`+body+`}`)
}

func sendOverflow(w http.ResponseWriter, agent string) {
	message := "This model's maximum context length is 200000 tokens. However, your messages resulted in 250000 tokens."
	switch agent {
	case "claude":
		message = "prompt is too long: 250000 tokens > 200000 maximum"
	case "gemini":
		message = "The input token count (250000) exceeds the maximum number of tokens allowed (200000)."
	}
	failure := fill(`"error":{"type":"invalid_request_error","code":"context_length_exceeded","message":$}`, message)
	if agent == "codex" {
		sendEvent(w, "response.failed", `"response":{"id":"failed",`+failure+`}`)
		return
	}
	sendJSON(w, http.StatusBadRequest, `{"type":"error",`+failure+`}`)
}
