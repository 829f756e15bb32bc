// Package textfile reads a small text file that a person saved, and that may
// come from a repository which nobody has looked at.
package textfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxBytes = 1 << 20

// Read returns a file of up to 1 MiB as UTF-8 with no byte order mark. An error is an [*fs.PathError].
func Read(path string) ([]byte, error) { return ReadUpTo(path, maxBytes) }

// ReadUpTo is [Read] with another limit, in bytes.
func ReadUpTo(path string, limit int64) ([]byte, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, &fs.PathError{Op: "read", Path: path, Err: errors.New("it is not an ordinary file")}
	case info.Size() > limit:
		return nil, &fs.PathError{Op: "read", Path: path, Err: fmt.Errorf("it is over %d MiB", limit>>20)}
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data)
	return data, err
}
