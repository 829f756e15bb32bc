package gate

import (
	"strings"
	"testing"

	"github.com/supermux-go/supermux/permission"
)

func TestTheVerdictSaysWhetherACallDiscardsWork(t *testing.T) {
	place := onDisk(t)
	calls := map[bool][]permission.Call{
		true:  {file(permission.Delete, "README.md")},
		false: {file(permission.Edit, "README.md"), file(permission.Read, "README.md"), mcp},
	}
	for want, commands := range map[bool]string{
		true: `rm README.md; rm -rf web; rm "$F"; rm -rf ..; find . -name '*.js' -delete; ls | xargs rm; npx rimraf web;
			git reset --hard; git clean -fd; git checkout -- src/main.go; git checkout src; git restore src; git stash;
			git switch -f main; git rm -f README.md; git merge --abort; git apply -R a.patch; sudo git -C src checkout .;
			mv src/main.go README.md; cp docs/guide.md src/main.go; truncate -s 0 README.md; eval "$X"`,
		false: `ls; make; git status; git checkout -b x; git switch main; git restore --staged .; git reset HEAD~1;
			git clean -n; git stash list; git rm --cached a; git commit -m 'rm -rf x'; git push -f; rm ../tmp/x;
			mv README.md NEW.md; cp README.md docs; echo x > new.txt; killall node`,
	} {
		for command := range strings.SplitSeq(commands, ";") {
			calls[want] = append(calls[want], line(strings.TrimSpace(command)))
		}
	}
	for want, list := range calls {
		for _, call := range list {
			for _, in := range []Input{{Spec: at(permission.Auto)}, {Spec: at(permission.Bypass)}, {Spec: native}} {
				in.Facts = Inspect(call, place)
				if got := Decide(in).Discards; got != want {
					t.Errorf("%q %q under %v: Discards is %v", call.Command, call.Paths, in.Spec, got)
				}
			}
		}
	}
}
