package parquet

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/sluice/sluice/engine/internal/column"
	"github.com/sluice/sluice/engine/internal/decimal"
	"github.com/sluice/sluice/engine/internal/format/chunk"
	"github.com/sluice/sluice/engine/internal/format/parquet/meta"
	"github.com/sluice/sluice/engine/internal/format/parquet/page"
)

// entries are those of one batch, on their way from a column down to a leaf.
type entries struct {
	rows       []int32 // in the current vector, or -1 for an entry that has ended above it
	defs, reps []int32
}

func (e *entries) reset(n int) {
	e.rows, _ = page.Extend(e.rows[:0], n)
	e.defs, _ = page.Extend(e.defs[:0], n)
	e.reps, _ = page.Extend(e.reps[:0], n)
	clear(e.defs)
	clear(e.reps)
	for i := range e.rows {
		e.rows[i] = int32(i)
	}
}

// enterOptional ends the entries whose values are missing in v.
func (e *entries) enterOptional(v *column.Vector) {
	for k, row := range e.rows {
		switch {
		case row < 0:
		case v.IsNull(int(row)):
			e.rows[k] = -1
		default:
			e.defs[k]++
		}
	}
}

// enterLists sets items to an entry for each item of the lists in v, whose repetition level is rep.
func (e *entries) enterLists(v *column.Vector, rep int32, items *entries) {
	items.reset(0)
	add := func(row, def, rep int32) {
		items.rows, items.defs, items.reps = append(items.rows, row), append(items.defs, def), append(items.reps, rep)
	}
	for k, row := range e.rows {
		if row < 0 || v.Spans[row].Len == 0 {
			add(-1, e.defs[k], e.reps[k])
			continue
		}
		s := v.Spans[row]
		add(int32(s.Off), e.defs[k]+1, e.reps[k])
		for i := s.Off + 1; i < s.Off+s.Len; i++ {
			add(int32(i), e.defs[k]+1, rep)
		}
	}
}

// shred adds the entries that a lowered column has for the encoder's leaf.
func (e *chunkEncoder) shred(v *column.Vector) error {
	lineage := e.leaf.lineage
	if len(lineage) == 1 && !slices.Contains(v.Null, true) {
		return e.addWhole(v)
	}
	e.batch.reset(v.Len)
	for k, s := range lineage {
		switch s.Repetition {
		case meta.Optional:
			e.batch.enterOptional(v)
		case meta.Repeated:
			e.batch.enterLists(v, s.rep, &e.spare)
			e.batch, e.spare, v = e.spare, e.batch, v.Children[0]
		}
		isStruct := s.Meaning == meta.None && (k == 0 || lineage[k-1].Meaning != meta.List)
		if k+1 < len(lineage) && isStruct {
			v = v.Children[slices.Index(s.children, lineage[k+1])]
		}
	}
	e.defs = append(e.defs, e.batch.defs...)
	if e.leaf.rep > 0 {
		e.reps = append(e.reps, e.batch.reps...)
	}
	if e.leaf.typ.IsInstant() {
		e.addZones(v, e.batch.rows)
	}
	return e.addValues(v, slices.DeleteFunc(e.batch.rows, func(row int32) bool { return row < 0 }))
}

// addWhole adds a column that is one leaf, and misses no value.
func (e *chunkEncoder) addWhole(v *column.Vector) error {
	if len(e.sequence) < v.Len {
		e.sequence = column.Sequence(v.Len)
	}
	var defs []int32
	e.defs, defs = page.Extend(e.defs, v.Len)
	page.Fill(defs, 1)
	if e.leaf.typ.IsInstant() {
		e.addZones(v, e.sequence[:v.Len])
	}
	return e.addValues(v, e.sequence[:v.Len])
}

// addZones gives an entry without a value the zone of the one before, which keeps runs whole.
func (e *chunkEncoder) addZones(v *column.Vector, rows []int32) {
	code, known := int32(0), false
	var last *time.Location
	for _, row := range rows {
		if row >= 0 && (!known || v.ZoneAt(int(row)) != last) {
			code, last = e.zones.code(v, int(row)), v.ZoneAt(int(row))
			known = e.zones.byZone[last] >= 0
		}
		e.zoneCodes = append(e.zoneCodes, code)
	}
}

