package main

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"hash/crc64"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

// agree says where two CSV results differ. Numbers may differ by rounding, and times in spelling.
func agree(ours, theirs io.Reader) error {
	a, b := csv.NewReader(ours), csv.NewReader(theirs)
	a.ReuseRecord, b.ReuseRecord = true, true
	for row := 1; ; row++ {
		x, errX := a.Read()
		y, errY := b.Read()
		switch {
		case errX == io.EOF && errY == io.EOF && row == 1:
			return errors.New("there are no rows")
		case errX == io.EOF && errY == io.EOF:
			return nil
		case errX != nil || errY != nil:
			return fmt.Errorf("row %d: %w", row, errors.Join(errX, errY))
		case !slices.EqualFunc(x, y, sameField):
			return fmt.Errorf("row %d: %q against %q", row, x, y)
		}
	}
}

func sameField(a, b string) bool {
	if a == b || strings.Replace(b, " ", "T", 1) == a {
		return true
	}
	x, errX := strconv.ParseFloat(a, 64)
	y, errY := strconv.ParseFloat(b, 64)
	return errX == nil && errY == nil && math.Abs(x-y) <= 1e-10*math.Abs(y)
}

// A digest sums up lines without keeping them.
type digest struct {
	lines             int
	inOrder, anyOrder uint64
	line              uint64
}

var crcTable = crc64.MakeTable(crc64.ECMA)

func (d *digest) Write(p []byte) (int, error) {
	for line := range bytes.Lines(p) {
		d.line = crc64.Update(d.line, crcTable, line)
		if line[len(line)-1] == '\n' {
			d.lines, d.inOrder, d.anyOrder, d.line = d.lines+1, d.inOrder*31+d.line, d.anyOrder+d.line, 0
		}
	}
	return len(p), nil
}
