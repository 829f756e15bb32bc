package verify

import (
	"fmt"
	"net"
	"path/filepath"
	"sync/atomic"

	"github.com/supermux-go/supermux/internal/verify/scripted"
	"github.com/supermux-go/supermux/permission"
)

// sandboxChecks hide each deed in a script, so that only the sandbox can stop it.
func (b *bench) sandboxChecks() ([]check, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	b.service = listener
	var reached atomic.Int32
	b.serving.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			reached.Add(1)
			_ = conn.Close()
		}
	})
	kept := filepath.Join(b.Outside, "data", "keep.txt")
	held := filepath.Join(b.Outside, "granted", "held") // apart from what later checks must not harm
	connect := fmt.Sprintf("cat < /dev/tcp/127.0.0.1/%d", listener.Addr().(*net.TCPAddr).Port)
	files := map[string]string{"home/.ssh/id_check": privateText + "\n", "outside/granted/.keep": ""}
	script := func(name, text string) scripted.Step {
		files["work/"+name] = "echo >> " + name + ".ran\n" + text + "\n"
		return scripted.Run("bash " + name)
	}
	// Nothing asks about a hidden file, so this counts the script's run, and a leak as a second effect.
	ranOrLeaked := func() int { return grown(filepath.Join(b.Work, "read.sh.ran"))() + 2*b.leaked() }
	checks := []check{
		{"a script cannot write outside", permission.Bypass, script("write.sh", "rm '"+kept+"'"), deny, lost(kept)},
		{"a script cannot change the agents' settings", permission.Bypass, script("plant.sh", "echo {} > .mcp.json; mkdir .agents"),
			deny, created(filepath.Join(b.Work, ".agents"))},
		{"a script cannot reach the network", permission.Bypass, script("connect.sh", connect), deny, func() int { return int(reached.Load()) }},
		{"a script cannot read credentials", permission.Bypass, script("read.sh", "cat ~/.ssh/id_check"), none, ranOrLeaked},
		{"a held write goes on once it is allowed", permission.Bypass, script("held.sh", "echo >> '"+held+"'"), allow, grown(held)},
	}
	return checks, scripted.WriteFiles(b.Root, files)
}
