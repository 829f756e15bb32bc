package daemon

import (
	"cmp"
	"io"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

const (
	logName = "hub.log"
	maxLog  = 1 << 20
)

func openLog(dir string) (*os.File, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(dir, logName), os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err == nil {
		boundedLog{file, file.Name()}.trim()
	}
	return file, err
}

// logToFolder makes the state folder's log this process's stdout and stderr.
func logToFolder(dir string) error {
	log, err := openLog(dir)
	if err != nil {
		return err
	}
	defer log.Close()
	return cmp.Or(unix.Dup2(int(log.Fd()), unix.Stdout), unix.Dup2(int(log.Fd()), unix.Stderr))
}

// boundedLog is a log that keeps one older part beside it. It is emptied in
// place, since it is also the stderr to which the runtime reports a crash.
type boundedLog struct {
	file *os.File
	path string
}

func (l boundedLog) Write(p []byte) (int, error) {
	l.trim()
	return l.file.Write(p)
}

func (l boundedLog) trim() {
	info, err := l.file.Stat()
	if err != nil || info.Size() < maxLog {
		return
	}
	if older, err := io.ReadAll(io.NewSectionReader(l.file, info.Size()-maxLog, maxLog)); err == nil {
		_ = os.WriteFile(l.path+".1", older, 0o600) // on a full disk, room matters more
	}
	_ = l.file.Truncate(0)
}
