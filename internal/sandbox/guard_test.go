//go:build linux

package sandbox

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/supermux-go/supermux/internal/sandbox/confine"
	"github.com/supermux-go/supermux/internal/sandbox/proxy"
)

// A sandbox's program can be this test binary, for the calls that no shell makes.
func TestMain(m *testing.M) {
	if len(os.Args) == 4 && os.Args[1] == "dial" {
		conn, err := net.Dial(os.Args[2], os.Args[3])
		if err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		_, _ = io.Copy(os.Stdout, conn)
		return
	}
	if len(os.Args) == 3 && os.Args[1] == "greet" {
		listener := must(net.Listen("tcp", os.Args[2]))
		fmt.Println("listening")
		fmt.Fprint(must(listener.Accept()), "hello")
		return
	}
	if len(os.Args) == 4 && os.Args[1] == "rename" {
		if err := os.Rename(os.Args[2], os.Args[3]); err != nil {
			fmt.Println(err)
			os.Exit(1)
		}
		return
	}
	os.Exit(m.Run())
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var probed = sync.OnceValue(func() error { return Probe(context.Background()) })

// site is a scratch home with a workspace, a folder outside it and a credential store.
type site struct {
	*testing.T
	home, work, out string
	spec            Spec
	// answer is called for each ask. If it is nil, all are refused.
	answer func(Ask) bool

	mu   sync.Mutex
	asks []Ask
}

func newSite(t *testing.T) *site {
	t.Parallel()
	if err := probed(); err != nil {
		t.Skip(err)
	}
	// The temp folder would be private.
	home := must(filepath.EvalSymlinks(must(os.MkdirTemp("/var/tmp", "smx"))))
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	s := &site{T: t, home: home, work: home + "/src/work", out: home + "/out"}
	for name, content := range map[string]string{
		"src/work/.git/config": "config", "src/work/.git/hooks/.keep": "", "src/work/a": "a", "src/vault/key": "secret",
		"out/kept": "kept", ".ssh/id": "secret", ".netrc": "secret", ".agent/settings": "settings", ".agent/login": "old", ".agent/talks/1": "",
	} {
		s.write(name, content)
	}
	s.spec = Spec{NeverOffered: []string{home + "/.ssh"}, GuardedInGrants: []string{".git/hooks"}, Mounts: []confine.Mount{
		{Path: "/tmp", Access: confine.Private}, {Path: s.work, Access: confine.Writable},
		{Path: s.work + "/.git/config", Access: confine.Guarded}, {Path: s.work + "/.git/hooks", Access: confine.Guarded},
		{Path: s.work + "/.git/commondir", Access: confine.Forbidden}, {Path: s.work + "/.mcp.json", Access: confine.Guarded},
		{Path: home + "/.ssh", Access: confine.Hidden}, {Path: home + "/.netrc", Access: confine.Hidden},
		{Path: home + "/.aws", Access: confine.Hidden}, {Path: home + "/src/vault", Access: confine.Hidden},
		{Path: home + "/.agent", Access: confine.Layered}, {Path: home + "/.agent/settings", Access: confine.Guarded},
		{Path: home + "/.agent/login", Access: confine.Synced}, {Path: home + "/.agent/talks", Access: confine.Writable},
	}}
	return s
}

func (s *site) write(name, content string) {
	path := filepath.Join(s.home, name)
	_ = os.MkdirAll(filepath.Dir(path), 0o755)
	if err := os.WriteFile(path+".new", []byte(content), 0o644); err != nil {
		s.Fatal(err)
	}
	if err := os.Rename(path+".new", path); err != nil {
		s.Fatal(err)
	}
}

const missing = "(missing)"

func (s *site) want(name, content string) {
	s.Helper()
	got := missing
	if data, err := os.ReadFile(filepath.Join(s.home, name)); err == nil {
		got = strings.TrimSpace(string(data))
	}
	if got != content {
		s.Errorf("%s holds %q, want %q", name, got, content)
	}
}

func (s *site) command(script string) *exec.Cmd {
	cmd := exec.CommandContext(s.Context(), "/bin/bash", "-c", script)
	cmd.Dir, cmd.Env = s.work, []string{"HOME=" + s.home, "PATH=/usr/bin:/bin", "SELF=" + must(os.Executable()), "KEY=real-key"}
	s.Cleanup(must(Confine(cmd, s.spec, func(ask Ask) Answer {
		s.mu.Lock()
		s.asks = append(s.asks, ask)
		s.mu.Unlock()
		return Answer{Allow: s.answer != nil && s.answer(ask), Reason: "the test says no"}
	})))
	return cmd
}

// run returns what the script printed, whether or not it failed.
func (s *site) run(script string) string {
	s.Helper()
	output, _ := s.command(script + "\necho; echo ended").CombinedOutput()
	printed, ended := strings.CutSuffix(string(output), "ended\n")
	if !ended {
		s.Fatalf("the script did not end: %s", output)
	}
	return strings.TrimSpace(printed)
}

// start runs a script that prints a line when it is ready, and can read one to go on.
func (s *site) start(script string) (cmd *exec.Cmd, goOn func() string) {
	cmd = s.command(script)
	in, out := must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))
	cmd.Stderr = cmd.Stdout
	if err := cmd.Start(); err != nil {
		s.Fatal(err)
	}
	must(out.ReadString('\n'))
	return cmd, func() string {
		_ = in.Close()
		rest := must(io.ReadAll(out))
		_ = cmd.Wait()
		return strings.TrimSpace(string(rest))
	}
}

