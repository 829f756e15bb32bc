package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// scratch is where one trial runs. Trials run one at a time, so every process
// below this one is the current trial's.
type scratch struct {
	// stopping is the cost of a command that only stopped the host, where the peers take a signal.
	stopping cost
	programs
	root, home, work string
	env              []string
	// log takes the stderr of every process.
	log   *os.File
	pipes []io.Closer
}

func newScratch(p programs) (*scratch, error) {
	root, err := os.MkdirTemp("", "bench-")
	if err == nil {
		root, err = filepath.EvalSymlinks(root)
	}
	if err != nil {
		return nil, err
	}
	s := &scratch{programs: p, root: root, home: filepath.Join(root, "home"), work: filepath.Join(root, "work")}
	s.env = []string{"HOME=" + s.home, "TMPDIR=" + root, "PATH=/usr/bin:/bin", "DO_NOT_TRACK=1"}
	s.log, err = os.Create(filepath.Join(root, "stderr"))
	return s, errors.Join(err, os.Mkdir(s.home, 0o700), os.Mkdir(s.work, 0o700))
}

// process is a started program. [endAll] collects it.
type process struct {
	pid     int
	in, out *os.File
}

func (s *scratch) spawn(argv ...string) (process, error) {
	stdin, in, err := os.Pipe()
	if err != nil {
		return process{}, err
	}
	defer stdin.Close()
	s.pipes = append(s.pipes, in)
	out, stdout, err := os.Pipe()
	if err != nil {
		return process{}, err
	}
	defer stdout.Close()
	s.pipes = append(s.pipes, out)
	started, err := os.StartProcess(argv[0], argv, &os.ProcAttr{Dir: s.work, Env: s.env, Files: []*os.File{stdin, stdout, s.log}})
	if err != nil {
		return process{}, err
	}
	p := process{started.Pid, in, out}
	return p, started.Release()
}

// run gives all that a command prints.
func (s *scratch) run(argv ...string) (capture, error) {
	p, err := s.spawn(argv...)
	if err != nil {
		return nil, err
	}
	p.in.Close()
	output, err := newTap(p.out).until(func([]byte) (bool, error) { return false, nil })
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return output, err
}

// explain adds the end of stderr to a failure.
func (s *scratch) explain(failure error) error {
	text, _ := os.ReadFile(s.log.Name()) // the failure stands without it
	if tail := strings.TrimSpace(string(text[max(0, len(text)-300):])); tail != "" {
		return fmt.Errorf("%w; stderr ends %q", failure, tail)
	}
	return failure
}

func (s *scratch) remove() error {
	err := endAll()
	for _, pipe := range append(s.pipes, s.log) {
		pipe.Close()
	}
	return errors.Join(err, os.RemoveAll(s.root))
}
