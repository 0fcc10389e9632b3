//go:build !linux

package capture

import "os"

// enlarge does nothing: only Linux can resize a pipe.
func enlarge(*os.File) {}
