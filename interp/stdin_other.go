//go:build !unix

package interp

import (
	"context"
	"io"
)

// terminalInput gives nil: cells read os.Stdin directly.
func terminalInput(func() context.Context, func([]byte) int) io.Reader { return nil }
