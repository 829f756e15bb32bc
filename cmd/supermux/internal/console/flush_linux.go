package console

import "golang.org/x/sys/unix"

func flushInput(fd int) error { return unix.IoctlSetInt(fd, unix.TCFLSH, unix.TCIFLUSH) }

const getTermios, setTermios = unix.TCGETS, unix.TCSETS
