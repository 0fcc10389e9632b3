package json

import (
	"encoding/binary"
	"strings"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/scalar"
)

// Fast paths for what most records are made of. Each leaves the lexer where it was if it meets anything else.

// A lead is a key with its quotes and colon, to compare the data with. It is empty if the key needs escapes.
type lead struct {
	text         string
	words, masks [2]uint64 // of its first 16 bytes
}

func leadOf(key string) (l lead) {
	if plainRun([]byte(key), 0) < len(key) {
		return l
	}
	var text, mask [16]byte
	l.text = `"` + key + `":`
	copy(text[:], l.text)
	copy(mask[:], strings.Repeat("\xff", len(l.text)))
	for k := range l.words {
		l.words[k], l.masks[k] = binary.LittleEndian.Uint64(text[8*k:]), binary.LittleEndian.Uint64(mask[8*k:])
	}
	return l
}

// isAt reports whether the key and its colon come at i.
func (key *lead) isAt(data []byte, i int) bool {
	end := i + len(key.text)
	if end == i || end > len(data) {
		return false
	}
	// It may look past the end of the data, which is often just that of a line, but takes nothing there.
	if rest := data[i:cap(data)]; len(key.text) <= 16 && len(rest) >= 16 {
		return binary.LittleEndian.Uint64(rest)&key.masks[0] == key.words[0] && binary.LittleEndian.Uint64(rest[8:])&key.masks[1] == key.words[1]
	}
	return string(data[i:end]) == key.text
}

// takeUsual reads the members of an object from the first on, for as long as they come in their
// usual order with plain values. It stops after a value, and returns the first that it has not read.
func (d *decoder) takeUsual(l *lexer, v *column.Vector, first int) (m int) {
	data, at := l.data, l.at
	for m = first; m < len(d.members); m++ {
		this := &d.members[m]
		at = afterSpace(data, at)
		if !this.lead.isAt(data, at) || this.isFileColumn || this.rival != "" {
			break
		}
		at = afterSpace(data, at+len(this.lead.text))
		if k := this.field; k < 0 {
			at = plainEnd(data, at)
		} else if v.Children[k].Len == v.Len {
			at = d.fields[k].plain.take(data, at, v.Children[k])
		} else {
			break
		}
		if at < 0 {
			break
		}
		if d.keys != nil && this.field >= 0 {
			d.keys.filler[this.field] = m
		}
		l.at = at
		if at == len(data) || data[at] != ',' {
			return m + 1
		}
		at++
	}
	return m
}

// afterSpace passes the one space that many writers put after a comma or colon.
func afterSpace(data []byte, i int) int {
	if i < len(data) && data[i] == ' ' {
		return i + 1
	}
	return i
}

// A plainKind is the type of a guessed column whose values need no parser.
type plainKind uint8

const (
	plainText plainKind = iota + 1
	plainInt
	plainFloat
)

// findPlainKind returns 0 if the decoder has none.
func (d *decoder) findPlainKind() plainKind {
	switch {
	case d.typ.Go == column.StringType.Go && d.takes&isText != 0:
		return plainText
	case d.typ.Go == column.Int64Type.Go && d.takes&isNumber != 0:
		return plainInt
	case d.typ.Go == column.Float64Type.Go && d.takes&isNumber != 0:
		return plainFloat
	}
	return 0
}

// plainEnd returns the end of the value at i if it is a string without escapes or a number without an exponent, and else -1.
func plainEnd(data []byte, i int) int {
	if i < len(data) && data[i] == '"' {
		if end := plainRun(data, i+1); end < len(data) && data[end] == '"' {
			return end + 1
		}
	} else if end, ok := plainNumber(data, i); ok {
		return end
	}
	return -1
}

// take is plainEnd for a value of this kind, which it appends to v.
func (kind plainKind) take(data []byte, i int, v *column.Vector) int {
	if kind == 0 {
		return -1
	}
	end := plainEnd(data, i)
	if end < 0 || (data[i] == '"') != (kind == plainText) {
		return -1
	}
	switch kind {
	case plainText:
		v.AppendBytes(data[i+1 : end-1])
	case plainInt:
		n, ok := scalar.PlainInt(data[i:end])
		if !ok {
			return -1
		}
		v.AppendInt(n)
	default:
		x, ok := scalar.PlainFloat(data[i:end], scalar.Point)
		if !ok {
			return -1
		}
		v.AppendFloat(x)
	}
	return end
}

// plainNumber returns the end of the number at i, if it is valid and has no exponent.
func plainNumber(data []byte, i int) (end int, ok bool) {
	if i < len(data) && data[i] == '-' {
		i++
	}
	end = digitRun(data, i)
	if end == i || data[i] == '0' && end > i+1 {
		return 0, false
	}
	if end < len(data) && data[end] == '.' {
		i = end + 1
		end = digitRun(data, i)
	}
	return end, end > i && (end == len(data) || data[end]|0x20 != 'e')
}
