package codex

import (
	"fmt"
	"testing"
)

func TestHookCalls(t *testing.T) {
	command := func(text string) string { return `{"command":` + quote(text) + `}` }
	const add = "*** Begin Patch\n*** Add File: AGENTS.md\n+x\n*** End Patch\n"
	for _, c := range []struct{ tool, input, want string }{
		{"Bash", command("ls"), "execute []"},
		{"apply_patch", command(add), "edit [/w/AGENTS.md]"},
		{"apply_patch", command("*** Delete File: a\n*** Delete File: /b"), "delete [/b /w/a]"},
		{"apply_patch", command("*** Delete File: a\r\n \u00a0*** Add File:  x/../../b \r\n"), "edit [/b /w/a]"},
		{"apply_patch", command("*** Update File: a\n*** Move to: b\n*** Move to: c\n"), "edit [/w/a /w/b /w/c]"},
		{"Bash", command("apply_patch <<'EOF'\n" + add + "EOF\n"), "edit [/w/AGENTS.md]"},
		{"Bash", command("cd '../x y' && apply_patch <<EOF\n" + add + "EOF"), "edit [/x y/AGENTS.md]"},
		{"Bash", command("apply_patch <<'EOF'\n" + add + "EOF\nrm x\nEOF"), "execute []"},
		{"Bash", command("apply_patch <<EOF\n$(rm x)\n" + add + "EOF"), "execute []"},
		{"Bash", command("apply_patch <<'EOF'; rm x\n" + add + "EOF"), "execute []"},
		{"Bash", command("cd \"$(rm x)\" && apply_patch <<'EOF'\n" + add + "EOF"), "execute []"},
		{"view_image", `{"path":"../a.png"}`, "read [/a.png]"},
		{"view_image", `{"path":"/secret.png","Path":"a.png"}`, "read [/secret.png]"},
		{"mcp__s__update_plan", `{}`, "mcp []"},
		{"update_plan", `{}`, "think []"},
		{"collaborationspawn_agent", `{}`, "think []"},
		{"write_stdin", `{}`, "other []"},
		{"new_wait", `{}`, "other []"},
	} {
		call := newDecoder(portable, nil).hookCall(hookInput{Cwd: "/w", Tool: c.tool, Input: []byte(c.input)})
		if got := fmt.Sprint(call.Category, " ", call.Paths); got != c.want {
			t.Errorf("%s %s is %s, want %s", c.tool, c.input, got, c.want)
		}
	}
}

func TestUnwrapShell(t *testing.T) {
	for wrapped, want := range map[string]string{
		`/bin/bash -lc ls`:             `ls`,
		"/bin/zsh -lc 'a\r\nb \\'":     "a\r\nb \\",
		`/bin/sh -c "echo 'a'\" "'$b'`: `echo 'a'" $b`,
		`/bin/bash -lc ls extra`:       `/bin/bash -lc ls extra`,
		`./bash -lc ls`:                `./bash -lc ls`,
		`/usr/bin/python3 -c ls`:       `/usr/bin/python3 -c ls`,
		`/bin/bash -lc 'ls`:            `/bin/bash -lc 'ls`,
	} {
		if got := unwrapShell(wrapped); got != want {
			t.Errorf("%s gave %s, want %s", wrapped, got, want)
		}
	}
}

func TestScriptIntent(t *testing.T) {
	for want, scripts := range map[intent][]string{
		stays: {
			`text(await tools.exec_command({"cmd": "rm -rf \"a b\"", "yield_time_ms": 30000}));`,
			"// @exec: {\"max_output_tokens\": 9}\nconst r = await tools.exec_command({cmd:'rm -f a', login:false,});\ntext(r.output)",
			`const all = await Promise.all([tools.exec_command({cmd:"ls"}), tools.apply_patch("*** x\n")]); text(JSON.stringify(all))`,
		},
		leaves: {`text(await tools.exec_command({cmd:"x", "sandbox_permissions":"require_escalated", prefix_rule:["x"]}))`},
		unknown: {
			`await tools.exec_command({cmd:"x", ["sandbox_"+"permissions"]:"require_escalated"})`,
			`await tools.exec_command({cmd:"x", "sandbox\u005fpermissions":"require_escalated"})`,
			`await tools.exec_command({cmd:"x", sandbox\u005fpermissions:"require_escalated"})`,
			`await tools.exec_command({cmd:"x", ...load("more")})`,
			`await tools.exec_command({cmd:"x", __proto__:load("more")})`,
			`const a = await tools.get({}); await tools.exec_command(a)`,
			`text(eval("x"))`,
			"await tools.exec_command({cmd:`${eval('x')}`})",
			"// \u2028eval('x')\nawait tools.exec_command({cmd:'x'})",
			"// \reval('x')\nawait tools.exec_command({cmd:'x'})",
			`await tools.exec_command({cmd:"x"}); await tools.exec_command({cmd:"y", sandbox_permissions:"require_escalated"})`,
			`await tools.exec_command({cmd:"})`,
		},
	} {
		for _, script := range scripts {
			if got := scriptIntent(script); got != want {
				t.Errorf("%q has the intent %d, want %d", script, got, want)
			}
		}
	}
}
