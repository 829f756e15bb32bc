package layout

import (
	"path/filepath"
	"runtime"
	"slices"

	"github.com/supermux-go/supermux/internal/sandbox/confine"
)

var versionManagers = []string{".pyenv", ".rbenv", ".nodenv"}

// shims lays a layer over a version manager's shims. It writes them anew after each
// `pip install` or the like, and fails the whole command if it cannot.
func (b *builder) shims() {
	if runtime.GOOS != "linux" {
		return // with no layer the real ones would be written, and those run outside too
	}
	for _, folder := range filepath.SplitList(b.getenv("PATH")) {
		isShims := filepath.Base(folder) == "shims" && slices.Contains(versionManagers, filepath.Base(filepath.Dir(folder)))
		hasOwnAccess := func(m confine.Mount) bool { return confine.Within(b.real(folder), m.Path) }
		if isShims && !slices.ContainsFunc(b.spec.Mounts, hasOwnAccess) {
			b.mount(confine.Layered, folder)
		}
	}
}
