package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/config"
	"github.com/supermux-go/supermux/server"
)

const defaultListen = "127.0.0.1:7717"

// serving is the flags of serve. Each takes the place of its key in the config.
type serving struct {
	listen, publicURL, tlsCert, tlsKey string
	hosts                              []string
	user                               string
	insecure, noLink, verbose          bool
}

func (a *app) serveCommand() *cobra.Command {
	var f serving
	cmd := &cobra.Command{
		Use: "serve", Short: "Serve the HTTP API and the web inbox, and send notifications",
		Long: `Serve the HTTP API and the web inbox, and send the config's notifications.

It prints a link that signs a browser in as an admin and, on a terminal, a QR code
that signs a phone in as an approver. Each works once, within ten minutes.
Stopping it leaves the agents running.`,
		Example: `  supermux serve
  supermux serve --public-url https://inbox.example.com
  supermux serve --listen 0.0.0.0:7717 --tls-cert cert.pem --tls-key key.pem`,
		Args: takes(),
		RunE: a.onHub(func(ctx context.Context, hub *supermux.Hub, _ []string) error { return a.serve(ctx, hub, f) }),
	}
	flags := cmd.Flags()
	flags.StringVar(&f.listen, "listen", "", "the `HOST:PORT` to listen on; port 0 picks a free one (default "+defaultListen+")")
	flags.StringVar(&f.publicURL, "public-url", "", "the `URL` of a tunnel or proxy that leads here")
	flags.StringArrayVar(&f.hosts, "host", nil, "a further `NAME` to accept in the Host header")
	flags.StringVar(&f.tlsCert, "tls-cert", "", "serve HTTPS with the certificate in this PEM `FILE`")
	flags.StringVar(&f.tlsKey, "tls-key", "", "the certificate's key, in a PEM `FILE`")
	flags.BoolVar(&f.insecure, "insecure", false, "allow plain HTTP beyond loopback")
	flags.StringVar(&f.user, "user", "", "the `USER` whom the links sign in (default: your account's name)")
	flags.BoolVar(&f.noLink, "no-link", false, "print no sign-in link, as for a service whose output is logged")
	flags.BoolVarP(&f.verbose, "verbose", "v", false, "log every request")
	return cmd
}

func (a *app) serve(ctx context.Context, hub *supermux.Hub, f serving) error {
	options, err := a.serverOptions(f)
	if err != nil {
		return err
	}
	address := cmp.Or(f.listen, a.config.File.Server.Listen, defaultListen)
	if name, _, _ := net.SplitHostPort(address); name != "" {
		options.Hosts = append(options.Hosts, name)
	}
	srv, err := server.New(hub, options)
	if err != nil {
		return err
	}
	listener, err := srv.Listen(address)
	if err != nil {
		return err
	}
	defer listener.Close()
	if err := a.announce(srv, listener.Addr(), options.TLSCert != "", f); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(ctx)
	var notifying sync.WaitGroup
	defer notifying.Wait()
	defer stop()
	notifying.Go(func() { srv.Notify(ctx) })
	err = srv.Serve(ctx, listener)
	if errors.Is(context.Cause(ctx), errHubStopped) {
		options.Logger.Info("stopping, as the hub was stopped")
	}
	return err
}

func (a *app) serverOptions(f serving) (server.Options, error) {
	file := a.config.File.Server
	logging := &slog.HandlerOptions{}
	if f.verbose {
		logging.Level = slog.LevelDebug
	}
	var handler slog.Handler = slog.NewTextHandler(os.Stderr, logging)
	if a.json {
		handler = slog.NewJSONHandler(os.Stderr, logging)
	}
	o := server.Options{
		PublicURL: cmp.Or(f.publicURL, file.PublicURL), Hosts: append(f.hosts, file.Hosts...),
		TLSCert: cmp.Or(f.tlsCert, string(file.TLSCert)), TLSKey: cmp.Or(f.tlsKey, string(file.TLSKey)), Insecure: f.insecure,
		SignInLife: time.Duration(file.SignInLife), MaxPrompt: a.config.SDK.Limits.MaxPrompt, Logger: slog.New(handler),
		PushFile: filepath.Join(supermux.DefaultStateDir(), "push.json"),
	}
	return o, a.addNotifiers(&o)
}

func (a *app) addNotifiers(o *server.Options) (err error) {
	value := func(key string, secret config.Secret) string {
		text, failure := secret.Value()
		if failure != nil && err == nil {
			err = a.config.Errorf("notify."+key, "%v", failure)
		}
		return text
	}
	if hook := a.config.File.Notify.Webhook; hook.URL != "" || hook.Secret != "" {
		o.Webhook = &server.Webhook{URL: value("webhook.url", hook.URL), Secret: value("webhook.secret", hook.Secret)}
	}
	if app := a.config.File.Notify.Slack; app.AppToken != "" || app.BotToken != "" || app.Channel != "" {
		o.Slack = &server.Slack{
			AppToken: value("slack.app_token", app.AppToken), BotToken: value("slack.bot_token", app.BotToken),
			Channel: app.Channel, Users: app.Users, APIURL: app.APIURL,
		}
	}
	return err
}

// announce prints where the server listens, and the ways to sign in.
func (a *app) announce(srv *server.Server, address net.Addr, secure bool, f serving) error {
	started := struct {
		Listen string `json:"listen"`
		URL    string `json:"url"`
		SignIn string `json:"signIn,omitempty"`
	}{Listen: address.String(), URL: srv.URL(address)}
	if address.(*net.TCPAddr).IP.IsLoopback() && !secure {
		started.URL = "http://" + started.Listen // it works even while a tunnel is down
	}
	text := "Listening on " + started.URL
	if !strings.HasSuffix(started.URL, "/"+started.Listen) {
		text += " (" + started.Listen + ")"
	}
	name := cmp.Or(f.user, accountName())
	if !f.noLink {
		link, err := srv.SignInLink(started.URL, name, api.Admin)
		if err != nil {
			return err
		}
		started.SignIn = link.URL
		text += fmt.Sprintf("\nSign in as %s (admin), once and within 10 minutes:\n  %s", name, link.URL)
	}
	if !f.noLink && !a.json && term.IsTerminal(int(os.Stdout.Fd())) {
		link, err := srv.SignInLink(srv.URL(address), name, api.Approver)
		if err != nil {
			return err
		}
		// It comes first, so that a short terminal still shows the link.
		fmt.Fprint(a.screen.stdout(), drawQR(link.QR), "Scan it to sign a phone in as an approver.\n")
		if link.Loopback {
			fmt.Fprint(a.screen.stdout(), "A phone cannot reach loopback by itself: see --public-url and --listen.\n")
		}
		text = "\n" + text
	}
	return cmp.Or(a.print(started, "%s", text), a.screen.flush())
}

func accountName() string {
	if account, err := user.Current(); err == nil {
		return account.Username
	}
	return cmp.Or(os.Getenv("USER"), "local")
}

// drawQR fits two rows of modules in a line, black on white whatever the terminal's colours.
func drawQR(rows []string) string {
	blocks := map[string]string{"00": " ", "10": "▀", "01": "▄", "11": "█"}
	rows = append(rows, strings.Repeat("0", len(rows)))
	var b strings.Builder
	for y := 0; y+1 < len(rows); y += 2 {
		b.WriteString("\x1b[38;5;16;48;5;231m")
		for x := range len(rows[y]) {
			b.WriteString(blocks[rows[y][x:x+1]+rows[y+1][x:x+1]])
		}
		b.WriteString("\x1b[0m\n")
	}
	return b.String()
}