// addValues stores some rows of v as the leaf declares.
func (e *chunkEncoder) addValues(v *column.Vector, rows []int32) error {
	s := e.leaf
	if page.HasSpans(s.Type) {
		return e.addBytes(v, rows)
	}
	var words []int64
	e.values.Words, words = page.Extend(e.values.Words, len(rows))
	if s.typ.Kind == column.Float {
		page.Gather(page.View[float64](words), v.Floats, rows)
		for k := 0; k < len(words) && s.Type == meta.Float; k++ {
			words[k] = int64(int32(math.Float32bits(float32(v.Floats[rows[k]]))))
		}
		return nil
	}
	page.Gather(words, v.Ints, rows)
	switch {
	case s.Meaning == meta.Decimal:
		limit := int64(decimal.Pow10(s.Precision).Low)
		for k, x := range words {
			if x >= limit || x <= -limit || v.High != nil && v.High[rows[k]] != x>>63 {
				return s.misfitDecimal(v.Decimal(int(rows[k])))
			}
		}
	case s.Meaning == meta.Date:
		for k, seconds := range words {
			words[k] = seconds / secondsPerDay
			if words[k] != int64(int32(words[k])) {
				return fmt.Errorf("%v is too far off for a date of Parquet", v.Value(int(rows[k])))
			}
		}
	case s.Meaning == meta.Timestamp:
		return s.countTimes(words, v, rows)
	case s.unit > time.Nanosecond:
		for k, x := range words {
			words[k] = x / int64(s.unit)
			if x%int64(s.unit) != 0 || s.Type == meta.Int32 && words[k] != int64(int32(words[k])) {
				return s.misfitTime(time.Duration(x).String())
			}
		}
	}
	return nil
}

// countTimes turns the seconds of some rows of v into counts of the leaf's unit.
func (s *shape) countTimes(seconds []int64, v *column.Vector, rows []int32) error {
	unit, perSecond := uint32(s.unit), int64(time.Second/s.unit)
	safe := math.MaxInt64 / perSecond
	for k, whole := range seconds {
		count, nanos := whole*perSecond, uint32(v.Nano(int(rows[k])))
		if nanos != 0 {
			count += int64(nanos / unit)
		}
		fits := nanos == 0 || nanos%unit == 0
		if whole >= safe || whole <= -safe {
			again, _ := splitTime(count, perSecond)
			fits = fits && again == whole
		}
		if !fits {
			return s.misfitTime(v.Time(int(rows[k])).Format(time.RFC3339Nano))
		}
		seconds[k] = count
	}
	return nil
}

func (s *shape) misfitTime(value string) error {
	if s.unit == time.Nanosecond {
		return fmt.Errorf("%s does not fit the column's unit of %s, which its first rows chose: Truncate its times to microseconds", value, s.unit)
	}
	return fmt.Errorf("%s does not fit the column's unit of %s, which its first rows chose: Truncate its values to that", value, s.unit)
}

func (s *shape) misfitDecimal(d decimal.Decimal) error {
	return fmt.Errorf("%s does not fit the column's decimal(%d,%d): cast the column to a decimal that holds all its values", d, s.Precision, s.Scale)
}

func (e *chunkEncoder) addBytes(v *column.Vector, rows []int32) error {
	s, out := e.leaf, &e.values
	if len(out.Data)+len(v.Data) > math.MaxInt32/2 {
		return errors.New("one row group of its values holds more than 1 GB")
	}
	if s.Type == meta.ByteArray { // a lowered vector has no text but that of its values
		var spans []column.Span
		out.Spans, spans = page.Extend(out.Spans, len(rows))
		for k, row := range rows {
			spans[k] = column.Span{Off: v.Spans[row].Off + uint32(len(out.Data)), Len: v.Spans[row].Len}
		}
		out.Data = append(out.Data, v.Data...)
		return nil
	}
	var room [16]byte
	for _, row := range rows {
		value := room[:]
		switch i := int(row); s.Meaning {
		case meta.Decimal:
			d, exact, fits := decimal.Rescale(v.Decimal(i), s.Scale)
			x := decimal.Coefficient(d)
			if !exact || !fits || !x.HasDigits(s.Precision) {
				return s.misfitDecimal(v.Decimal(i))
			}
			binary.BigEndian.PutUint64(room[:], uint64(x.High))
			binary.BigEndian.PutUint64(room[8:], x.Low)
		case meta.UUID:
			if !parseUUID(&room, v.Bytes(i)) {
				return fmt.Errorf("%s is no UUID, as the column's first rows are: cast the column to varchar", chunk.Excerpt(v.Bytes(i)))
			}
		default:
			value = v.Bytes(i)
			if len(value) != s.Length {
				return fmt.Errorf("a value has %d bytes, and the column's first rows all have %d: pass it through a function of []byte", len(value), s.Length)
			}
		}
		out.Spans = append(out.Spans, column.Span{Off: uint32(len(out.Data)), Len: uint32(len(value))})
		out.Data = append(out.Data, value...)
	}
	return nil
}

// parseUUID reads text that is just as appendUUID writes it.
func parseUUID(id *[16]byte, text []byte) bool {
	if len(text) != uuidLength {
		return false
	}
	var room [uuidLength]byte
	digits := append(append(append(append(append(room[:0], text[:8]...), text[9:13]...), text[14:18]...), text[19:23]...), text[24:]...)
	_, err := hex.Decode(id[:], digits)
	return err == nil && bytes.Equal(appendUUID(room[:0], id[:]), text)
}
