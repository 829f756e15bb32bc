// Package seatbelt writes the sandbox for macOS, as a profile for sandbox-exec.
//
// It follows published descriptions of the profile language and is tested by
// golden files. It has not been run on a Mac.
//
// A profile cannot be widened while it runs. So there are no folder cards: a
// folder is granted by a rule, and holds from the agent's next launch. Host
// cards work as on Linux, since the proxy is the same.
package seatbelt

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// Program is named in full, so that nothing on PATH can stand in for it.
const Program = "/usr/bin/sandbox-exec"

// Policy is what a profile allows. Paths are absolute, with their links
// resolved (/private/tmp, not /tmp), and need not exist. Each covers all below it.
type Policy struct {
	// Writable is all that may be changed.
	Writable []string
	// ReadOnly is carved out of Writable.
	ReadOnly []string
	// Hidden may be neither read nor changed, but for what Writable, ReadOnly and
	// Sockets name inside it.
	Hidden []string
	// Sockets are the Unix sockets that may be connected to.
	Sockets []string
	// Connect and Listen are ports on loopback: the proxy's, and the published ones.
	Connect, Listen []uint16
	// Keychain opens the user's whole keychain, for an agent whose login is there.
	Keychain bool
}

// base is what any program needs. It leaves out the services that start
// programs outside (Launch Services, Apple Events) and the one that looks up names.
const base = `(version 1)
(deny default)
(allow process-exec process-fork)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read)
(deny sysctl-read (sysctl-name-prefix "kern.procargs"))
(allow ipc-posix-sem ipc-posix-shm)
(allow user-preference-read)
(allow pseudo-tty)
(allow file-read*)
(allow file-write-data file-ioctl
  (literal "/dev/null" "/dev/zero" "/dev/ptmx" "/dev/dtracehelper")
  (subpath "/dev/fd"))
(allow file-write* file-ioctl
  (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))
(allow mach-lookup (global-name
  "com.apple.system.opendirectoryd.libinfo"
  "com.apple.system.opendirectoryd.membership"
  "com.apple.system.notification_center"
  "com.apple.system.logger"
  "com.apple.logd"
  "com.apple.bsd.dirhelper"
  "com.apple.trustd.agent"))
`

const keychain = `(allow mach-lookup (global-name "com.apple.SecurityServer" "com.apple.securityd.xpc"))
`

// Command returns the command that runs another under the policy.
func Command(p Policy, command []string) []string {
	profile, paths := p.profile()
	line := []string{Program, "-p", profile}
	for i, path := range paths {
		line = append(line, "-D", fmt.Sprintf("P%d=%s", i, path))
	}
	return slices.Concat(line, []string{"--"}, command)
}

// writer puts paths into a profile as parameters, so that no name needs quoting.
type writer struct {
	strings.Builder
	paths []string
}

func (w *writer) rule(format, path string) {
	if !slices.Contains(w.paths, path) {
		w.paths = append(w.paths, path)
	}
	fmt.Fprintf(w, format+"\n", fmt.Sprintf(`(param "P%d")`, slices.Index(w.paths, path)))
}

func (p Policy) profile() (text string, paths []string) {
	var w writer
	w.WriteString(base)
	if p.Keychain {
		w.WriteString(keychain)
	}
	p.writeFiles(&w)
	for _, socket := range p.Sockets {
		w.rule("(allow file-read* (literal %s))", socket)
		w.rule("(allow network-outbound (remote unix-socket (literal %s)))", socket)
	}
	for _, port := range slices.Concat(p.Connect, p.Listen) {
		fmt.Fprintf(&w, "(allow network-outbound (remote tcp \"localhost:%d\"))\n", port)
	}
	for _, port := range p.Listen {
		fmt.Fprintf(&w, "(allow network-bind network-inbound (local tcp \"localhost:%d\"))\n", port)
	}
	return w.String(), w.paths
}

// writeFiles relies on the last matching rule winning: an inner folder's rule
// follows that of the folder around it, and for one path the stricter follows.
func (p Policy) writeFiles(w *writer) {
	type entry struct{ path, format string }
	var entries []entry
	add := func(paths []string, format string) {
		for _, path := range paths {
			entries = append(entries, entry{filepath.Clean(path), format})
		}
	}
	add(p.Writable, "(allow file-read* file-write* (subpath %s))")
	add(p.ReadOnly, "(allow file-read* (subpath %[1]s))\n(deny file-write* (subpath %[1]s))")
	add(p.Hidden, "(deny file-read* file-write* (subpath %s))")
	slices.SortStableFunc(entries, func(a, b entry) int { return strings.Compare(a.path, b.path) })
	for _, e := range entries {
		w.rule(e.format, e.path)
	}
	// Resolving a path looks at each folder on the way, even a hidden one.
	for _, folder := range foldersAbove(slices.Concat(p.Writable, p.ReadOnly, p.Sockets), p.Hidden) {
		w.rule("(allow file-read-metadata (literal %s))", folder)
	}
	// Rules go by path, so renaming a folder would carry a protected file out from under its rule.
	for _, folder := range foldersAbove(slices.Concat(p.ReadOnly, p.Hidden), p.Writable) {
		w.rule("(deny file-write-unlink (literal %s))", folder)
	}
}

// foldersAbove returns the paths' parent folders that are at or below one of the roots.
func foldersAbove(paths, roots []string) (folders []string) {
	for _, path := range paths {
		for folder := filepath.Dir(path); folder != filepath.Dir(folder); folder = filepath.Dir(folder) {
			if slices.ContainsFunc(roots, func(root string) bool { return strings.HasPrefix(folder+"/", root+"/") }) {
				folders = append(folders, folder)
			}
		}
	}
	slices.Sort(folders)
	return slices.Compact(folders)
}
