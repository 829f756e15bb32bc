// Package config reads config.toml into the SDK's options. Whatever is wrong
// with the file is reported with its line, and with what to write instead.
package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
)

const maxFileSize = 4 << 20

// Config is a checked config file.
type Config struct {
	// Path is where the file is, or would be.
	Path string
	File File
	// SDK is the part of the file that a running hub takes up again.
	SDK supermux.Config

	data  []byte
	lines map[string]int
}

// DefaultPath is where the command looks for its config.
func DefaultPath() string { return filepath.Join(supermux.DefaultConfigDir(), "config.toml") }

// Load reads and checks a file. A missing one gives the defaults.
func Load(path string) (*Config, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	data, err := read(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, data)
}

func read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, checkAbsent(path)
	}
	var data []byte
	if err == nil {
		defer file.Close()
		data, err = io.ReadAll(io.LimitReader(file, maxFileSize+1))
	}
	if err != nil {
		return nil, api.Errorf(api.ErrInvalidInput, "cannot read the config: %v", err)
	} else if len(data) > maxFileSize {
		return nil, api.Errorf(api.ErrInvalidInput, "%s is over %d MiB, too large for a config", path, maxFileSize>>20)
	}
	return data, nil
}

// checkAbsent keeps a user's deny rules from going unread without a word.
func checkAbsent(path string) error {
	if target, err := os.Readlink(path); err == nil {
		return api.Errorf(api.ErrInvalidInput, "%s is a link to %s, which is missing; mend the link or remove it", path, target)
	}
	dir, name := filepath.Split(path)
	entries, _ := os.ReadDir(dir) // no folder, no file
	for _, entry := range entries {
		if strings.EqualFold(strings.TrimSuffix(entry.Name(), ".txt"), name) {
			return api.Errorf(api.ErrInvalidInput, "%s is not read under that name; rename it to %s", dir+entry.Name(), name)
		}
	}
	return nil
}

// Parse checks the content of the file at path.
func Parse(path string, data []byte) (*Config, error) {
	c := &Config{Path: path, File: defaults(), data: data, lines: map[string]int{}}
	err := c.decode()
	if err == nil {
		err = c.convert()
	}
	if p, ok := errors.AsType[*problem](err); ok {
		return nil, p.in(path)
	} else if err != nil {
		return nil, err
	}
	return c, nil
}

func (c *Config) decode() error {
	text, err := plainText(c.data)
	if err == nil {
		err = checkSyntax(text)
	}
	if err != nil {
		return err
	}
	b := binder{dir: filepath.Dir(c.Path), lines: c.lines}
	return b.bind(parseTree(text), reflect.ValueOf(&c.File).Elem(), "")
}

// Errorf reports a bad value at the line of its key, such as "bus.listen".
func (c *Config) Errorf(key, format string, args ...any) error {
	line := 0
	for at := key; line == 0 && at != ""; at = at[:max(0, strings.LastIndex(at, "."))] {
		line = c.lines[at]
	}
	if list := strings.TrimRight(key, "0123456789"); strings.HasSuffix(list, ".") {
		key = strings.TrimSuffix(list, ".")
	}
	return (&problem{line, key + ": " + fmt.Sprintf(format, args...)}).in(c.Path)
}

// Options gives all that [supermux.Open] takes from the file. Its Reload reads
// the file again whenever the content has changed.
func (c *Config) Options() (supermux.Options, error) {
	b, r := c.File.Bus, c.File.Retention
	token, err := b.Token.Value()
	if err != nil {
		return supermux.Options{}, c.Errorf("bus.token", "%v", err)
	}
	return supermux.Options{
		Name: c.File.Hub.Name, Config: c.SDK, Reload: c.reloader(), ConfigFile: c.Path,
		Bus: supermux.BusOptions{
			Listen: b.Listen, URL: b.URL, Token: token, Credentials: string(b.Credentials), Insecure: b.Insecure,
			TLSCert: string(b.TLSCert), TLSKey: string(b.TLSKey), TLSCA: string(b.TLSCA), Replicas: b.Replicas,
		},
		Retention: supermux.Retention{
			Events: time.Duration(r.Events), EventBytes: int64(r.EventBytes),
			Audit: time.Duration(r.Audit), AuditBytes: int64(r.AuditBytes),
		},
	}, nil
}

// ConcernsHub reports whether the file sets anything that a hub has to apply.
func (c *Config) ConcernsHub() bool {
	forHub := c.File
	forHub.Server, forHub.Notify = Server{Dirs: forHub.Server.Dirs}, notify{}
	return !reflect.DeepEqual(forHub, defaults())
}

func defaults() File {
	return File{Approvals: approvals{Wait: Wait(10 * time.Minute), StopAsking: true, DescribeTools: true}}
}

func (c *Config) reloader() func() (*supermux.Config, error) {
	var mu sync.Mutex
	last := c.data
	return func() (*supermux.Config, error) {
		mu.Lock()
		defer mu.Unlock()
		data, err := read(c.Path)
		if err != nil || bytes.Equal(data, last) {
			return nil, err
		}
		fresh, err := Parse(c.Path, data)
		if err != nil {
			return nil, err
		}
		last = data
		return &fresh.SDK, nil
	}
}

// problem is what is wrong at a line, or in the whole file if line is 0.
type problem struct {
	line int
	text string
}

func problemAt(line int, format string, args ...any) error {
	return &problem{line, fmt.Sprintf(format, args...)}
}

func (p *problem) Error() string { return p.text }

func (p *problem) in(path string) error {
	if p.line == 0 {
		return api.Errorf(api.ErrInvalidInput, "%s: %s", path, p.text)
	}
	return &lineError{api.Errorf(api.ErrInvalidInput, "%s:%d: %s", path, p.line, p.text), p.line}
}