func (s *site) wantAsks(want ...string) {
	s.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	var got []string
	for _, a := range s.asks {
		got = append(got, strings.TrimSpace(string(a.Kind)+" "+strings.Replace(a.Grant, s.home, "~", 1)+a.Host))
	}
	if !slices.Equal(got, want) {
		s.Errorf("asked %q, want %q", got, want)
	}
}

func allowAll(Ask) bool { return true }

func TestOnlyTheWorkspaceAndAPrivateTempFolderAreWritable(t *testing.T) {
	s := newSite(t)
	private := filepath.Base(s.home)
	s.run("echo b > b; echo x > ~/out/new; rm ~/out/kept; chmod 777 ~/out/kept; echo x > /tmp/" + private + " && cp /tmp/" + private + " c")
	s.want("src/work/b", "b")
	s.want("src/work/c", "x")
	s.want("out/new", missing)
	s.want("out/kept", "kept")
	if _, err := os.Stat("/tmp/" + private); err == nil || must(os.Stat(s.out+"/kept")).Mode() != 0o644 {
		t.Error("a change got out")
	}
}

func TestLinksAndRenamesLeadNowhere(t *testing.T) {
	s := newSite(t)
	printed := s.run(`ln -s ~/out/kept soft; echo x > soft; ln -s ~/out dir; echo x > dir/new; ln ~/out/kept hard; echo x > hard
		ln -s ~/.ssh/id key; cat key; mv ~/out/kept stolen; $SELF rename a ~/out/a; ln .git/config same; echo x > same`)
	s.want("out/kept", "kept")
	s.want("out/new", missing)
	s.want("out/a", missing)
	s.want("src/work/.git/config", "config")
	if strings.Contains(printed, "secret") {
		t.Error(printed)
	}
}

func TestGuardedPathsStayAndRaiseNoGrant(t *testing.T) {
	s := newSite(t)
	s.answer = allowAll
	s.run(`echo x > .git/config; echo x > new; mv new .git/config; echo x > .git/hooks/pre-commit; mv .git/hooks .git/old; $SELF rename .git old
		echo x > .mcp.json; ln -s .mcp.json soft; echo x > soft; ln a .mcp.json; echo .. > .git/commondir; echo x > ~/.ssh/new; echo ok > .git/HEAD`)
	s.want("src/work/.git/config", "config")
	s.want("src/work/.git/HEAD", "ok")
	s.want("src/work/.git/hooks/.keep", "")
	for _, name := range []string{"src/work/.git/hooks/pre-commit", "src/work/.mcp.json", "src/work/.git/commondir", ".ssh/new"} {
		s.want(name, missing)
	}
	if len(s.asks) == 0 || slices.ContainsFunc(s.asks, func(a Ask) bool { return a.Grant != "" }) {
		t.Errorf("asked %v, want reports only", s.asks)
	}
}

