package registries

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/internal/lazy"
)

func (a asker) goURLs(ctx context.Context) ([]string, error) {
	type settings struct{ GOPROXY, GOSUMDB string }
	s, err := runJSON[settings](ctx, a, []string{"GOTOOLCHAIN=local"}, "go", "env", "-json", "GOPROXY", "GOSUMDB")
	if err != nil {
		return nil, err
	}
	places := strings.FieldsFunc(s.GOPROXY, func(r rune) bool { return r == ',' || r == '|' })
	// The checksum database is written NAME[+KEY] [URL].
	if name, url, hasURL := strings.Cut(s.GOSUMDB, " "); hasURL {
		places = append(places, url)
	} else {
		name, _, _ = strings.Cut(name, "+")
		places = append(places, name)
	}
	var urls []string
	for _, place := range places {
		switch place = strings.TrimSpace(place); {
		case strings.Contains(place, "://"):
			urls = append(urls, place)
		case !slices.Contains([]string{"", "direct", "off"}, place):
			urls = append(urls, "https://"+place)
		}
	}
	return urls, nil
}

func (a asker) npmURLs(ctx context.Context) ([]string, error) {
	offline := []string{"npm_config_update_notifier=false"}
	settings, err := runJSON[map[string]json.RawMessage](ctx, a, offline, "npm", "config", "list", "--json")
	var urls []string
	for name, value := range settings {
		isRegistry := name == "registry" || strings.HasSuffix(name, ":registry")
		var url string
		if isRegistry && json.Unmarshal(value, &url) == nil {
			urls = append(urls, url)
		}
	}
	slices.Sort(urls)
	return urls, err
}

// pipScript has pip read its own settings, as for an install. Its default index
// keeps the files on a second host, which pip knows too.
const pipScript = `
import json
try:
    from pip._internal.commands import create_command
    from pip._internal.models.index import PyPI
except ModuleNotFoundError:
    print("[]")
else:
    options, _ = create_command("install").parse_args([])
    indexes = [] if options.no_index else [options.index_url] + options.extra_index_urls
    if PyPI.simple_url in [index.rstrip("/") for index in indexes]:
        indexes.append("https://" + PyPI.file_storage_domain)
    print(json.dumps(indexes + options.find_links))
`

func (a asker) pipURLs(ctx context.Context) ([]string, error) {
	return runJSON[[]string](ctx, a, nil, "python3", "-c", pipScript)
}

var cargoIndexVariable = lazy.Regexp(`^CARGO_REGISTRIES_\w+_INDEX=(.*)$`)

func (a asker) cargoURLs(ctx context.Context) ([]string, error) {
	type settings struct {
		Registries map[string]struct{ Index string }
		Source     map[string]struct {
			Registry    string
			ReplaceWith string `json:"replace-with"`
		}
	}
	// Cargo prints its settings only as an unstable feature, which this variable opens.
	s, err := runJSON[settings](ctx, a, []string{"RUSTC_BOOTSTRAP=1", "RUSTUP_AUTO_INSTALL=0"},
		"cargo", "-Z", "unstable-options", "config", "get", "--format", "json")
	if err != nil {
		return nil, err
	}
	var indexes []string
	for _, registry := range s.Registries {
		indexes = append(indexes, registry.Index)
	}
	for _, source := range s.Source {
		indexes = append(indexes, source.Registry)
	}
	for _, entry := range a.env {
		if match := cargoIndexVariable().FindStringSubmatch(entry); match != nil {
			indexes = append(indexes, match[1])
		}
	}
	var failures []error
	if s.Source["crates-io"].ReplaceWith == "" {
		index, err := a.cargoDefaultIndex(ctx)
		indexes, failures = append(indexes, index), append(failures, err)
	}
	slices.Sort(indexes)
	var urls []string
	for _, index := range indexes {
		url, isSparse := strings.CutPrefix(index, "sparse+")
		urls = append(urls, url)
		if isSparse {
			downloads, err := a.cargoDownloads(ctx, url)
			urls, failures = append(urls, downloads), append(failures, err)
		}
	}
	return urls, errors.Join(failures...)
}
