package daemon

import (
	"bytes"
	"fmt"
	"os"
)

// arguments returns a block that holds the process's arguments, each ended by a zero byte.
func arguments(pid int) []byte {
	block, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	return block
}

func isZombie(pid int) bool {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return bytes.Contains(stat, []byte(") Z "))
}
