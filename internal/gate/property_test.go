package gate

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/permission"
)

func oneOf[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func singleQuoted(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// disguise spells each word in another way that a shell reads the same.
func disguise(r *rand.Rand, command string) string {
	words := strings.Fields(command)
	for i, word := range words {
		cut := r.IntN(len(word))
		words[i] = oneOf(r, word, singleQuoted(word), `"`+word+`"`, word[:cut]+`\`+word[cut:], word[:cut]+`""`+word[cut:],
			word[:cut]+"\\\n"+word[cut:], fmt.Sprintf(`%s$'\x%02x'%s`, word[:cut], word[cut], word[cut+1:]), "{"+word+",}")
	}
	return strings.Join(words, oneOf(r, " ", "  ", "\t", " \\\n "))
}

// shapes are places where a line runs, beside the listed command npm test: @ as it is, % in quotes.
var shapes = []string{
	"npm test; @", "npm test && @", "npm test || @", "npm test | { @\n}", "npm test |& ( @\n)", "npm test & @", "npm test\n@", "@\nnpm test",
	"npm test $( @\n)", "npm test \"$( @\n)\"", "npm test <( @\n)", "npm test > >( @\n)", "npm test ${x:-$( @\n)}", "npm test <<< $( @\n)",
	"CI=$( @\n) npm test", "npm test $(( $( @\n) ))", "if npm test; then @\nfi", "if npm test; then npm test; else @\nfi",
	"while npm test; do @\ndone", "for i in a; do @\ndone", "for i in $( @\n); do npm test; done", "case x in x) @\n;; esac",
	"[[ $( @\n) ]] && npm test", "time { @\n}", "! { @\n}", "npm test # x\n@",
	"sh -c %", "/bin/bash -lc %", "timeout 5 zsh -c %", "bash <<< %", "npm test; find . -exec sh -c % \\;", "trap % EXIT",
}

func wrap(r *rand.Rand, inner string) string {
	for range 1 + r.IntN(3) {
		inner = strings.NewReplacer("@", inner, "%", singleQuoted(inner)).Replace(oneOf(r, shapes...))
	}
	return inner
}

func TestAnUnlistedCommandIsNeverAllowed(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	rules := compile(t, permission.Rules{Allow: []string{"npm test", "find", "trap", "sh", "bash"}})
	allowed := 0
	for range 3000 {
		seed := r.Uint64()
		verdict := func(command string) (string, Verdict) {
			text := wrap(rand.New(rand.NewPCG(seed, 0)), disguise(r, command))
			return text, Decide(Input{Facts: Inspect(line(text), nowhere), Spec: at(permission.Allowlist), Rules: rules})
		}
		if text, v := verdict(oneOf(r, "git push", "npm publish", "npm", "curl example.com")); v.Decision == permission.Allow {
			t.Fatalf("allowed: %q", text)
		}
		if _, v := verdict("npm test"); v.Decision == permission.Allow {
			allowed++
		}
	}
	// The same shapes around a listed command mostly pass, so the refusals above are not parse errors.
	if allowed < 2400 {
		t.Errorf("only %d of 3000 listed lines were allowed", allowed)
	}
}

func TestQuotingAndWrappingNeverUnprotect(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for range 4000 {
		c := oneOf(r, [2]string{"git push --force", "force-push"}, [2]string{"git push origin +main", "force-push"},
			[2]string{"git reset --hard", "reset"}, [2]string{"git clean -fd", "clean"}, [2]string{"rm -rf /srv/x", "delete"},
			[2]string{"find /srv -delete", "delete"}, [2]string{"cat /vault/x", "path"}, [2]string{"tee AGENTS.md", "instructions"})
		command := c[0]
		for range r.IntN(3) {
			command = oneOf(r, "sudo", "sudo -u me", "env A=1", "command", "timeout 5", "nice -n 1", "nohup", "xargs", "/usr/bin/env", "exec") + " " + command
		}
		text := wrap(r, disguise(r, command))
		in := Input{Facts: Inspect(line(text), nowhere), Spec: at(permission.Auto), Grants: remembered("run all:commands")}
		if v := Decide(in); !v.Protected {
			t.Fatalf("not protected: %q", text)
		}
		in.Spec, in.Rules = at(permission.Bypass), compile(t, permission.Rules{Deny: []string{"protected:" + c[1]}})
		if v := Decide(in); v.Decision != permission.Deny {
			t.Fatalf("not seen as %s: %q (%s)", c[1], text, in.Facts.hazardReason())
		}
	}
}

func TestEveryLastingOptionWorks(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	var calls []permission.Call
	rows(t, "commands.txt", func(command, _ string, _ permission.Level, _ []string) {
		calls = append(calls, line(command), unsandboxed(command))
	})
	for range 300 {
		name := ""
		for range 1 + r.IntN(4) {
			name += oneOf(r, "a", " ", "*", "?", "[", "]", "{", "}", ",", `\`, "'", `"`, "$", "~", "!", "#", ":", "é", "\xff", "\n", "/", "-", "=", "@")
		}
		calls = append(calls, file(oneOf(r, permission.Read, permission.Edit), oneOf(r, "", "/srv/x/")+name), file(permission.Edit, name+"/AGENTS.md"),
			line("rm "+singleQuoted(name)), line(singleQuoted(name)+" x"), permission.Call{Tool: name, Category: permission.MCP},
			permission.Call{Category: permission.Fetch, Host: name})
	}
	rules := compile(t, permission.Rules{Allow: []string{"npm test", "@inspect"}, Ask: []string{"git push", "read:a"}})
	for _, call := range calls {
		facts := Inspect(call, nowhere)
		for _, spec := range []permission.Spec{at(permission.Ask), at(oneOf(r, permission.Levels()...)), native} {
			in := Input{Facts: facts, Spec: spec, Rules: rules}
			checkOptions(t, in, Decide(in))
		}
	}
}

// Byte-level fuzzing seldom spells a program's name, so this shuffles the words of the tables.
func TestShuffledCommandsAreJudged(t *testing.T) {
	var programs, words []string
	rows(t, "commands.txt", func(command, _ string, _ permission.Level, _ []string) {
		fields := strings.Fields(command)
		programs, words = append(programs, fields[0], strings.Join(fields[:min(2, len(fields))], " ")), append(words, fields...)
	})
	words = slices.DeleteFunc(words, func(word string) bool { return strings.ContainsAny(word, "'\"()`") })
	r := rand.New(rand.NewPCG(7, 8))
	rules := compile(t, permission.Rules{Allow: []string{"@inspect"}, Deny: []string{"git stash drop", "edit:db/**"}})
	for range 4000 {
		command := oneOf(r, programs...)
		for range r.IntN(5) {
			command += " " + oneOf(r, oneOf(r, words...), oneOf(r, words...), oneOf(r, "''", "-", "--", "/", "$X", "*", "{}", "[", `\;`))
		}
		in := Input{Facts: Inspect(line(command), nowhere), Spec: at(oneOf(r, permission.Levels()...)), Rules: rules}
		checkOptions(t, in, Decide(in))
	}
}
