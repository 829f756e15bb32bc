//go:build !linux

package load

import (
	"context"
	"os"
	"time"
)

// beat calls chunk n times, that far apart, and writes what it gives to stdout.
func beat(ctx context.Context, n int, every time.Duration, chunk func(i int) []byte) error {
	for i, began := 0, time.Now(); i < n && wait(ctx, time.Until(began.Add(time.Duration(i)*every))); i++ {
		if _, err := os.Stdout.Write(chunk(i)); err != nil {
			return err
		}
	}
	return nil
}
