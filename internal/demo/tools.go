package demo

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/supermux-go/supermux/internal/acpwire"
)

const (
	maxOutput = 1 << 20
	// maxOldText bounds what a diff shows of a file that is replaced.
	maxOldText = 8 << 20
	// maxLiveUpdates is bounded because each update repeats all the output so far.
	maxLiveUpdates = 50
	maxLiveOutput  = 64 << 10
)

// outcome is how a tool call went.
type outcome struct {
	allowed bool
	output  string
	exit    *acpwire.ExitStatus
	// err fails the call, but not the turn.
	err error
}

// use asks for the call, and does it only if it is allowed.
func (t *turn) use(call acpwire.ToolCall, do func(id string) outcome) (outcome, error) {
	call.ID, call.Status = t.newID("call"), "pending"
	announcement := call
	announcement.Update = "tool_call"
	if err := t.notify(announcement); err != nil {
		return outcome{}, err
	}
	end := acpwire.ToolCall{Update: "tool_call_update", ID: call.ID, Status: "failed"}
	var reply acpwire.PermissionResponse
	request := acpwire.PermissionRequest{SessionID: t.history.id, ToolCall: call, Options: permissionOptions}
	err := t.conn.Call(t.ctx, "session/request_permission", request, &reply)
	if err == nil {
		err = t.ctx.Err()
	}
	if err != nil || reply.Outcome.Outcome != "selected" || reply.Outcome.OptionID != "allow_once" {
		_ = t.notify(end)
		if err != nil {
			return outcome{}, err
		}
		return outcome{}, t.say(strings.TrimSpace(fmt.Sprintf("`%s` was refused, so I did not do it. %s", call.Title, reply.Meta.Message)))
	}
	result := do(call.ID)
	result.allowed = true
	if result.err != nil {
		result.output += result.err.Error()
	} else if result.exit == nil || result.exit.ExitCode == 0 {
		end.Status, end.Content = "completed", call.Content
	}
	end.Content, end.RawOutput = append(end.Content, textContent(result.output)...), result.exit
	if err := t.notify(end); err != nil {
		return result, err
	}
	return result, t.ctx.Err()
}

func (t *turn) run(command string) (outcome, error) {
	call := acpwire.ToolCall{Name: "shell", Kind: "execute", Title: command, RawInput: toolInput{Command: command}.raw()}
	return t.use(call, func(id string) outcome {
		output := &liveOutput{turn: t, callID: id}
		cmd := t.command("/bin/sh", "-c", command)
		cmd.Stdout, cmd.Stderr = output, output
		err := cmd.Run()
		if cmd.ProcessState == nil || !cmd.ProcessState.Exited() {
			return outcome{output: output.String(), err: err}
		}
		return outcome{output: output.String(), exit: &acpwire.ExitStatus{ExitCode: cmd.ProcessState.ExitCode()}}
	})
}

// command is a program whose whole process group ends if the turn is cancelled.
func (t *turn) command(name string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.ctx, name, args...)
	cmd.Dir = t.dir
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	return cmd
}

// liveOutput collects a command's output, and reports it as it comes.
type liveOutput struct {
	turn    *turn
	callID  string
	data    []byte
	updates int
}

func (o *liveOutput) Write(p []byte) (int, error) {
	o.data = append(o.data, p[:min(len(p), maxOutput-len(o.data))]...)
	o.updates++
	if o.updates <= maxLiveUpdates && len(o.data) <= maxLiveOutput {
		_ = o.turn.notify(acpwire.ToolCall{Update: "tool_call_update", ID: o.callID, Status: "in_progress", Content: textContent(o.String())})
	}
	return len(p), nil
}

func (o *liveOutput) String() string { return strings.ToValidUTF8(string(o.data), "") }

// fileCall resolves the path once, so that what is asked for is what is touched.
func (t *turn) fileCall(name, kind, path string) (acpwire.ToolCall, string) {
	title := name + " " + path
	if !filepath.IsAbs(path) {
		path = filepath.Join(t.dir, path)
	}
	path = filepath.Clean(path)
	return acpwire.ToolCall{Name: name, Kind: kind, Title: title, Locations: []acpwire.Location{{Path: path}}, RawInput: toolInput{Path: path}.raw()}, path
}

