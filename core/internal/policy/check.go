package policy

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/supermux-go/supermux/adapters"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/hosttools"
	"github.com/supermux-go/supermux/internal/mcpconfig"
	"github.com/supermux-go/supermux/internal/wire"
	"github.com/supermux-go/supermux/permission"
)

const (
	maxName = 128
	maxKey  = 256
	// maxInstructions keeps them within one argument of a command line.
	maxInstructions = 100 << 10
)

// need is something that may have been asked of an agent, and that it may be able to do.
type need struct {
	asked, able bool
	what        string
}

func meets(about api.Agent, needs ...need) error {
	for _, n := range needs {
		if n.asked && !n.able {
			return Unsupported(about, n.what)
		}
	}
	return nil
}

// Unsupported is the error for something that an agent cannot do.
func Unsupported(about api.Agent, what string) error {
	return api.Errorf(api.ErrUnsupportedOperation,
		"%s does not support %s; leave that out, or choose another agent", about.Name, what)
}

// CheckAbilities checks that an agent can be launched with that config.
func CheckAbilities(about api.Agent, c adapters.Config) error {
	can := about.Capabilities
	return meets(about,
		need{c.Spec.Kind == permission.FamilyPortable, can.Asks, "portable levels, as it cannot ask"},
		need{c.Veto, can.Veto, "deny rules or a before-tool hook, as it cannot show every call"},
		need{c.Model != "", can.Model, "choosing a model"},
		need{c.Effort != "", can.Effort, "choosing an effort"},
		need{c.Instructions != "", can.Instructions, "extra instructions"},
		need{len(c.MCPServers) > 0, can.MCP, "MCP servers"},
	)
}

// CompleteSpec checks a spec for an agent, and fills in its defaults.
func CompleteSpec(spec permission.Spec, about api.Agent, dir string) (permission.Spec, error) {
	if spec.IsZero() {
		return defaultSpec(about.Family, dir), nil
	}
	if err := spec.Validate(); err != nil {
		return spec, invalid("%v", err)
	}
	if spec.Kind != permission.FamilyPortable && spec.Kind != about.Family {
		return spec, invalid("a %s spec does not suit %s; give a portable level, or a spec of kind %s",
			spec.Kind, about.Name, about.Family)
	}
	return spec.WithDefaults(), nil
}

// defaultSpec is the family's own asking mode. A family of the user's own has none.
func defaultSpec(family permission.Family, dir string) permission.Spec {
	spec := permission.Spec{Kind: family}.WithDefaults()
	if family == permission.FamilyACP {
		spec.ReadableRoots = []string{dir}
	}
	if spec.Validate() != nil {
		return permission.Portable{Level: permission.Ask}.Spec()
	}
	return spec
}

// CheckDir checks that a session can work in the folder.
func CheckDir(dir string) error {
	info, err := os.Stat(dir)
	switch {
	case !filepath.IsAbs(dir):
		return invalid("the folder is %q; give an absolute path", dir)
	case errors.Is(err, fs.ErrNotExist):
		return invalid("the folder %s does not exist; create it, or name another", dir)
	case err != nil:
		return invalid("cannot use the folder: %v", err)
	case !info.IsDir():
		return invalid("%s is a file; name the folder to work in", dir)
	}
	return nil
}

// CheckOptions checks all of a new session that does not depend on its launch.
func CheckOptions(o api.NewSession, about api.Agent, tools []hosttools.Tool) error {
	if err := cmp.Or(wire.CheckID("session id", o.ID), CheckDir(o.Dir)); err != nil {
		return err
	}
	for _, name := range []string{o.Run, o.Owner, o.Model, o.Effort} {
		if err := CheckName(name); err != nil {
			return err
		}
	}
	switch {
	case !o.Worktree && o.Branch+o.Base != "":
		return invalid("a branch or a base is for a worktree; add --worktree")
	case o.Wait < api.WholeTurn || o.MaxSilence < 0:
		return invalid("a wait or maxSilence is negative; leave it out for no bound")
	case !slices.Contains([]api.OnLimit{"", api.FailOnLimit, api.WaitOnLimit}, o.OnLimit):
		return invalid("onLimit is %.80q; use fail or wait", o.OnLimit)
	case len(o.Instructions) > maxInstructions:
		return api.Errorf(api.ErrLimitExceeded,
			"the instructions are over %d KiB; put them in a file and name that", maxInstructions>>10)
	}
	for _, name := range o.Tools {
		if !slices.ContainsFunc(tools, func(t hosttools.Tool) bool { return t.Name == name }) {
			return invalid("the hub has no host tool %.80q; add it to Options.Tools", name)
		}
	}
	if err := mcpconfig.Check(o.MCPServers); err != nil {
		return err
	}
	can := about.Capabilities
	return meets(about,
		need{len(o.Tools) > 0, can.MCP, "host tools"},
	)
}

// CheckName keeps a value that may reach a command line from passing for a flag.
func CheckName(name string) error {
	hasControl := strings.ContainsFunc(name, func(r rune) bool { return r < ' ' })
	if len(name) > maxName || strings.HasPrefix(name, "-") || hasControl {
		return invalid("%.80q is not a valid name; use one line of at most %d bytes that does not start with -",
			name, maxName)
	}
	return nil
}

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// CheckMessage checks a message against what the agent takes, and the limit on its size.
func CheckMessage(m api.Message, about api.Agent, limit int64) error {
	size := len(m.Text)
	for _, image := range m.Images {
		size += len(image.Data)
		if len(image.Data) == 0 || !slices.Contains(imageTypes, image.MediaType) {
			return invalid("an image needs its data, and one of the types %s", strings.Join(imageTypes, ", "))
		}
	}
	switch {
	case int64(size) > limit:
		return api.Errorf(api.ErrLimitExceeded,
			"the message is %d bytes, and the limit is %d; put it in a file and name that, or raise limits.max_prompt",
			size, limit)
	case strings.TrimSpace(m.Text) == "" && len(m.Images) == 0:
		return invalid("the message is empty; say what the agent is to do")
	case !slices.Contains([]api.IfBusy{"", api.Queue, api.Reject, api.Steer}, m.IfBusy):
		return invalid("ifBusy is %.80q; use queue, reject or steer", m.IfBusy)
	case len(m.Key) > maxKey:
		return invalid("the idempotency key is over %d bytes; use a shorter one", maxKey)
	}
	return meets(about,
		need{len(m.Images) > 0, about.Capabilities.Images, "images"},
		need{m.IfBusy == api.Steer, about.Capabilities.Steer, "steering"},
	)
}
