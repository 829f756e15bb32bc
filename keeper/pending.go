package keeper

import (
	"context"
	"errors"
	"iter"
	"net"
	"syscall"
	"time"
)

// Link is a hub's connection to a keeper.
type Link struct {
	KeeperPID, AgentPID int
	Head                uint64
	Env                 []string
}

func Start(context.Context, Config) (*Link, error)          { return nil, errors.ErrUnsupported }
func Attach(context.Context, string, uint64) (*Link, error) { return nil, errors.ErrUnsupported }
func Salvage(string, uint64) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) { yield(Entry{}, errors.ErrUnsupported) }
}
func (l *Link) Read() ([]Entry, error)                       { return nil, errors.ErrUnsupported }
func (l *Link) Commit(note []byte, frames ...Frame) error    { return errors.ErrUnsupported }
func (l *Link) Ack(seq uint64)                               {}
func (l *Link) Trim(seq uint64)                              {}
func (l *Link) Signal(sig syscall.Signal)                    {}
func (l *Link) KillCommands(since time.Time, spare []string) {}
func (l *Link) Stop()                                        {}
func (l *Link) Release() error                               { return errors.ErrUnsupported }
func (l *Link) Close() error                                 { return errors.ErrUnsupported }
func SideCommand(dir, channel string, stream bool) []string  { return nil }
func Descends(pid int, ancestors func(pid int) bool) bool    { return true }
func PeerPID(*net.UnixConn) (int, error)                     { return 0, errors.ErrUnsupported }
