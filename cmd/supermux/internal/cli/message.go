package cli

import (
	"cmp"
	"context"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/cmd/supermux/internal/console"
)

const defaultMaxPrompt = 16 << 20

// asking says who is asked to answer a turn's requests.
type asking string

const (
	askTerminal asking = "terminal"
	askInbox    asking = "inbox"
	askNobody   asking = "nobody"
)

// turnFlags is what run and send have in common.
type turnFlags struct {
	pipelineFlags
	ask    asking
	detach bool
	images []string
}

func (f *turnFlags) register(cmd *cobra.Command) {
	choiceFlag(cmd, &f.ask, "ask", "`WHO` answers requests: terminal, inbox (other clients) or nobody (default: terminal on one, inbox with -d, else nobody)",
		askTerminal, askInbox, askNobody)
	cmd.Flags().BoolVarP(&f.detach, "detach", "d", false, "print the session's id and return once the turn is accepted")
	cmd.Flags().StringArrayVar(&f.images, "image", nil, "add the picture in `FILE`; repeatable")
	f.pipelineFlags.register(cmd)
}

// settleAsking fills in the default, and opens the terminal if it is to be asked.
func (f *turnFlags) settleAsking(prompt string) (*console.Console, error) {
	chosen := f.ask != ""
	switch {
	case f.detach && f.ask == askTerminal:
		return nil, usagef("--detach leaves no terminal to ask on; use --ask inbox or --ask nobody")
	case chosen:
	case f.detach:
		f.ask = askInbox
	case console.Usable(os.Stderr) && (prompt == "-" || f.stdin || console.Usable(os.Stdin)):
		f.ask = askTerminal
	default:
		f.ask = askNobody
	}
	if f.ask != askTerminal {
		return nil, nil
	}
	terminal, err := console.Open()
	if err != nil && chosen {
		return nil, usagef("%v; use --ask inbox or --ask nobody", err)
	} else if err != nil {
		f.ask = askNobody
	}
	return terminal, nil
}

func (a *app) promptRoom() int64 { return cmp.Or(a.config.SDK.Limits.MaxPrompt, defaultMaxPrompt) }

// message reads a prompt and its images, before anything is started.
func (a *app) message(ctx context.Context, prompt string, images []string) (m api.Message, err error) {
	room := a.promptRoom()
	m.Text = prompt
	if prompt == "-" {
		data, err := readUpTo(ctx, os.Stdin, room, "the prompt")
		if err != nil {
			return m, err
		}
		m.Text = strings.TrimRight(strings.TrimPrefix(string(data), "\ufeff"), "\r\n")
	}
	if int64(len(m.Text)) > room {
		return m, tooLong("the prompt", room)
	} else if !utf8.ValidString(m.Text) {
		return m, usagef("the prompt is not UTF-8 text; convert it, or give a picture with --image")
	} else if strings.TrimSpace(m.Text) == "" && len(images) == 0 {
		return m, usagef("the prompt is empty; say what the agent should do")
	}
	for _, path := range images {
		image, err := readImage(ctx, path, room)
		if err != nil {
			return m, err
		}
		m.Images = append(m.Images, image)
	}
	return m, nil
}

func readImage(ctx context.Context, path string, room int64) (api.Image, error) {
	file, err := os.Open(path)
	if err != nil {
		return api.Image{}, usagef("--image: %v", err)
	}
	defer file.Close()
	data, err := readUpTo(ctx, file, room, path)
	image := api.Image{MediaType: http.DetectContentType(data), Data: data}
	if err == nil && !slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, image.MediaType) {
		err = usagef("--image: %s is not a PNG, JPEG, GIF or WebP picture", path)
	}
	return image, err
}

// readUpTo gives up when ctx ends, since a read of stdin cannot be interrupted.
func readUpTo(ctx context.Context, r io.Reader, room int64, what string) ([]byte, error) {
	var data []byte
	done := make(chan error, 1)
	go func() {
		var err error
		data, err = io.ReadAll(io.LimitReader(r, room+1))
		done <- err
	}()
	select {
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case err := <-done:
		if err != nil {
			return nil, usagef("cannot read %s: %v", what, err)
		} else if int64(len(data)) > room {
			return nil, tooLong(what, room)
		}
		return data, nil
	}
}

// tooLong reports a prompt that is too long as bad input. A full queue or hub has the same code, but is
// not the caller's fault.
func tooLong(what string, room int64) error {
	return &exitError{exitUsage, api.Errorf(api.ErrLimitExceeded, "%s is over %d bytes; shorten it, or raise limits.max_prompt", what, room)}
}
