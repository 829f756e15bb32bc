package console

import "golang.org/x/sys/unix"

func flushInput(fd int) error { return unix.IoctlSetPointerInt(fd, unix.TIOCFLUSH, unix.TCIFLUSH) }

const getTermios, setTermios = unix.TIOCGETA, unix.TIOCSETA
