//go:build !linux

package main

// cellInput does nothing where the terminal cannot be opened a second time.
type cellInput struct{}

func (*cellInput) lend()   {}
func (*cellInput) revoke() {}
