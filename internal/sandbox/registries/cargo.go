package registries

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"

	"github.com/supermux-go/supermux/internal/sandbox/proxy"
)

// cargoDefaultIndex learns the index that is built into cargo, which no command
// prints. It sends cargo to a proxy that notes the host and lets nothing through.
func (a asker) cargoDefaultIndex(ctx context.Context) (string, error) {
	emptyHome, err := os.MkdirTemp("", "supermux-cargo-")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(emptyHome)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	asked, served := make(chan proxy.Target, 1), make(chan error, 1)
	serving, stop := context.WithCancel(ctx)
	go func() {
		served <- proxy.Serve(serving, listener, proxy.Config{Decide: func(_ context.Context, t proxy.Target) error {
			select {
			case asked <- t:
			default:
			}
			return errors.New("only the host's name was wanted")
		}})
	}()
	_, refused := a.run(ctx, []string{
		"CARGO_HOME=" + emptyHome, "CARGO_HTTP_PROXY=http://" + listener.Addr().String(), "NO_PROXY=", "no_proxy=",
		"CARGO_NET_RETRY=0", "CARGO_NET_OFFLINE=false", "RUSTUP_AUTO_INSTALL=0",
	}, "cargo", "search", "supermux")
	stop()
	err = <-served
	select {
	case target := <-asked:
		return "sparse+https://" + target.String(), nil
	default:
		return "", fmt.Errorf("it did not try its default index: %w", errors.Join(refused, err))
	}
}

// cargoDownloads asks a sparse index where its crates are, as cargo does.
func (a asker) cargoDownloads(ctx context.Context, index string) (string, error) {
	address, err := url.JoinPath(index, "config.json")
	if err != nil {
		return "", err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return "", err
	}
	reply, err := a.client.Do(request)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	if reply.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s: %s", request.URL.Redacted(), reply.Status)
	}
	var config struct {
		Downloads string `json:"dl"`
	}
	err = json.NewDecoder(io.LimitReader(reply.Body, 1<<20)).Decode(&config)
	return config.Downloads, err
}
