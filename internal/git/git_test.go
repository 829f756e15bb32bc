package git

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/supermux-go/supermux/internal/testkit/scratch"
)

// wrapGit puts a git first on the PATH that runs a script, and then the real one.
func wrapGit(t *testing.T, folder scratch.Folder, script string) {
	real, err := exec.LookPath("git")
	if err != nil {
		t.Fatal(err)
	}
	folder.Write("git", "#!/bin/sh\n"+script+"\nexec "+real+` "$@"`+"\n")
	folder.Sh("chmod +x git")
	t.Setenv("PATH", folder.Dir+":"+os.Getenv("PATH"))
}

func TestAGitThatTakesNoSettingsFromVariablesRunsNothingOfTheRepositorys(t *testing.T) {
	f, marker := scratch.Repository(t, `echo a > a; echo 'a filter=f' > .gitattributes`), scratch.New(t)
	f.Sh(`git config core.fsmonitor 'touch ` + marker.Path("monitor") + `'; git config filter.f.clean 'tee ` + marker.Path("filter") + `'; echo b > a`)
	wrapGit(t, scratch.New(t), "unset GIT_CONFIG_COUNT")
	repository, _ := At(f.Dir)
	command, _, err := repository.Command(nil).WithoutLocalFilters(t.Context())
	if err == nil {
		_, err = command.Run(t.Context(), nil, "add", "a")
	}
	if err != nil {
		t.Fatal(err)
	}
	marker.Expect(nil)

	f.Sh(`git config filter.a=b.clean cat`)
	if _, _, err := repository.Command(nil).WithoutLocalFilters(t.Context()); err == nil || !strings.Contains(err.Error(), `"a=b"`) {
		t.Errorf("a filter that cannot be switched off gave %v", err)
	}
}

func TestNoGitIsTakenFromADistrustedFolder(t *testing.T) {
	workspace, elsewhere, marker := scratch.New(t), scratch.New(t), scratch.New(t)
	workspace.Sh("mkdir bin; ln -s " + elsewhere.Dir + " linked")
	wrapGit(t, scratch.At(t, workspace.Path("bin")), "touch "+marker.Path("plain"))
	wrapGit(t, scratch.At(t, workspace.Path("linked")), "touch "+marker.Path("linked"))
	Distrust(workspace.Dir)
	path, err := Command{Dir: "/"}.With("alias.path", "!echo $PATH").Line(t.Context(), nil, "path")
	if err != nil || strings.Contains(path, workspace.Dir) {
		t.Errorf("git's own PATH is %s (%v)", path, err)
	}
	marker.Expect(nil)
}
