package daemon

import (
	"bytes"
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"github.com/supermux-go/supermux/keeper/internal/wire"
)

const (
	// sidePatience is under the day after which agents give up on a hook, and go ahead.
	sidePatience  = 23 * time.Hour
	refusalPrefix = "supermux refused this: "
	keeperGone    = "the keeper went away without an answer"
)

// refuse exits with the status that agents take as a hook's refusal.
func refuse(reason string) {
	_, _ = syscall.Write(2, []byte(refusalPrefix+reason+"\n"))
	syscall.Exit(2)
}

// runSideProgram carries lines between its own stdio and the keeper in dir.
func runSideProgram(dir, mode, channel string) error {
	keeper, err := dialSide(dir, channel)
	if err != nil {
		return while("the keeper cannot be reached", err)
	}
	if mode == wire.SideStream {
		return bridge(keeper)
	}
	time.AfterFunc(sidePatience, func() { refuse("nobody answered in 23 hours") })
	return askOnce(keeper)
}

func dialSide(dir, channel string) (*os.File, error) {
	// From inside the folder, the socket's name is short however long its path is.
	if err := os.Chdir(dir); err != nil {
		return nil, err
	}
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	if err := syscall.Connect(fd, &syscall.SockaddrUnix{Name: wire.SideSocket}); err != nil {
		return nil, err
	}
	keeper := os.NewFile(uintptr(fd), "socket")
	_, err = keeper.WriteString(sideGreeting() + channel + "\n")
	return keeper, err
}

func askOnce(keeper *os.File) error {
	request, err := io.ReadAll(io.LimitReader(os.Stdin, wire.MaxBody))
	if err != nil {
		return while("reading the request", err)
	}
	request = bytes.Trim(request, "\r\n")
	for i, c := range request {
		if c == '\n' || c == '\r' {
			request[i] = ' '
		}
	}
	if _, err := keeper.Write(append(request, '\n')); err != nil {
		return errors.New(keeperGone)
	}
	return printReplies(keeper, false)
}

func bridge(keeper *os.File) error {
	go func() {
		// The wrappers hide the files' own copy methods, which do not suit every kind of stdin.
		if _, err := io.Copy(struct{ io.Writer }{keeper}, struct{ io.Reader }{os.Stdin}); err != nil {
			refuse(keeperGone)
		}
		syscall.Exit(0)
	}()
	return printReplies(keeper, true)
}

// printReplies prints whole replies that are not empty: all of them, or the first.
func printReplies(keeper io.Reader, all bool) error {
	var reply []byte
	chunk := make([]byte, 32<<10)
	for {
		n, err := keeper.Read(chunk)
		if err != nil {
			return errors.New(keeperGone)
		}
		for piece := range bytes.Lines(chunk[:n]) {
			if reply = append(reply, piece...); piece[len(piece)-1] != '\n' {
				continue
			}
			if len(reply) > 1 {
				_, err = os.Stdout.Write(reply)
			}
			if err != nil || !all {
				return err
			}
			reply = nil
		}
	}
}
