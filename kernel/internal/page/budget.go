package page

import (
	"fmt"
	"strings"
)

// What one cell may show. A browser slows to a halt not far beyond this.
const (
	maxText         = 1 << 20
	maxDisplays     = 500
	maxDisplayBytes = 64 << 20

	// tailSize is how much of the end of a flood is still shown: it tends to hold the outcome.
	tailSize = 1000
)

// A budget counts what a cell has shown and what was left out.
type budget struct {
	text, displays, displayBytes int

	droppedText, droppedDisplays int
	tail                         []byte
}

// admitText returns the part of text that fits, and a notice when it is the first that does not.
func (b *budget) admitText(text string) (admitted, notice string) {
	if b.droppedText == 0 {
		room := maxText - b.text
		if len(text) <= room {
			b.text += len(text)
			return text, ""
		}
		admitted = strings.ToValidUTF8(text[:room], "")
		if end := strings.LastIndexByte(admitted, '\n'); end >= 0 {
			admitted = admitted[:end+1]
		}
		text = text[min(len(admitted), room):]
		notice = "\nOutput truncated: this cell reached the limit of 1 MiB of text. It runs on; write to a file to keep everything.\n"
	}
	b.droppedText += len(text)
	b.tail = append(b.tail, text[max(0, len(text)-tailSize):]...)
	b.tail = b.tail[max(0, len(b.tail)-tailSize):]
	return admitted, notice
}

// admitDisplay reports whether an output fits, with a notice when it is the first that does not.
func (b *budget) admitDisplay(size int) (admitted bool, notice string) {
	if b.displays < maxDisplays && b.displayBytes < maxDisplayBytes {
		b.displays++
		b.displayBytes += size
		return true, ""
	}
	b.droppedDisplays++
	if b.droppedDisplays > 1 {
		return false, ""
	}
	return false, fmt.Sprintf("Output truncated: this cell reached the limit of %d tables and pictures, or %d MiB of them. It runs on.\n",
		maxDisplays, maxDisplayBytes>>20)
}

// summary says what was left out, if anything was.
func (b *budget) summary() string {
	var s strings.Builder
	if b.droppedDisplays > 0 {
		fmt.Fprintf(&s, "Tables and pictures left out: %d.\n", b.droppedDisplays)
	}
	if b.droppedText > 0 {
		tail := strings.ToValidUTF8(string(b.tail), "")
		if _, lines, _ := strings.Cut(tail, "\n"); lines != "" && b.droppedText > tailSize {
			tail = lines // without the broken first one
		}
		fmt.Fprintf(&s, "Bytes left out: %d. The output ended with:\n%s\n", b.droppedText-len(tail), strings.TrimSuffix(tail, "\n"))
	}
	return s.String()
}
