//go:build !(linux && amd64)

package library

// platform lists the packages that differ from system to system. Their tables exist for one only.
var platform []entry
