package demo

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/supermux-go/supermux/internal/display"
)

const (
	maxPrompts       = 50
	maxPromptLength  = 1000
	maxConversations = 2000
)

// history is what a conversation keeps for the process that resumes it.
type history struct {
	id, dir string

	Turns   int      `json:"turns"`
	Prompts []string `json:"prompts"`
	CostUSD float64  `json:"costUsd"`
}

// historyDirs lists the folders that may hold histories, the best first.
func historyDirs() []string {
	dirs := []string{filepath.Join(os.TempDir(), fmt.Sprintf("supermux-demo-%d", os.Getuid()))}
	if cache, err := os.UserCacheDir(); err == nil {
		dirs = slices.Insert(dirs, 0, filepath.Join(cache, "supermux", "demo"))
	}
	return dirs
}

// private guards against a folder that another user made in a shared place.
func private(dir string) error {
	info, err := os.Lstat(dir)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); !ok || int(stat.Uid) != os.Getuid() || !info.IsDir() || info.Mode().Perm()&0o077 != 0 {
		return fmt.Errorf("%s is not a private folder of this user; remove it", dir)
	}
	return nil
}

func loadHistory(id string) (*history, error) {
	for _, dir := range historyDirs() {
		if private(dir) != nil || id != filepath.Base(id) {
			continue
		}
		h := &history{id: id, dir: dir}
		if data, err := os.ReadFile(filepath.Join(dir, id)); err == nil && json.Unmarshal(data, h) == nil {
			return h, nil
		}
	}
	return nil, fmt.Errorf("the demo agent has no conversation %q in %s; start a new session", id, strings.Join(historyDirs(), " or "))
}

// begin saves h as a new conversation.
func (h *history) begin() error {
	h.id = "demo-" + strings.ToLower(rand.Text())
	var failures error
	for _, h.dir = range historyDirs() {
		_ = os.MkdirAll(h.dir, 0o700)
		err := private(h.dir)
		if err == nil {
			prune(h.dir, maxConversations)
			err = h.save()
		}
		if err == nil {
			return nil
		}
		failures = errors.Join(failures, err)
	}
	return fmt.Errorf("the demo agent has nowhere to keep its conversation: %w", failures)
}

func (h *history) add(prompt string) error {
	h.Turns++
	h.Prompts = append(h.Prompts, display.Cut(prompt, maxPromptLength))
	h.Prompts = h.Prompts[max(0, len(h.Prompts)-maxPrompts):]
	return h.save()
}

func (h *history) save() error {
	data, err := json.Marshal(h)
	if err != nil {
		return err
	}
	path := filepath.Join(h.dir, h.id)
	if err := os.WriteFile(path+".new", data, 0o600); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}

// prune halves a full folder, keeping the conversations that were used last.
func prune(dir string, limit int) {
	entries, _ := os.ReadDir(dir)
	if len(entries) < limit {
		return
	}
	var files []os.FileInfo
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil {
			files = append(files, info)
		}
	}
	slices.SortFunc(files, func(a, b os.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, file := range files[min(limit/2, len(files)):] {
		_ = os.Remove(filepath.Join(dir, file.Name()))
	}
}
