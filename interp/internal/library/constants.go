package library

import (
	"go/constant"
	"go/types"
	"os"
	"runtime"
)

// platformConstants gives the constants of pkg whose values here may differ
// from those in the archive, which describes linux/amd64.
func platformConstants(pkg *types.Package) []types.Object {
	var values map[string]any
	switch pkg.Path() {
	case "os":
		values = map[string]any{
			"O_APPEND": int64(os.O_APPEND), "O_CREATE": int64(os.O_CREATE), "O_EXCL": int64(os.O_EXCL),
			"O_SYNC": int64(os.O_SYNC), "O_TRUNC": int64(os.O_TRUNC), "DevNull": os.DevNull,
			"PathSeparator": int64(os.PathSeparator), "PathListSeparator": int64(os.PathListSeparator),
		}
	case "path/filepath":
		values = map[string]any{"Separator": int64(os.PathSeparator), "ListSeparator": int64(os.PathListSeparator)}
	case "runtime":
		values = map[string]any{"GOOS": runtime.GOOS, "GOARCH": runtime.GOARCH}
	}
	var constants []types.Object
	for name, value := range values {
		old := pkg.Scope().Lookup(name)
		constants = append(constants, types.NewConst(old.Pos(), pkg, name, old.Type(), constant.Make(value)))
	}
	return constants
}
