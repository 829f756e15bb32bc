package snapshot

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha1"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/supermux-go/supermux/internal/git"
	"github.com/supermux-go/supermux/internal/lazy"
)

// objectFile matches a loose object or a pack of a repository that uses SHA-1, as a store does.
var objectFile = lazy.Regexp(`^([0-9a-f]{38}|pack-[0-9a-f]{40}\.(pack|idx))$`)

// The modes of an [Entry], as git writes them.
const (
	modeFile       = "100644"
	modeExecutable = "100755"
	modeSymlink    = "120000"
)

// Entry is one version of a file. The zero value is no file.
type Entry struct{ Mode, Blob string }

func (e Entry) exists() bool  { return e.Mode != "" }
func (e Entry) regular() bool { return e.Mode == modeFile || e.Mode == modeExecutable }

// blobID is the name that git gives to the bytes.
func blobID(data []byte) string {
	id, _ := hashBlob(bytes.NewReader(data), int64(len(data))) // memory is always readable
	return id
}

func hashBlob(content io.Reader, size int64) (string, error) {
	hash := sha1.New()
	fmt.Fprintf(hash, "blob %d\x00", size)
	_, err := io.Copy(hash, content)
	return hex.EncodeToString(hash.Sum(nil)), err
}

func (s *Store) writeBlob(ctx context.Context, data []byte) (string, error) {
	id := blobID(data)
	if _, err := os.Stat(filepath.Join(s.dir, "objects", id[:2], id[2:])); err == nil {
		return id, nil
	}
	return s.git.Line(ctx, data, "hash-object", "-w", "--no-filters", "--stdin")
}

// eachBlob calls use with each blob's bytes, in order. It checks them against
// their names, so that a damaged store gives an error and never a wrong file.
func (s *Store) eachBlob(ctx context.Context, ids []string, use func(i int, data []byte) error) error {
	if len(ids) == 0 {
		return nil
	}
	output, input := io.Pipe()
	done := make(chan struct{})
	go func() {
		defer close(done)
		_, err := s.git.Stream(ctx, []byte(strings.Join(ids, "\n")+"\n"), input, "cat-file", "--batch", "--buffer")
		input.CloseWithError(err)
	}()
	defer func() {
		output.Close()
		<-done
	}()
	reader := bufio.NewReader(output)
	for i, id := range ids {
		data, err := readBlob(reader, id)
		if err != nil {
			return err
		}
		if err := use(i, data); err != nil {
			return err
		}
	}
	return nil
}

func readBlob(reader *bufio.Reader, id string) ([]byte, error) {
	header, err := reader.ReadString('\n')
	if err != nil {
		return nil, err
	}
	damaged := fmt.Errorf("the saved copy of a file (%s) is damaged or missing", id)
	size, err := strconv.Atoi(strings.TrimSpace(strings.TrimPrefix(header, id+" blob ")))
	if err != nil {
		return nil, damaged
	}
	data := make([]byte, size+1) // a newline follows
	if _, err := io.ReadFull(reader, data); err != nil {
		return nil, err
	}
	if blobID(data[:size]) != id {
		return nil, damaged
	}
	return data[:size], nil
}

// Files maps paths to versions.
type Files map[string]Entry

// Files lists all that is in a snapshot.
func (s *Store) Files(ctx context.Context, of Snapshot) (Files, error) {
	out, err := s.git.Run(ctx, nil, "ls-tree", "-r", "-z", of.Tree)
	if err != nil {
		return nil, err
	}
	return ParseTree(out), nil
}

// ParseTree reads the output of `git ls-tree -r -z`.
func ParseTree(out []byte) Files {
	files := Files{}
	for _, record := range git.Fields(out) {
		about, path, _ := strings.Cut(record, "\t")
		words := strings.Fields(about) // the mode, the type and the name
		files[path] = Entry{Mode: words[0], Blob: words[2]}
	}
	return files
}

// writeTree stores a tree that has only these files.
func (s *Store) writeTree(ctx context.Context, files Files) (string, error) {
	scratch, discard := s.scratchIndex()
	defer discard()
	var records []string
	for _, path := range sortedKeys(files) {
		if entry := files[path]; entry.exists() {
			records = append(records, entry.Mode+" "+entry.Blob+"\t"+path)
		}
	}
	if _, err := scratch.Run(ctx, git.Input(records), "update-index", "--replace", "-z", "--index-info"); err != nil {
		return "", err
	}
	return scratch.Line(ctx, nil, "write-tree")
}

// scratchIndex returns a git with an empty index of its own.
func (s *Store) scratchIndex() (scratch git.Command, discard func()) {
	index := filepath.Join(s.dir, "scratch-index")
	discard = func() { _, _ = os.Remove(index), os.Remove(index+".lock") }
	discard()
	return s.git.WithEnv("GIT_INDEX_FILE=" + index), discard
}
