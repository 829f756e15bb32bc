// Package confine runs a program in Linux namespaces of its own, and widens them
// while it runs. It needs no root and holds no policy: its caller says what is
// mounted, and is asked about each call that the mounts are about to refuse.
//
// The sandbox's first process, its init, is this executable again. Init keeps its
// capabilities within the namespaces, and the program gets none. Mounts and the
// empty network do the enforcing. A seccomp filter only notices, so that a call
// can be held while a person is asked.
package confine

import (
	"context"
	"net/netip"
	"runtime/debug"
	"strings"
	"time"

	"github.com/supermux-go/supermux/internal/unmap"
)

// InitArg is the argument that turns this executable into a sandbox's init.
const InitArg = "--supermux-sandbox-init"

// Access is how a path appears inside.
type Access string

// Everything that no [Mount] names is read-only. Where one mount lies below
// another, the lower one holds.
const (
	// Writable is the real file or folder.
	Writable Access = "writable"
	// Shown is the real one, read-only, though it lies in a hidden or private folder.
	Shown Access = "shown"
	// Guarded stays read-only whatever is granted around it. If it is missing, a
	// call that would make it is refused.
	Guarded Access = "guarded"
	// Forbidden is a missing file that is also removed if it ever appears.
	Forbidden Access = "forbidden"
	// Hidden is empty and read-only, or for a file holds [Mount.Content].
	Hidden Access = "hidden"
	// Private is an empty folder that ends with the sandbox.
	Private Access = "private"
	// Layered is the real folder, but changes to it end with the sandbox.
	Layered Access = "layered"
	// Synced is a small file in a layered folder whose changes are copied both
	// ways. Unlike a writable one, it can be replaced by a rename.
	Synced Access = "synced"
)

// Mount gives a path its access. The path is absolute, has no symlink above its
// last element, and need not exist.
type Mount struct {
	Path    string `json:"path"`
	Access  Access `json:"access"`
	Content string `json:"content,omitempty"`
}

// protects reports whether the mount takes access away.
func (m Mount) protects() bool {
	return m.Access == Guarded || m.Access == Forbidden || m.Access == Hidden
}

// Config describes a sandbox and its program.
type Config struct {
	Mounts []Mount
	// Sockets are the only Unix sockets from outside that may be connected to.
	Sockets []string
	// Proxy is where the listener for the proxy is opened inside.
	Proxy netip.AddrPort
	// Quiet are globs for paths whose writes simply fail, if they are not writable.
	Quiet []string
	// NoHold notices nothing: calls simply fail, and a missing guarded path can be made.
	NoHold bool
	// Nested lets the program mount, in namespaces of its own. Landlock forbids that,
	// so sockets are then kept away as on a kernel without it.
	Nested bool

	Dir, Path string
	Args, Env []string
}

// Write is a call that the mounts refuse.
type Write struct {
	// Path has its symlinks resolved.
	Path string
	// Folder is what must be writable for the call to succeed: the path's folder,
	// or the path itself if it is a folder whose mode or times are changed.
	Folder string
	// MakesFolder says that the call would create Path as a folder, and Opens that
	// it would open it as a file. A grant of Path alone is enough for those.
	MakesFolder, Opens bool
	// Protected says that no grant would help. Such a call is not held.
	Protected bool
}

// Handler is told what the program tries. Its methods run on many goroutines at
// once. Their context ends with the sandbox.
type Handler interface {
	// Write holds a call until it returns, and may widen the sandbox meanwhile.
	Write(context.Context, Write)
	// Connect holds a connection to a loopback port on which nothing listens inside.
	Connect(context.Context, netip.AddrPort)
	// Missed says that a held write's program had gone by the time that it was allowed.
	Missed(context.Context, Write)
}

// Within reports whether path is the folder or lies below it. Both are clean.
func Within(path, folder string) bool {
	rest, found := strings.CutPrefix(path, folder)
	return found && (rest == "" || rest[0] == '/' || folder == "/")
}

// StaySmall has a process that is going to idle give back the memory that starting
// took. It waits, so that a short command does not pay for a collection.
func StaySmall() {
	time.AfterFunc(2*time.Second, func() {
		debug.SetGCPercent(25)
		debug.FreeOSMemory()
		unmap.Program()
	})
}