func TestMountsHoldWhenNothingIsNoticed(t *testing.T) {
	s := newSite(t)
	s.spec.NoHold = true
	s.run(`echo x > .git/config; echo x > new; mv new .git/config; echo x > .git/hooks/h; echo x > ~/out/new; echo .. > .git/commondir`)
	s.want("src/work/.git/config", "config")
	for _, name := range []string{"src/work/.git/hooks/h", "out/new", "src/work/.git/commondir"} {
		s.want(name, missing)
	}
	s.wantAsks()
}

func TestProtectionReturnsAfterAChangeOutside(t *testing.T) {
	s := newSite(t)
	s.spec.NoHold = true
	_, goOn := s.start(`echo ready; read
		until [ ! -w .git/config ] && [ ! -s ~/.netrc ] && [ ! -e ~/.aws/key ]; do sleep 0.01; done; echo x > .git/config`)
	s.write("src/work/.git/config", "changed")
	s.write(".netrc", "secret")
	s.write(".aws/key", "secret")
	goOn()
	s.want("src/work/.git/config", "changed")
}

func TestNothingOfTheMachineShowsThroughProcOrDescriptors(t *testing.T) {
	s := newSite(t)
	leaked := must(syscall.Open(s.out+"/kept", syscall.O_RDWR, 0)) // every child inherits it
	defer syscall.Close(leaked)
	s.spec.Unset = []string{"KEY"}
	printed := s.run(fmt.Sprintf(`cat ~/.ssh/id ~/.netrc /proc/*/root$HOME/.ssh/id /proc/1/task/*/root$HOME/.ssh/id /proc/*/environ
		echo x >&%d; for fd in /proc/1/fd/*; do echo x > $fd/new; done; echo x > /proc/1/root$HOME/out/new
		kill -0 %d && echo visible; kill -TERM 1; grep CapEff /proc/self/status; echo fds /proc/self/fd/*`, leaked, os.Getpid()))
	for _, leak := range []string{"secret", "real-key", "visible", "/proc/self/fd/4"} {
		if strings.Contains(printed, leak) {
			t.Errorf("%s shows in %q", leak, printed)
		}
	}
	if !strings.Contains(printed, "CapEff:\t0000000000000000") {
		t.Errorf("the program has capabilities: %s", printed)
	}
	s.want("out/kept", "kept")
	s.want("out/new", missing)
}

// greeter counts the connections that reach it.
func greeter(t *testing.T, network, address string) (net.Listener, *atomic.Int32) {
	listener, reached := must(net.Listen(network, address)), new(atomic.Int32)
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			reached.Add(1)
			fmt.Fprint(conn, "hello")
			_ = conn.Close()
		}
	}()
	return listener, reached
}

func TestSocketsOutsideCannotBeReached(t *testing.T) {
	s := newSite(t)
	for _, at := range [][2]string{{"unix", s.out + "/sock"}, {"unix", s.work + "/sock"}, {"unix", "@" + s.home}, {"tcp", "127.0.0.1:0"}} {
		listener, reached := greeter(t, at[0], at[1])
		if printed := s.run("$SELF dial " + at[0] + " " + listener.Addr().String()); reached.Load() > 0 {
			t.Errorf("%s was reached: %s", at[1], printed)
		}
	}
	s.wantAsks("connect 127.0.0.1")
}

func TestAServiceOnLoopbackIsReachedOnceAllowed(t *testing.T) {
	s := newSite(t)
	s.answer = allowAll
	listener, _ := greeter(t, "tcp", "127.0.0.1:0")
	dial := "$SELF dial tcp " + listener.Addr().String() + ";"
	if printed := s.run(dial + dial); printed != "hellohello" {
		t.Error(printed)
	}
	s.wantAsks("connect 127.0.0.1")
}

func freeAddress() *net.TCPAddr {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr)
}

