package proxy

import (
	"context"
	"io"
	"net"
	"sync"
)

// Forward joins each connection on the listener to one from dial, until the
// context ends. It then closes the listener and every connection, and waits for
// them. It carries a port into a sandbox, or out of one.
func Forward(ctx context.Context, listener net.Listener, dial func(context.Context) (net.Conn, error)) error {
	var connections sync.WaitGroup
	defer connections.Wait()
	life, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(life, func() { _ = listener.Close() })
	for {
		near, err := listener.Accept()
		if err != nil {
			if ctx.Err() != nil {
				return nil
			}
			return err
		}
		connections.Go(func() {
			defer near.Close()
			far, err := dial(life)
			if err != nil {
				return // closing is how a port says that nothing is behind it
			}
			defer far.Close()
			join(life, near, far)
		})
	}
}

// join copies both ways until both have ended. A side that has finished sending
// still gets its reply.
func join(ctx context.Context, a, b net.Conn) {
	closeBoth := func() { _, _ = a.Close(), b.Close() }
	defer context.AfterFunc(ctx, closeBoth)()
	pour := func(to, from net.Conn) {
		if _, err := io.Copy(to, from); err != nil {
			closeBoth()
		}
		_ = closeWrite(to) // it fails only if that side has gone
	}
	var other sync.WaitGroup
	other.Go(func() { pour(a, b) })
	pour(b, a)
	other.Wait()
}

func closeWrite(conn net.Conn) error {
	if half, ok := conn.(interface{ CloseWrite() error }); ok {
		return half.CloseWrite()
	}
	return conn.Close()
}
