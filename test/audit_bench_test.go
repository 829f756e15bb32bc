package test

import (
	"encoding/json"
	"fmt"
	"log/slog"
	"net"
	"syscall"
	"testing"
	"time"

	"github.com/supermux-go/supermux"
	"github.com/supermux-go/supermux/api"
	"github.com/supermux-go/supermux/bus"
	"github.com/supermux-go/supermux/permission"
)

// BenchmarkAuditSearch looks for the oldest of 100,000 decisions. Its CPU time is the hub's and the caller's together.
func BenchmarkAuditSearch(b *testing.B) {
	ctx, dir := b.Context(), b.TempDir()
	hub := must(supermux.Open(ctx, supermux.Options{StateDir: dir, Name: "h"}))
	defer hub.Close(ctx)
	conn := must(bus.DialShared(func() (net.Conn, error) { return bus.DialSocket(dir) }))
	defer conn.Close()
	writer := must(bus.NewWriter(ctx, conn, bus.WriterOptions{Hub: "h", Log: slog.Default(), Server: new(bus.Server)}))
	defer writer.Close()
	for batch := range 100 {
		records := make([]bus.Record, 1000)
		for i := range records {
			n := uint64(batch*len(records) + i + 1)
			command := fmt.Sprintf("go test ./pkg%dx -run TestSomething", n)
			call := permission.Call{CallID: "toolu_01A2B3C4D5E6F7G8", Tool: "Bash", Category: permission.Execute, Command: command}
			entry := api.AuditEntry{
				Time: time.Now(), SessionID: "s1", Agent: "claude", Seq: n, What: command, ToolCall: call,
				Decision: permission.Allow, By: permission.ByRule, Reason: "it is covered by the rule go test",
			}
			records[i] = bus.Record{Stream: bus.Audit, Session: "s1", Leaf: "auto", Mark: bus.Mark{Seq: n}, Data: must(json.Marshal(entry))}
		}
		stored := make(chan struct{})
		writer.Store(records, func(uint64) { close(stored) })
		<-stored
	}
	cpu := func() float64 {
		var used syscall.Rusage
		_ = syscall.Getrusage(syscall.RUSAGE_SELF, &used)
		return float64(used.Utime.Nano()+used.Stime.Nano()) / 1e6
	}
	before := cpu()
	for b.Loop() {
		found := 0
		for _, err := range hub.Audit(ctx, supermux.AuditFilter{Text: "pkg1x", Last: 100}) {
			if err == nil {
				found++
			}
		}
		if found != 1 {
			b.Fatalf("the search found %d decisions, want 1", found)
		}
	}
	b.ReportMetric((cpu()-before)/float64(b.N), "cpu-ms/op")
}