func TestAPublishedPortLeadsInside(t *testing.T) {
	s := newSite(t)
	address := freeAddress()
	s.spec.Publish = []uint16{uint16(address.Port)}
	_, goOn := s.start(fmt.Sprintf("$SELF dial tcp %s >/dev/null; $SELF greet %[1]s", address))
	conn := must(net.Dial("tcp", address.String()))
	defer conn.Close()
	if got := string(must(io.ReadAll(conn))); got != "hello" {
		t.Errorf("got %q", got)
	}
	if output, _ := s.taken().CombinedOutput(); !strings.Contains(string(output), "cannot publish port") {
		t.Errorf("a port in use: %s", output)
	}
	goOn()
	s.wantAsks()
}

// taken is a command that publishes a port on which the test listens.
func (s *site) taken() *exec.Cmd {
	listener, _ := greeter(s.T, "tcp", "127.0.0.1:0")
	s.spec.Publish = []uint16{uint16(listener.Addr().(*net.TCPAddr).Port)}
	return s.command("true")
}

func TestTheProxyAsksAndAddsTheKey(t *testing.T) {
	s := newSite(t)
	var reached atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reached.Add(1)
		fmt.Fprint(w, r.Header.Get("X-Api-Key") == "real-key")
	}))
	defer server.Close()
	s.spec.Models = []proxy.Model{{Name: "m", URL: server.URL, Keys: map[string]string{"none": "real-key"}}}
	s.spec.Set = []string{"KEY=none", "BASE=" + ProxyURL + "/model/m"}
	if printed := s.run(`curl -s -H "x-api-key: $KEY" $BASE/v1; env | grep real-key`); printed != "true" {
		t.Error(printed)
	}
	throughProxy := `curl -s --noproxy "" ` + server.URL
	if printed := s.run(throughProxy); !strings.Contains(printed, "the test says no") || reached.Load() != 1 {
		t.Error(printed)
	}
	s.answer = allowAll
	if printed := s.run(throughProxy + ";" + throughProxy); printed != "falsefalse" {
		t.Error(printed)
	}
	s.wantAsks("connect 127.0.0.1", "connect 127.0.0.1")
}

func TestKillingTheWardenEndsEverythingInside(t *testing.T) {
	s := newSite(t)
	cmd, goOn := s.start("setsid sleep 600 & echo ready; sleep 600; echo x > survived")
	_ = cmd.Process.Kill()
	goOn() // it returns once nothing holds the output open
	s.want("src/work/survived", missing)
}

func TestSignalsAndTheExitStatusPassThrough(t *testing.T) {
	s := newSite(t)
	cmd, goOn := s.start("trap 'exit 7' INT; sleep 600 & echo ready; wait")
	_ = cmd.Process.Signal(syscall.SIGINT)
	if goOn(); cmd.ProcessState.ExitCode() != 7 {
		t.Error(cmd.ProcessState)
	}
	if err := s.command("kill -KILL $$").Run(); err == nil || err.Error() != "signal: killed" {
		t.Error(err)
	}
}

func TestAHeldWriteGoesOnAfterItsGrant(t *testing.T) {
	for name, script := range map[string]string{
		"redirect":  "mkdir ~/out/d; echo a > ~/out/d/a",
		"mkdir -p":  "mkdir -p ~/out/d/e && cp a ~/out/d/",
		"cd":        "cd ~/out && mkdir d && echo b > d/b && ln d/b d/c && ln -s c d/l && chmod 600 d/b && touch d/b && echo a > d/l && mv d/b d/a",
		"tar":       "mkdir d; cp a d; tar c d | tar x -C ~/out",
		"rm":        "rm -r ~/out/* && mkdir ~/out/d && mv a ~/out/d",
		"symlink":   "ln -s ~/out/new l; echo a > l && mkdir ~/out/d && mv ~/out/new ~/out/d/a",
		"many":      "for i in $(seq 20); do echo a > ~/out/$i & done; wait; mkdir ~/out/d; [ $(ls ~/out | wc -l) = 22 ] && cp a ~/out/d",
		"access":    "cd ~/out; [ -w kept -a ! -w ~/.ssh ] && rm kept && [ -w . ] && mkdir d && echo a > d/a",
		"proc self": "exec 5< ~/out; mkdir /proc/self/fd/5/d && echo a > /dev/fd/5/d/a",
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.answer = allowAll
			if printed := s.run(script); printed != "" {
				t.Error(printed)
			}
			s.want("out/d/a", "a")
			s.wantAsks("write ~/out")
		})
	}
}

