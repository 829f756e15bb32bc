package load

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Summary is the chunk that ends an ask or a burst, as one line of JSON.
type Summary struct {
	// Outcomes counts the answers by their outcome.
	Outcomes map[string]int `json:"outcomes"`
	// P50 and P99 are of the round trip, as the agent saw it.
	P50 time.Duration `json:"p50"`
	P99 time.Duration `json:"p99"`
}

// Chunk is the text of one chunk of a stream.
func Chunk(index, size int) string {
	head := strconv.Itoa(index) + " "
	return head + strings.Repeat("x", max(0, size-len(head)-1)) + "\n"
}

// Command is that of a process's nth request, counted from 0.
func Command(n int) string { return "make step-" + strconv.Itoa(n) }

func (a *agent) play(ctx context.Context, script string) error {
	for step := range strings.SplitSeq(script, " ;; ") {
		var name string
		var n, m int
		_, _ = fmt.Sscan(step, &name, &n, &m) // most steps have fewer than two numbers
		switch name {
		case "stream":
			for i := 0; i < n && ctx.Err() == nil; i++ {
				a.chunk(i == n-1, strings.TrimSuffix(Chunk(i, m), "\n")+`\n`)
			}
		case "pace":
			// It is safe to write directly: no step leaves output buffered, and a pipe takes a line this
			// short in one piece.
			err := beat(ctx, n, time.Duration(m)*time.Microsecond, func(i int) []byte {
				return fmt.Appendf(nil, chunkLine+"\n", fmt.Sprintf(`%d %d\n`, i, time.Now().UnixNano()))
			})
			if err != nil {
				return err
			}
		case "tools":
			for i := 0; i < n && ctx.Err() == nil; i++ {
				a.send(i == n-1, update+`"tool_call","toolCallId":"tool-%d","title":"%[1]d","kind":"read","status":"completed"}}}`, i)
			}
		case "ask", "burst":
			a.askMany(ctx, n, name == "burst")
		case "noise":
			a.send(true, "this is not JSON\n"+update+`"from_the_future"}}}`+"\n"+`{"jsonrpc":"2.0","id":"odd","method":"future/request","params":{}}`)
		case "sleep":
			wait(ctx, time.Duration(n)*time.Millisecond)
		case "exit":
			fmt.Fprintln(os.Stderr, "leaving as told")
			os.Exit(n)
		default:
			return fmt.Errorf("unknown step %.40q", step)
		}
	}
	return nil
}

func wait(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func (a *agent) askMany(ctx context.Context, n int, atOnce bool) {
	summary := Summary{Outcomes: map[string]int{}}
	var trips []time.Duration
	var open []func()
	for i := 0; i < n && ctx.Err() == nil; i++ {
		began := time.Now()
		answer := a.ask()
		await := func() {
			summary.Outcomes[<-answer]++
			trips = append(trips, time.Since(began))
		}
		if atOnce {
			open = append(open, await)
		} else {
			await()
		}
	}
	for _, await := range open {
		await()
	}
	slices.Sort(trips)
	if len(trips) > 0 {
		summary.P50, summary.P99 = trips[len(trips)/2], trips[len(trips)*99/100]
	}
	text, _ := json.Marshal(summary) // only numbers
	a.chunk(true, strings.ReplaceAll(string(text), `"`, `\"`)+`\n`)
}

func (a *agent) ask() <-chan string {
	answer := make(chan string, 1)
	a.mu.Lock()
	id := a.asked
	a.waiting[id], a.asked = answer, id+1
	a.mu.Unlock()
	a.send(true, `{"jsonrpc":"2.0","id":%d,"method":"session/request_permission","params":{"sessionId":"load",`+
		`"toolCall":{"toolCallId":"call-%[1]d","title":%[2]q,"kind":"execute","rawInput":{"command":%[2]q}},"options":[`+
		`{"optionId":"yes","name":"Allow","kind":"allow_once"},{"optionId":"ever","name":"Always","kind":"allow_always"},`+
		`{"optionId":"no","name":"Deny","kind":"reject_once"}]}}`, id, Command(id))
	return answer
}
