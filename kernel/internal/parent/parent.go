// Package parent notices when the program that launched the kernel has gone.
package parent

import (
	"context"
	"os"
	"strconv"
	"time"
)

// Watch calls gone when the launcher ends before ctx does. A launcher that wants
// its kernel to end with it names itself in JPY_PARENT_PID; without that variable
// Watch does nothing.
func Watch(ctx context.Context, gone func()) {
	launcher, err := strconv.Atoi(os.Getenv("JPY_PARENT_PID"))
	if err != nil || launcher <= 0 {
		return
	}
	ended := probe(launcher)
	go func() {
		ticker := time.NewTicker(500 * time.Millisecond)
		defer ticker.Stop()
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticker.C:
				if ended() {
					gone()
					return
				}
			}
		}
	}()
}
