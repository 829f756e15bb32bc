package test

import (
	"cmp"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/event"
	"github.com/supermux-go/supermux/permission"
)

// toolchain fetches one package from a mock, and uses it. Publish runs outside the sandbox, in the
// mock's folder, with the mock's address in $MOCK, and points the user's own settings at it.
type toolchain struct{ program, allow, publish, use string }

var toolchains = []toolchain{
	{"go", "@registries", `
		m=example.test/greet; mkdir -p $m/@v src/$m@v1.0.0; echo "module $m" | tee $m/@v/v1.0.0.mod > src/$m@v1.0.0/go.mod
		echo 'package greet; const Word = "hello"' > src/$m@v1.0.0/g.go; echo '{"Version":"v1.0.0"}' > $m/@v/v1.0.0.info
		(cd src; python3 -c 'import sys,zipfile; z=zipfile.ZipFile(sys.argv[1],"w"); [z.write(f) for f in sys.argv[2:]]; z.close()' ../$m/@v/v1.0.0.zip $m@v1.0.0/*)
		go env -w GOPROXY=$MOCK GOSUMDB=off`, `
		go mod init app; go get example.test/greet@v1.0.0
		echo 'package main; import "example.test/greet"; func main() { println(greet.Word) }' > main.go
		go test -vet=off; go run .`},
	{"npm", "@registries", `
		mkdir package; echo '{"name":"greet","version":"1.0.0"}' > package/package.json; echo 'console.log("hello")' > package/index.js
		tar czf greet.tgz package
		echo '{"name":"greet","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"greet","version":"1.0.0","dist":{"tarball":"'$MOCK'/greet.tgz"}}}}' > greet
		printf 'registry=%s\n//host.test/:_authToken=a-private-token\n' $MOCK > ~/.npmrc`, `
		! grep private ~/.npmrc || exit; echo {} > package.json; npm install --no-audit greet; node -r greet -e 0`},
	{"pip", "@registries", `
		d=greet-1.0.dist-info; mkdir -p greet $d ~/.config/pip; echo 'print("hello")' > greet.py; touch $d/RECORD
		printf 'Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n' > $d/METADATA; printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' > $d/WHEEL
		python3 -m zipfile -c greet/greet-1.0-py3-none-any.whl greet.py $d
		printf '[global]\nindex-url = %s\n' $MOCK > ~/.config/pip/pip.conf`, `
		pip install --target vendor greet
		PYTHONPATH=vendor python3 -c 'import greet'`},
	{"cargo", "@registries", `
		c=greet-1.0.0; mkdir -p $c/src gr/ee ~/.cargo; printf '[package]\nname="greet"\nversion="1.0.0"\n' > $c/Cargo.toml
		echo 'pub const WORD: &str = "hello";' > $c/src/lib.rs; tar czf greet.crate $c; echo '{"dl":"'$MOCK'/{crate}.crate"}' > config.json
		echo '{"name":"greet","vers":"1.0.0","deps":[],"features":{},"cksum":"'$(sha256sum < greet.crate | cut -c-64)'"}' > gr/ee/greet
		printf '[source.crates-io]\nreplace-with="mock"\n[source.mock]\nregistry="sparse+%s/"\n' $MOCK > ~/.cargo/config.toml`, `
		mkdir src; printf '[package]\nname="app"\nversion="1.0.0"\nedition="2021"\n[dependencies]\ngreet="1"\n' > Cargo.toml
		echo 'fn main() { println!("{}", greet::WORD) }' > src/main.rs; cargo build; target/debug/app`},
	{"git", "fetch:localhost", `
		git init -q; echo hello > word; git add word; git -c user.name=a -c user.email=a@example.invalid commit -qm first; git update-server-info`, `
		git clone -q $MOCK/.git copy; cat copy/word`},
}

func TestToolchainsWorkInTheSandboxWithNoCard(t *testing.T) {
	if testing.Short() {
		t.Skip("it runs compilers")
	}
	for _, c := range toolchains {
		t.Run(c.program, func(t *testing.T) {
			out := outsideFolder(t)
			for _, program := range []string{c.program, "python3"} {
				if _, err := exec.LookPath(program); err != nil {
					t.Skip(err)
				}
			}
			served, home := filepath.Join(out, "served"), filepath.Join(out, "home")
			mock := httptest.NewServer(http.FileServer(http.Dir(served)))
			defer mock.Close()
			r := newRig(t, supermux.Options{})
			o := confinedAt(permission.Auto)
			o.Unattended, o.Rules.Allow = true, []string{c.allow}
			// A tool that has no mock in this case would name a public registry, which the dead proxy keeps from being called.
			o.Env = []string{
				"HOME=" + home, "PATH=" + os.Getenv("PATH"), "MOCK=" + mock.URL, "GOFLAGS=-modcacherw", "HTTPS_PROXY=" + mock.URL,
				"RUSTUP_HOME=" + cmp.Or(os.Getenv("RUSTUP_HOME"), filepath.Join(os.Getenv("HOME"), ".rustup")),
			}
			publish := exec.Command("bash", "-ec", "mkdir home served; cd served\n"+c.publish)
			publish.Dir, publish.Env = out, o.Env
			if output, err := publish.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, output)
			}
			refusals := r.wait(r.job(r.create(o), "set -e\n"+c.use), event.ReasonOK).Refusals
			if output := string(must(os.ReadFile(r.dir + "/out"))); !strings.HasSuffix(output, "hello\n") || len(refusals) > 0 {
				t.Errorf("refused: %+v\n%s", refusals, output)
			}
		})
	}
}

func TestAVersionManagerCanRehashButItsRealShimsStay(t *testing.T) {
	shims := filepath.Join(outsideFolder(t), ".pyenv", "shims")
	r := newRig(t, supermux.Options{})
	r.ok(os.MkdirAll(shims, 0o700))
	r.ok(os.WriteFile(shims+"/pip", []byte("real"), 0o600))
	o := confinedAt(permission.Auto)
	o.Unattended, o.Env = true, []string{"PATH=" + shims + ":" + os.Getenv("PATH"), "SHIMS=" + shims}
	equal(r, "refusals", r.refusals(r.job(r.create(o), "test -w $SHIMS && echo new > $SHIMS/pip && cat $SHIMS/pip")), "")
	r.holds(r.dir+"/out", "new")
	r.holds(shims+"/pip", "real")
}
