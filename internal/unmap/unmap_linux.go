package unmap

import (
	"bytes"
	"io"
	"os"
	"strconv"
	"syscall"
)

// Program lets go of the pages of this program's code and constants. A start maps up to
// 20 MiB of them, most never to be used again. They stay in the kernel's cache for as
// long as that has room, and are mapped again as they are needed.
func Program() {
	program, err := os.Executable()
	if err != nil {
		return
	}
	file, err := os.Open("/proc/self/smaps")
	if err != nil {
		return
	}
	defer file.Close()
	// The program has the lowest addresses, and to read on would take memory for good.
	maps := make([]byte, 4096)
	size, _ := io.ReadFull(file, maps) // what was not read is not unmapped
	for _, s := range cleanSpans(maps[:size], program) {
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, uintptr(s.start), uintptr(s.end-s.start), syscall.MADV_DONTNEED)
	}
}

type span struct{ start, end uint64 }

// cleanSpans finds the program's mappings that can be read from its file again:
// those that are read-only, and that no loader or debugger has written to.
func cleanSpans(smaps []byte, program string) (clean []span) {
	var current span
	suffix := []byte(" " + program + "\n")
	for line := range bytes.Lines(smaps) {
		if bytes.HasSuffix(line, suffix) {
			current = readOnlySpan(line)
		} else if private, found := bytes.CutPrefix(line, []byte("Anonymous:")); found {
			if current.end > current.start && string(bytes.TrimSpace(private)) == "0 kB" {
				clean = append(clean, current)
			}
			current = span{}
		}
	}
	return clean
}

// readOnlySpan reads a line that begins START-END MODE. It is empty for a writable mapping.
func readOnlySpan(line []byte) span {
	addresses, mode, _ := bytes.Cut(line, []byte(" "))
	from, to, _ := bytes.Cut(addresses, []byte("-"))
	start, startErr := strconv.ParseUint(string(from), 16, 64)
	end, endErr := strconv.ParseUint(string(to), 16, 64)
	if startErr != nil || endErr != nil || !bytes.HasPrefix(mode, []byte("r-")) {
		return span{}
	}
	return span{start, end}
}
