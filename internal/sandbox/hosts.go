package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/supermux-go/supermux/internal/sandbox/confine"
	"github.com/supermux-go/supermux/internal/sandbox/proxy"
	"github.com/supermux-go/supermux/internal/sandbox/registries"
)

func (w *warden) serveProxy(listener net.Listener) {
	err := proxy.Serve(w.life, listener, proxy.Config{
		Decide: w.decide, Listed: w.listed, Chosen: w.isEndpoint, Models: w.spec.Models, Upstream: http.ProxyFromEnvironment,
		Unlisted: func(e *proxy.UnlistedError) {
			w.asker.ask(w.life, Ask{Kind: Unlisted, Host: e.Target.Host, Port: e.Target.Port, Address: e.Address.String()})
		},
	})
	if err != nil {
		complain(fmt.Errorf("the proxy has stopped: %w", err))
	}
}

// decide holds a connection until its host is allowed or refused. The ask stays
// open when the program gives up, since its next try is to share it.
func (w *warden) decide(ctx context.Context, target proxy.Target) error {
	if w.isEndpoint(target) {
		return nil
	}
	if matchesAny(w.spec.QuietHosts, target) {
		return errors.New("the agent does not need " + target.Host)
	}
	key := keyOf(target)
	q, isNew := w.hosts.join(key, func(other string) bool { return other == key })
	if isNew {
		w.work.Go(func() {
			answer := w.asker.ask(w.life, w.askAbout(Connect, target))
			if awaited := w.hosts.settle(key, answer); answer.Allow && !awaited {
				w.asker.ask(w.life, Ask{Kind: Missed, Host: target.Host, Port: target.Port})
			}
		})
	}
	if answer := w.hosts.wait(ctx, q); !answer.Allow {
		return fmt.Errorf("%s was refused: %s", target, cmp.Or(answer.Reason, "no rule allows it"))
	}
	return nil
}

// listed counts an address that was asked about in its own name, and allowed.
func (w *warden) listed(target proxy.Target) bool {
	return w.hosts.allowed(keyOf(target)) || w.asker.ask(w.life, w.askAbout(Listed, target)).Allow
}

func (w *warden) askAbout(kind Kind, target proxy.Target) Ask {
	isTarget := func(registry proxy.Target) bool { return keyOf(registry) == keyOf(target) }
	return Ask{
		Kind: kind, Host: target.Host, Port: target.Port, Private: target.IsPrivate(),
		Registry: w.spec.Registries && slices.ContainsFunc(w.registries(), isTarget),
	}
}

func (w *warden) findRegistries() []proxy.Target {
	var writable []string
	for _, m := range w.spec.Mounts {
		if m.Access == confine.Writable {
			writable = append(writable, m.Path)
		}
	}
	found, err := registries.Find(w.life, slices.DeleteFunc(os.Environ(), named(Variable)), writable...)
	if err != nil {
		complain(err)
	}
	return found
}

func (w *warden) isEndpoint(target proxy.Target) bool { return matchesAny(w.spec.Endpoints, target) }

// publishes reports whether the target is the outer end of a published port.
func (w *warden) publishes(target proxy.Target) bool {
	return slices.Contains(w.spec.Publish, target.Port)
}

// SameHost gives the usual names of this machine one spelling, and returns any other host as it is.
func SameHost(host string) string {
	if host == "127.0.0.1" || host == "::1" {
		return "localhost"
	}
	return host
}

func keyOf(target proxy.Target) string {
	return proxy.Target{Host: SameHost(target.Host), Port: target.Port}.String()
}

func matchesAny(patterns []string, target proxy.Target) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		host, port, err := net.SplitHostPort(pattern)
		if err != nil {
			host = pattern
		} else if port != strconv.Itoa(int(target.Port)) {
			return false
		}
		if domain, isWildcard := strings.CutPrefix(host, "*"); isWildcard {
			return strings.HasSuffix(target.Host, domain)
		}
		return SameHost(host) == SameHost(target.Host)
	})
}
