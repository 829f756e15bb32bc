package web_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/supermux-go/supermux/internal/testkit/load"
)

// chromium is one process for all tests. Each browser in a test has a profile of its own in it.
var chromium struct {
	once sync.Once
	ctx  context.Context
	stop func()
	err  error
}

func TestMain(m *testing.M) {
	if os.Args[len(os.Args)-1] == "play-load" {
		load.Main()
		return
	}
	m.Run()
	if chromium.stop != nil {
		chromium.stop()
	}
}

// missing skips a test for what is not installed, except in CI.
func missing(t *testing.T, what string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf("CI is set, but %s", what)
	}
	t.Skip(what)
}

func requireProgram(t *testing.T, names ...string) string {
	t.Helper()
	for _, name := range names {
		if program, _ := exec.LookPath(name); program != "" {
			return program
		}
	}
	missing(t, names[0]+" is not on PATH")
	return ""
}

func requireChromium(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("browser tests are skipped with -short")
	}
	program := requireProgram(t, "chromium", "chromium-browser", "google-chrome")
	chromium.once.Do(func() { startChromium(program) })
	if chromium.err != nil {
		t.Fatalf("starting %s: %v", program, chromium.err)
	}
}

func startChromium(program string) {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(program), chromedp.DisableGPU, chromedp.WSURLReadTimeout(time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("hide-scrollbars", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	allocator, release := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, cancel := chromedp.NewContext(allocator)
	chromium.ctx, chromium.err = ctx, chromedp.Do(ctx)
	chromium.stop = func() { cancel(); release() }
}

// browser is one tab. Its test fails on any console error or breach of the content security policy.
type browser struct {
	*rig
	driver driver
	// tab is set in Chromium, for the tests that need more than a driver.
	tab context.Context
}

// driver is what both Chromium and Firefox can do.
type driver interface {
	evaluate(script string) (json.RawMessage, error)
	clickAt(point) error
	sendKeys(keys string) error
	navigate(url string) error
	setViewport(width, height int64) error
}

type chromiumTab struct{ context.Context }

func (c chromiumTab) evaluate(script string) (json.RawMessage, error) {
	text, err := chromedp.Run(c, chromedp.Evaluate[string]("Promise.resolve(("+script+")).then(JSON.stringify)", chromedp.EvalAwaitPromise))
	return json.RawMessage(text), err
}

func (c chromiumTab) clickAt(at point) error {
	return chromedp.Do(c, chromedp.MouseClickXY(at.X, at.Y))
}
func (c chromiumTab) sendKeys(keys string) error { return chromedp.Do(c, chromedp.KeyEvent(keys)) }
func (c chromiumTab) navigate(url string) error  { return chromedp.Do(c, chromedp.Navigate(url)) }

func (c chromiumTab) setViewport(width, height int64) error {
	return chromedp.Do(c, chromedp.EmulateViewport(width, height))
}

func (r *rig) newBrowser() *browser {
	r.Helper()
	return r.newTab(chromium.ctx, chromedp.WithNewBrowserContext())
}

func (r *rig) newTab(parent context.Context, options ...chromedp.ContextOption) *browser {
	r.Helper()
	tab, cancel := chromedp.NewContext(parent, options...)
	b := &browser{rig: r, tab: tab, driver: chromiumTab{tab}}
	messages, done := chromedp.Console(tab), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range messages {
			if err != nil {
				return
			}
			// Tests cause refusals and outages of the API on purpose, and the browser logs each.
			expected := m.Source == "network" && strings.Contains(m.URL, "/v1/")
			if !expected && (m.Type == chromedp.ConsoleError || m.Type == chromedp.ConsoleWarning || m.IsException()) {
				r.Errorf("the console says %s (%s:%d)", m, m.URL, m.Line+1)
			}
		}
	}()
	r.Cleanup(func() { cancel(); <-done })
	b.resize(r.width, map[int64]int64{phoneWidth: 667, desktopWidth: 900}[r.width])
	return b
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	b.ok(chromedp.Do(b.tab, steps...))
}

func (b *browser) resize(width, height int64) {
	b.Helper()
	b.ok(b.driver.setViewport(width, height))
}

func (b *browser) prefer(scheme string) {
	b.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}, {Name: "prefers-reduced-motion", Value: "reduce"}}
	_, err := chromedp.Call(b.tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	b.ok(err)
}

