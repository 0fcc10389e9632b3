package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"
	"strings"
)

// version is set by the linker for a release. Otherwise the go command's is used.
var version string

// describeVersion names the toolchain too, since compiled row functions need the same one.
func describeVersion() string {
	module, commit, modified := "", "unknown", ""
	if info, ok := debug.ReadBuildInfo(); ok {
		module = strings.Trim(info.Main.Version, "()")
		for _, setting := range info.Settings {
			switch {
			case setting.Key == "vcs.revision":
				commit = setting.Value[:min(len(setting.Value), 12)]
			case setting.Key == "vcs.modified" && setting.Value == "true":
				modified = ", modified"
			}
		}
	}
	return fmt.Sprintf("%s (commit %s%s) %s %s/%s",
		cmp.Or(version, module, "devel"), commit, modified, runtime.Version(), runtime.GOOS, runtime.GOARCH)
}
