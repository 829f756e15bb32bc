package console

import (
	"github.com/charmbracelet/x/ansi"
	"golang.org/x/sys/unix"
)

// SetKeys has the terminal hand over each key unechoed, or else go back to its line mode. Ctrl-C and
// Ctrl-Z stay signals in both. It returns what to write to the terminal, to have pastes marked or not.
func (c *Console) SetKeys(on bool) (sequence string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fd := int(c.file.Fd())
	if c.lineMode == nil {
		mode, err := unix.IoctlGetTermios(fd, getTermios)
		if err != nil {
			return "" // the terminal has gone, which the reader reports
		}
		c.lineMode = mode
	}
	mode, sequence := *c.lineMode, ansi.ResetModeBracketedPaste
	if on {
		mode.Lflag &^= unix.ICANON | unix.ECHO | unix.IEXTEN
		mode.Cc[unix.VMIN], mode.Cc[unix.VTIME] = 1, 0
		sequence = ansi.SetModeBracketedPaste
	}
	_ = unix.IoctlSetTermios(fd, setTermios, &mode)
	c.keys = on
	return sequence
}
