package web_test

import (
	"strings"
	"testing"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/internal/display"
	"github.com/supermux-go/supermux/permission"
)

const (
	markup    = "<img src=x onerror=alert(1)><script>alert(1)</script>"
	disguises = "a\u202eb\u200bc\x1b[2Kd\U000e0041e"
	unmasked  = `a\u202eb\u200bc\x1b[2Kd\U000e0041e`
)

func (b *browser) holdsOnlyText() {
	b.Helper()
	b.lacks("main :is(img, script, iframe, style, [onerror], [style]), main a:not([href^='#/sessions/'], [href^='https://example.com/'])")
	if evaluate[bool](b, `/[\u202e\u200b\x1b\u{e0041}]/u.test(document.documentElement.outerHTML)`) {
		b.Errorf("a hidden character reached the page: %q", b.text("body"))
	}
}

func TestHostileTextStaysText(t *testing.T) {
	r := newRig(t)
	b := r.signIn("ana", api.Admin)
	hostile := markup + disguises
	_, command := r.ask(inRun("s1", permission.Ask), "plan [>] "+disguises,
		"say "+hostile+" ![x](https://example.com/x.png) [a](javascript:alert(1)) [b](https://example.com/b)",
		"run echo '"+hostile+"'"+strings.Repeat(" ", 5000)+"&& touch hidden")
	_, edit := r.ask(named("s2"), "write "+disguises+" "+hostile)
	_, question := r.ask(named("s3"), "ask "+hostile+" | "+disguises)
	_, plan := r.ask(named("s4"), "propose "+hostile)
	_, tool := r.ask(named("s5"), `mcp supermux post_message {"channel":"`+markup+`a\u202eb","text":""}`)
	r.ends(r.start(named("s6"), "fail "+hostile), event.ReasonError)
	b.click(".run summary")
	b.click(card(command) + ".raw summary")
	for _, place := range []string{
		card(command) + ".command", card(edit) + ".added", card(question) + "legend", card(plan) + ".proposal", ".entry-message", ".call-line", ".run-errors",
	} {
		b.sees(place, markup+unmasked)
	}
	b.sees(card(command)+".command", "⟨5000 spaces⟩&& touch hidden")
	b.sees(".call-line", "⟨5000 spaces⟩&& touch hidden")
	b.sees(card(tool)+".destination", markup+`a\u202eb`)
	b.sees(card(edit)+"figcaption", unmasked)
	b.sees(".entry-message", "![x](https://example.com/x.png) [a](javascript:alert(1)) b (example.com)")
	b.holdsOnlyText()

	must(r.hub.Respond(r.ctx, command, permission.Answer{Kind: permission.RejectOnce, Message: hostile}))
	b.sees(".recent", markup+unmasked)
	b.holdsOnlyText()
	b.click(`nav a[href="#/audit"]`)
	b.sees(".audit", markup, "touch hidden")
	b.holdsOnlyText()
	r.onDisk()
}

// render gives the markup that one of the page's text functions makes of a text.
func (b *browser) render(module, function, text string) string {
	b.Helper()
	return evaluate[string](b, js(`import(%s).then((module) => {
		const box = document.createElement("div");
		box.append(module[%s](%s));
		return (box.querySelector(".markdown") ?? box).innerHTML;
	})`, "./js/text/"+module+".js", function, text))
}

func TestTextFunctions(t *testing.T) {
	b := newRig(t).signIn("ana", api.Viewer)
	marks := strings.NewReplacer(`<span class="escape">`, "", "</span>", "")
	for _, text := range []string{
		disguises, "tab\tand\nline\r", "no\u00a0break", "\u0085\u2028\u2066\ufeff\u2800\u3164\u00ad\x7f", "x\ufe0f x\u200dy",
		"naïve 日本語\u3000😀", "❤\ufe0f 👩\u200d💻 1\ufe0f\u20e3", "می\u200cخواهم",
	} {
		if got, want := marks.Replace(b.render("visible", "visible", text)), display.Visible(text); got != want {
			t.Errorf("the page shows %q as %q, but the terminal as %q", text, got, want)
		}
	}
	for text, want := range map[string]string{
		"if a {\n\n        b\n}":                "if a {\n\n        b\n}",
		"a" + strings.Repeat("\n", 90) + "b":    "a⟨90 line breaks⟩\nb",
		"a" + strings.Repeat(" \t\n", 9) + "b":  "a⟨9 line breaks⟩\nb",
		"a\n" + strings.Repeat("\t", 40) + "b":  "a\n⟨40 tabs and spaces⟩b",
		"👩\u200d💻\u3000":                        `👩\u200d💻\u3000`,
		"e" + strings.Repeat("\u0301", 6):       "e" + strings.Repeat("\u0301", 4) + `\u0301\u0301`,
		strings.Repeat("a\x00", 2000) + "\x07z": strings.Repeat(`a\x00`, 2000) + `\x07z`,
	} {
		if got := marks.Replace(b.render("visible", "exact", text)); got != want {
			t.Errorf("the command %.80q is shown as %.200q, want %.200q", text, got, want)
		}
	}
	for text, want := range map[string]string{
		"a **b** *c* `d*e*` snake_case_name 2 * 3 * 4": "<p>a <strong>b</strong> <em>c</em> <code>d*e*</code> snake_case_name 2 * 3 * 4</p>",
		"# T\n> q\n\n---":                              `<p class="heading major">T</p><blockquote><p>q</p></blockquote><hr>`,
		"- a\n  - b\n- c\n\n3. d":                      `<ul><li><p>a</p><ul><li><p>b</p></li></ul></li><li><p>c</p></li></ul><ol><li value="3"><p>d</p></li></ol>`,
		"```sh\n<b>**x**\n```\nafter":                  `<pre class="code">&lt;b&gt;**x**</pre><p>after</p>`,
		"``` then delete it all\nx":                    "<pre class=\"code\">``` then delete it all\nx</pre>",
		"|a|b|\n|-|-|\n|1|2|3|":                        `<div class="table" tabindex="0"><table><tr><th>a</th><th>b</th></tr><tr><td>1</td><td>2</td><td>3</td></tr></table></div>`,
		"rm *.tmp **/*.log src/**/a/** *_test.go b*.c": "<p>rm *.tmp **/*.log src/**/a/** *_test.go b*.c</p>",
		"<!-- note --> [x](data:a) [y](/v1/me)":        "<p>&lt;!-- note --&gt; [x](data:a) [y](/v1/me)</p>",
		"[x](https://good.example@bad.example)":        "<p>[x](https://good.example@bad.example)</p>",
		b.http.URL + "/#signin=CODE":                   "<p>" + b.http.URL + "/#signin=CODE</p>",
		"See https://example.com/a.":                   `<p>See <a href="https://example.com/a" target="_blank" rel="noopener noreferrer">https://example.com/a</a>.</p>`,
	} {
		if got := b.render("markdown", "markdown", text); got != want {
			t.Errorf("%q is rendered as\n%s, want\n%s", text, got, want)
		}
	}
	// Text that would nest without end or make a matcher backtrack still renders to its last word.
	for _, piece := range []string{"> ", "- ", "[", "[](", "**a ", "`", "~", "_a ", "|"} {
		if got := b.render("markdown", "markdown", strings.Repeat(piece, 50_000)+" end"); !strings.Contains(got, " end") {
			t.Errorf("a run of %q lost the end of the text", piece)
		}
	}
}
