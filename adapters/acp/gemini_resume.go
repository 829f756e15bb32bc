package acp

import (
	"bytes"
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/supermux-go/supermux/adapters/internal/common"
	"github.com/supermux-go/supermux/adapters/internal/rpc"
	"github.com/supermux-go/supermux/internal/vendors"
)

// Gemini names a session's file after the minute in which it is opened, so a
// load in the minute that the session began overwrites it for good. The decoder
// has no clock: the handshake sends the time in a notification that Gemini
// ignores, and the conversation's id carries it from there.
const (
	methodBegan = "_supermux/began"
	beganMark   = vendors.BeganMark
)

func stampGemini(t *task) error {
	if t.config.Resume != "" {
		return nil
	}
	return t.client.Notify(methodBegan, struct {
		At int64 `json:"at"`
	}{time.Now().Unix()})
}

func resumeGemini(t *task, conversation string) error {
	id, stamp, _ := strings.Cut(conversation, beganMark)
	began := time.Now()
	if seconds, err := strconv.ParseInt(stamp, 10, 64); err == nil && seconds < began.Unix() {
		began = time.Unix(seconds, 0)
	} else if stamp == "" { // it was adopted
		began = geminiBegan(vendors.Launch{Dir: t.config.Dir, Env: t.config.Env}, id)
	}
	select {
	case <-time.After(time.Until(began.Truncate(time.Minute).Add(time.Minute + 100*time.Millisecond))):
	case <-t.ctx.Done():
		return t.ctx.Err()
	}
	defer removeGeminiStubs(t.config.Env, id, time.Now())
	if err := t.open(methodLoad, id); err != nil {
		return err
	}
	// The history follows the result, with no end marker but also with no pause:
	// it is over once a call comes back with no update before its answer.
	for seen := -1; seen != t.conn.updates; {
		seen = t.conn.updates
		_, err := call[struct{}](t, "_supermux/ping", struct{}{})
		if _, refused := errors.AsType[*rpc.Error](err); err != nil && !refused {
			return err
		}
	}
	return nil
}

// removeGeminiStubs deletes the file with no messages that a load has just left
// beside the conversation's own. The next Gemini to start in that folder would
// take it for corrupt, and delete every file of the conversation with it.
func removeGeminiStubs(env []string, id string, since time.Time) {
	home := cmp.Or(common.Getenv(env, "GEMINI_CLI_HOME"), common.Getenv(env, "HOME"))
	if home == "" {
		return
	}
	dir := filepath.Join(home, ".gemini", "tmp")
	for minute := since.Truncate(time.Minute); !minute.After(time.Now()); minute = minute.Add(time.Minute) {
		name := "session-" + minute.UTC().Format("2006-01-02T15-04") + "-" + id[:min(len(id), 8)] + ".jsonl"
		found, _ := fs.Glob(os.DirFS(dir), "*/chats/"+name)
		for _, path := range found {
			path = filepath.Join(dir, path)
			text, _ := os.ReadFile(path)
			if bytes.HasPrefix(text, []byte(`{"sessionId":"`+id+`"`)) && !bytes.Contains(text, []byte("\n"+`{"id":`)) {
				_ = os.Remove(path) // the conversation is open either way
			}
		}
	}
}
