package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/supermux-go/supermux/internal/testkit/pinned"
)

const module = "github.com/supermux-go/supermux"

var (
	nodePackage    = pinned.Package{Name: "node-{os}-{arch}", Version: "22.24.0", Program: "node-{os}-{arch}/bin/node"}
	acpxPackage    = pinned.Package{Name: "acpx", Version: "0.19.1", Program: "acpx/dist/cli.js"}
	sandboxPackage = pinned.Package{Name: "sandbox-agent", Version: "0.4.2", Program: "@sandbox-agent/cli-{os}-{arch}/bin/sandbox-agent"}
)

// programs is the folder that holds what was built from this module.
type programs string

func (p programs) supermux() string { return filepath.Join(string(p), "supermux") }
func (p programs) agent() string    { return filepath.Join(string(p), "loadagent") }

// build compiles the programs as `go install` does, or else as the release script does.
func (p programs) build(ctx context.Context, asRelease bool) error {
	cmd := exec.CommandContext(ctx, "go", "build", "-o", string(p)+"/")
	if asRelease {
		cmd.Args = append(cmd.Args, "-ldflags=-s -w", "-trimpath")
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
	}
	cmd.Args = append(cmd.Args, module+"/cmd/supermux", module+"/bench/loadagent")
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("build supermux (run this inside its checkout): %w\n%s", err, output)
	}
	return nil
}

// install fetches the contenders' packages, so that no trial waits for npm.
func install(ctx context.Context, chosen []contender) error {
	for _, c := range chosen {
		for _, p := range c.needs {
			if _, err := p.Install(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}
