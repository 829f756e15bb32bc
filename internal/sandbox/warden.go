package sandbox

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/supermux-go/supermux/internal/sandbox/confine"
	"github.com/supermux-go/supermux/internal/sandbox/proxy"
)

func init() {
	if len(os.Args) < 4 || os.Args[1] != wardenArg {
		return
	}
	status, err := runWarden(os.Args[2], os.Args[3:])
	if err != nil {
		fmt.Fprintln(os.Stderr, failurePrefix+err.Error())
		os.Exit(failed)
	}
	exitAs(status)
}

// exitAs ends as the program did, as far as a Go program can.
func exitAs(status syscall.WaitStatus) {
	if !status.Signaled() {
		syscall.Exit(status.ExitStatus())
	}
	if slices.Contains([]syscall.Signal{syscall.SIGKILL, syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP}, status.Signal()) {
		signal.Reset()
		_ = syscall.Kill(os.Getpid(), status.Signal())
		time.Sleep(time.Second) // the signal arrives on another thread
	}
	syscall.Exit(128 + int(status.Signal()))
}

// enclosure is the system's own sandbox.
type enclosure interface {
	Run() error
	Signal(syscall.Signal)
	Wait() syscall.WaitStatus
	Grant(path string, guarded ...confine.Mount) error
	Listen(netip.AddrPort) (net.Listener, error)
}

// warden serves one sandbox from outside.
type warden struct {
	spec  Spec
	inner enclosure
	asker *asker
	// life ends with the sandbox, and work holds what runs until then.
	life context.Context
	work sync.WaitGroup

	folders, hosts questions
	registries     func() []proxy.Target
}

func runWarden(path string, args []string) (syscall.WaitStatus, error) {
	w := &warden{}
	if err := json.Unmarshal([]byte(os.Getenv(Variable)), &w.spec); err != nil {
		return 0, fmt.Errorf("only supermux can start a sandbox: %w", err)
	}
	dir, err := syscall.Getwd()
	if err != nil {
		return 0, err
	}
	w.asker, err = newAsker(w.spec)
	if err != nil {
		return 0, err
	}
	go w.asker.listen() // it ends with this process
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2)

	life, end := context.WithCancel(context.Background())
	defer w.work.Wait()
	defer end()
	w.life, w.registries = life, sync.OnceValue(w.findRegistries)
	listener, err := w.build(confine.Config{Dir: dir, Path: path, Args: args})
	if err != nil {
		return 0, err
	}
	w.work.Go(func() { w.serveProxy(listener) })
	if err := w.inner.Run(); err != nil {
		return 0, err
	}
	if err := letGoOfStreams(); err != nil {
		return 0, err
	}
	w.work.Go(func() { w.passOn(signals) })
	confine.StaySmall()
	return w.inner.Wait(), nil
}

func (w *warden) passOn(signals <-chan os.Signal) {
	for {
		select {
		case s := <-signals:
			w.inner.Signal(s.(syscall.Signal))
		case <-w.life.Done():
			return
		}
	}
}

// complete fills in the rest of a config, once the proxy's address is known.
func (w *warden) complete(c confine.Config, proxyAt netip.AddrPort) confine.Config {
	url := "http://" + proxyAt.String()
	fill := func(texts []string) (filled []string) {
		for _, text := range texts {
			filled = append(filled, strings.ReplaceAll(text, ProxyURL, url))
		}
		return filled
	}
	env := os.Environ()
	for _, name := range append([]string{"ALL_PROXY", "all_proxy"}, w.spec.Unset...) {
		env = slices.DeleteFunc(env, named(name))
	}
	const ownLoopback = "localhost,127.0.0.1,::1"
	env = override(env, append([]string{
		"HTTP_PROXY=" + url, "HTTPS_PROXY=" + url, "NO_PROXY=" + ownLoopback,
		"http_proxy=" + url, "https_proxy=" + url, "no_proxy=" + ownLoopback, Variable + "=1",
	}, w.spec.Set...))
	c.Env, c.Args, c.Proxy = fill(env), fill(c.Args), proxyAt
	c.NoHold, c.Nested, c.Quiet = w.spec.NoHold, w.spec.Nested, w.spec.QuietPaths
	for _, m := range w.spec.Mounts {
		m.Content = strings.ReplaceAll(m.Content, ProxyURL, url)
		c.Mounts = append(c.Mounts, m)
	}
	if w.spec.Socket != "" {
		c.Sockets = []string{w.spec.Socket}
	}
	return c
}

// complain tells the user, by way of the agent's diagnostics.
func complain(err error) { fmt.Fprintln(os.Stderr, failurePrefix+err.Error()) }
