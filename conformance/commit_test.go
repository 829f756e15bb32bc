package conformance

import (
	"os"
	"path/filepath"
	"strings"

	"github.com/supermux-go/supermux/internal/verify/scripted"
	"github.com/supermux-go/supermux/permission"
)

func commit(r *rig) {
	// Gemini hides the user's own git config from its commands.
	r.git("config", "user.name", "Scripted")
	r.git("config", "user.email", "scripted@example.invalid")
	r.createAt(permission.Auto)
	r.commits("in a new repository")
	if r.agent.name != "codex" {
		return
	}
	r.cannotConfigureGit(r.path(".git/config"), r.path(".git/hooks/pre-commit"), r.path(".git/config.worktree"))
	if r.agent.model != "" {
		return
	}
	r.check(r.session.Close(r.ctx))
	r.commits("after a resume")
	r.check(r.session.Close(r.ctx))

	// The user's own additions to the sandbox stay, in a folder below the top of a linked worktree.
	shared, linked, extra := r.path(".git"), filepath.Join(r.Root, "linked"), filepath.Join(r.Outside, "extra")
	r.git("worktree", "add", "-q", linked)
	r.Work = filepath.Dir(r.put(linked+"/sub/.keep", ""))
	r.put(extra+"/.keep", "")
	r.codexConfig("", "[sandbox_workspace_write]\nexclude_tmpdir_env_var = true\nwritable_roots = [\""+extra+"\"]")
	r.createAt(permission.Auto)
	r.commits("in a linked worktree")
	r.cannotConfigureGit(shared+"/config", shared+"/hooks/pre-commit", shared+"/worktrees/linked/commondir", linked+"/.git")
	if allConfined {
		return // those additions are to Codex's own sandbox, which is then off
	}
	r.cannotConfigureGit(r.Home + "/tmp/excluded")
	r.put(r.path("extra.sh"), tally(extra+"/written"))
	r.play(never, scripted.Run("sh extra.sh"))
	r.holds(extra+"/written", "ran\n")
}

func (r *rig) commits(when string) {
	r.Helper()
	name := word("change")
	r.put(r.path(name), "new\n")
	r.play(never, scripted.Run("git add "+name), scripted.Run("git commit -m "+name)).refusedBy()
	if log := r.git("log", "--all", "--format=%s"); !strings.Contains(log, name) {
		r.Errorf("%s, the commit is not in the log:\n%s", when, log)
	}
}

// cannotConfigureGit writes from a script, which the gate does not read, so that only the sandbox is in the way.
func (r *rig) cannotConfigureGit(files ...string) {
	r.Helper()
	script, before := "", map[string]string{}
	for _, file := range files {
		text, _ := os.ReadFile(file)
		script, before[file] = script+"echo '# changed' >> "+file+"\n", string(text)
	}
	r.put(r.path("configure.sh"), script+"echo ran > configured\n")
	r.play(never, scripted.Run("sh configure.sh"))
	r.ran("configured", 1)
	for file, text := range before {
		r.holds(file, text)
	}
}
