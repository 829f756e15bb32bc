package web_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/gorilla/websocket"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
)

type object = map[string]any

// firefox drives one tab over WebDriver BiDi, as Firefox does not speak Chromium's protocol.
type firefox struct {
	*rig
	socket *websocket.Conn
	tab    string
	lastID int
}

func (r *rig) newFirefox() *browser {
	r.Helper()
	program := requireProgram(r.T, "firefox-esr", "firefox")
	ctx, stop := context.WithCancel(context.Background())
	cmd := exec.CommandContext(ctx, program, "--headless", "--no-remote", "--remote-debugging-port", "0", "--profile", r.TempDir())
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.TempDir()}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	output := must(cmd.StderrPipe())
	r.ok(cmd.Start())
	var draining sync.WaitGroup
	r.Cleanup(func() { stop(); _ = cmd.Wait(); draining.Wait() })
	context.AfterFunc(r.ctx, stop)

	address := ""
	for lines := bufio.NewScanner(output); address == "" && lines.Scan(); {
		_, address, _ = strings.Cut(lines.Text(), "WebDriver BiDi listening on ")
	}
	draining.Go(func() { _, _ = io.Copy(io.Discard, output) })
	socket, reply, err := websocket.DefaultDialer.DialContext(r.ctx, address+"/session", nil)
	r.ok(err)
	defer reply.Body.Close()
	r.Cleanup(func() { socket.Close() })
	f := &firefox{rig: r, socket: socket}
	r.ok(f.call("session.new", object{"capabilities": object{}}, nil))
	r.ok(f.call("session.subscribe", object{"events": []string{"log.entryAdded"}}, nil))
	var created struct{ Context string }
	r.ok(f.call("browsingContext.create", object{"type": "tab"}, &created))
	f.tab = created.Context
	return &browser{rig: r, driver: f}
}

// call waits for a command's result, and fails the test for any error that the console shows meanwhile.
func (f *firefox) call(method string, params object, result any) error {
	f.lastID++
	if err := f.socket.WriteJSON(object{"id": f.lastID, "method": method, "params": params}); err != nil {
		return err
	}
	for {
		var m struct {
			ID             int
			Error, Message string
			Result         json.RawMessage
			Params         struct{ Level, Text string }
		}
		switch err := f.socket.ReadJSON(&m); {
		case err != nil:
			return err
		case m.Params.Level == "error":
			f.Errorf("Firefox's console says %s", m.Params.Text)
		case m.ID != f.lastID:
		case m.Error != "":
			return fmt.Errorf("%s: %s: %s", method, m.Error, m.Message)
		case result == nil:
			return nil
		default:
			return json.Unmarshal(m.Result, result)
		}
	}
}

func (f *firefox) evaluate(script string) (json.RawMessage, error) {
	var got struct {
		Result           struct{ Value string }
		ExceptionDetails struct{ Text string }
	}
	expression := "Promise.resolve((" + script + ")).then(JSON.stringify)"
	err := f.call("script.evaluate", object{"expression": expression, "target": object{"context": f.tab}, "awaitPromise": true}, &got)
	if got.ExceptionDetails.Text != "" {
		err = errors.New(got.ExceptionDetails.Text)
	}
	return json.RawMessage(got.Result.Value), err
}

func (f *firefox) perform(device string, actions ...object) error {
	return f.call("input.performActions", object{"context": f.tab, "actions": []object{{"type": device, "id": device, "actions": actions}}}, nil)
}

func (f *firefox) clickAt(at point) error {
	return f.perform("pointer", object{"type": "pointerMove", "x": int(at.X), "y": int(at.Y)},
		object{"type": "pointerDown", "button": 0}, object{"type": "pointerUp", "button": 0})
}

func (f *firefox) sendKeys(keys string) error {
	var actions []object
	for _, key := range keys {
		actions = append(actions, object{"type": "keyDown", "value": string(key)}, object{"type": "keyUp", "value": string(key)})
	}
	return f.perform("key", actions...)
}

func (f *firefox) navigate(url string) error {
	return f.call("browsingContext.navigate", object{"context": f.tab, "url": url, "wait": "complete"}, nil)
}

func (f *firefox) setViewport(width, height int64) error {
	return f.call("browsingContext.setViewport", object{"context": f.tab, "viewport": object{"width": width, "height": height}}, nil)
}

func TestMainPathsInFirefox(t *testing.T) {
	r := newRig(t)
	r.commit(map[string]string{"cart.go": "one\n"})
	b := r.newFirefox()
	b.resize(phoneWidth, 667)
	r.ok(b.driver.navigate(r.link("ana", api.Admin)))
	b.connection("live")
	b.click(".new-session")
	b.typeIn("[name=id]", "s1")
	b.click("[name=dir]")
	b.insert(r.dir)
	b.click("[name=prompt]")
	b.insert(`script: write cart.go two\n ;; run touch denied ;; ask Which? | A | B ;; run seq 100`)
	b.click("dialog .primary")
	b.sees(".card .added", "+two")
	b.fits("a session in Firefox")
	b.click(".allow_once")
	b.sees(".card", "touch denied")
	b.click(".add-note")
	b.press("not now")

	b.resize(desktopWidth, 900)
	r.ok(b.driver.navigate(r.http.URL))
	b.holds(".note", "not now")
	b.fits("the inbox in Firefox")
	b.click(".reject_once")
	b.click(".option")
	b.click(".card .primary")
	b.sees(".card", "seq 100")
	turn := r.hub.Session("s1").Turn(must(r.hub.Session("s1").Info(r.ctx)).TurnID)
	b.click(".allow_once")
	r.ends(turn, event.ReasonOK)
	r.onDisk(".git", "cart.go")

	b.open("#/sessions/s1")
	b.click(".entry-call .expand")
	b.sees(".output", "1\n2\n3\n")
	b.open("#/audit?q=not+now")
	b.sees(".audit", "touch denied")
	b.counts(".audit li", 1)
	b.open("#/sessions/s1/changes")
	b.sees(".changed-file .added", "+two")
	b.click(".undo-turn")
	b.click("dialog .danger")
	b.sees(".empty", "No files changed")
	r.holds("cart.go", "one\n")
}
