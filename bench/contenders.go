package main

import (
	"context"

	"github.com/supermux-go/supermux/internal/testkit/pinned"
)

// contender is one way of driving the load agent.
type contender struct {
	name string
	// peer is the other product that it belongs to, if any.
	peer  string
	needs []pinned.Package
	start starter
}

// starter makes a host. If answers is set, the consumer allows each request; if
// not, the host is to do so by a policy of its own.
type starter func(ctx context.Context, s *scratch, answers bool) (host, error)

type host interface {
	// open adds a session. It is not called concurrently.
	open(ctx context.Context) (session, error)
	// stop ends the host as its user would. What is left is killed.
	stop(ctx context.Context) error
}

// session plays one turn. Parsing is left to the function that it returns, for
// when no clock is running.
type session func(ctx context.Context, script string) (parse func() transcript, err error)

const (
	pipe           = "pipe"
	ourCommand     = "supermux-run"
	ourClient      = "supermux-connect"
	ourEmbedded    = "supermux-open"
	ourCheckpoints = "supermux-run-checkpoints"
	ourSandbox     = "supermux-run-sandbox"
	acpxExec       = "acpx-exec"
	acpxEmbedded   = "acpx-embedded"
	sandboxAgent   = "sandbox-agent"
)

var contenders = []contender{
	{name: ourCommand, start: commandWith()},
	{name: ourCheckpoints, start: commandWith("--checkpoints")},
	{name: ourSandbox, start: commandWith("--sandbox")},
	{name: ourClient, start: startClient},
	{name: ourEmbedded, start: startEmbedded},
	{name: acpxExec, peer: "acpx", needs: []pinned.Package{nodePackage, acpxPackage}, start: startAcpxExec},
	{name: acpxEmbedded, peer: "acpx", needs: []pinned.Package{nodePackage, acpxPackage}, start: startAcpxEmbedded},
	{name: sandboxAgent, peer: sandboxAgent, needs: []pinned.Package{sandboxPackage}, start: startSandbox},
	{name: pipe, start: startPipe},
}

// play gives the transcript of a turn that must end well.
func (s session) play(ctx context.Context, script string) (transcript, error) {
	parse, err := s(ctx, script)
	if err != nil {
		return transcript{}, err
	}
	t := parse()
	return t, t.err()
}
