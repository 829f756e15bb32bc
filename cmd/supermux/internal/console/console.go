// Package console reads a person's answers from a terminal. Unless an editor
// asks for keys, the terminal stays in its line mode, with nothing to restore after a crash.
package console

import (
	"errors"
	"os"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// Console is the input side of a terminal.
type Console struct {
	file  *os.File
	lines chan Line

	// mu keeps a read from overlapping a Discard, so that each line is wholly before or wholly after it.
	mu    sync.Mutex
	epoch int
	// keys is set while the terminal is out of lineMode.
	keys     bool
	lineMode *unix.Termios
}

// Line is what the person entered.
type Line struct {
	Text string
	// End is set for Ctrl-D, and for a terminal that is gone.
	End bool
	// Keys marks Text as the bytes of some keys, which need not make a line.
	Keys  bool
	epoch int
}

// Usable reports whether f is a terminal that this process can read without
// being stopped for it, as a background job would be.
func Usable(f *os.File) bool {
	fd := int(f.Fd())
	if !term.IsTerminal(fd) {
		return false
	}
	foreground, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	return err != nil || foreground == unix.Getpgrp()
}

// Open starts to read stdin if that is a terminal, or else the process's own terminal.
func Open() (*Console, error) {
	file := os.Stdin
	if !Usable(file) {
		var err error
		file, err = os.Open("/dev/tty")
		if err != nil || !Usable(file) {
			return nil, errors.New("there is no terminal to ask on")
		}
	}
	c := &Console{file: file, lines: make(chan Line)}
	go c.read()
	return c, nil
}

// Lines yields each line as it is entered, and is closed if the terminal goes.
// A nil Console yields nothing.
func (c *Console) Lines() <-chan Line {
	if c == nil {
		return nil
	}
	return c.lines
}

// Discard drops all that has been typed so far, entered or not.
func (c *Console) Discard() {
	c.mu.Lock()
	defer c.mu.Unlock()
	_ = flushInput(int(c.file.Fd()))
	c.epoch++
}

// Fresh reports whether all of the line was typed since the last Discard.
func (c *Console) Fresh(l Line) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return l.epoch == c.epoch
}

func (c *Console) read() {
	defer close(c.lines)
	fd := int(c.file.Fd())
	buffer := make([]byte, 4096)
	for {
		readable(fd, nil)
		c.mu.Lock()
		n, err, epoch, keys := 0, error(unix.EAGAIN), c.epoch, c.keys
		if readable(fd, &unix.Timeval{}) {
			n, err = unix.Read(fd, buffer)
		}
		c.mu.Unlock()
		switch {
		case errors.Is(err, unix.EAGAIN), errors.Is(err, unix.EINTR):
		case err != nil, !term.IsTerminal(fd):
			return
		case n == 0:
			c.lines <- Line{End: true, epoch: epoch}
		case keys:
			c.lines <- Line{Text: string(buffer[:n]), Keys: true, epoch: epoch}
		default:
			c.lines <- Line{Text: strings.TrimSpace(string(buffer[:n])), epoch: epoch}
		}
	}
}

// readable uses select, since poll does not work on /dev/tty in macOS.
func readable(fd int, timeout *unix.Timeval) bool {
	var set unix.FdSet
	set.Set(fd)
	n, err := unix.Select(fd+1, &set, nil, nil, timeout)
	failed := err != nil && !errors.Is(err, unix.EINTR) // the read will report the error
	return n > 0 || failed
}
