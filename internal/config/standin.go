package config

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/permission"
)

// maxSalvaged is how many bad lines are taken out of a file before it is given up.
const maxSalvaged = 200

// StandIn gives the options of a hub that only stops things, for a file that has the given mistake.
// Such a hub starts nothing, decides no call and forgets nothing. It takes what it can from the rest of
// the file, because the secrets, the agents and the bus are needed to take over running sessions.
func StandIn(path string, mistake error) supermux.Options {
	var options supermux.Options
	if c := salvage(path); c != nil {
		options, _ = c.Options() // without its token, the bus is the embedded one
	}
	const century = 100 * 365 * day
	options.Retention.Events, options.Retention.Audit = century, century
	options.Reload = func() (*supermux.Config, error) { return nil, mistake }
	options.Limits.Hook = time.Hour
	options.BeforeTool = func(ctx context.Context, _ permission.Review) (permission.Ruling, error) {
		<-ctx.Done() // the call waits for a hub that has all the rules
		return permission.Ruling{}, mistake
	}
	return options
}

// salvage reads a file without the lines that are wrong, or gives nil.
func salvage(path string) *Config {
	data, _ := read(path) // an unreadable file gives the defaults
	text, _ := plainText(data)
	lines := strings.Split(text, "\n")
	for range maxSalvaged {
		c, err := Parse(path, []byte(strings.Join(lines, "\n")))
		bad, located := errors.AsType[*lineError](err)
		if !located || bad.line > len(lines) {
			return c
		}
		lines[bad.line-1] = ""
	}
	return nil
}

// lineError is an error that names a line of the file.
type lineError struct {
	error
	line int
}

func (e *lineError) Unwrap() error { return e.error }
