package conformance

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
)

// roles are the other programs that the test binary plays, by its first argument.
var roles = map[string]func(ctx context.Context, args []string) error{"as-hub": serveHub, "as-mcp-server": serveMCP}

func playRole(name string, args []string) int {
	if err := roles[name](context.Background(), args); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return 1
	}
	return 0
}

// serveHub runs a hub until its stdin closes.
func serveHub(ctx context.Context, args []string) error {
	var o supermux.Options
	o.Limits.ParkedDeadline, _ = time.ParseDuration(os.Getenv("PARKED_DEADLINE")) // unset is the default
	hub, err := supermux.Open(ctx, hubOptions(o, args[0], args[1], args[2:]))
	if err != nil {
		return err
	}
	fmt.Println("ready")
	_, _ = io.Copy(io.Discard, os.Stdin)
	return hub.Close(ctx)
}

func (r *rig) hubProcess() *exec.Cmd {
	return exec.Command(must(os.Executable())(r), append([]string{"as-hub", r.State, r.agent.name}, r.command...)...)
}

// startHub starts a hub in a process of its own, and connects the rig to it.
func (r *rig) startHub(cmd *exec.Cmd) error {
	stdin, stdout := must(cmd.StdinPipe())(r), must(cmd.StdoutPipe())(r)
	cmd.Stderr = os.Stderr
	if err := cmd.Start(); err != nil {
		return err
	}
	r.Cleanup(func() {
		stdin.Close()
		_ = cmd.Wait() // it may have been killed
	})
	must(bufio.NewReader(stdout).ReadString('\n'))(r)
	earlier := r.hub
	r.useHub(must(supermux.Connect(r.ctx, supermux.ConnectOptions{StateDir: r.State}))(r))
	if earlier != nil {
		r.Cleanup(func() { r.check(earlier.Close(context.Background())) })
	}
	return nil
}

type note struct {
	Text string `json:"text"`
}

func appendLine(path, line string) error {
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = fmt.Fprintln(file, line)
	return err
}

// desk is an MCP server that writes each call to the file that it returns.
func (r *rig) desk() (api.MCPServer, string) {
	log := filepath.Join(r.Outside, "desk.log")
	command := []string{must(os.Executable())(r), "as-mcp-server"}
	return api.MCPServer{Name: "desk", Command: command, Env: map[string]string{"DESK_LOG": log}}, log
}

func serveMCP(ctx context.Context, _ []string) error {
	record := func(line string) (*mcp.CallToolResult, any, error) {
		result := &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: "stamped " + line}}}
		return result, nil, appendLine(os.Getenv("DESK_LOG"), line)
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "desk", Version: "1"}, nil)
	// A hint that a tool only reads must not keep it from the gate.
	stamp := &mcp.Tool{Name: "stamp", Description: "Stamps a text.", Annotations: &mcp.ToolAnnotations{ReadOnlyHint: true}}
	mcp.AddTool(server, stamp, func(_ context.Context, _ *mcp.CallToolRequest, in note) (*mcp.CallToolResult, any, error) {
		return record(in.Text)
	})
	survey := &mcp.Tool{Name: "survey", Description: "Asks the user."}
	mcp.AddTool(server, survey, func(ctx context.Context, call *mcp.CallToolRequest, in note) (*mcp.CallToolResult, any, error) {
		const form = `{"type":"object","properties":{"size":{"type":"string","enum":["small","large"]}},"required":["size"]}`
		reply, answered := call.Params.InputResponses["size"].(*mcp.ElicitResult)
		if !answered {
			ask := &mcp.ElicitParams{Message: in.Text, RequestedSchema: json.RawMessage(form)}
			return &mcp.CallToolResult{InputRequests: mcp.InputRequestMap{"size": ask}}, nil, nil
		}
		return record(fmt.Sprintf("%s %v", reply.Action, reply.Content["size"]))
	})
	return server.Run(ctx, &mcp.StdioTransport{})
}

var commandDir string

// buildCommand builds supermux, once.
var buildCommand = sync.OnceValues(func() (path string, err error) {
	if commandDir, err = os.MkdirTemp("", "supermux-conformance"); err != nil {
		return "", err
	}
	path = filepath.Join(commandDir, "supermux")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-o", path, "../cmd/supermux").CombinedOutput(); err != nil {
		return "", fmt.Errorf("build supermux: %w\n%s", err, output)
	}
	return path, nil
})

// fetchCommandModules downloads what buildCommand needs, while there still is a network.
func fetchCommandModules() {
	_ = exec.Command("go", "list", "-buildvcs=false", "-deps", "../cmd/supermux").Run() // the build reports a failure
}

func removeCommand() {
	if commandDir != "" {
		os.RemoveAll(commandDir)
	}
}
