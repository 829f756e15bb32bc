package main

import "golang.org/x/sys/unix"

// adoptOrphans keeps detached processes, such as a hub and its keepers, below this one.
func adoptOrphans() error { return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }
