//go:build linux && !amd64 && !arm64

package confine

// auditArch is zero where there is no filter, and so no sandbox.
const auditArch = 0

var olderShapes map[uint32]shape