func (t *turn) read(path string) error {
	call, path := t.fileCall("read", "read", path)
	_, err := t.use(call, func(string) outcome {
		text, err := readText(path, maxOutput)
		return outcome{output: text, err: err}
	})
	return err
}

func (t *turn) write(path, text string) error {
	call, path := t.fileCall("write", "edit", path)
	diff := acpwire.ToolContent{Type: "diff", Path: path, NewText: &text}
	if t.inside(path) {
		if old, err := readText(path, maxOldText+1); err == nil {
			if len(old) > maxOldText {
				old = old[:strings.LastIndexByte(old, '\n')+1] + "… (cut here; the rest of the file is removed too)\n"
			}
			diff.OldText = &old
		}
	}
	call.Content = []acpwire.ToolContent{diff}
	_, err := t.use(call, func(string) outcome {
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return outcome{err: err}
		}
		return outcome{err: os.WriteFile(path, []byte(text), 0o666)}
	})
	return err
}

// inside reports whether path is a file in the working folder. Only for such a file does a diff show the
// old text: for any other, that would be a read that nobody allowed.
func (t *turn) inside(path string) bool {
	dir, dirErr := filepath.EvalSymlinks(t.dir)
	path, pathErr := filepath.EvalSymlinks(path)
	return dirErr == nil && pathErr == nil && strings.HasPrefix(path, dir+"/")
}

func readText(path string, most int64) (string, error) {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a plain file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, most))
	return string(data), err
}

func (t *turn) fetch(url string) error {
	call := acpwire.ToolCall{Name: "fetch", Kind: "fetch", Title: "fetch " + url, RawInput: toolInput{URL: url}.raw()}
	_, err := t.use(call, func(string) outcome { return outcome{output: "The demo agent contacts nothing."} })
	return err
}

func (t *turn) propose(plan string) error {
	call := acpwire.ToolCall{Name: "propose", Kind: "switch_mode", Title: "Start on the plan", RawInput: toolInput{Plan: plan}.raw()}
	_, err := t.use(call, func(string) outcome { return outcome{} })
	return err
}

func (t *turn) mcp(server, tool string, arguments json.RawMessage) error {
	i := slices.IndexFunc(t.servers, func(s acpwire.MCPServer) bool { return s.Name == server })
	if i < 0 {
		return fmt.Errorf("the session has no MCP server %q; give it one, or host tools for \"supermux\"", server)
	}
	name := "mcp__" + server + "__" + tool
	result, err := t.use(acpwire.ToolCall{Name: name, Kind: "other", Title: name, RawInput: arguments}, func(string) outcome {
		text, err := t.callServer(t.servers[i], tool, arguments)
		return outcome{output: text, err: err}
	})
	switch {
	case err != nil || !result.allowed:
		return err
	case result.err != nil:
		return t.say(tool + " failed: " + result.output)
	}
	return t.say(tool + " returned: " + result.output)
}

func (t *turn) callServer(server acpwire.MCPServer, tool string, arguments json.RawMessage) (string, error) {
	cmd := t.command(server.Command, server.Args...)
	cmd.Stderr = os.Stderr
	cmd.Env = os.Environ()
	for _, v := range server.Env {
		cmd.Env = append(cmd.Env, v.Name+"="+v.Value)
	}
	client := mcp.NewClient(&mcp.Implementation{Name: "supermux-demo", Version: "1"}, nil)
	conn, err := client.Connect(t.ctx, &mcp.CommandTransport{Command: cmd, TerminateDuration: time.Second}, nil)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	result, err := conn.CallTool(t.ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		return "", err
	}
	var text strings.Builder
	for _, content := range result.Content {
		if part, ok := content.(*mcp.TextContent); ok {
			text.WriteString(part.Text)
		}
	}
	if result.IsError {
		return "", errors.New(text.String())
	}
	return text.String(), nil
}