func TestAGrantAboveTheWorkspaceKeepsWhatIsProtected(t *testing.T) {
	s := newSite(t)
	s.answer = func(a Ask) bool { return a.Grant != "" }
	s.write("src/.git/hooks/kept", "")
	printed := s.run(`echo x > ../new; $SELF rename a $PWD/b || echo split; cat ../vault/key ~/src/vault/key; mv ~/src/vault ~/src/moved
		echo x > $PWD/.git/config; echo x > ~/src/.git/hooks/new; mv ~/src/.git ~/src/old; cat ~/src/moved/key`)
	s.want("src/new", "x")
	s.want("src/work/b", "a")
	s.want("src/work/.git/config", "config")
	s.want("src/.git/hooks/new", missing)
	s.want("src/vault/key", "secret")
	if strings.Contains(printed, "secret") || strings.Contains(printed, "split") {
		t.Error(printed)
	}
}

func TestInAFolderThatIsNeverOfferedOnlyThePathIs(t *testing.T) {
	s := newSite(t)
	s.answer = func(a Ask) bool { return !strings.HasSuffix(a.Grant, "no") }
	s.spec.QuietPaths, s.spec.Expected = []string{"**/__pycache__"}, []string{s.out + "/deep/er"}
	s.run(`mkdir -p ~/new/d; echo x > ~/new/d/x; (set -C; echo y > ~/file); echo z > ~/no; mkdir ~/out/__pycache__; rm ~/file
		mkdir -p ~/out/deep/er && echo e > ~/out/deep/er/e`)
	s.want("new/d/x", "x")
	s.want("file", "y")
	s.want("no", missing)
	s.want("out/deep/er/e", "e")
	s.wantAsks("write ~/new", "write ~/file", "write ~/no", "write", "write ~/out/deep/er")
}

func TestARefusalIsReportedInAWorkspaceBelowAQuietFolder(t *testing.T) {
	s := newSite(t)
	s.spec.QuietPaths = []string{s.home + "/src/**"}
	s.run(`touch ../harmless; touch .mcp.json; true`)
	s.want("src/work/.mcp.json", missing)
	s.wantAsks("write")
}

func TestALateGrantCountsAndIsReported(t *testing.T) {
	s := newSite(t)
	asked, gaveUp, told := make(chan bool), make(chan bool), make(chan bool)
	s.answer = func(a Ask) bool {
		if a.Kind == Missed {
			close(told)
			return false
		}
		close(asked)
		return <-gaveUp
	}
	cmd := s.command(`echo 1 > ~/out/first & read; kill -KILL $!; wait; echo gone; read; echo 2 > ~/out/second`)
	in, out := must(cmd.StdinPipe()), bufio.NewReader(must(cmd.StdoutPipe()))
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	<-asked
	fmt.Fprintln(in)
	must(out.ReadString('\n'))
	gaveUp <- true
	<-told
	fmt.Fprintln(in)
	_ = cmd.Wait()
	s.want("out/first", missing)
	s.want("out/second", "2")
	s.wantAsks("write ~/out", "missed ~/out")
}

func TestAnAgentsFolderKeepsOnlyItsStateAndItsLogin(t *testing.T) {
	s := newSite(t)
	_, goOn := s.start(`cd ~/.agent; echo x > settings; echo x > hooks; echo said > talks/2; echo ready; read
		until [ "$(cat login)" = outside ]; do sleep 0.01; done; echo inside > login.tmp; mv login.tmp login`)
	s.write(".agent/login", "outside")
	goOn()
	s.want(".agent/settings", "settings")
	s.want(".agent/hooks", missing)
	s.want(".agent/talks/2", "said")
	s.want(".agent/login", "inside")
}
