// Package tour stages the demo: a scratch folder, a hub and an inbox of their
// own, and scripted agents at work there.
package tour

import (
	"context"
	_ "embed"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/permission"
	"github.com/supermux-go/supermux/server"
)

// archive holds the scratch folder's files, each below a line "-- NAME --".
//
//go:embed demo.txtar
var archive string

const workspace = "shop"

// cast is the agents. Each plays the script that has its name.
var cast = []struct {
	name, prompt string
	level        permission.Level
}{
	{"fix-discount", "The discount test fails. Fix it.", permission.Allowlist},
	{"write-docs", "Add a usage example to the README.", permission.AcceptEdits},
	{"clean-up", "Free some disk space.", permission.Auto},
	{"release", "Prepare the next release.", permission.Ask},
}

// Options configures [Start].
type Options struct {
	// User is who answers, in the terminal and in the inbox.
	User string
	// Paced has the agents pause, so that a person can follow them.
	Paced bool
}

// Tour is a running demo.
type Tour struct {
	Hub *supermux.Hub
	// Dir holds all that the demo makes. Link signs a browser in to its inbox.
	Dir, Link string

	serving     sync.WaitGroup
	stopServing context.CancelFunc
}

// Start sets the demo up, and returns once every agent has its prompt. If that
// fails, nothing is left behind.
func Start(ctx context.Context, o Options) (*Tour, error) {
	dir, err := os.MkdirTemp("", "supermux-demo-")
	if err != nil {
		return nil, api.Errorf(api.ErrInternal, "cannot make a scratch folder: %v; set TMPDIR to a folder that you can write", err)
	}
	t := &Tour{Dir: dir, stopServing: func() {}}
	if err := t.start(ctx, o); err != nil {
		return nil, errors.Join(err, t.Close(context.WithoutCancel(ctx)))
	}
	return t, nil
}

func (t *Tour) start(ctx context.Context, o Options) (err error) {
	t.Dir, err = filepath.Abs(t.Dir)
	if err != nil {
		return err
	}
	if err := t.unpack(o.Paced); err != nil {
		return err
	}
	t.Hub, err = supermux.Open(ctx, supermux.Options{
		StateDir: filepath.Join(t.Dir, ".state"), User: o.User, Env: t.environment(),
		Config: supermux.Config{DefaultAgent: "demo", RemoteDirs: []string{t.Dir}, Rules: permission.Rules{Allow: []string{"sh test.sh"}}},
	})
	if err != nil {
		return err
	}
	if err := t.serve(ctx, o.User); err != nil {
		return err
	}
	// They are created in turn, so that the board lists them in this order.
	for _, agent := range cast {
		s, err := t.Hub.Create(ctx, supermux.SessionOptions{
			ID: agent.name, Run: workspace, Dir: filepath.Join(t.Dir, workspace), Permissions: permission.Portable{Level: agent.level},
			Env: append(t.environment(), "SUPERMUX_DEMO_SCRIPT="+filepath.Join(t.Dir, ".scripts", agent.name)),
		})
		if err != nil {
			return err
		}
		if _, err := s.Send(ctx, agent.prompt); err != nil {
			return err
		}
	}
	return nil
}

// environment has nothing of the user's but the PATH.
func (t *Tour) environment() []string {
	home := filepath.Join(t.Dir, ".home")
	return []string{"HOME=" + home, "PATH=" + os.Getenv("PATH") + ":/usr/bin:/bin"}
}

func (t *Tour) unpack(paced bool) error {
	for _, file := range strings.Split(archive, "\n-- ")[1:] {
		name, content, _ := strings.Cut(file, " --\n")
		var kept strings.Builder
		for line := range strings.Lines(strings.TrimSuffix(content, "\n") + "\n") {
			if paced || !strings.HasPrefix(line, "sleep ") {
				kept.WriteString(line)
			}
		}
		path := filepath.Join(t.Dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(kept.String()), 0o600)); err != nil {
			return err
		}
	}
	return nil
}

func (t *Tour) serve(ctx context.Context, user string) error {
	inbox, err := server.New(t.Hub, server.Options{})
	if err != nil {
		return err
	}
	listener, err := inbox.Listen("127.0.0.1:0")
	if err != nil {
		return err
	}
	ctx, t.stopServing = context.WithCancel(ctx)
	t.serving.Go(func() { _ = inbox.Serve(ctx, listener) }) // the terminal can still answer
	link, err := inbox.SignInLink(inbox.URL(listener.Addr()), user, api.Admin)
	t.Link = link.URL
	return err
}

// Close stops the inbox, the agents and the hub, and removes the scratch folder.
func (t *Tour) Close(ctx context.Context) (err error) {
	t.stopServing()
	t.serving.Wait()
	if t.Hub != nil {
		err = t.Hub.Close(ctx)
	}
	return errors.Join(err, os.RemoveAll(t.Dir))
}
