package main

import (
	"strings"
	"testing"
)

func TestAgree(t *testing.T) {
	const ours = "a,0.30000000000000004,2025-01-02T03:04:05\nb,1,x\n"
	for theirs, want := range map[string]bool{
		"a,0.3,2025-01-02 03:04:05\nb,1.0,x\n":  true,
		"a,0.31,2025-01-02 03:04:05\nb,1.0,x\n": false,
		"a,0.3,2025-01-02 03:04:06\nb,1.0,x\n":  false,
		"a,0.3,2025-01-02 03:04:05\n":           false,
	} {
		if err := agree(strings.NewReader(ours), strings.NewReader(theirs)); (err == nil) != want {
			t.Errorf("%q: got %v", theirs, err)
		}
	}
}
