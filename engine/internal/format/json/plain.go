package json

import (
	"encoding/binary"
	"strings"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/scalar"
)

// Fast paths for what most records are made of. Each leaves the lexer where it was if it meets anything else.

// A lead is a short key with its quotes and colon, as two words to compare the data with.
type lead struct {
	words, masks [2]uint64
	size         int // 0 if the key is too long, or needs escapes
}

func leadOf(key string) (l lead) {
	var text, mask [16]byte
	spelt := `"` + key + `":`
	if len(spelt) > len(text) || plainRun([]byte(key), 0) < len(key) {
		return l
	}
	l.size = copy(text[:], spelt)
	copy(mask[:], strings.Repeat("\xff", l.size))
	for k := range l.words {
		l.words[k], l.masks[k] = binary.LittleEndian.Uint64(text[8*k:]), binary.LittleEndian.Uint64(mask[8*k:])
	}
	return l
}

// takeLead passes a key and its colon, if they come next.
func (l *lexer) takeLead(key *lead) bool {
	l.peek()
	// It may look past the end of the data, which is often just that of a line, but takes nothing there.
	rest := l.data[l.at:cap(l.data)]
	if key.size == 0 || len(rest) < 16 || l.at+key.size > len(l.data) {
		return false
	}
	if binary.LittleEndian.Uint64(rest)&key.masks[0] != key.words[0] || binary.LittleEndian.Uint64(rest[8:])&key.masks[1] != key.words[1] {
		return false
	}
	l.at += key.size
	return true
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

// takePlain appends the next value, if it is a string without escapes or a number without an exponent.
func (d *decoder) takePlain(l *lexer, v *column.Vector) bool {
	if first := l.peek(); d.plain == plainText {
		if first != '"' {
			return false
		}
		end := plainRun(l.data, l.at+1)
		if end == len(l.data) || l.data[end] != '"' {
			return false
		}
		v.AppendBytes(l.data[l.at+1 : end])
		l.at = end + 1
		return true
	}
	end, ok := plainNumber(l.data, l.at)
	if !ok {
		return false
	}
	if d.plain == plainInt {
		var i int64
		if i, ok = scalar.PlainInt(l.data[l.at:end]); ok {
			v.AppendInt(i)
		}
	} else {
		var f float64
		if f, ok = scalar.PlainFloat(l.data[l.at:end], scalar.Point); ok {
			v.AppendFloat(f)
		}
	}
	if ok {
		l.at = end
	}
	return ok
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
