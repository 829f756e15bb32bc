// Package snapshot saves states of a folder in a private git repository, compares
// and merges them, and writes them back. It stores a file's exact bytes, and
// takes nothing from the workspace's own repository but its ignore rules, its
// list of tracked files and, to save time, links to its objects.
//
// A [Store] is not safe for concurrent use.
package snapshot

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/supermux-go/supermux/internal/git"
)

// storeConfig and storeAttributes make git take files as they are. The attributes
// of a repository's info folder beat those of every .gitattributes.
const (
	storeConfig = `[core]
	repositoryformatversion = 0
	filemode = true
	symlinks = true
	autocrlf = false
	protectNTFS = false
	protectHFS = false
	quotePath = false
	compression = 1
	sharedRepository = 0600
[index]
	version = 4
	skipHash = true
[gc]
	auto = 0
[repack]
	writeBitmaps = false
	updateServerInfo = false
`
	storeAttributes = "* -text -filter -ident !eol !crlf !working-tree-encoding !diff !merge\n"
)

// Store is a private repository for the states of one folder.
type Store struct {
	dir string
	// root is the folder that paths are relative to.
	root string
	// git runs in the store, and workGit in the root.
	git, workGit git.Command
	lock         *os.File
}

// Open locks the store in dir, and makes it if there is none. It waits for any
// git that a killed process left at work there.
func Open(ctx context.Context, dir, root string) (*Store, error) {
	if err := create(dir); err != nil {
		return nil, err
	}
	lock, err := Lock(ctx, dir)
	if err != nil {
		return nil, err
	}
	_ = os.Remove(filepath.Join(dir, "index.lock")) // only a git that was killed leaves one
	s := &Store{dir: dir, root: root, lock: lock}
	s.git = git.Command{Dir: dir, Lock: lock, Env: []string{
		"GIT_DIR=" + dir, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_ATTR_NOSYSTEM=1",
	}}
	s.workGit = s.git.WithEnv("GIT_WORK_TREE=" + root)
	s.workGit.Dir = root
	return s, nil
}

// Close lets the store be opened again.
func (s *Store) Close() { Unlock(s.lock) }

// Lock waits for the only lock on a folder.
func Lock(ctx context.Context, dir string) (*os.File, error) {
	file, err := os.Open(dir)
	if err != nil {
		return nil, err
	}
	for {
		err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
		if err == nil {
			return file, nil
		}
		if !errors.Is(err, syscall.EWOULDBLOCK) {
			file.Close()
			return nil, fmt.Errorf("cannot lock %s: %w", dir, err)
		}
		select {
		case <-ctx.Done():
			file.Close()
			return nil, context.Cause(ctx)
		case <-time.After(5 * time.Millisecond):
		}
	}
}

// Unlock ends what [Lock] began. Closing alone would leave the lock with any
// child that is between its fork and its exec.
func Unlock(lock *os.File) {
	_ = syscall.Flock(int(lock.Fd()), syscall.LOCK_UN)
	lock.Close()
}

// create writes HEAD last, so a store that has one is whole.
func create(dir string) error {
	head := filepath.Join(dir, "HEAD")
	if info, err := os.Stat(head); err == nil && info.Size() > 0 {
		return nil
	}
	for _, sub := range []string{"objects/pack", "refs", "info"} {
		if err := os.MkdirAll(filepath.Join(dir, sub), 0o700); err != nil {
			return err
		}
	}
	err := errors.Join(
		os.WriteFile(filepath.Join(dir, "config"), []byte(storeConfig), 0o600),
		os.WriteFile(filepath.Join(dir, "info", "attributes"), []byte(storeAttributes), 0o600),
	)
	if err != nil {
		return err
	}
	return os.WriteFile(head, []byte("ref: refs/heads/unused\n"), 0o600)
}

// Size is the bytes that the store's objects take. Those that it still shares
// with the workspace's repository take none.
func (s *Store) Size() (size int64) {
	_ = filepath.WalkDir(filepath.Join(s.dir, "objects"), func(_ string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return nil
		}
		if info, err := entry.Info(); err == nil && info.Sys().(*syscall.Stat_t).Nlink == 1 {
			size += info.Size()
		}
		return nil
	})
	return size
}

// Prune drops all that is in neither the snapshots nor the last one taken.
func (s *Store) Prune(ctx context.Context, keep []Snapshot) error {
	var refs strings.Builder
	for i, snapshot := range keep {
		fmt.Fprintf(&refs, "%s refs/keep/%06d-tree\n", snapshot.Tree, i)
		fmt.Fprintf(&refs, "%s refs/keep/%06d-notes\n", snapshot.Notes, i)
	}
	if err := os.WriteFile(filepath.Join(s.dir, "packed-refs"), []byte(refs.String()), 0o600); err != nil {
		return err
	}
	if _, err := s.git.Run(ctx, nil, "repack", "-a", "-d", "-q", "--window=0"); err != nil {
		return err
	}
	_, err := s.git.Run(ctx, nil, "prune", "--expire=now")
	return err
}

// shareObjects hard-links a repository's objects, so that git finds most files
// stored already. The links outlast the repository. It reports whether they
// could be made, which across disks they cannot.
func (s *Store) shareObjects(repository git.Repository) bool {
	from, to := filepath.Join(repository.Common, "objects"), filepath.Join(s.dir, "objects")
	folders, _ := os.ReadDir(from)
	shared := false
	for _, folder := range folders {
		name := folder.Name()
		holdsObjects := name == "pack" || len(name) == 2
		if !folder.IsDir() || !holdsObjects || os.MkdirAll(filepath.Join(to, name), 0o700) != nil {
			continue
		}
		files, _ := os.ReadDir(filepath.Join(from, name))
		for _, file := range files {
			if !file.Type().IsRegular() || !objectFile().MatchString(file.Name()) {
				continue
			}
			err := os.Link(filepath.Join(from, name, file.Name()), filepath.Join(to, name, file.Name()))
			if errors.Is(err, syscall.EXDEV) {
				return false
			}
			shared = shared || err == nil
		}
	}
	return shared
}
