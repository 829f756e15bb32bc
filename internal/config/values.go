package config

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/supermux-go/supermux/api"
)

const day = 24 * time.Hour

var timeUnits = map[string]time.Duration{
	"ms": time.Millisecond, "msec": time.Millisecond, "millisecond": time.Millisecond,
	"s": time.Second, "sec": time.Second, "second": time.Second,
	"m": time.Minute, "min": time.Minute, "minute": time.Minute,
	"h": time.Hour, "hr": time.Hour, "hour": time.Hour,
	"d": day, "day": day, "w": 7 * day, "week": 7 * day, "y": 365 * day, "year": 365 * day,
}

var sizeUnits = map[string]float64{
	"": 1, "b": 1, "byte": 1, "bytes": 1, "kb": 1e3, "mb": 1e6, "gb": 1e9, "tb": 1e12,
	"k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "kib": 1 << 10, "mib": 1 << 20, "gib": 1 << 30, "tib": 1 << 40,
}

// cutQuantity takes a number and its unit off the front of text.
func cutQuantity(text string) (number float64, unit, rest string, ok bool) {
	text = strings.TrimSpace(text)
	rest = strings.TrimLeft(text, "0123456789._")
	number, err := strconv.ParseFloat(text[:len(text)-len(rest)], 64)
	text = strings.TrimSpace(rest)
	rest = strings.TrimLeftFunc(text, unicode.IsLetter)
	return number, strings.ToLower(text[:len(text)-len(rest)]), strings.TrimSpace(rest), err == nil
}

// Duration is a length of time as people write it: "90s", "1h30m", "10 min", "30d".
type Duration time.Duration

// UnmarshalText refuses zero, which would silently stand for a default.
func (d *Duration) UnmarshalText(text []byte) error {
	var total float64
	for rest := string(text); ; {
		number, name, after, ok := cutQuantity(rest)
		unit, known := timeUnits[name]
		if !known {
			unit, known = timeUnits[strings.TrimSuffix(name, "s")]
		}
		if !ok || !known {
			return fmt.Errorf(`%.80q is not a duration; write a number and its unit, like "90s", "10m", "1.5h" or "30d"`, text)
		}
		total += number * float64(unit)
		if rest = after; rest == "" {
			break
		}
	}
	if total < float64(time.Millisecond) || total > float64(100*365*day) {
		return fmt.Errorf("%.80q is out of range; give a duration from 1ms to 100y", text)
	}
	*d = Duration(math.Round(total))
	return nil
}

// Wait is a [Duration], or "turn".
type Wait api.Duration

// UnmarshalText reads "turn" as [api.WholeTurn].
func (w *Wait) UnmarshalText(text []byte) error {
	return durationOr("turn", text, (*Duration)(w), Duration(api.WholeTurn))
}

// grantAge is a [Duration], or "never", which is negative.
type grantAge time.Duration

func (a *grantAge) UnmarshalText(text []byte) error {
	return durationOr("never", text, (*Duration)(a), -1)
}

func durationOr(word string, text []byte, into *Duration, meaning Duration) error {
	if strings.EqualFold(strings.TrimSpace(string(text)), word) {
		*into = meaning
	} else if err := into.UnmarshalText(text); err != nil {
		return fmt.Errorf("%w, or %q", err, word)
	}
	return nil
}

// Size is a number of bytes, such as "16MiB" or "2 GB".
type Size int64

// UnmarshalText refuses zero, as [Duration] does.
func (s *Size) UnmarshalText(text []byte) error {
	number, unit, rest, ok := cutQuantity(string(text))
	bytes := number * sizeUnits[unit]
	if !ok || rest != "" || bytes < 1 || bytes > 1<<60 || unit == "" && bytes != math.Trunc(bytes) {
		return fmt.Errorf(`%.80q is not a size; write one like "512KiB", "16MiB" or "2GB"`, text)
	}
	*s = Size(bytes)
	return nil
}

// Path is an absolute path. In the file it may start with ~, or be relative to
// the file's folder.
type Path string

func (p *Path) read(text, dir string) error {
	text = expandHome(strings.TrimSpace(text))
	switch {
	case text == "":
		return errors.New("the path is empty; give one, or leave the key out")
	case strings.Contains(text, `\`):
		return fmt.Errorf("the path '%.200s' has a backslash; separate folders with /", text)
	case strings.ContainsFunc(text, unicode.IsControl):
		return fmt.Errorf("the path %.200q has a control character, which a backslash in double quotes makes; separate folders with /", text)
	case strings.ContainsAny(text[:1], "~$%"):
		return fmt.Errorf("the path %.200q starts with something that is not expanded; only ~/ and $HOME/ are", text)
	case !filepath.IsAbs(text):
		text = filepath.Join(dir, text)
	}
	*p = Path(filepath.Clean(text))
	return nil
}

func expandHome(text string) string {
	first, _, _ := strings.Cut(text, "/")
	if home, err := os.UserHomeDir(); err == nil && (first == "~" || first == "$HOME" || first == "${HOME}") {
		return home + text[len(first):]
	}
	return text
}

// word is an argument or a variable's value, in which a leading ~/ is the home folder.
type word string

func (w *word) read(text, _ string) error {
	if *w = word(text); strings.HasPrefix(text, "~/") || strings.HasPrefix(text, "$HOME/") {
		*w = word(expandHome(text))
	}
	return nil
}

// command is a program and its arguments. No shell reads it.
type command []word

// Secret is a value, or where to find one: "env:NAME" or "file:PATH".
type Secret string

func (s *Secret) read(text, dir string) error {
	source, name, found := strings.Cut(text, ":")
	*s = Secret(text)
	switch source = strings.ToLower(strings.TrimSpace(source)); {
	case found && source == "env":
		*s = Secret("env:" + strings.TrimPrefix(strings.TrimSpace(name), "$"))
	case found && source == "file":
		var path Path
		err := path.read(name, dir)
		*s = Secret("file:" + path)
		return err
	}
	return nil
}

func (s Secret) isReference() bool {
	return strings.HasPrefix(string(s), "env:") || strings.HasPrefix(string(s), "file:")
}

// Value looks the secret up. That of an unset key is empty.
func (s Secret) Value() (string, error) {
	if name, ok := strings.CutPrefix(string(s), "env:"); ok {
		if os.Getenv(name) == "" {
			return "", fmt.Errorf("the variable %s is not set", name)
		}
		return os.Getenv(name), nil
	}
	if path, ok := strings.CutPrefix(string(s), "file:"); ok {
		data, err := os.ReadFile(path)
		value := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
		if err == nil && value == "" {
			err = fmt.Errorf("%s is empty", path)
		}
		return value, err
	}
	return string(s), nil
}

func plain[Text ~string](list []Text) []string {
	var texts []string
	for _, text := range list {
		texts = append(texts, string(text))
	}
	return texts
}
