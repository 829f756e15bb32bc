// Package managed reads the policy that a machine's administrator sets for all of its users.
// No variable, flag or option names another file or turns it off.
package managed

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/pelletier/go-toml/v2"

	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/internal/gate"
	"github.com/supermux-go/supermux/internal/textfile"
	"github.com/supermux-go/supermux/permission"
)

// Path is where the policy is.
const Path = "/etc/supermux/managed.toml"

// Policy is what is required of every session. The zero Policy requires nothing.
type Policy struct {
	// Present says that there is a file.
	Present            bool
	LocalOnly, Sandbox bool
	Deny               []string
	// Loosest is empty if any permissions will do.
	Loosest permission.Level
}

// file has the keys of config.toml that can only tighten, and one of its own.
type file struct {
	Loosest   permission.Level `toml:"loosest_level"`
	Approvals struct {
		LocalOnly bool `toml:"local_only"`
	} `toml:"approvals"`
	Sandbox struct {
		Enabled bool `toml:"enabled"`
	} `toml:"sandbox"`
	Rules struct {
		Deny []string `toml:"deny"`
	} `toml:"rules"`
}

const keys = "the keys are loosest_level, local_only under [approvals], enabled under [sandbox], and deny under [rules]"

// Read returns the machine's policy. After an error nothing may run, as what the file forbids is not known.
func Read() (Policy, error) { return read(Path, 0) }

func read(path string, owner uint32) (Policy, error) {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return Policy{}, nil
	}
	p, err := parse(path, owner)
	if err != nil {
		return Policy{}, api.Errorf(api.ErrInvalidInput,
			"the managed policy %s cannot be applied, so no agent may work until an administrator corrects it: %v", path, err)
	}
	return p, nil
}

func parse(path string, owner uint32) (Policy, error) {
	for _, name := range []string{filepath.Dir(path), path} {
		if err := checkOwner(name, owner); err != nil {
			return Policy{}, err
		}
	}
	text, err := textfile.Read(path)
	if err != nil {
		return Policy{}, err
	}
	var f file
	err = toml.NewDecoder(bytes.NewReader(text)).DisallowUnknownFields().Decode(&f)
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		line, _ := unknown.Errors[0].Position()
		return Policy{}, fmt.Errorf("line %d has the unknown key %q; %s", line, strings.Join(unknown.Errors[0].Key(), "."), keys)
	} else if wrong, ok := errors.AsType[*toml.DecodeError](err); ok {
		line, _ := wrong.Position()
		return Policy{}, fmt.Errorf("line %d is not valid TOML, or has the wrong kind of value; %s", line, keys)
	} else if err != nil {
		return Policy{}, err
	}
	if f.Loosest != "" {
		if err := (permission.Portable{Level: f.Loosest}).Spec().Validate(); err != nil {
			return Policy{}, fmt.Errorf("the loosest %w", err)
		}
	}
	if f.Loosest == permission.Bypass {
		f.Loosest = ""
	}
	_, err = gate.CompileRules(permission.Rules{Deny: f.Rules.Deny})
	return Policy{Present: true, LocalOnly: f.Approvals.LocalOnly, Sandbox: f.Sandbox.Enabled, Deny: f.Rules.Deny, Loosest: f.Loosest}, err
}

// checkOwner refuses a policy that its subjects could rewrite, since an administrator would be relying on it in vain.
func checkOwner(name string, owner uint32) error {
	const groupOrOthersWrite = 0o022
	info, err := os.Stat(name)
	if err != nil {
		return err
	}
	if status, ok := info.Sys().(*syscall.Stat_t); !ok || status.Uid != owner || info.Mode()&groupOrOthersWrite != 0 {
		return fmt.Errorf("only root may own %[1]s and write to it; run chown root %[1]s and chmod go-w %[1]s", name)
	}
	return nil
}

// Rules returns the deny rules, with the one that keeps a required sandbox from being left.
func (p Policy) Rules() []string {
	if p.Sandbox {
		return append(slices.Clone(p.Deny), "unsandboxed:*")
	}
	return p.Deny
}

// Allows reports whether a session may have the spec. Under a loosest level no native
// spec will do, since the agent's own settings would then decide what runs unasked.
func (p Policy) Allows(spec permission.Spec) bool {
	if p.Loosest == "" {
		return true
	}
	levels := permission.Levels()
	return spec.Kind == permission.FamilyPortable && slices.Index(levels, spec.Level) <= slices.Index(levels, p.Loosest)
}

// Summary names the file, and says what it requires. It is empty if there is none.
func (p Policy) Summary() string {
	if !p.Present {
		return ""
	}
	var parts []string
	add := func(required bool, text string) {
		if required {
			parts = append(parts, text)
		}
	}
	add(p.Loosest != "", "level "+string(p.Loosest)+" or stricter")
	add(p.Sandbox, "the sandbox")
	add(p.LocalOnly, "local_only")
	add(len(p.Deny) == 1, "1 deny rule")
	add(len(p.Deny) > 1, fmt.Sprint(len(p.Deny), " deny rules"))
	add(parts == nil, "nothing")
	return Path + " requires " + strings.Join(parts, ", ")
}