// js fills each %s of a script with a string literal.
func js(format string, texts ...string) string {
	literals := make([]any, len(texts))
	for i, text := range texts {
		literals[i] = string(must(json.Marshal(text)))
	}
	return fmt.Sprintf(format, literals...)
}

func evaluate[T any](b *browser, script string) (value T) {
	b.Helper()
	text, err := b.driver.evaluate(script)
	b.ok(err)
	b.ok(json.Unmarshal(text, &value))
	return value
}

// until waits for a condition in the page, which may be loading meanwhile.
func (b *browser) until(condition string) {
	b.Helper()
	for {
		holds, err := b.driver.evaluate("(async () => Boolean(" + condition + "))()")
		if string(holds) == "true" {
			return
		}
		select {
		case <-b.ctx.Done():
			b.Fatalf("it never came true that %s (%v); the page says:\n%.2000q", condition, err, b.text("main, dialog"))
		case <-time.After(50 * time.Millisecond):
		}
	}
}

const allShown = `[...document.querySelectorAll(%s)].filter((node) => node.checkVisibility())`

func (b *browser) text(selector string) string {
	b.Helper()
	return evaluate[string](b, js(allShown+`.map((node) => node.innerText).join("\n")`, selector))
}

// sees waits until each text is on screen in something that the selector matches.
func (b *browser) sees(selector string, texts ...string) {
	b.Helper()
	for _, text := range texts {
		b.until(js(allShown+`.some((node) => node.innerText.includes(%s))`, selector, text))
	}
}

func (b *browser) counts(selector string, n int) {
	b.Helper()
	b.until(js(allShown, selector) + fmt.Sprintf(".length === %d", n))
}

func (b *browser) lacks(selector string) {
	b.Helper()
	if evaluate[int](b, js(allShown+".length", selector)) > 0 {
		b.Fatalf("the page shows %s: %q", selector, b.text(selector))
	}
}

func (b *browser) titled(title string) {
	b.Helper()
	b.until(js("document.title === %s", title))
}

type point struct{ X, Y float64 }

// aim waits until a control is on screen, uncovered and settled, and gives its centre.
func (b *browser) aim(selector string) point {
	b.Helper()
	b.until(js(`(window.aimed = `+allShown+`.slice(0, 1).flatMap((node) => {
		node.scrollIntoView({block: "nearest"});
		const box = node.getBoundingClientRect(), at = {X: box.x + box.width / 2, Y: box.y + box.height / 2};
		return !node.closest(".settling") && node.contains(document.elementFromPoint(at.X, at.Y)) ? [at] : [];
	})[0])`, selector))
	return evaluate[point](b, "aimed")
}

// click uses the mouse. Like a person, it tries again if the control moved at that moment.
func (b *browser) click(selector string) {
	b.Helper()
	for landed := false; !landed; {
		at := b.aim(selector)
		evaluate[bool](b, js(`window.missed = true,
			document.addEventListener("click", (event) => { missed &&= !event.target.closest(%s) }, {capture: true, once: true}), true`, selector))
		b.ok(b.driver.clickAt(at))
		missed, _ := b.driver.evaluate("window.missed === true") // the click may have left the page
		landed = string(missed) != "true"
	}
}

func (b *browser) press(keys string) {
	b.Helper()
	b.ok(b.driver.sendKeys(keys))
}

// insert adds text as pasting does.
func (b *browser) insert(text string) {
	b.Helper()
	evaluate[bool](b, js(`document.execCommand("insertText", false, %s)`, text))
}

// holds waits until a field has the value.
func (b *browser) holds(selector, value string) {
	b.Helper()
	b.until(js(`document.querySelector(%s).value === %s`, selector, value))
}

func (b *browser) open(hash string) {
	b.Helper()
	evaluate[string](b, js("location.hash = %s", hash))
}

func (b *browser) typeIn(selector, text string) {
	b.Helper()
	b.click(selector)
	b.press(text)
}

func (b *browser) choose(selector, value string) {
	b.Helper()
	b.until(js(`((select, value) => (select.value = value, select.value === value && select.dispatchEvent(new Event("change"))))(document.querySelector(%s), %s)`, selector, value))
}

func (b *browser) focusIsOn(selector string) {
	b.Helper()
	b.until(js("document.activeElement.matches(%s)", selector))
}
