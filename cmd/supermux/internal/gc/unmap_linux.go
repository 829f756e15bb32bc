package gc

import (
	"fmt"
	"os"
	"strings"
	"syscall"
)

// unmapProgram lets go of the pages of this program's code and constants. A start maps some
// 20 MiB of them, most never to be used again. They stay in the kernel's cache for as
// long as that has room, and are mapped again as they are needed.
func unmapProgram() {
	program, err := os.Executable()
	if err != nil {
		return
	}
	maps, _ := os.ReadFile("/proc/self/smaps") // then nothing is unmapped
	var start, end uintptr
	for line := range strings.Lines(string(maps)) {
		if strings.HasSuffix(line, " "+program+"\n") {
			var mode string
			if _, err := fmt.Sscanf(line, "%x-%x %s", &start, &end, &mode); err != nil || strings.Contains(mode, "w") {
				end = start
			}
		} else if private, found := strings.CutPrefix(line, "Anonymous:"); found {
			// A mapping that the loader or a debugger has written to cannot be read from the file again.
			if end > start && strings.TrimSpace(private) == "0 kB" {
				_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, start, end-start, syscall.MADV_DONTNEED)
			}
			end = start
		}
	}
}
